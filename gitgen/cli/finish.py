"""The command line of `gitgen finish`."""

from typing import Annotated

import typer

from gitgen.cli import options
from gitgen.cli.results import shown_afterwards


def finish(
    release: options.OneRelease,
    delete_volumes: Annotated[
        bool, typer.Option("--delete-volumes", help="Also delete the retries' PersistentVolumeClaims.")
    ] = False,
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
    """Commit the run's outcome, and remove its ended retries. Their records and their volumes stay.

    If jobs of the base still run, it warns, and you can run it again later. Files that you added to a retry stay.

    Example: gitgen finish soak --push
    """
    from gitgen.commands.finish import finish

    scope = options.scope(release, env, kubeconfig, context, snapshot, trust_cluster)
    via = options.via(push, pull_request)
    with shown_afterwards(form, "changes") as results:
        results.append(finish(scope, via=via, dry_run=dry_run, delete_volumes=delete_volumes))
