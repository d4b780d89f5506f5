"""What the gate holds against a scenario that passed only when it was run again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from gitgen.core.causes import CausedChange, same_in
from gitgen.core.differences import Difference, Origin
from gitgen.core.findings import Finding, FindingKind, NotChecked
from gitgen.core.history import PastRetry
from gitgen.core.images import Image, image_of
from gitgen.core.known_errors import is_same_error
from gitgen.core.model import Cause, State, verdict_text
from gitgen.core.records import Retried
from gitgen.core.redaction import HIDDEN
from gitgen.core.tested_images import images_of
from gitgen.core.text import some
from gitgen.core.timeline import Scenario, Timeline


@dataclass(frozen=True)
class _Rerun:
    """One scenario's part in one retry."""

    attempt: int
    changes: Sequence[CausedChange]
    differences: Sequence[Difference]
    compared: bool


@dataclass(frozen=True)
class _Pass:
    """A scenario that has passed, with the retries that led to that, oldest first."""

    scenario: Scenario
    reruns: Sequence[_Rerun]


def findings_on_passes(timeline: Timeline, *, strict: bool) -> Iterator[Finding]:
    """Find each pass that needed a person's change, and with `strict` each that needed only another try."""
    for passed in (*_retried_passes(timeline), *_past_a_new_error(timeline)):
        name = passed.scenario.name
        attempt = f"attempt {passed.scenario.attempt}"
        did = "got as far as its quarantined error" if passed.scenario.quarantine else "passed"
        if changes := _changes_by_people(passed.reruns) or _other_images(passed):
            yield Finding(name, FindingKind.CHANGED, f"{attempt} {did} only after a change: {some(changes, 3)}")
        elif strict and (failure := _failure_that_did_not_recur(passed)):
            ending = f"attempt {failure.attempt} ended as {verdict_text(failure.state, failure.cause)}"
            yield Finding(name, FindingKind.FLAKY, f"{ending}, and {attempt} {did} unchanged")


def passes_not_checked(timeline: Timeline) -> Iterator[NotChecked]:
    """Say so if some passes were not compared with what had failed, so that a change to the base would not show."""
    names = []
    for passed in _retried_passes(timeline):
        was_made_again = not passed.scenario.attempts[-1].decides
        if was_made_again or not all(rerun.compared for rerun in passed.reruns):
            names.append(passed.scenario.name)
    if names:
        yield NotChecked(None, f"whether {some(sorted(names))} ran as before, since the attempts were not compared")


def passed_unchanged(timeline: Timeline) -> set[str]:
    """The scenarios that passed with the values with which they had last failed."""
    return {passed.scenario.name for passed in _retried_passes(timeline) if _failure_that_did_not_recur(passed)}


def _retried_passes(timeline: Timeline) -> Iterator[_Pass]:
    return _with_reruns(timeline, [one for one in timeline.every_scenario if one.state is State.PASSED])


def _past_a_new_error(timeline: Timeline) -> Iterator[_Pass]:
    """The quarantined scenarios that had another error before. The gate lets them by as it does a pass."""
    return _with_reruns(timeline, [one for one in timeline.every_scenario if one.quarantine and _new_errors(one)])


def _new_errors(scenario: Scenario) -> list[Retried]:
    """The failures of its own that it was retried after, less any that is its quarantined error."""
    failures = [ending for ending in scenario.retried_after if ending and ending.state is State.FAILED]
    # A disruption says nothing about the scenario.
    own = [failure for failure in failures if failure.cause is not Cause.DISRUPTED]
    if scenario.quarantine is None:
        return own
    return [one for one in own if not (one.despite_quarantine or is_same_error(scenario.quarantine, one))]


def _with_reruns(timeline: Timeline, scenarios: Iterable[Scenario]) -> Iterator[_Pass]:
    reruns = _reruns_by_scenario(timeline.retries)
    for scenario in scenarios:
        if scenario.name in reruns:
            yield _Pass(scenario, [rerun for rerun in reruns[scenario.name] if rerun.attempt <= scenario.attempt])


def _reruns_by_scenario(retries: Iterable[PastRetry]) -> dict[str, list[_Rerun]]:
    reruns: dict[str, list[_Rerun]] = defaultdict(list)
    for retry in retries:
        differences = defaultdict(list)
        for difference in retry.differences:
            for name in difference.scenarios:
                differences[name].append(difference)
        for past in retry.scenarios:
            reruns[past.name].append(_Rerun(retry.attempt, past.caused, differences[past.name], retry.compared))
    return reruns


def _changes_in(reruns: Iterable[_Rerun]) -> list[CausedChange]:
    return [change for rerun in reruns for change in rerun.changes]


def _differences_in(reruns: Iterable[_Rerun]) -> list[Difference]:
    return [difference for rerun in reruns for difference in rerun.differences]


def _changes_by_people(reruns: Sequence[_Rerun]) -> list[str]:
    """What people changed and did not change back, and what the base's values or chart brought in."""
    by_path: dict[str, CausedChange] = {}
    for change in _changes_in(reruns):
        if first := by_path.get(change.path):
            by_path[change.path] = replace(first, new=change.new)
        # An older record may not say whether a rule or a person made a change.
        elif change.is_by_a_person or change.source is Origin.UNEXPLAINED:
            by_path[change.path] = change
    lines = [str(change) for change in by_path.values() if change.old != change.new or HIDDEN in str(change.new)]
    for difference in _differences_in(reruns):
        if difference.source is Origin.UNEXPLAINED:
            lines.append(f"{difference.line} (unexplained, as by a commit to the base)")
    return lines


def _other_images(passed: _Pass) -> list[str]:
    """The images that passed in the place of those that ran first. No render shows a tag that was moved."""
    first = _first_images(passed.scenario)
    last = images_of(passed.scenario.deciding)
    has_common_repository = any(old.repository == new.repository for old in first for new in last)
    lines = []
    for new in last:
        # The first attempt may have ended before it came to the step that runs an image.
        old = [image for image in first if image.repository == new.repository or not has_common_repository]
        if not old or not all(map(new.differs_from, old)):
            continue
        was_moved = any(image.name == new.name for image in old)
        if was_moved or not _was_chosen(new, passed.reruns):
            lines.append(f"image: {old[0]} -> {new}")
    return lines


def _first_images(scenario: Scenario) -> list[Image]:
    first = scenario.attempts[0]
    if not first.decides and (images := images_of(first)):
        return images
    # The workload is gone or was made again. A retry's record still knows the container that failed.
    endings = filter(None, scenario.retried_after[:1])
    return [image_of(ending.image, ending.image_digest) for ending in endings if ending.image]


def _was_chosen(image: Image, reruns: Sequence[_Rerun]) -> bool:
    """Whether a change that the retries record gave a scenario this image."""
    if any(difference.path.endswith("image") for difference in _differences_in(reruns)):
        return True
    return any(str(change.new) in str(image) for change in _changes_in(reruns) if isinstance(change.new, str))


def _failure_that_did_not_recur(passed: _Pass) -> Retried | None:
    """Its last failure, if nothing was changed after that."""
    own_failures = _new_errors(passed.scenario)
    if not own_failures:
        return None
    failure = own_failures[-1]
    since = [rerun for rerun in passed.reruns if rerun.attempt > failure.attempt]
    # A retry lists again what an earlier one changed for all its scenarios.
    had_then = _changes_in(rerun for rerun in passed.reruns if rerun.attempt <= failure.attempt)
    has_new_values = not all(same_in(had_then, change) for change in _changes_in(since))
    return None if has_new_values or _differences_in(since) else failure
