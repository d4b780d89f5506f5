"""Keeping a retry's higher priority from preempting the healthy jobs of its release."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.cluster.preemption import Priority, could_preempt
from gitgen.cluster.source import ClusterObjects
from gitgen.core import scenarios
from gitgen.core.errors import UsageError
from gitgen.core.model import QUEUE_LABEL
from gitgen.core.paths import Path, dig, format_path, parse_path, restore_path
from gitgen.core.policy import Decision, Request
from gitgen.core.text import plural
from gitgen.core.values import Values, differences
from gitgen.engines.ownership import Ownership
from gitgen.engines.release import Release
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping
from gitgen.manifests.rendering import Renderer
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
KUEUE_CLASS_LABEL = "kueue.x-k8s.io/priority-class"
# Text of any other form cannot be, or choose, the name of a class. That spares most retries the renders.
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")

Priorities = dict[str, list[Priority]]  # by scenario


def _rendered(release: Release, renderer: Renderer, root: Values, entries: Values) -> Priorities:
    resolved = release.base_with(root, entries)
    found: Priorities = defaultdict(list)
    for name, items in Ownership(release, renderer).with_entries(resolved, entries, whole=False).items():
        for item in items:
            labels = mapping(item, "metadata", "labels")
            found[name] += [
                Priority(dig(each, "spec", "priorityClassName"), labels.get(KUEUE_CLASS_LABEL), labels.get(QUEUE_LABEL))
                for each in list(objects.pod_templates(item)) or [{}]
            ]
    return found


def _by_key(root: Values, entries: Values) -> Priorities:
    """Without a render, only the names of the keys can tell."""

    def last(entry: Any, pattern: str) -> str | None:
        leaves = (leaf for tree in (root, entry) for leaf in differences(None, tree))
        return next(
            reversed([str(v) for path, _, v in leaves if re.search(pattern, format_path(path), re.IGNORECASE)]), None
        )

    return {
        name: [
            Priority(
                last(entry, "priority_?(class_?(name)?)?$"),
                last(entry, "priority-class$"),
                last(entry, "queue(-name)?$"),
            )
        ]
        for name, entry in entries.items()
    }


class PreemptionRisks:
    """Compares the priorities that some values give with those that the base's give."""

    def __init__(
        self, release: Release, renderer: Renderer, cluster: Callable[[], ClusterObjects], running: Sequence[int | None]
    ) -> None:
        self._release, self._renderer, self._cluster, self._running = release, renderer, cluster, running
        self.base_root = scenarios.without_scenarios(release.spec, release.base.start)

    def of(self, root: Values, entries: Values) -> dict[str, str]:
        """By scenario, why it could preempt."""
        release, base = self._release, {name: self._release.entries[name] for name in entries}
        try:
            old, new = (_rendered(release, self._renderer, *each) for each in ((self.base_root, base), (root, entries)))
        except UsageError as error:
            log.debug("priorities are judged by their keys, since a render failed: %s", error)
            old, new = _by_key(self.base_root, base), _by_key(root, entries)
        reasons = (
            (name, could_preempt(after, before, self._running, self._cluster(), release.namespace))
            for name in entries
            for after, before in zip_longest(new[name], old[name], fillvalue=Priority())
            if after != before
        )
        return {name: reason for name, reason in reasons if reason}


def _possible_paths(old: Any, new: Any) -> Iterator[Path]:
    return (path for path, _, value in differences(old, new) if not isinstance(value, str) or _NAME.fullmatch(value))


def _set_by_rules(assessment: Assessment, decision: Decision, request: Request) -> list[Path]:
    """What this rule, or an earlier one, changed and no person has since."""
    name, paths = decision.verdict.name, dict[Path, bool]()
    for record in (attempt.record for attempt in assessment.judgement.run.records.attempts):
        changes = [(r, change) for r in record.scenarios if r.name == name for change in r.changes if change.path]
        paths |= {parse_path(change.path): bool(r.rule) and not record.by_hand for r, change in changes}
    paths |= dict.fromkeys(decision.set_by_rule, True)
    paths |= {setting.path: False for setting in request.settings if setting.is_for(name)}
    ours = [path for path, by_rule in paths.items() if by_rule]
    return [
        path
        for path in _possible_paths(assessment.release.entries[name], decision.entry)
        if any(path[: len(p)] == p for p in ours)
    ]


def without_preemption(
    workspace: Workspace, assessment: Assessment, root: Values, decisions: list[Decision], request: Request
) -> list[Decision]:
    """Take back what a rule did to a priority, if that could preempt. What a person did stays, with a warning."""
    release, chosen = assessment.release, {d.verdict.name: d for d in decisions if d.retry}
    running = [w.priority for v in assessment.judgement.verdicts if v.name not in chosen for w in v.busy]
    changed = any(any(_possible_paths(release.entries[name], d.entry)) for name, d in chosen.items())
    base_root = scenarios.without_scenarios(release.spec, release.base.start)
    if release.config.policy.allow_preemption or not (
        running and chosen and (changed or any(_possible_paths(base_root, root)))
    ):
        return decisions
    source = workspace.clusters.source(assessment.target.environment)
    entries = {name: decision.entry for name, decision in chosen.items()}
    with Renderer() as renderer:
        risks = PreemptionRisks(release, renderer, partial(source.priorities, release.namespace), running)
        first = left = risks.of(root, entries)
        by_rule = {name: _set_by_rules(assessment, chosen[name], request) for name in first}
        # One path at a time, so that the rule's other changes stay. If no one path is enough, all of them.
        single = [[path] for path in dict.fromkeys(path for paths in by_rule.values() for path in paths)]
        for undone in (*single, [path for (path,) in single]):
            trial = {
                name: _restored(release.entries[name], entries[name], [p for p in by_rule[name] if p in undone])
                for name in left
            }
            still = risks.of(root, trial) if trial else {}
            entries |= {name: entry for name, entry in trial.items() if name not in still}
            left = {name: reason for name, reason in left.items() if name in still}
    others = f"the {plural(len(running), 'job')} of {release.name} still under way"
    for name, reason in first.items():
        note = (
            f"its priority was raised by hand, and {reason} {others}"
            if name in left
            else f"it keeps the base's priority, since {reason} {others}; policy.allowPreemption allows that"
        )
        undone = [path for path, _, _ in differences(chosen[name].entry, entries[name])]
        plain = _restored(entries[name], chosen[name].without_settings, undone)
        chosen[name] = replace(
            chosen[name], entry=entries[name], without_settings=plain, notes=(*chosen[name].notes, note)
        )
    return [chosen.get(decision.verdict.name, decision) for decision in decisions]


def _restored(original: Any, entry: Any, paths: Sequence[Path]) -> Any:
    for path in paths:
        entry = restore_path(entry, original, path)
    return entry
