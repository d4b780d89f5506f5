"""`gitgen gate`."""

from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output
from gitgen.core.findings import FindingKind


def gate(
    release: o.OneRelease,
    run: Annotated[str | None, typer.Option("--run", help='Ask about a run, by id or "last", from git alone.')] = None,
    images: Annotated[
        list[str] | None,
        typer.Option("--image", metavar="REF", help="The run must have tested this image, by tag or by digest."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option("--allow", metavar="KIND", help=f"Waive one kind of finding: {', '.join(FindingKind)}."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Also say no to a pass on an unchanged retry.")] = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Say whether the run shows the build to be good, and exit 1 if not.

    Example: gitgen gate soak --run last --image example.com/app:1.2
    """
    from msgspec import to_builtins

    from gitgen.cli.text.gate import gate_text
    from gitgen.commands.gate import gate

    scope = o.scope(release, env, kubeconfig, context, snapshot)
    kinds = [kind.strip() for given in allow or () for kind in given.split(",")]
    with output.progress("Reading the run"):
        answer = gate(scope, run=run, images=images or (), allow=kinds, strict=strict)
    if form is o.Format.TABLE:
        output.say(gate_text(answer))
    else:
        output.data(form, **to_builtins(answer))
    if not answer.passed:
        raise typer.Exit(1)
