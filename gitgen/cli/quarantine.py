"""The command line of `gitgen quarantine`."""

from typing import Annotated

import typer

from gitgen.cli import options
from gitgen.cli.results import shown_afterwards


def quarantine(
    release: options.OneRelease,
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO", help="Names, globs or signature:HASH.")],
    duration: Annotated[str | None, typer.Option("--for", metavar="DURATION", help="How long, such as 14d.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day, in UTC, as YYYY-MM-DD.")] = None,
    reason: Annotated[str, typer.Option("--reason", help="Why, for whoever reads the history.")] = "",
    lift: Annotated[bool, typer.Option("--lift", help="End the quarantine.")] = False,
    dry_run: options.DryRun = False,
    push: options.Push = False,
    pull_request: options.PullRequest = False,
    env: options.Env = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    snapshot: options.Snapshot = None,
    trust_cluster: options.TrustCluster = False,
    form: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Set a scenario's current error aside until a date, in this run and the next ones.

    The scenario still runs. That error is not retried, pages nobody and passes the gate. Any other counts as usual.

    Example: gitgen quarantine soak receive --for 14d --reason "known bug"
    """
    from gitgen.commands.quarantine import quarantine

    scope = options.scope(release, env, kubeconfig, context, snapshot, trust_cluster)
    via = options.via(push, pull_request)
    names = options.names(scenarios)
    with shown_afterwards(form, "changes") as results:
        results.append(
            quarantine(scope, names, reason, duration=duration, until=until, lift=lift, via=via, dry_run=dry_run)
        )
