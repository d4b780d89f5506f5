"""The values as they last ran."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gitgen.core.judge import Verdict
from gitgen.core.paths import drop_path, get_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import Attempt, RetryRecord
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import Values, differences, merge
from gitgen.engines.release import Release
from gitgen.manifests import patches
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_map


def retry_values(release: Release, record: RetryRecord, tree: Tree | None = None) -> tuple[Values, dict[str, Any]]:
    """A retry's values file, and the entries of its scenarios."""
    layout, tree = release.layout(record.name), tree or release.built.tree
    file = f"{layout.folder}/{VALUES_NAME}"
    values = load_map(tree.text(file), file)
    if release.spec.by_workload:
        listed = release.engine.patches_in(release.built, tree.text(layout.patches), layout.patches)
        changes, base = patches.changes_in(listed, layout.patches), release.entries
        return values, {name: patches.applied(base[name], steps) for name, steps in changes.items() if name in base}
    collection = get_path(values, release.spec.at)
    entries = release.entries_in(collection, file) if collection else {}
    return values, {name: entry for name, entry in entries.items() if name not in record.supporting}


@dataclass(frozen=True)
class LastValues:
    """The values as they last ran, with every rewrite, `--set` and reviewer's edit so far."""

    root: Values  # without the scenarios
    entries: dict[str, Any]
    newest: Attempt | None
    roots: dict[int, Values]  # as each attempt had it

    def following(self, release: Release, verdicts: Sequence[Verdict]) -> "LastValues":
        """A workload that the base has made again ran with the base's values, and not with a retry's."""
        anew = {v.name: release.entries[v.name] for v in verdicts if v.replaced and v.attempt == 0}
        if anew and all(v.name in anew for v in verdicts if v.outcome.cause):
            return LastValues(self.roots[0], {**self.entries, **anew}, None, self.roots)
        return LastValues(self.root, {**self.entries, **anew}, self.newest, self.roots)

    def with_retry_values(self, release: Release) -> Values:
        """Apply only what is new in retryValues, so that an older one does not undo a later fix."""
        wanted = release.config.retry_values or {}
        if self.newest is None:
            return merge(self.root, wanted)
        root, applied = self.root, self.newest.record.retry_values or {}
        for path, _, new in differences(applied, wanted):
            new = get_path(release.base.start, path) if new is None else new
            root = drop_path(root, path) if new is None else set_path(root, path, new)
        return root


def last_values(release: Release, attempts: Iterable[Attempt]) -> LastValues:
    root, entries, newest = release.base.start, dict(release.entries), None
    roots = {0: without_scenarios(release.spec, root)}
    for newest in (attempt for attempt in attempts if attempt.deployed):
        root, theirs = retry_values(release, newest.record)
        entries.update(theirs)
        roots[newest.record.attempt] = without_scenarios(release.spec, root)
    return LastValues(without_scenarios(release.spec, root), entries, newest, roots)
