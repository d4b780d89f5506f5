"""What a commit hook may do to gitgen's files: format them, and leave what they mean."""

import json
import posixpath
import re

from gitgen.core.errors import Refused, UsageError
from gitgen.core.record_paths import is_side_record
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.system.files import decode
from gitgen.system.tree import Files, blob_id, is_under
from gitgen.system.yaml_read import load_all

_DATA_OF_A_CHART = ("Chart.yaml", "values.yaml")  # it may use the very text of any other file
_COMMENT_FOR_A_PROGRAM = re.compile(r"# *(\+\S+)")
_VARIABLE = re.compile(r"\$\{[^}]*\}")


def taken_over(edited: Files, meant: Files) -> Files:
    """The files as a hook left them, with records that name the new contents. Refuses if their meaning has changed."""
    paths = sorted({path for path, _data in edited.items() ^ meant.items()})
    if changed := [path for path in paths if not _is_only_formatted(path, edited, meant)]:
        raise Refused(
            f"a commit hook changed more than the format of {some(changed)}, so nothing was committed.",
            RefusalKind.BUSY,
            remedy="gitgen commits only what it has checked. Have the hook pass over its files.",
        )
    files = dict(edited)
    for path, data in edited.items():
        if data and is_side_record(path):
            files[path] = _with_new_blob_ids(data, paths, edited, meant)
    return files


def _with_new_blob_ids(record: bytes, paths: list[str], edited: Files, meant: Files) -> bytes:
    """A record tells a reviewer's edit by the IDs of the files that gitgen wrote, and a hook's edit is none."""
    for path in paths:
        old_id = blob_id(meant[path] or b"")
        new_id = blob_id(edited[path] or b"")
        record = record.replace(old_id.encode(), new_id.encode())
    return record


def _is_only_formatted(path: str, edited: Files, meant: Files) -> bool:
    new = edited.get(path)
    old = meant.get(path)
    if new is None or old is None or _is_text_of_a_chart(path, meant):
        return False
    try:
        return _meaning(decode(new, path), path) == _meaning(decode(old, path), path)
    except UsageError:  # a template, in which every byte counts
        return False


def _is_text_of_a_chart(path: str, files: Files) -> bool:
    charts = [posixpath.dirname(file) for file in files if posixpath.basename(file) == "Chart.yaml"]
    return posixpath.basename(path) not in _DATA_OF_A_CHART and any(is_under(path, chart) for chart in charts)


def _meaning(text: str, path: str) -> str:
    """All that an engine gets from a YAML file. It is text, since to Python `true` equals 1."""
    # Flux fills in variables before it reads a file, so the quotes around one decide its type.
    with_numbers = _VARIABLE.sub("1", text)
    parts = [load_all(text, path), load_all(with_numbers, path), _COMMENT_FOR_A_PROGRAM.findall(text)]
    return json.dumps(parts, sort_keys=True)
