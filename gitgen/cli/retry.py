"""The command line of `gitgen retry`."""

from typing import Annotated

import typer

from gitgen.cli import options
from gitgen.cli.results import shown_afterwards


def retry(
    release: options.AnyRelease = None,
    dry_run: options.DryRun = False,
    push: options.Push = False,
    pull_request: options.PullRequest = False,
    only: Annotated[
        list[str] | None,
        typer.Option("--only", metavar="NAME", help="Retry only these: names, globs or signature:HASH."),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option("--skip", metavar="NAME", help="Leave these out: names, globs or signature:HASH."),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="With RELEASE and --only: even if cancelled, running, passed, declined or out of budget."
        ),
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="PATH=VALUE",
            help="Change a value in each retried entry, or from the root with a leading /.",
        ),
    ] = None,
    settings_for: Annotated[
        list[str] | None,
        typer.Option(
            "--set-for", metavar="SCENARIO:PATH=VALUE", help="Change a value in the retried entries that match."
        ),
    ] = None,
    chart: Annotated[
        str | None, typer.Option("--chart", help="A chart version or git revision, for the retry alone.")
    ] = None,
    no_render: options.NoRender = False,
    env: options.Env = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    snapshot: options.Snapshot = None,
    trust_cluster: options.TrustCluster = False,
    form: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Commit the next retry, holding only the failed scenarios.

    Example: gitgen retry soak --set memory=1Gi --pr
    """
    from gitgen.commands.retry import retry

    scope = options.scope(release, env, kubeconfig, context, snapshot, trust_cluster)
    via = options.via(push, pull_request)
    with shown_afterwards(form, "retries") as results:
        retry(
            scope,
            via=via,
            dry_run=dry_run,
            only=options.names(only),
            skip=options.names(skip),
            force=force,
            settings=settings or (),
            settings_for=settings_for or (),
            chart=chart,
            render=not no_render,
            on_result=results.append,
        )
