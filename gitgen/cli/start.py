"""The command line of `gitgen start`."""

from typing import Annotated

import typer

from gitgen.cli import options
from gitgen.cli.results import shown_afterwards


def start(
    release: options.OneRelease,
    dry_run: options.DryRun = False,
    push: options.Push = False,
    pull_request: options.PullRequest = False,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="PATH=VALUE",
            help="Change a value of the base for the new run. The path starts at the root of the values.",
        ),
    ] = None,
    promote: Annotated[
        bool, typer.Option("--promote", help="Also write the values that made retries pass into the base.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Start another run, since the one that is committed has not begun in time.")
    ] = False,
    no_render: options.NoRender = False,
    env: options.Env = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    snapshot: options.Snapshot = None,
    trust_cluster: options.TrustCluster = False,
    form: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Commit a fresh run of a release that has ended.

    Run `finish` first. This raises the run number in the base, and closes its open retry pull requests.

    Example: gitgen start soak --set image.tag=1.10 --push
    """
    from gitgen.commands.start import start

    scope = options.scope(release, env, kubeconfig, context, snapshot, trust_cluster)
    via = options.via(push, pull_request)
    with shown_afterwards(form, "changes") as results:
        started = start(
            scope, via=via, dry_run=dry_run, render=not no_render, promote=promote, again=again, settings=settings or ()
        )
        results.append(started)
