"""Reading the options of `try`."""

from collections.abc import Iterable, Sequence

from gitgen.core.errors import Refused, UsageError
from gitgen.core.refusals import RefusalKind
from gitgen.core.request import Request, Setting
from gitgen.core.text import conceal, one_line, plural
from gitgen.core.trial_request import MOST_COPIES, TrialRequest, WantedVariant
from gitgen.retry.request import parse_setting


def parse_trial_request(
    scenarios: Iterable[str], *, times: int, each: str | None, settings: Iterable[str], chart: str | None
) -> TrialRequest:
    """What the options ask for. Too many copies are an error, before anything is read."""
    words = tuple(scenarios)
    if not words:
        raise UsageError("name the scenarios to try, as in `gitgen try soak receive --times 20`")
    if times < 1:
        raise UsageError(f"--times takes a number from 1 to {MOST_COPIES}, not {times}")
    common = tuple(parse_setting(text).as_typed() for text in settings)
    variants = [WantedVariant(None, Request(settings=common, chart=chart))]
    if each is not None:
        choices = _parse_each(each)
        _check_is_not_set(choices[0], common)
        variants = [WantedVariant(_shown(one), Request(settings=(*common, one), chart=chart)) for one in choices]
    _check_number_of_copies(times, len(variants))
    return TrialRequest(words, times, tuple(variants))


def _parse_each(text: str) -> list[Setting]:
    """Read `--each PATH=A,B,C` as one setting for each value."""
    path, equals, listed = text.partition("=")
    values = [value.strip() for value in listed.split(",")]
    if not equals or not all(values):
        raise UsageError(f'--each takes PATH=A,B,C, such as /image.tag=1.4,1.5,1.6, not "{text}"')
    for value in values:
        if values.count(value) > 1:
            raise UsageError(f'--each has "{value}" twice; --times runs each value more often')
    return [parse_setting(f"{path}={value}").as_typed() for value in values]


def _shown(setting: Setting) -> str:
    """A setting as records and messages have it. It tells the variants apart, so its value cannot be hidden."""
    if conceal({}, setting.path, setting.text) != setting.text:
        raise UsageError(
            f"--each {setting.shown_path} looks like a secret, and its values would be shown with the results",
            remedy="Make a trial for each value, with --set.",
        )
    return f"{setting.shown_path}={one_line(setting.text)}"


def _check_is_not_set(varied: Setting, common: Sequence[Setting]) -> None:
    if any(setting.shown_path == varied.shown_path for setting in common):
        raise UsageError(f"{varied.shown_path} is in both --set and --each; choose one")


def _check_number_of_copies(times: int, variant_count: int) -> None:
    count = times * variant_count
    if count <= MOST_COPIES:
        return
    how = f" ({times:,} of each of {plural(variant_count, 'value')})" if variant_count > 1 else ""
    raise Refused(
        f"this trial would have {count:,} copies{how}, and the limit is {MOST_COPIES}.",
        RefusalKind.TOO_LARGE,
        remedy="Lower --times, or give --each fewer values.",
    )
