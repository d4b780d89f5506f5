"""`gitgen demo`: the real commands, over snapshots recorded from the test cluster."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from gitgen.commands.finish import finish
from gitgen.commands.history import history
from gitgen.commands.retry import retry
from gitgen.commands.status import status
from gitgen.commands.why import why
from gitgen.core.errors import UsageError
from gitgen.core.history import History
from gitgen.ledger.repository import Repository
from gitgen.manifests import kustomize
from gitgen.publish.result import Result
from gitgen.system.process import find_tool
from gitgen.views.status import ReleaseStatus
from gitgen.views.why import Explained
from gitgen.workspace.environments import Scope

DATA = Path(__file__).parent.parent / "demo"
_SNAPSHOTS = "Recorded snapshots, with their times scaled to hours, stand in for its cluster."
_TUTORIAL = "To take these steps yourself, see docs/tutorial.md in gitgen's repository."
# The demo commits whatever the user's own identity, signing key and hooks are.
_GIT_SETTINGS = {
    "user.name": "gitgen demo",
    "user.email": "demo@example.com",
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
}

Shown = ReleaseStatus | Result | History | Explained | str


@dataclass(frozen=True)
class Step:
    """One step of the demo: what it says, the command that a user would type, and what that gives."""

    comment: str = ""
    command: str = ""
    shown: Shown = ""


def demo(folder: Path | None = None) -> Iterator[Step]:
    """Build the example repository, and play a run in it, one step at a time."""
    folder = _empty_folder(folder)
    repo = build_repository(folder)
    can_render = bool(find_tool("helm") and kustomize.tool())
    yield Step(f"An example GitOps repository is in {folder}. {_SNAPSHOTS}")
    if not can_render:
        yield Step("Helm or kustomize is not on PATH, so the demo skips the checks that render each retry.")

    scope = Scope(folder, "soak", snapshot=DATA / "cluster-1.json")
    yield _status(scope, "Nine scenarios run as one Helm release. Three have failed, and someone killed a fourth.")
    yield _retry(scope, render=can_render)

    scope = Scope(folder, "soak", snapshot=DATA / "cluster-2.json")
    yield _status(scope, "Flux has applied soak-retry1. Two of the three passed; one failed again.")
    yield Step(command="gitgen why soak receive", shown=why(scope, ["receive"]))
    yield _retry(scope, render=can_render)

    scope = Scope(folder, "soak", snapshot=DATA / "cluster-3.json")
    yield _status(scope, "Flux has applied soak-retry2, and the long ones have ended.")
    yield _retry(scope, render=can_render)

    yield _finish(
        scope, "All that was retried has passed. The killed job was left alone, so it stays failed.", render=can_render
    )
    yield Step("Git alone tells the story.", "gitgen history --scenario receive", history(scope, scenario="receive"))
    yield Step(command="git log --oneline", shown=repo.short_log())
    yield Step(f"The example stays in {folder} until you delete it. {_TUTORIAL}")


def prepare(folder: Path | None = None) -> Path:
    """Build the repository as it is before its first retry, with the snapshots that the tutorial reads."""
    folder = _empty_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for snapshot in DATA.glob("cluster-*.json"):
        shutil.copyfile(snapshot, folder / snapshot.name)
    return build_repository(folder).root


def build_repository(folder: Path) -> Repository:
    """Commit the example's manifests, its chart and the records of its earlier nights in a new repository."""
    shutil.copytree(DATA / "repo", folder, dirs_exist_ok=True)
    shutil.copytree(_chart(), folder / "charts" / "stress")
    # Under its real name, the packaged file would count as an environment of any repository that holds gitgen.
    (folder / "staging" / "config.yaml").rename(folder / "staging" / "gitgen.yaml")
    return Repository.create(folder, _GIT_SETTINGS, "Deploy the soak suite")


def _chart() -> Path:
    """The folder of the stress chart. A wheel carries a copy, and a checkout has the original."""
    packaged = DATA / "chart"
    return packaged if packaged.is_dir() else DATA.parent.parent / "charts" / "stress"


def _empty_folder(wanted: Path | None) -> Path:
    """The folder that was asked for, which must be new or empty, or else a temporary one."""
    if wanted is None:
        return Path(tempfile.mkdtemp(prefix="gitgen-demo-")).resolve()
    if wanted.exists() and (not wanted.is_dir() or any(wanted.iterdir())):
        raise UsageError(f"{wanted} is not an empty folder; give the demo a new one")
    return wanted.resolve()


def _status(scope: Scope, comment: str) -> Step:
    (release,) = status(scope)
    return Step(comment, "gitgen status", release)


def _retry(scope: Scope, *, render: bool) -> Step:
    with nullcontext() if render else _without_warnings():
        (result,) = retry(scope, render=render)
    if not render:
        result = replace(result, not_checked=())
    return Step(command="gitgen retry", shown=result)


def _finish(scope: Scope, comment: str, *, render: bool) -> Step:
    with nullcontext() if render else _without_warnings():
        return Step(comment, "gitgen finish soak", finish(scope))


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Silence a command's warnings. Without Helm they repeat what the demo has said, and name an option nobody gave."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
