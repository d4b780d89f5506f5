"""Raising the run number in a base's values, changing nothing else in its file."""

import re
from collections.abc import Iterator

from gitgen.core.errors import UsageError
from gitgen.core.paths import get_path, parse_path, set_path
from gitgen.core.values import merge
from gitgen.engines.release import Release
from gitgen.runs.base_files import base_files
from gitgen.system.files import encode_like
from gitgen.system.tree import Files


def _edits(release: Release, old: object) -> Iterator[tuple[str, str]]:
    """Edits that might do it, in files that might feed the base. The caller tries each."""
    tree, key = release.built.tree, re.escape(str(parse_path(release.config.run_path)[-1]))
    own = base_files(release)
    new = int(str(old)) + 1
    for path in own:
        text = tree.read(path).decode(errors="replace") if b"\0" not in tree.read(path)[:4] else tree.text(path)
        for match in re.finditer(rf"\b{key}[\"']?(?:\s*,?\s*value)?:\s*[\"']?({old})\b", text):
            yield path, text[: match.start(1)] + str(new) + text[match.end(1) :]
    if len(parse_path(release.config.run_path)) == 1:
        # It has the chart's default so far, or nothing, so write it beside the base's other values.
        for path in own:
            try:
                text = tree.text(path)
            except UsageError:
                continue
            yield from ((path, edited) for edited in _insertions(text, release, f"{release.config.run_path}: {new}"))


def _insertions(text: str, release: Release, line: str) -> Iterator[str]:
    keys = [re.escape(str(key)) for key in (release.spec.at[0], *release.base.start) if key]
    for match in re.finditer(rf"^( *)(?:{'|'.join(keys) or '$^'}):.*?(\r?\n)", text, re.MULTILINE):
        yield f"{text[: match.start()]}{match[1]}{line}{match[2]}{text[match.start() :]}"
    if release.name in text and release.engine.installs_with_helm:
        for match in re.finditer(r"^spec: *(\r?\n)(?=( +))", text, re.MULTILINE):
            yield f"{text[: match.end()]}{match[2]}values:{match[1]}{match[2] * 2}{line}{match[1]}{text[match.end() :]}"


def raise_run(release: Release, *, may_add: bool) -> tuple[int, Files, Release]:
    """The new number, the edited file, and the release with it.

    With `may_add`, values that lack the number get one. That makes Helm upgrade, which renames what holds the revision.
    """
    path, file = parse_path(release.config.run_path), release.config.manifest
    old = get_path(merge(release.defaults, release.base.helm_values), path)
    if old is None and may_add and release.engine.installs_with_helm:
        old = 1
    if not str(old).isdecimal():
        raise UsageError(
            f'{file}: the values hold no whole number at "{release.config.run_path}". '
            "Set runPath in gitgen.yaml to a number that the chart puts in its Jobs' names. "
            "If it has none, add one between runs, or deploy each run yourself."
        )
    number = int(str(old)) + 1
    wanted = set_path(release.base.helm_values, path, str(number) if isinstance(old, str) else number)
    for edited, text in _edits(release, old):
        files = {edited: encode_like(text.removeprefix("\ufeff"), release.built.tree.read(edited))}
        try:
            after = release.after(files, run_kustomize=False)
        except UsageError:
            continue
        if after.base.helm_values == wanted:
            return number, files, after
    raise UsageError(
        f"{file}: gitgen cannot find where to raise {release.config.run_path}; "
        "write it in the base's values between runs"
    )
