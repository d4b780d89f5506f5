"""`gitgen init`."""

from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def init(
    env: Annotated[
        str | None, typer.Option("--env", help="A name for the environment. Default: from the folders.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the files, and write nothing.")] = False,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Find the releases that run scenarios, and write gitgen.yaml.

    It reads the cluster only to find the Applications of an ApplicationSet.

    Example: gitgen init --env staging
    """
    from gitgen.commands.init import init

    with output.progress("Rendering each release"):
        written = init(o.scope(None, env, kubeconfig, context, snapshot), dry_run=dry_run)
    if form is not o.Format.TABLE:
        output.data(form, environments=written)
        return
    verb = "Would write" if dry_run else "Wrote"
    for config in written:
        output.say(f"{verb} {config.file}, for {', '.join(config.releases)}:\n{config.text}")
        output.say("\n".join(config.notes) + "\n")
    output.say("Commit that, then try `gitgen doctor` and `gitgen status`." if written else "Nothing new to write.")
