"""A commit that a workflow wants made, and what became of it."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from gitgen.core.past import Shown
from gitgen.core.text import redact
from gitgen.system.files import decode
from gitgen.system.tree import Files, Tree
from gitgen.workflows.survey import Survey


class Via(StrEnum):
    COMMIT = "commit"
    PUSH = "push"
    PULL_REQUEST = "pr"


@dataclass(frozen=True)
class Proposal:
    name: str  # the last part of its branch
    files: Files
    message: str  # ends with its trailers
    body: Callable[[int], str]  # for a pull request, within a number of characters
    essence: str  # changes only when a reviewer would have to look again
    scenarios: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()  # what closing its pull request declines
    by_hand: bool = False
    advice: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Result(Shown, frozen=True):
    """`action` is one of nothing, dry-run, committed, pushed, opened, updated and unchanged."""

    action: str
    environment: str
    release: str
    run: str | None
    name: str | None = None
    scenarios: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    commit: str | None = None
    pull_request: str | None = None
    message: str = ""  # the commit's, or why there is none
    diff: str | None = None
    advice: tuple[str, ...] = ()


def result_of(found: Survey, proposal: Proposal | str, action: str = "dry-run", commit: str | None = None) -> Result:
    place = found.target.environment.name, found.release.name, found.run
    if isinstance(proposal, str):
        return Result("nothing", *place, message=proposal)
    return Result(
        action,
        *place,
        name=proposal.name,
        scenarios=proposal.scenarios,
        files=tuple(sorted(proposal.files)),
        commit=commit,
        message=proposal.message,
        diff=_diff(found.release.site.tree, proposal.files) if action == "dry-run" else None,
        advice=proposal.advice,
    )


def _diff(tree: Tree, files: Files) -> str:
    lines: list[str] = []
    for path, data in sorted(files.items()):
        old, new = tree.text(path) if tree.has(path) else None, None if data is None else decode(data, path)
        sides = [redact(text or "").splitlines() for text in (old, new)]
        names = ["/dev/null" if text is None else f"{side}/{path}" for side, text in (("a", old), ("b", new))]
        lines += difflib.unified_diff(sides[0], sides[1], names[0], names[1], lineterm="")
    return "\n".join(lines) + "\n"
