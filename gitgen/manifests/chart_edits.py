"""Copies of a chart that render as it would in a situation for which `helm template` has no flag."""

import posixpath
import re
from collections.abc import Callable

from gitgen.core.as_built import plain_version
from gitgen.manifests.chart import Chart
from gitgen.manifests.model import DIGEST_SUFFIX
from gitgen.system.yaml_write import dump

_DIGEST_SUFFIX_LENGTH = 12
_REVISION = re.compile(rb"(?:\$\w*)?(?:\.\w+)*\.Release\.Revision\b")
_ACTION = re.compile(rb"\{\{.*?\}\}", re.DOTALL)
# Within an action: a string, which must stay as it is, or a call of `now`.
_STRING_OR_NOW = re.compile(rb'"(?:\\.|[^"\\])*"|`[^`]*`|(?P<now>(?<![\w.$])now\b)')
_ANOTHER_TIME = b'(toDate "2006-01-02T15:04:05Z07:00" "2001-02-03T04:05:06Z")'


def at_revision(chart: Chart, revision: int) -> Chart:
    """Write the release's revision into the templates. Helm itself always renders revision 1."""
    if revision == 1:
        return chart
    number = b"(int %d)" % revision
    return _with_templates_edited(chart, lambda text: _REVISION.sub(number, text))


def with_version_suffix(chart: Chart, suffix: str) -> Chart:
    """Put a suffix after the `+` in the chart's version, in the place of any that it has."""
    if suffix == DIGEST_SUFFIX:
        _algorithm, _, digest = chart.oci_digest.partition(":")
        suffix = digest[:_DIGEST_SUFFIX_LENGTH]
    if not suffix:
        return chart
    version = plain_version(chart.metadata.get("version"))
    metadata = dump({**chart.metadata, "version": f"{version}+{suffix}"})
    return Chart(chart.files.changed({"Chart.yaml": metadata.encode()}), chart.where)


def at_another_time(chart: Chart) -> Chart:
    """Write a time long ago into the templates, in the place of the clock."""

    def edit_word(word: re.Match[bytes]) -> bytes:
        return _ANOTHER_TIME if word["now"] else word[0]

    def edit_action(action: re.Match[bytes]) -> bytes:
        return _STRING_OR_NOW.sub(edit_word, action[0])

    return _with_templates_edited(chart, lambda text: _ACTION.sub(edit_action, text))


def without_schemas(chart: Chart) -> Chart:
    """Take out the schemas of the values, since older Helms have no flag to skip them."""
    schemas = [path for path in chart.files.paths if path.endswith("values.schema.json")]
    return Chart(chart.files.changed(dict.fromkeys(schemas)), chart.where)


def _with_templates_edited(chart: Chart, edit: Callable[[bytes], bytes]) -> Chart:
    """Edit its templates and those of its subcharts. If nothing changes, return the very same chart."""
    edits: dict[str, bytes | None] = {}
    for path in chart.files.under("templates"):
        text = chart.files.read(path)
        edited_text = edit(text)
        if edited_text != text:
            edits[path] = edited_text

    subcharts = {name: _with_templates_edited(subchart, edit) for name, subchart in chart.subcharts.items()}
    if any(subcharts[name] is not subchart for name, subchart in chart.subcharts.items()):
        # Some of them may be archives, so all are written anew as folders.
        edits.update(dict.fromkeys(chart.files.under("charts")))
        for name, subchart in subcharts.items():
            folder = f"charts/{posixpath.basename(name)}"
            edits.update({f"{folder}/{path}": subchart.files.read(path) for path in subchart.files.paths})

    if not edits:
        return chart
    return Chart(chart.files.changed(edits), chart.where)
