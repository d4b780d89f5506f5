"""Golden files, which hold gitgen's wording so that no other test has to. GOLDEN=update writes them again."""

import os
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "golden"


def golden(name, text):
    """Assert that the text is what the golden file of this name holds."""
    assert text.strip(), "there is nothing to compare"
    file = FOLDER / name
    if os.environ.get("GOLDEN") == "update":
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    assert text == file.read_text(), f"If the new wording is right, run this with GOLDEN=update to rewrite {name}."
