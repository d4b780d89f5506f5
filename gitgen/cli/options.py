"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.core.errors import UsageError

if TYPE_CHECKING:
    from gitgen.publish.result import Via
    from gitgen.workspace.environments import Scope


class Format(StrEnum):
    """The formats of a command's answer."""

    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


_CLUSTER = "Cluster"
AnyRelease = Annotated[str | None, typer.Argument(metavar="RELEASE", help="One release. Default: all of them.")]
OneRelease = Annotated[str, typer.Argument(metavar="RELEASE", help="The HelmRelease or Application.")]
Env = Annotated[str | None, typer.Option("--env", help="The environment: the folder that holds its gitgen.yaml.")]
Kubeconfig = Annotated[
    Path | None, typer.Option("--kubeconfig", metavar="FILE", help="A kubeconfig file.", rich_help_panel=_CLUSTER)
]
Context = Annotated[str | None, typer.Option("--context", help="A kubeconfig context.", rich_help_panel=_CLUSTER)]
Snapshot = Annotated[
    Path | None,
    typer.Option(
        "--snapshot",
        metavar="FILE",
        help="Read a snapshot or a kubectl dump instead of the cluster.",
        rich_help_panel=_CLUSTER,
    ),
]
OutputFormat = Annotated[
    Format, typer.Option("--output", "-o", metavar="FORMAT", help="The format of standard output: table, json or yaml.")
]
TrustCluster = Annotated[
    bool,
    typer.Option(
        "--trust-cluster",
        help="Go on although the cluster shows nothing of the run, or is not the recorded one.",
        rich_help_panel=_CLUSTER,
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")]
Push = Annotated[bool, typer.Option("--push", help="Push the commit.")]
PullRequest = Annotated[bool, typer.Option("--pr", help="Open a pull request, and leave the working tree alone.")]
NoRender = Annotated[bool, typer.Option("--no-render", help="Go on without the Helm render check.")]


def scope(
    release: str | None,
    env: str | None,
    kubeconfig: Path | None = None,
    context: str | None = None,
    snapshot: Path | None = None,
    trust_cluster: bool = False,
) -> "Scope":
    """The Scope that these options give, in the current folder."""
    from gitgen.workspace.environments import Scope

    return Scope(Path.cwd(), release, env, kubeconfig, context, snapshot, trust_cluster=trust_cluster)


def via(push: bool, pull_request: bool) -> "Via":
    """The way to publish that these flags choose."""
    from gitgen.publish.result import Via

    if push and pull_request:
        raise UsageError("--push and --pr exclude each other; choose one")
    if push:
        return Via.PUSH
    return Via.PULL_REQUEST if pull_request else Via.COMMIT


def names(given: list[str] | None) -> list[str]:
    """The scenario names in an option, which may be repeated or hold names with commas between them."""
    parts = ",".join(given or ()).split(",")
    found = [part.strip() for part in parts if part.strip()]
    if given and not found:
        raise UsageError("an empty scenario name was given; name one, or leave the option out")
    return found
