"""Running a rule's rewrite script."""

import json
import os
import sys
from pathlib import Path

import msgspec

from gitgen.core.paths import children
from gitgen.core.rewrites import ScriptAnswer
from gitgen.core.text import one_line
from gitgen.core.values import Values
from gitgen.system import process
from gitgen.system.yaml_read import MOST_DEPTH
from gitgen.workspace.recently_used import RecentlyUsed

MOST_OUTPUT = 2**20
_LONGEST_FAILURE = 200
_LONGEST_SHEBANG = 200


class Scripts:
    """Runs the repository's scripts, asking each once about each failure."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._answers = RecentlyUsed[ScriptAnswer]()

    def ask(self, run: str | None, timeout: float, path: str, given: Values) -> ScriptAnswer:
        """Give a script a failure as JSON, and return what it says."""
        question = json.dumps(given)
        key = run, path, question
        answer = self._answers.get(key)
        if answer is None:
            answer = _run(self._root / path, question, timeout)
            self._answers.put(key, answer)
        return answer


def _run(script: Path, question: str, timeout: float) -> ScriptAnswer:
    finished = process.run(
        _command(script), stdin=question.encode(), timeout=timeout, most_output=MOST_OUTPUT, cwd=script.parent
    )
    if not finished.failure:
        return _answer_in(finished.output)
    last_line = finished.errors.strip().split("\n")[-1]
    complaint = last_line.replace(f"{script.parent}{os.sep}", "")
    failure = f"{finished.failure}: {complaint}" if complaint else finished.failure
    return ScriptAnswer(failure=one_line(failure, _LONGEST_FAILURE))


def _command(script: Path) -> list[str]:
    # Git on some systems loses the executable bit, and a CRLF breaks a shebang.
    if script.suffix == ".py" and not (os.access(script, os.X_OK) and _has_shebang(script)):
        return [sys.executable, str(script)]
    return [str(script)]


def _has_shebang(script: Path) -> bool:
    with script.open("rb") as file:
        line = file.readline(_LONGEST_SHEBANG)
    return line.startswith(b"#!") and not line.endswith(b"\r\n")


def _answer_in(output: bytes) -> ScriptAnswer:
    try:
        answer = msgspec.json.decode(output, type=dict)
    except (msgspec.DecodeError, RecursionError):
        answer = {}
    if answer.get("retry") is False:
        return ScriptAnswer(veto=str(answer.get("reason") or "do not retry"))
    if answer.get("values") is None or _depth(answer) > MOST_DEPTH // 2:
        return ScriptAnswer(failure='it printed neither {"values": {...}} nor {"retry": false}')
    return ScriptAnswer(values=answer["values"])


def _depth(data: object) -> int:
    """How deeply maps and lists are nested. It goes level by level, since recursion could overflow the stack."""
    depth = 0
    level = [data]
    while True:
        below = []
        for value in level:
            below += [child for _, child in children(value)]
        if not below:
            return depth
        depth += 1
        level = below
