"""The command line of `gitgen cancel`."""

from typing import Annotated

import typer

from gitgen.cli import options
from gitgen.cli.results import shown_afterwards


def cancel(
    release: options.OneRelease,
    scenarios: Annotated[list[str], typer.Argument(metavar="SCENARIO", help="Names, globs or signature:HASH.")],
    reason: Annotated[str, typer.Option("--reason", help="Why, for whoever reads the history.")],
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
    """Commit "do not retry this in this run". It does not stop a running Job.

    After a `start` that is not yet applied, it holds for the run that is about to begin.

    Example: gitgen cancel soak receive --reason "known bug"
    """
    from gitgen.commands.cancel import cancel

    scope = options.scope(release, env, kubeconfig, context, snapshot, trust_cluster)
    via = options.via(push, pull_request)
    with shown_afterwards(form, "changes") as results:
        results.append(cancel(scope, options.names(scenarios), reason, via=via, dry_run=dry_run))
