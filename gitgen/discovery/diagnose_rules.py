"""What `doctor` says about the paths that rules change: it tries each on the base, and compares the renders."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import replace

from gitgen.checks.affected import SortedRender, affected_scenarios, sorted_render
from gitgen.cluster.known_fields import unknown_fields
from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.growth import grow
from gitgen.core.paths import format_path, get_path, parse_path, set_path
from gitgen.core.rewrites import with_rules_values
from gitgen.core.rules import Grow, Rule
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import one_line, some
from gitgen.core.values import differences, merge
from gitgen.discovery.diagnosis import Diagnosis, Level
from gitgen.manifests.documents import without
from gitgen.picking.protocol import Entries
from gitgen.picking.release import Release

_MEND_THE_PATH = "Mend the path in gitgen.yaml. It starts within one scenario; see docs/rules.md."


def diagnose_rules(release: Release, subject: str) -> Iterator[Diagnosis]:
    """Name each path of a `grow` or a `set` that would leave the jobs as they are."""
    rules = release.config.policy.rules
    if not release.entries or not any(rule.grow or rule.set for rule in rules):
        return
    if doubt := _why_renders_cannot_tell(release):
        yield Diagnosis(Level.NOT_CHECKED, subject, f"whether the rules change the render: {doubt}")
        return
    diagnoses: list[Diagnosis] = []
    for number, rule in enumerate(rules, 1):
        diagnoses += _RuleCheck(release, subject, f"rule {rule.name or number}", rule).diagnoses()
    yield from diagnoses or [Diagnosis(Level.OK, subject, "each path that a rule grows or sets changes the render")]


def _render(release: Release, entries: Entries, *, again: bool = False) -> SortedRender:
    """Render the base with these entries, and with the other values that a retry has."""
    root = merge(without_scenarios(release.spec, release.base.start), release.config.retry_values or {})
    return sorted_render(release, release.base_with(root, entries), entries, again=again)


def _why_renders_cannot_tell(release: Release) -> str | None:
    try:
        if _render(release, release.entries) != _render(release, release.entries, again=True):
            return "no two renders are alike"
    except UsageError:
        return "the base cannot be rendered"
    return None


@dataclass(frozen=True)
class _RuleCheck:
    """One rule, tried on the scenarios that it may meet."""

    release: Release
    subject: str
    label: str
    rule: Rule

    def diagnoses(self) -> Iterator[Diagnosis]:
        entries = {name: entry for name, entry in self.release.entries.items() if self.rule.when.matches_scenario(name)}
        if not entries:
            yield Diagnosis(Level.NOTE, self.subject, f"{self.label} matches no scenario", "Check its `when.scenario`.")
            return
        for path in self.rule.set or ():
            start = self._with_other_settings(entries, path)
            settings = {name: with_rules_values(self.rule, name, entry) for name, entry in entries.items()}
            values = [get_path(entry, parse_path(path)) for entry in settings.values()]
            # The rule's own value may be the one that the chart has anyway.
            yield from self._try(path, start, _with_each(start, path, [values[0], _unlike(values[0])]))
        for step in self.rule.grow:
            start = self._with_other_settings(entries, step.path)
            grown = {name: grow(entry, [step]).entry for name, entry in start.items()}
            is_written = any(get_path(entry, parse_path(step.path)) is not None for entry in start.values())
            tries = [grown] if grown != start else []
            tries += _with_each(start, step.path, _amounts_for(step))
            yield from self._try(step.path, start, tries, must_replace=not is_written and step.default is None)

    def _with_other_settings(self, entries: Entries, path: str) -> Entries:
        """The entries with all else that the rule sets, if that renders, since one value may switch another on."""
        others = replace(self.rule, set=without(self.rule.set or {}, path))
        changed = {name: with_rules_values(others, name, entry) for name, entry in entries.items()}
        try:
            _render(self.release, changed)
        except UsageError:
            return entries
        return changed

    def _try(self, path: str, start: Entries, tries: list[Entries], must_replace: bool = False) -> Iterator[Diagnosis]:
        """Say what is wrong with a path, unless one of the tries shows that the chart reads it."""
        before = _render(self.release, start)
        say = partial(Diagnosis, subject=self.subject, fix=_MEND_THE_PATH)
        errors = []
        for entries in tries:
            try:
                after = _render(self.release, entries)
            except Unavailable:
                raise
            except UsageError as error:
                errors.append(one_line(error.problem, 300))
                continue
            if affected_scenarios(before, after, self.release.spec.naming_label) == set():
                continue
            if unknown := sorted(_unknown_fields(after) - _unknown_fields(before)):
                detail = f"{self.label} changes {path}, and Kubernetes has no such field as {some(unknown)}"
                yield say(Level.PROBLEM, detail=detail)
            elif must_replace and not _replaces_a_value(before, after):
                detail = f"{self.label} grows {path}, and git holds no amount there to start from"
                yield say(Level.NOTE, detail=detail, fix="Mend the path, or give the step a default.")
            return
        if errors and len(errors) == len(tries):
            yield say(Level.PROBLEM, detail=f"{self.label} changes {path}, and then the render fails: {errors[0]}")
        elif unseen := self.release.base.unseen:
            detail = f"{self.label} changes {path}, which does nothing without the values in {some(unseen)}"
            yield say(Level.NOT_CHECKED, detail=detail)
        else:
            yield say(Level.PROBLEM, detail=f"{self.label} changes {path}, which changes nothing in the render")


def _with_each(entries: Entries, path: str, values: list[Any]) -> list[Entries]:
    """For each value, the entries with it at the path. An entry that cannot hold the path stays as it is."""
    tries = []
    for value in values:
        changed = dict(entries)
        for name, entry in entries.items():
            with suppress(UsageError):
                changed[name] = set_path(entry, parse_path(path), value)
        if changed != entries:
            tries.append(changed)
    return tries


def _amounts_for(step: Grow) -> list[Any]:
    """Values that the step could write. A chart takes flags as a list or as text."""
    if not step.flags:
        return [step.max, _unlike(step.max)]
    flag = f"{step.flags[0]}1001m"
    return [[flag], flag]


def _unlike(value: Any) -> Any:
    """Another value of the same type. A quantity stays one."""
    match value:
        case bool():
            return not value
        case int() | float():
            return value + 1
        case list():
            return [*value, *value[-1:]] or ["1"]
        case dict():
            return {key: _unlike(item) for key, item in value.items()}
    return f"1{value or ''}"


def _unknown_fields(render: SortedRender) -> set[str]:
    workloads = chain.from_iterable(render.workloads.values())
    return {format_path(field) for workload in workloads for field in unknown_fields(workload)}


def _replaces_a_value(before: SortedRender, after: SortedRender) -> bool:
    """Whether the workloads had a value where they now differ, which a retry would grow."""
    return any(change.old is not None for change in differences(before.workloads, after.workloads))
