"""The files that a dry run would add, read from its diff."""

import re

import yaml

_NEW_FILE = re.compile(r"^--- /dev/null\n\+\+\+ b/(?P<path>.*)\n@@.*\n(?P<lines>(?:\+.*\n)+)", re.MULTILINE)


def new_files(proof):
    """By path, the text of each new file."""
    return {match["path"]: re.sub(r"(?m)^\+", "", match["lines"]) for match in _NEW_FILE.finditer(proof["diff"])}


def new_yaml(proof, path):
    return yaml.safe_load(new_files(proof)[path])
