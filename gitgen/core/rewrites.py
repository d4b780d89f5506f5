"""What a rule does to the entry of a failed scenario: `grow`, then `set`, then `script`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from gitgen.core import templates
from gitgen.core.decisions import Decision
from gitgen.core.errors import UsageError
from gitgen.core.growth import grow
from gitgen.core.indexes import indexes_of, lists_indexes
from gitgen.core.model import Cause, Frozen, Outcome, State
from gitgen.core.paths import Path, dig, parse_path, set_path
from gitgen.core.rules import Grow, Rule, listed
from gitgen.core.text import one_line
from gitgen.core.values import Values, differences
from gitgen.core.verdicts import Verdict


class ScriptAnswer(Frozen, frozen=True):
    """What a rule's script gave. Just one of the fields is set."""

    values: Any = None  # the new entry
    veto: str | None = None  # why the scenario should not be retried
    failure: str | None = None  # why there is no answer


@dataclass(frozen=True, kw_only=True)
class Rewriter:
    """Applies rules to the entries of one release."""

    entries: Mapping[str, Any]  # as each scenario last ran
    name_key: str  # the field of an entry that holds the scenario's name
    logs: Mapping[str, str]  # by scenario, those that a rule needs
    run_script: Callable[[str, Values], ScriptAnswer]
    amount_of: Callable[[Verdict, Grow], Any] = lambda verdict, step: None  # what the workload really had
    # How far an entry's amount is above what its pod's own resources allow.
    excess_of: Callable[[Verdict, Any, Grow], Fraction] = lambda verdict, entry, step: Fraction()

    def rewrite(self, verdict: Verdict, rule: Rule, rule_name: str | None, *, was_named: bool) -> Decision:
        """Decide to retry the scenario with the rule's changes. A cap or a script holds it, unless `was_named`."""
        name = verdict.name
        start = self.entries[name]

        def excess_of(entry: Any, step: Grow) -> Fraction:
            with_settings, _ = self._set(verdict, rule, rule_name, entry)  # which may give the pod more
            return self.excess_of(verdict, with_settings, step)

        grown = grow(start, rule.grow, partial(self.amount_of, verdict), excess_of)
        if grown.capped and not was_named:
            held = f"at the cap of {grown.capped} (--only {name} overrides)"
            return Decision(verdict=verdict, held=held, rule=rule_name)
        entry, not_set = self._set(verdict, rule, rule_name, grown.entry)
        notes = [*grown.notes, *not_set]

        if rule.script:
            answer = self._ask(rule.script, verdict, entry)
            if answer.veto is not None and not was_named:
                return Decision(verdict=verdict, held=f"{rule.script} says: {one_line(answer.veto)}", rule=rule_name)
            if answer.failure:
                notes.append(f"{rule.script} failed, so the retry goes ahead unchanged by it: {answer.failure}")
            elif answer.values is not None:
                entry = answer.values

        if is_renamed(self.name_key, start, entry):
            raise UsageError(f'{rule_name} changes "{self.name_key}", the name of "{name}"; take that out of the rule')
        changed_paths = [change.path for change in differences(start, entry)]
        return Decision(
            verdict=verdict,
            retry=True,
            rule=rule_name,
            entry=entry,
            notes=tuple(notes),
            set_by_rule=(*changed_paths, *map(parse_path, rule.set or ())),
            run_only=_paths_to_indexes(rule, start, entry, verdict),
            avoids_nodes=rule.avoid_node,
            before=grown.before,
        )

    def _set(self, verdict: Verdict, rule: Rule, rule_name: str | None, entry: Any) -> tuple[Any, list[str]]:
        """The entry after the rule's `set`, and a note for each path that could not be set."""
        notes = []
        for path, template in (rule.set or {}).items():
            facts = {**_facts(verdict), "values": self.entries[verdict.name]}
            value = _filled(template, f"{rule_name}, set {path}", facts)
            try:
                entry = set_path(entry, parse_path(path), value)
            except UsageError as error:
                notes.append(f"{path} was not set: {error}")
        return entry, notes

    def _ask(self, script: str, verdict: Verdict, entry: Any) -> ScriptAnswer:
        given = {**_facts(verdict), "values": entry, "log": self.logs.get(verdict.name)}
        answer = self.run_script(script, given)
        if answer.values is not None and is_renamed(self.name_key, entry, answer.values):
            return ScriptAnswer(failure="it changed the scenario's name")
        return answer


def with_rules_values(rule: Rule, name: str, entry: Any) -> Any:
    """The entry as a rule's `set` would leave it after a first failure. What cannot be set is left out."""
    causes: tuple[Cause, ...] = listed(rule.when.cause)
    failure = Outcome(State.FAILED, "", causes[0] if causes else Cause.ERROR, exit_code=1)
    facts = _facts(Verdict(name, 0, failure))
    for path, template in (rule.set or {}).items():
        with suppress(UsageError):
            value = _filled(template, path, {**facts, "values": entry})
            entry = set_path(entry, parse_path(path), value)
    return entry


def _paths_to_indexes(rule: Rule, start: Any, entry: Any, verdict: Verdict) -> tuple[Path, ...]:
    """Where the rule has put the failed indexes. A base with those would run no others."""
    by_template = [parse_path(path) for path, template in (rule.set or {}).items() if "failedIndexes" in str(template)]
    indexes = indexes_of(verdict.workloads).not_passed
    by_script = [change.path for change in differences(start, entry) if lists_indexes(change.new, indexes)]
    return (*by_template, *by_script) if rule.script else tuple(by_template)


def _filled(value: Any, where: str, facts: Values) -> Any:
    """A rule's value with its Jinja rendered. A lone expression keeps its type."""
    if isinstance(value, dict):
        return {key: _filled(item, where, facts) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, where, facts) for item in value]
    if isinstance(value, str) and ("{{" in value or "{%" in value):
        return templates.evaluate(value, where, **facts)
    return value


def _facts(verdict: Verdict) -> Values:
    """What a rule's templates and script are told about a failure."""
    history = [
        {"attempt": retried.attempt, "cause": _as_text(retried.cause), "exitCode": retried.exit_code}
        for retried in verdict.earlier
    ]
    return {
        "scenario": verdict.name,
        "attempt": verdict.attempt,
        "cause": _as_text(verdict.outcome.cause),
        "exitCode": verdict.outcome.exit_code,
        "container": verdict.outcome.container,
        "failedIndexes": indexes_of(verdict.workloads).not_passed,
        "history": history,
    }


def _as_text(cause: Cause | None) -> str | None:
    return str(cause) if cause else None


def is_renamed(name_key: str, old: Any, new: Any) -> bool:
    """Whether the new entry would be another scenario than the old."""
    if not isinstance(old, dict | None):
        # Such an entry is nothing but its name.
        return bool(old != new)
    if not isinstance(new, dict | None):
        return True
    return bool(dig(old, name_key) != dig(new, name_key))


def check_keeps_its_name(name_key: str, old: Any, new: Any) -> None:
    """Raise an error if a person's settings would make another scenario of an entry."""
    if is_renamed(name_key, old, new):
        raise UsageError(f'--set may not change "{name_key}": gitgen follows a scenario by its name')
