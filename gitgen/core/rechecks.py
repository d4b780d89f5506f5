"""What gitgen found when it looked again at a branch that someone else had committed to."""

from collections.abc import Sequence

from msgspec.structs import replace

from gitgen.core.differences import Difference, Origin
from gitgen.core.edits import Edit
from gitgen.core.model import Frozen, State
from gitgen.core.records import Held, Retried, RetryRecord, Verdicts, verdict_key

ADDED_BY_AN_EDIT = "added by an edit"


class Recheck(Frozen, frozen=True, kw_only=True):
    """Who changed a branch, how, and whether the proof still holds."""

    people: tuple[str, ...]
    edits: tuple[Edit, ...] = ()  # one for each part of its retry that was edited
    other_files: tuple[str, ...] = ()  # those that they changed outside the retry
    problems: tuple[str, ...] = ()  # each of them breaks the proof
    unproven: str | None = None  # why the proof could not be made
    checks_not_made: int = 0


def as_edited(record: RetryRecord, edit: Edit) -> RetryRecord:
    """The record that says what an edited retry runs."""
    touches_all = bool(edit.root or edit.files)
    touched = {retried.name for retried in record.scenarios} if touches_all else {*edit.by_scenario, *edit.removed}
    written = {retried.name: retried for retried in record.scenarios}
    scenarios = []
    for name, changes in edit.result.by_scenario.items():
        retried = written.get(name) or _added(name, record.others)
        # What gitgen noted of its own values need not hold for these.
        scenarios.append(replace(retried, changes=changes, notes=() if name in touched else retried.notes))

    others = {}
    for verdict, names in record.others.items():
        others[verdict] = [name for name in names if name not in edit.added]
    for name in edit.removed:
        others.setdefault(verdict_key(written[name].state, written[name].cause), []).append(name)
    return replace(
        record,
        scenarios=tuple(scenarios),
        changes=edit.result.root,
        differences=_still_known(record.differences, touched),
        others=others,
        held=(*record.held, Held("taken out by an edit", edit.removed)),
    )


def _added(name: str, others: Verdicts) -> Retried:
    """A scenario that an edit has put in, in the state that gitgen saw it in."""
    verdict = next((verdict for verdict, names in others.items() if name in names), State.MISSING)
    state, _, _cause = verdict.partition("/")
    return Retried(name, 0, State(state), reason=ADDED_BY_AN_EDIT)


def _still_known(differences: Sequence[Difference], touched: set[str]) -> tuple[Difference, ...]:
    """The differences from what failed that no edit has overtaken. One that nothing explains stays a warning."""
    known = []
    for difference in differences:
        untouched = tuple(name for name in difference.scenarios if name not in touched)
        if difference.source is Origin.UNEXPLAINED:
            known.append(difference)
        elif untouched:
            known.append(replace(difference, scenarios=untouched))
    return tuple(known)
