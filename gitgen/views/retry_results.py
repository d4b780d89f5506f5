"""The comment that tells a merged pull request how its retry ended."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from gitgen.core.records import Retried
from gitgen.core.retry_results import ResultKind, RetryResult, ScenarioResult
from gitgen.core.text import markdown, some
from gitgen.views import wording

_MOST_NAMES = 20
_MOST_ERRORS = 10
_HEADINGS = {
    ResultKind.SAME_ERROR: "Failed again, with the same error",
    ResultKind.OTHER_ERROR: "Failed again, with another error",
    ResultKind.FAILED: "Failed again, and nothing shows whether the error is the same",
    ResultKind.FIRST_ERROR: "Failed, and had not failed before",
    ResultKind.STUCK: "Stuck",
    ResultKind.CANCELLED: "Cancelled",
    ResultKind.UNKNOWN: "Nothing shows how these ended",
    ResultKind.PASSED: "Passed",
}
_FAILURES = (ResultKind.SAME_ERROR, ResultKind.OTHER_ERROR, ResultKind.FAILED, ResultKind.FIRST_ERROR)


def comment_on(result: RetryResult, unticked_too_late: Sequence[str] = ()) -> str:
    """The result in Markdown, with a section for each kind of ending."""
    sections = [_headline(result)]
    for kind in ResultKind:
        if scenarios := [scenario for scenario in result.scenarios if scenario.kind is kind]:
            sections += [f"{_HEADINGS[kind]}:", "\n".join(_lines(scenarios))]
    if unticked_too_late:
        names = some([markdown(name) for name in unticked_too_late], _MOST_NAMES)
        sections.append(f"In the retry, since their boxes were unticked too late to be taken out: {names}.")
    return "\n\n".join(sections)


def next_pull_requests(urls: Iterable[str]) -> str:
    return "\n\n".join(f"The next pull request: {url}" for url in urls)


def _headline(result: RetryResult) -> str:
    counts = Counter(_word(kind) for kind in ResultKind for scenario in result.scenarios if scenario.kind is kind)
    summary = ", ".join(f"{count:,} {word}" for word, count in counts.items())
    verb = "has" if len(result.names) == 1 else "have"
    return f"**{markdown(' and '.join(result.names))} {verb} ended: {summary}.**"


def _word(kind: ResultKind) -> str:
    return "failed" if kind in _FAILURES else kind.value


def _lines(scenarios: Sequence[ScenarioResult]) -> list[str]:
    """A line for each error, the most common first."""
    by_error = defaultdict(list)
    for scenario in scenarios:
        by_error[_key(scenario)].append(scenario)
    groups = sorted(by_error.values(), key=len, reverse=True)
    lines = [f"- {_names(group)}{_detail(group[0])}" for group in groups[:_MOST_ERRORS]]
    if rest := [scenario for group in groups[_MOST_ERRORS:] for scenario in group]:
        lines.append(f"- {_names(rest)}, with other errors")
    return lines


def _key(scenario: ScenarioResult) -> str:
    """What is equal for the scenarios that one line speaks of."""
    compared = (scenario.ending, scenario.before if scenario.kind is ResultKind.OTHER_ERROR else None)
    return repr(
        [(ending.cause, ending.signature or ending.exit_code) for ending in compared if ending and ending.cause]
    )


def _names(scenarios: Sequence[ScenarioResult]) -> str:
    return some([markdown(scenario.name) for scenario in scenarios], _MOST_NAMES)


def _detail(scenario: ScenarioResult) -> str:
    if scenario.ending is None or scenario.ending.cause is None:
        return ""
    if scenario.kind is ResultKind.OTHER_ERROR and scenario.before:
        return f": {_error(scenario.ending)}. Before: {_error(scenario.before)}"
    return f": {_error(scenario.ending)}"


def _error(ending: Retried) -> str:
    return markdown(ending.line or ending.reason or wording.verdict(ending)).rstrip(".")
