"""The commands for getting started."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A new or empty folder. Default: a temporary one.")
    ] = None,
) -> None:
    """Build an example repository, and play a run through two retries. It needs no cluster.

    Example: gitgen demo my-demo
    """
    from gitgen.cli import tables
    from gitgen.core.past import History
    from gitgen.workflows.demo import demo
    from gitgen.workflows.proposal import Result

    for step in demo(folder):
        output.say("\n".join(filter(None, (step.story and f"# {step.story}", step.command and f"$ {step.command}"))))
        if isinstance(step.shown, Result):
            tables.result(step.shown)
        elif isinstance(step.shown, str):
            sys.stdout.write(step.shown and step.shown + "\n")
        else:
            sys.stdout.write(
                tables.history(step.shown) if isinstance(step.shown, History) else tables.status(step.shown)
            )
        sys.stdout.write("\n")


def init(
    env: Annotated[
        str | None, typer.Option("--env", help="A name for the environment. Default: from the folders.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the files, and write nothing.")] = False,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Find the releases that run scenarios, and write gitgen.yaml.

    Example: gitgen init --env staging
    """
    from gitgen.workflows.init import init

    with output.progress("Rendering each release"):
        written = init(o.scope(None, env), dry_run=dry_run)
    if form is not o.Format.TABLE:
        output.data(form, environments=written)
        return
    for each in written:
        output.say(f"{'Would write' if dry_run else 'Wrote'} {each.file}, for {', '.join(each.releases)}:\n{each.text}")
    output.say("Commit that, then try `gitgen doctor` and `gitgen status`." if written else "Nothing new to write.")


def schema() -> None:
    """Print the JSON Schema of gitgen.yaml, for editors.

    Example: gitgen schema > gitgen.schema.json
    """
    import json

    from gitgen.config.schema import json_schema

    output.say(json.dumps(json_schema(), indent=2))
