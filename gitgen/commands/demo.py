"""`gitgen demo`: the real commands, over snapshots recorded from the test cluster."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gitgen.assess.reporting.describe import ReleaseStatus
from gitgen.commands.finish import finish
from gitgen.commands.history import history
from gitgen.commands.retry import retry
from gitgen.commands.status import status
from gitgen.commands.why import why
from gitgen.core.errors import UsageError
from gitgen.core.explanations import Explained
from gitgen.core.history import History
from gitgen.ledger.repository import Repository
from gitgen.manifests import kustomizations
from gitgen.publish.result import Result
from gitgen.system.process import find_tool
from gitgen.workspace.environments import Scope

DATA = Path(__file__).parent.parent / "demo"
_ROUNDS = (
    "Nine scenarios run as one Helm release. Three have failed, and someone killed a fourth.",
    "Flux has applied soak-retry1. Two of the three passed; one failed again.",
    "Flux has applied soak-retry2, and the long ones have ended.",
)


@dataclass(frozen=True)
class Step:
    comment: str
    command: str = ""
    shown: ReleaseStatus | Result | History | Explained | str = ""


def build_repository(folder: Path) -> Repository:
    # A wheel carries a copy of the chart; a checkout has the original.
    chart = DATA / "chart" if (DATA / "chart").is_dir() else DATA.parent.parent / "charts" / "stress"
    shutil.copytree(DATA / "repo", folder, dirs_exist_ok=True)
    shutil.copytree(chart, folder / "charts" / "stress")
    # Under its real name, the packaged file would count as an environment of any repository that holds gitgen.
    (folder / "staging" / "config.yaml").rename(folder / "staging" / "gitgen.yaml")
    settings = {
        "user.name": "gitgen demo",
        "user.email": "demo@example.com",
        "commit.gpgSign": "false",
        "core.hooksPath": os.devnull,
    }
    return Repository.create(folder, settings, "Deploy the soak suite")


def _empty(folder: Path | None) -> Path:
    if folder and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder; give the demo a new one")
    return (folder or Path(tempfile.mkdtemp(prefix="gitgen-demo-"))).resolve()


def prepare(folder: Path | None = None) -> Path:
    """The repository before its first retry, with the snapshots that the tutorial reads."""
    (folder := _empty(folder)).mkdir(parents=True, exist_ok=True)
    for snapshot in DATA.glob("cluster-*.json"):
        shutil.copyfile(snapshot, folder / snapshot.name)
    return build_repository(folder).root


def demo(folder: Path | None = None) -> Iterator[Step]:
    repo = build_repository(folder := _empty(folder))
    render = bool(find_tool("helm") and kustomizations.tool())
    skipped = "" if render else " Without Helm and kustomize on PATH, the render check is skipped."
    yield Step(f"An example GitOps repository is in {folder}. Recorded snapshots stand in for its cluster.{skipped}")
    scope = Scope(folder, "soak")
    for number, comment in enumerate(_ROUNDS, 1):
        scope = replace(scope, snapshot=DATA / f"cluster-{number}.json")
        yield Step(comment, "gitgen status", status(scope)[0])
        if number == 2:
            yield Step("", "gitgen why soak receive", why(scope, ["receive"]))
        yield from (Step("", "gitgen retry", result) for result in retry(scope, render=render))
    yield Step("Every failure has passed, and the killed job was left alone.", "gitgen finish soak", finish(scope))
    yield Step("Git alone tells the story.", "gitgen history", history(scope))
    yield Step("", "git log --oneline", repo.short_log())
