"""Finding the number in a base's values that `start` can raise to begin a new run."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gitgen.config.kinds import PRESETS
from gitgen.core.errors import UsageError
from gitgen.core.values import Values
from gitgen.manifests import objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document
from gitgen.picking.release import Release

_LIKELY_KEY = re.compile(r"run|iteration|generation|build|revision|nonce", re.IGNORECASE)


def find_run_path(release: Release, values: Values, workloads: Sequence[Document]) -> str:
    """The key of a number that renames every workload when it is raised, or else the default."""
    default = release.config.run_path
    if default in values:
        return default
    for key, value in values.items():
        if not (_LIKELY_KEY.search(key) and str(value).isdecimal()):
            continue
        raised = type(value)(int(value) + 1)  # a number that is written as text stays text
        if _renames_all(release, {key: raised}, workloads):
            return key
    return default


def _renames_all(release: Release, change: Values, workloads: Sequence[Document]) -> bool:
    changed = replace(release.base, helm_values={**release.base.helm_values, **change})
    try:
        rendered = release.render(changed, outline=True)
    except UsageError:
        return False
    new_names = set(map(name_of, objects.workloads(rendered.objects, PRESETS)))
    return new_names.isdisjoint(map(name_of, workloads))
