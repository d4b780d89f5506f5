"""The command line of `gitgen try`."""

from typing import Annotated

import typer

from gitgen.cli import options
from gitgen.cli.results import shown_afterwards
from gitgen.core.errors import UsageError


def try_(
    release: options.OneRelease,
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO", help="Names, globs or signature:HASH.")],
    times: Annotated[int, typer.Option("--times", metavar="N", help="How many copies to run of each variant.")] = 1,
    each: Annotated[
        list[str] | None,
        typer.Option("--each", metavar="PATH=A,B,C", help="A variant for each of these values, oldest first."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="PATH=VALUE", help="Change a value in each entry, or from the root with a leading /."
        ),
    ] = None,
    chart: Annotated[
        str | None, typer.Option("--chart", help="A chart version or git revision, for the trial alone.")
    ] = None,
    dry_run: options.DryRun = False,
    push: options.Push = False,
    pull_request: options.PullRequest = False,
    no_render: options.NoRender = False,
    env: options.Env = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    snapshot: options.Snapshot = None,
    trust_cluster: options.TrustCluster = False,
    form: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Commit a trial: copies of any scenarios, run beside the suite. It changes no verdict.

    Example: gitgen try soak receive --times 20 --pr
    """
    from gitgen.commands.trial import try_

    if each and len(each) > 1:
        raise UsageError("a trial varies one value, so give --each once; --set changes others for every variant")
    scope = options.scope(release, env, kubeconfig, context, snapshot, trust_cluster)
    via = options.via(push, pull_request)
    with shown_afterwards(form, "changes") as results:
        result = try_(
            scope,
            options.names(scenarios),
            times=times,
            each=each[0] if each else None,
            settings=settings or (),
            chart=chart,
            via=via,
            dry_run=dry_run,
            render=not no_render,
        )
        results.append(result)
