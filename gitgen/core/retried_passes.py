"""What the gate holds against a scenario that passed only when it was run again."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gitgen.core.causes import CausedChange, same_in
from gitgen.core.differences import Difference, Origin
from gitgen.core.findings import Finding, FindingKind, NotChecked
from gitgen.core.history import PastRetry
from gitgen.core.images import Image, image_of
from gitgen.core.model import Cause, State, verdict_text
from gitgen.core.records import Retried
from gitgen.core.redaction import HIDDEN
from gitgen.core.tested_images import images_of
from gitgen.core.text import some
from gitgen.core.timeline import Scenario, Timeline


def findings_on_pass(scenario: Scenario, retries: Sequence[PastRetry], *, strict: bool) -> Iterator[Finding]:
    """Find a pass that needed a person's change, and with `strict` one that needed only another try."""
    if not _was_run_again(scenario):
        return
    own = _retries_that_led_to(scenario, retries)
    changes = _changes_by_people(scenario.name, own) or _other_images(scenario, own)
    if changes:
        detail = f"attempt {scenario.attempt} passed only after a change: {some(changes, 3)}"
        yield Finding(scenario.name, FindingKind.CHANGED, detail)
    elif strict and (failure := _failure_that_did_not_recur(scenario, own)):
        verdict = verdict_text(failure.state, failure.cause)
        detail = f"attempt {failure.attempt} ended as {verdict}, and attempt {scenario.attempt} passed unchanged"
        yield Finding(scenario.name, FindingKind.FLAKY, detail)


def passes_not_checked(timeline: Timeline) -> Iterator[NotChecked]:
    """Say so if some passes were not compared with what had failed, so that a change to the base would not show."""
    names = []
    for scenario in timeline.every_scenario:
        if scenario.state is State.PASSED and _was_run_again(scenario):
            own = _retries_that_led_to(scenario, timeline.retries)
            is_of_newest_attempt = scenario.attempts[-1].decides  # or else an earlier one's workload was made again
            if not (is_of_newest_attempt and all(retry.compared for retry in own)):
                names.append(scenario.name)
    if names:
        yield NotChecked(None, f"whether {some(sorted(names))} ran as before, since the attempts were not compared")


def _was_run_again(scenario: Scenario) -> bool:
    return len(scenario.attempts) > 1


def _retries_that_led_to(scenario: Scenario, retries: Sequence[PastRetry]) -> list[PastRetry]:
    numbers = {attempt.number for attempt in scenario.attempts if attempt.number <= scenario.attempt}
    return [retry for retry in retries if retry.attempt in numbers]


def _changes_by_people(name: str, retries: Sequence[PastRetry]) -> list[str]:
    """What people changed in these retries and did not change back, and what the base's values or chart brought in."""
    by_path: dict[str, CausedChange] = {}
    for change in _changes(name, retries):
        if first := by_path.get(change.path):
            by_path[change.path] = replace(first, new=change.new)
        # An older record may not say whether a rule or a person made a change.
        elif change.is_by_a_person or change.source is Origin.UNEXPLAINED:
            by_path[change.path] = change
    lines = [str(change) for change in by_path.values() if change.old != change.new or HIDDEN in str(change.new)]
    for difference in _differences(name, retries):
        if difference.source is Origin.UNEXPLAINED:
            lines.append(f"{difference.line} (unexplained, as by a commit to the base)")
    return lines


def _changes(name: str, retries: Sequence[PastRetry]) -> list[CausedChange]:
    changes: list[CausedChange] = []
    for retry in retries:
        for past in retry.scenarios:
            changes += past.caused if past.name == name else ()
    return changes


def _differences(name: str, retries: Sequence[PastRetry]) -> list[Difference]:
    return [difference for retry in retries for difference in retry.differences if name in difference.scenarios]


def _other_images(scenario: Scenario, retries: Sequence[PastRetry]) -> list[str]:
    """The images that passed in the place of those that ran first. No render shows a tag that was moved."""
    first = _first_images(scenario)
    last = images_of(scenario.deciding)
    has_common_repository = any(old.repository == new.repository for old in first for new in last)
    lines = []
    for new in last:
        # The first attempt may have ended before it came to the step that runs an image.
        old = [image for image in first if image.repository == new.repository or not has_common_repository]
        if not old or not all(map(new.differs_from, old)):
            continue
        was_moved = any(image.name == new.name for image in old)
        if was_moved or not _was_chosen(new, scenario.name, retries):
            lines.append(f"image: {old[0]} -> {new}")
    return lines


def _first_images(scenario: Scenario) -> list[Image]:
    first = scenario.attempts[0]
    if not first.decides and (images := images_of(first)):
        return images
    # The workload is gone or was made again. A retry's record still knows the container that failed.
    endings = filter(None, scenario.retried_after[:1])
    return [image_of(ending.image, ending.image_digest) for ending in endings if ending.image]


def _was_chosen(image: Image, name: str, retries: Sequence[PastRetry]) -> bool:
    """Whether a change that the retries record gave a scenario this image."""
    if any(difference.path.endswith("image") for difference in _differences(name, retries)):
        return True
    return any(str(change.new) in str(image) for change in _changes(name, retries))


def _failure_that_did_not_recur(scenario: Scenario, retries: Sequence[PastRetry]) -> Retried | None:
    """Its last failure, if nothing was changed after that. A disruption says nothing about the scenario."""
    failures = [ending for ending in scenario.retried_after if ending and ending.state is State.FAILED]
    own_failures = [failure for failure in failures if failure.cause is not Cause.DISRUPTED]
    if not own_failures:
        return None
    since = [retry for retry in retries if retry.attempt > own_failures[-1].attempt]
    had_then = _changes(scenario.name, [retry for retry in retries if retry.attempt <= own_failures[-1].attempt])
    # A retry lists again what an earlier one changed for all its scenarios.
    has_new_values = not all(same_in(had_then, change) for change in _changes(scenario.name, since))
    return None if has_new_values or _differences(scenario.name, since) else own_failures[-1]
