"""The images that a run tested, and whether those are the ones that a person asks about."""

from collections.abc import Iterator, Sequence

from gitgen.core.findings import Finding, FindingKind, NotChecked
from gitgen.core.images import Image, distinct, image_of
from gitgen.core.model import State
from gitgen.core.text import some
from gitgen.core.timeline import Scenario, ScenarioAttempt, Timeline

_NOT_KNOWN = "the images that were tested are not known, since no pod or record shows them"


def images_of(attempt: ScenarioAttempt) -> list[Image]:
    """The images that an attempt ran, as far as its pods or the run's summary show them."""
    images: list[Image] = []
    for measurement in attempt.measurements:
        images += map(image_of, measurement.images)
    return distinct(images)


def tested_images(timeline: Timeline) -> list[Image]:
    """The images of the attempts that decide."""
    images: list[Image] = []
    for scenario in timeline.every_scenario:
        images += _tested_by(scenario)
    return distinct(images)


def images_not_checked(timeline: Timeline) -> Iterator[NotChecked]:
    """Say so if some scenarios passed with images that are not known."""
    passed = [scenario for scenario in timeline.every_scenario if scenario.state is State.PASSED]
    unknown = sorted(scenario.name for scenario in passed if not _tested_by(scenario))
    if unknown:
        yield NotChecked(None, f"the images of {some(unknown)}, which are not known, since no pod or record shows them")


def other_images(timeline: Timeline, wanted: Sequence[Image]) -> Iterator[Finding]:
    """Find each wanted image that the run did not test, and each scenario that ran another in its place."""
    if not wanted:
        return
    tested = tested_images(timeline)
    if not tested:
        yield Finding(None, FindingKind.OTHER_IMAGE, _NOT_KNOWN)
        return

    repositories = {image.repository for image in wanted}
    for image in wanted:
        matches = [other for other in tested if image.is_met_by(other)]
        repositories.update(match.repository for match in matches)
        digests = {match.digest for match in matches}
        if not matches:
            yield Finding(None, FindingKind.OTHER_IMAGE, f"nothing shows that the run tested {image}")
        elif len(digests) > 1:
            detail = f"{image} stood for {len(digests)} images in this run, so name the one to release by its digest"
            yield Finding(None, FindingKind.OTHER_IMAGE, detail)

    for scenario in timeline.every_scenario:
        own = _tested_by(scenario)
        # An image of another repository, such as a load generator's, is no other build.
        builds = [image for image in own if image.repository in repositories]
        others = [build for build in builds if not any(image.is_met_by(build) for image in wanted)]
        if others:
            yield Finding(scenario.name, FindingKind.OTHER_IMAGE, f"it ran {some([*map(_describe, others)])}")
        elif not own and scenario.state is State.PASSED:
            yield Finding(scenario.name, FindingKind.OTHER_IMAGE, _NOT_KNOWN)


def _tested_by(scenario: Scenario) -> list[Image]:
    """The images of the attempt that decides, if that came to run."""
    attempt = scenario.deciding
    has_run = any(measurement.workers for measurement in attempt.measurements)
    has_ended = attempt.ending is not None and attempt.ending.state in (State.PASSED, State.FAILED)
    return images_of(attempt) if has_run or has_ended else []


def _describe(image: Image) -> str:
    return str(image) if image.digest else f"{image}, whose digest is not known"
