"""Writing the values that made retries pass into the base."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from gitgen.assess.assess import Assessment
from gitgen.core.errors import UsageError
from gitgen.core.model import State
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import changes, differences
from gitgen.engines.release import Release
from gitgen.runs.base_files import base_files
from gitgen.system import yaml_edit
from gitgen.system.files import encode_like
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_map
from gitgen.workspace.last_values import retry_values


@dataclass
class Promotion:
    release: Release  # with the edits
    files: dict[str, bytes | None] = field(default_factory=dict)
    promoted: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)


def promoted(assessment: Assessment) -> Promotion:
    base = assessment.release
    result = Promotion(base)
    wanted = dict(_passing_entries(assessment, result.left))
    # All at once is quick. If that fails, one at a time finds those that can be written.
    alone = [] if _write(result, wanted) else list(wanted)
    failed = {name for name in alone if not _write(result, {name: wanted[name]})}
    why = "the base has no entry of its own for it that gitgen can edit"
    for name, entry in wanted.items():
        for change in changes(base.entries[name], entry):
            (result.left if name in failed else result.promoted).append(
                f"{name}: {change}" + f" ({why})" * (name in failed)
            )
    return result


def _passing_entries(assessment: Assessment, left: list[str]) -> Iterator[tuple[str, Any]]:
    """`finish` has usually removed the retries, so their values come from git's history."""
    release, verdicts = assessment.release, assessment.judgement.verdicts
    store, ours = assessment.store, assessment.judgement.run.records
    for stored in (s for s in store.retries if any(s.record == attempt.record for attempt in ours.attempts)):
        record = stored.record
        passed = [v.name for v in verdicts if v.attempt == record.attempt and v.outcome.state is State.PASSED]
        if not passed:
            continue
        if release.spec.by_workload:
            made = [
                (r.name, c)
                for each in ours.attempts
                for r in each.record.scenarios
                for c in r.changes
                if r.name in passed
            ]
            left += (f"{name}: {change} (it changes a manifest, and not the values)" for name, change in made)
        file = f"{release.layout(record.name).folder}/{VALUES_NAME}"
        text = store.last_values(stored)
        values, entries = (
            (load_map(text, file), {})
            if release.spec.by_workload
            else retry_values(release, record, Tree.of({file: text.encode()}))
        )
        old, new = (without_scenarios(release.spec, each) for each in (release.base.start, values))
        outside = [*map(str, changes(old, new, "/")), *[f"chart: {record.chart}"] * bool(record.chart)]
        left += (line for each in outside if (line := f"{each} (it is not within one entry)") not in left)
        yield from (
            (n, entries[n]) for n in passed if n in entries and any(differences(release.entries[n], entries[n]))
        )


def _write(result: Promotion, wanted: dict[str, Any]) -> bool:
    """True if the base now has these entries, and is otherwise as it was."""
    release, spec = result.release, result.release.spec
    expected, tree = {**release.entries, **wanted}, release.built.tree

    def change(text: str, collection: yaml_edit.Node) -> list[yaml_edit.Edit]:
        items = collection.value if isinstance(collection, yaml.SequenceNode) else ()
        named = {key.value: item for item in items if (key := yaml_edit.child(item, spec.key)) is not None}
        nodes = {name: named.get(name) or yaml_edit.child(collection, name) for name in wanted}
        found = ((node, release.entries[name], wanted[name]) for name, node in nodes.items() if node is not None)
        return [edit for each in found for edit in yaml_edit.changes(text, *each)]

    if not wanted:
        return True
    for path in base_files(release):
        try:
            for text in yaml_edit.edited_at(tree.text(path), spec.at, change):
                files = {path: encode_like(text, tree.read(path))}
                after = release.after(files, run_kustomize=False)
                rest = [without_scenarios(spec, each.base.helm_values) for each in (release, after)]
                if not any(differences(after.entries, expected)) and rest[0] == rest[1]:
                    result.release = after
                    result.files.update(files)
                    return True
        except UsageError:
            continue
    return False
