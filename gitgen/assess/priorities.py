"""Keeping a retry's higher priority from preempting the healthy jobs of its release."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from msgspec.structs import replace

from gitgen.cluster.preemption import Priority, could_preempt
from gitgen.cluster.source import ClusterObjects
from gitgen.core.decisions import Decision
from gitgen.core.errors import UsageError
from gitgen.core.model import QUEUE_LABEL
from gitgen.core.paths import Path, dig, format_path, is_within, parse_path, restore_path
from gitgen.core.release_records import Attempt
from gitgen.core.request import Request
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import plural
from gitgen.core.values import Values, differences
from gitgen.core.verdicts import Judgement
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document
from gitgen.picking.protocol import Entries
from gitgen.picking.release import Release

log = logging.getLogger(__name__)

KUEUE_CLASS_LABEL = "kueue.x-k8s.io/priority-class"
# Text of any other form cannot be, or choose, the name of a class. That spares most retries the renders.
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")

Priorities = dict[str, list[Priority]]  # by scenario


def without_preemption(
    release: Release,
    judgement: Judgement,
    read_priorities: Callable[[], ClusterObjects],
    root: Values,
    decisions: list[Decision],
    request: Request,
) -> list[Decision]:
    """Take back what a rule did to a priority, if that could preempt. What a person did stays, with a warning."""
    chosen = {decision.verdict.name: decision for decision in decisions if decision.retry}
    entries = {name: decision.entry for name, decision in chosen.items()}
    running: list[int | None] = []
    for verdict in judgement.verdicts:
        if verdict.name not in chosen:
            running += [workload.priority for workload in verdict.busy]
    if release.config.policy.allow_preemption or not running or not chosen:
        return decisions

    risks = PreemptionRisks(release, root, running, read_priorities)
    at_risk = risks.of(entries) if risks.may_be_any(entries) else {}
    set_by_rules = {
        name: _set_by_rules(release.entries[name], chosen[name], judgement.run.records.attempts, request)
        for name in at_risk
    }
    mended = _without_rules_priorities(risks, release.entries, entries, set_by_rules)

    others = f"the {plural(len(running), 'job')} of {release.name} still under way"
    for name, reason in at_risk.items():
        if name in mended:
            note = f"it keeps the base's priority, since {reason} {others}; policy.allowPreemption allows that"
        else:
            note = f"its priority was raised by hand, and {reason} {others}"
        chosen[name] = _with_entry(chosen[name], mended.get(name, entries[name]), note)
    return [chosen.get(decision.verdict.name, decision) for decision in decisions]


@dataclass(frozen=True)
class PreemptionRisks:
    """Compares the priorities that a retry's values give with those that the base's give."""

    release: Release
    root: Values  # the retry's values, without the scenarios
    running: Sequence[int | None]  # the priority of each healthy job
    read_priorities: Callable[[], ClusterObjects]

    @property
    def _base_root(self) -> Values:
        return without_scenarios(self.release.spec, self.release.base.start)

    def may_be_any(self, entries: Entries) -> bool:
        """Whether any changed value could be a priority."""
        if _paths_that_may_set_a_priority(self._base_root, self.root):
            return True
        return any(_paths_that_may_set_a_priority(self.release.entries[name], entries[name]) for name in entries)

    def of(self, entries: Entries) -> dict[str, str]:
        """By scenario, why it could preempt with this entry."""
        base_entries = {name: self.release.entries[name] for name in entries}
        try:
            old = _rendered(self.release, self._base_root, base_entries)
            new = _rendered(self.release, self.root, entries)
        except UsageError as error:
            log.debug("priorities are judged by their keys, since a render failed: %s", error)
            old = _by_key(self._base_root, base_entries)
            new = _by_key(self.root, entries)

        reasons = {}
        for name in entries:
            for before, after in zip_longest(old.get(name, ()), new.get(name, ()), fillvalue=Priority()):
                if after == before:
                    continue
                if reason := could_preempt(after, before, self.running, self.read_priorities(), self.release.namespace):
                    reasons[name] = reason
        return reasons


def _without_rules_priorities(
    risks: PreemptionRisks, base: Entries, entries: Entries, set_by_rules: Mapping[str, Sequence[Path]]
) -> Entries:
    """The entries that are safe once some of what rules set is undone. `set_by_rules` has the scenarios at risk."""
    paths = list(dict.fromkeys(chain.from_iterable(set_by_rules.values())))
    # One path at a time, so that the rule's other changes stay. If no one path is enough, all of them.
    tries = [[path] for path in paths] + [paths]
    mended: Entries = {}
    for undone in tries:
        candidates = {}
        for name, own_paths in set_by_rules.items():
            if name not in mended:
                candidates[name] = _restored(base[name], entries[name], [path for path in own_paths if path in undone])
        if not candidates:
            break
        still_at_risk = risks.of(candidates)
        mended |= {name: entry for name, entry in candidates.items() if name not in still_at_risk}
    return mended


def _with_entry(decision: Decision, entry: Any, note: str) -> Decision:
    undone = [change.path for change in differences(decision.entry, entry)]
    without_settings = _restored(entry, decision.without_settings, undone)
    return replace(decision, entry=entry, without_settings=without_settings, notes=(*decision.notes, note))


def _rendered(release: Release, root: Values, entries: Entries) -> Priorities:
    """The priority of each pod template that these values render."""
    workloads = release.picking.workloads_with(release.base_with(root, entries), entries, outline=True)
    priorities: Priorities = {}
    for name, own_workloads in workloads.items():
        priorities[name] = []
        for workload in own_workloads:
            priorities[name] += priorities_of(workload)
    return priorities


def priorities_of(workload: Document) -> list[Priority]:
    """The priority of each of a workload's pod templates."""
    labels = mapping(workload, "metadata", "labels")
    templates = list(objects.pod_templates(workload)) or [{}]
    return [
        Priority(dig(template, "spec", "priorityClassName"), labels.get(KUEUE_CLASS_LABEL), labels.get(QUEUE_LABEL))
        for template in templates
    ]


