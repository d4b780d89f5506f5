"""Golden files, which hold gitgen's wording so that no other test has to.

GOLDEN=update writes them again. Run that without -n, since several tests share each file of messages.
"""

import os
import re
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "golden"
ADVICE = "If the new wording is right, run this with GOLDEN=update to rewrite"


def golden(name, text):
    """Assert that the text is what the golden file of this name holds."""
    assert text.strip(), "there is nothing to compare"
    file = FOLDER / name
    if _is_updating():
        _write(file, text)
    assert text == file.read_text(), f"{ADVICE} {name}."


def worded(name, text):
    """Assert that a short message is as golden/messages has it. The name "why/futile" is the part futile of why.txt."""
    topic, part = name.split("/")
    text = text.strip("\n")
    assert text.strip(), "there is nothing to compare"
    file = FOLDER / "messages" / f"{topic}.txt"
    if _is_updating():
        parts = {**_parts_of(file), part: text}
        _write(file, "\n".join(f"==> {key}\n{parts[key]}\n" for key in sorted(parts)))
    assert text == _parts_of(file).get(part), f"{ADVICE} {name}."


def lines_with(text, *names):
    """The lines of a text that hold any of these names, for a test that is not about the rest of it."""
    return "\n".join(line.strip() for line in text.splitlines() if any(name in line for name in names))


def _parts_of(file):
    if not file.exists():
        return {}
    _, *pieces = re.split(r"(?m)^==> (.+)\n", file.read_text())
    return {key: text.strip("\n") for key, text in zip(pieces[::2], pieces[1::2], strict=True)}


def _is_updating():
    return os.environ.get("GOLDEN") == "update"


def _write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
