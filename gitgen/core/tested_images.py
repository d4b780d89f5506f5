"""The images that a run tested, and whether those are the ones that a person asks about."""

from collections.abc import Collection, Iterator, Sequence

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

    # An image of another repository, such as a load generator's, is no other build.
    repositories = {image.repository for image in wanted}
    for image in wanted:
        matches = list(filter(image.is_met_by, tested))
        repositories.update(match.repository for match in matches)
        if doubt := _doubt_about(image, matches):
            yield Finding(None, FindingKind.OTHER_IMAGE, doubt)
    for scenario in timeline.every_scenario:
        if detail := _ran_instead(scenario, wanted, repositories):
            yield Finding(scenario.name, FindingKind.OTHER_IMAGE, detail)


def _doubt_about(wanted: Image, matches: Sequence[Image]) -> str | None:
    digests = {match.digest for match in matches}
    if not matches:
        return f"nothing shows that the run tested {wanted}"
    if len(digests) > 1:
        return f"{wanted} stood for {len(digests)} images in this run, so name the one to release by its digest"
    return None


def _ran_instead(scenario: Scenario, wanted: Sequence[Image], repositories: Collection[str | None]) -> str | None:
    """A sentence that says so, if a scenario ran another image of these repositories, or may have."""
    own = _tested_by(scenario)
    if not own:
        return _NOT_KNOWN if scenario.state is State.PASSED else None
    others = []
    for build in own:
        is_wanted = any(image.is_met_by(build) for image in wanted)
        if build.repository in repositories and not is_wanted:
            others.append(_describe(build))
    return f"it ran {some(others)}" if others else None


def _tested_by(scenario: Scenario) -> list[Image]:
    """The images of the attempt that decides, if that came to run."""
    attempt = scenario.deciding
    has_run = any(measurement.workers for measurement in attempt.measurements)
    has_ended = attempt.ending is not None and attempt.ending.state in (State.PASSED, State.FAILED)
    return images_of(attempt) if has_run or has_ended else []


def _describe(image: Image) -> str:
    return str(image) if image.digest else f"{image}, whose digest is not known"
