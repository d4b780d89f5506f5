"""Running a rule's rewrite script."""

import json
import os
import sys
from pathlib import Path

import msgspec

from gitgen.core.policy import ScriptAnswer
from gitgen.core.text import one_line
from gitgen.core.values import Values
from gitgen.system import process
from gitgen.system.cache import DailyCache
from gitgen.system.yaml_read import MOST_DEPTH

MOST_OUTPUT = 2**20


def _depth(value: object) -> int:
    level, depth = [value], 0
    while level := [
        item for v in level if isinstance(v, dict | list) for item in (v.values() if isinstance(v, dict) else v)
    ]:
        depth += 1
    return depth


def _run(script: Path, given: Values, timeout: float) -> ScriptAnswer:
    # Git on some systems loses the executable bit, and a CRLF breaks a shebang.
    plain_python = script.suffix == ".py" and not (os.access(script, os.X_OK) and _has_shebang(script))
    command = [sys.executable, str(script)] if plain_python else [str(script)]
    done = process.run(
        command, stdin=json.dumps(given).encode(), timeout=timeout, most_output=MOST_OUTPUT, cwd=script.parent
    )
    if done.failure:
        last = done.errors.strip().rpartition("\n")[2].replace(f"{script.parent}{os.sep}", "")
        return ScriptAnswer(failure=one_line(": ".join(filter(None, (done.failure, last))), 200))
    try:
        answer = msgspec.json.decode(done.output, type=dict)
    except (msgspec.DecodeError, RecursionError):
        answer = {}
    if answer.get("retry") is False:
        return ScriptAnswer(veto=str(answer.get("reason") or "do not retry"))
    if answer.get("values") is None or _depth(answer) > MOST_DEPTH // 2:
        return ScriptAnswer(failure='it printed neither {"values": {...}} nor {"retry": false}')
    return ScriptAnswer(values=answer["values"])


def _has_shebang(script: Path) -> bool:
    with script.open("rb") as file:
        line = file.readline(200)
    return line.startswith(b"#!") and not line.endswith(b"\r\n")


class Scripts:
    """A script is asked once about each failure."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._answers = DailyCache[tuple[str | None, str, str], ScriptAnswer]()

    def ask(self, run: str | None, timeout: float, path: str, given: Values) -> ScriptAnswer:
        key = run, path, json.dumps(given)
        return self._answers.get(key) or self._answers.put(key, _run(self._root / path, given, timeout))