def _by_key(root: Values, entries: Entries) -> Priorities:
    """The priorities as far as the names of the keys tell them, which is all that is left without a render."""
    priorities = {}
    for name, entry in entries.items():
        pod_class = _last_value((root, entry), "priority_?(class_?(name)?)?$")
        kueue_class = _last_value((root, entry), "priority-class$")
        queue = _last_value((root, entry), "queue(-name)?$")
        priorities[name] = [Priority(pod_class, kueue_class, queue)]
    return priorities


def _last_value(trees: Iterable[Any], pattern: str) -> str | None:
    """The last value in the trees whose path matches the pattern."""
    last = None
    for tree in trees:
        for leaf in differences(None, tree):
            if re.search(pattern, format_path(leaf.path), re.IGNORECASE):
                last = str(leaf.new)
    return last


def _paths_that_may_set_a_priority(old: Any, new: Any) -> list[Path]:
    """The paths at which a tree has changed to something that could name a class or a queue."""
    changes = differences(old, new)
    return [change.path for change in changes if not isinstance(change.new, str) or _NAME.fullmatch(change.new)]


def _set_by_rules(base_entry: Any, decision: Decision, attempts: Sequence[Attempt], request: Request) -> list[Path]:
    """The paths that may set a priority, that this rule or an earlier one changed, and that no person has since."""
    name = decision.verdict.name
    last_set_by_rule: dict[Path, bool] = {}
    for attempt in attempts:
        for retried in attempt.record.scenarios:
            if retried.name == name:
                paths = [parse_path(change.path) for change in retried.changes if change.path]
                last_set_by_rule |= dict.fromkeys(paths, bool(retried.rule) and not attempt.record.by_hand)
    last_set_by_rule |= dict.fromkeys(decision.set_by_rule, True)
    last_set_by_rule |= {setting.path: False for setting in request.settings if setting.is_for(name)}

    set_by_rules = [path for path, by_rule in last_set_by_rule.items() if by_rule]
    changed = _paths_that_may_set_a_priority(base_entry, decision.entry)
    return [path for path in changed if _is_within_any(path, set_by_rules)]


def _is_within_any(path: Path, others: Iterable[Path]) -> bool:
    return any(is_within(path, other) for other in others)


def _restored(original: Any, entry: Any, paths: Sequence[Path]) -> Any:
    """The entry, with these paths as the original has them."""
    for path in paths:
        entry = restore_path(entry, original, path)
    return entry
