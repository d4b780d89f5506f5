"""The commands that commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output

if TYPE_CHECKING:
    from gitgen.workflows.proposal import Result


@contextmanager
def _shown(form: o.Format, key: str) -> Iterator[list["Result"]]:
    """What was done is shown even if a later release fails."""
    from gitgen.cli import tables

    results: list[Result] = []
    try:
        with output.progress("Reading the cluster, and checking the commit"):
            yield results
    finally:
        for result in results:
            if form is o.Format.TABLE:
                tables.result(result)
            elif lines := [result.message] if result.action == "nothing" else result.advice:
                output.tell("\n".join(lines))
        if results and form is not o.Format.TABLE:
            output.data(form, **{key: [result for result in results if result.action != "nothing"]})


def retry(
    release: o.AnyRelease = None,
    dry_run: o.DryRun = False,
    push: o.Push = False,
    pull_request: o.PullRequest = False,
    only: Annotated[
        list[str] | None, typer.Option("--only", metavar="NAME", help="Retry only these, even if they are held.")
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option("--skip", metavar="NAME", help="Leave these out of this retry.")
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
    chart: Annotated[
        str | None, typer.Option("--chart", help="A chart version or git revision, for the retry alone.")
    ] = None,
    no_render: o.NoRender = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Commit the next retry, holding only the failed scenarios.

    Example: gitgen retry soak --set memory=1Gi --pr
    """
    from gitgen.workflows.retry import retry

    scope, via = o.scope(release, env, kubeconfig, context, snapshot), o.via(push, pull_request)
    with _shown(form, "retries") as results:
        retry(
            scope,
            via=via,
            dry_run=dry_run,
            only=o.names(only),
            skip=o.names(skip),
            force=force,
            settings=settings or (),
            chart=chart,
            render=not no_render,
            on_result=results.append,
        )


def cancel(
    release: o.OneRelease,
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO", help="The scenarios not to retry.")],
    reason: Annotated[str, typer.Option("--reason", help="Why, for whoever reads the history.")],
    dry_run: o.DryRun = False,
    push: o.Push = False,
    pull_request: o.PullRequest = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Commit "do not retry this in this run". It does not stop a running Job.

    Example: gitgen cancel soak receive --reason "known bug"
    """
    from gitgen.workflows.cancel import cancel

    scope, via = o.scope(release, env, kubeconfig, context, snapshot), o.via(push, pull_request)
    with _shown(form, "changes") as results:
        results.append(cancel(scope, o.names(scenarios), reason, via=via, dry_run=dry_run))


def finish(
    release: o.OneRelease,
    dry_run: o.DryRun = False,
    push: o.Push = False,
    pull_request: o.PullRequest = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Commit the run's outcome, and remove its ended retries. Their records stay.

    Example: gitgen finish soak --push
    """
    from gitgen.workflows.finish import finish

    scope, via = o.scope(release, env, kubeconfig, context, snapshot), o.via(push, pull_request)
    with _shown(form, "changes") as results:
        results.append(finish(scope, via=via, dry_run=dry_run))


def start(
    release: o.OneRelease,
    dry_run: o.DryRun = False,
    push: o.Push = False,
    pull_request: o.PullRequest = False,
    no_render: o.NoRender = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Commit a fresh run of a release that has ended.

    Example: gitgen start soak --push
    """
    from gitgen.workflows.start import start

    scope, via = o.scope(release, env, kubeconfig, context, snapshot), o.via(push, pull_request)
    with _shown(form, "changes") as results:
        results.append(start(scope, via=via, dry_run=dry_run, render=not no_render))
