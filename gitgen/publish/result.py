"""Where a Change goes, and what became of it."""

import difflib
from enum import StrEnum

from gitgen.assess.assess import Assessment
from gitgen.core.differences import Difference
from gitgen.core.model import Output
from gitgen.core.records import Unchecked
from gitgen.core.text import redact
from gitgen.retry.change import Change, NothingToDo
from gitgen.system.files import decode
from gitgen.system.tree import Files, Tree


class Via(StrEnum):
    COMMIT = "commit"
    PUSH = "push"
    PULL_REQUEST = "pr"


class Result(Output, frozen=True):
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
    differences: tuple[Difference, ...] = ()
    checks: tuple[str, ...] = ()
    not_checked: tuple[Unchecked, ...] = ()
    held_up: str | None = None  # why gitgen leaves the open pull request as it is


def result_of(
    assessment: Assessment, change: Change | NothingToDo, action: str = "dry-run", commit: str | None = None
) -> Result:
    place = assessment.target.environment.name, assessment.release.name, assessment.run
    if isinstance(change, NothingToDo):
        return Result("nothing", *place, message=change.reason)
    return Result(
        action,
        *place,
        name=change.name,
        scenarios=change.scenarios,
        files=tuple(sorted(change.files)),
        commit=commit,
        message=change.message,
        diff=_diff(assessment.release.built.tree, change.files) if action == "dry-run" else None,
        advice=change.advice,
        differences=change.differences,
        checks=change.checks,
        not_checked=change.not_checked,
    )


def _diff(tree: Tree, files: Files) -> str:
    lines: list[str] = []
    for path, data in sorted(files.items()):
        old, new = tree.text(path) if tree.has(path) else None, None if data is None else decode(data, path)
        sides = [redact(text or "").splitlines() for text in (old, new)]
        names = ["/dev/null" if text is None else f"{side}/{path}" for side, text in (("a", old), ("b", new))]
        lines += difflib.unified_diff(sides[0], sides[1], names[0], names[1], lineterm="")
    return "\n".join(lines) + "\n"
