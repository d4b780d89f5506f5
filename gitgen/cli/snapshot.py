"""`gitgen snapshot`."""

from pathlib import Path
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


def snapshot(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Where to write. Default: standard output.")
    ] = None,
    logs: Annotated[
        bool, typer.Option("--logs", help="Include termination messages and the end of each failed log, redacted.")
    ] = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    source: o.Snapshot = None,
    form: Annotated[o.Format, typer.Option("--output", "-o", help="The format: json or yaml.")] = o.Format.JSON,
) -> None:
    """Write what gitgen reads from the cluster, without values that may be secret.

    Example: gitgen snapshot cluster.json
    """
    import json

    from gitgen.commands.snapshot import snapshot
    from gitgen.system.yaml_write import dump

    with output.progress("Reading the cluster"):
        data = snapshot(o.scope(None, env, kubeconfig, context, source), logs=logs)
    if form is o.Format.YAML:
        whole = json.loads(data)
        # With the kind last, as kubectl has it, a file that is cut off cannot pass for whole.
        data = dump({**{key: value for key, value in whole.items() if key != "kind"}, "kind": "List"}).encode()
    output.write(data, file)
