"""A trial's counts, as data and in words. The words say what the counts mean, and no more."""

from collections import Counter
from collections.abc import Iterator

from gitgen.core.failure_groups import grouped
from gitgen.core.failure_rates import failure_rate, first_failing_setting, mending_setting
from gitgen.core.model import Cause, Output, verdict_text
from gitgen.core.text import markdown, some
from gitgen.core.trials import Counted, Counts, Trial, Variant, counted
from gitgen.core.values import ValueChange


class TrialError(Output, frozen=True):
    """One error, and how often a variant failed with it."""

    signature: str | None  # None where no message or log could be read
    cause: Cause | None
    summary: str
    count: int


class VariantStatus(Output, frozen=True, kw_only=True):
    """How the copies with the same values have fared. A copy has passed if all its scenarios have."""

    changes: tuple[ValueChange, ...]
    passed: int
    failed: int
    under_way: int
    not_counted: int  # disrupted, stopped, stuck or gone
    setting: str | None  # its PATH=VALUE of --each
    failure_rate: tuple[float, float] | None  # the 95% Wilson interval, once no copy is under way
    errors: tuple[TrialError, ...]
    meaning: str  # the counts in words
    remarks: tuple[str, ...]  # on single scenarios, and on what is not counted


class TrialStatus(Output, frozen=True, kw_only=True):
    """One trial."""

    name: str
    scenarios: tuple[str, ...]
    variants: tuple[VariantStatus, ...]
    chart: str | None
    ended: bool
    first_failing: str | None  # the setting at which the failures begin, if the counts support one
    conclusion: str | None  # on all the variants, in words

    @property
    def title(self) -> str:
        chart = f", with the chart at {self.chart[:12]}" if self.chart else ""
        return f"Trial {self.name} of {some(self.scenarios)}{chart}"


def trial_status(trial: Trial) -> TrialStatus:
    """The counts of each variant, and what follows from them."""
    first = first_failing_setting(trial)
    return TrialStatus(
        name=trial.name,
        scenarios=trial.scenarios,
        variants=tuple(_variant_status(variant, trial) for variant in trial.variants),
        chart=trial.chart,
        ended=trial.has_ended,
        first_failing=first,
        conclusion=_conclusion(trial, first),
    )


def headline(variant: VariantStatus) -> str:
    """A variant's values, and what its counts mean."""
    values = variant.setting or ", ".join(map(str, variant.changes))
    return f"{values}: {variant.meaning}" if values else variant.meaning


def details(variant: VariantStatus) -> list[str]:
    """The lines that go below a variant's headline: its errors, and any remarks."""
    lines = []
    for error in variant.errors:
        signature = f" (signature {error.signature})" if error.signature else ""
        lines.append(f"{error.count} with {error.cause}: {error.summary}{signature}")
    return [*lines, *variant.remarks]


def lines_by_subject(trial: TrialStatus) -> dict[str, str]:
    """A line on each variant and one on the conclusion, each under a key that stays while the line changes."""
    lines = {variant.setting or "": headline(variant) for variant in trial.variants}
    if trial.conclusion:
        lines["conclusion"] = trial.conclusion
    return {f"{trial.name} {subject}": f"{trial.name}: {line}" for subject, line in lines.items()}


def result_lines(trial: Trial) -> list[str]:
    """A line on each variant, and the conclusion, for a commit."""
    return list(lines_by_subject(trial_status(trial)).values())


def comment_on(trial: Trial) -> str:
    """The result in Markdown, for the pull request that brought the trial."""
    status = trial_status(trial)
    lines = []
    for variant in status.variants:
        lines.append(f"- {markdown(headline(variant))}")
        lines += [f"  - {markdown(line)}" for line in details(variant)]
    parts = [f"**{markdown(trial.name)} has ended.**", markdown(status.conclusion or ""), "\n".join(lines)]
    return "\n\n".join(filter(None, parts))


def beginning(first_failing: str) -> str:
    return f"The failures begin at {first_failing}."


def meaning(counts: Counts) -> str:
    """Say what some counts show of how often a test fails."""
    rate = failure_rate(counts)
    if counts.under_way and not (counts.passed or counts.failed):
        return f"{counts.under_way} under way, and no result yet"
    if counts.under_way:
        return f"so far {counts.passed} passed and {counts.failed} failed, with {counts.under_way} under way"
    if rate is None:
        return "no copy passed or failed, so it shows nothing"
    if not counts.failed:
        return f"passed {counts.passed} of {counts.decided}: a failure rate above {rate.high:.0%} is unlikely"
    if not counts.passed:
        return f"failed {counts.failed} of {counts.decided}: a failure rate below {rate.low:.0%} is unlikely"
    return f"failed {counts.failed} of {counts.decided}: between {rate.low:.0%} and {rate.high:.0%} of runs"


def _variant_status(variant: Variant, trial: Trial) -> VariantStatus:
    counts = variant.counts
    rate = failure_rate(counts)
    failures = [ending for ending in variant.endings if counted(ending) is Counted.FAILED]
    groups = grouped(failures, run="", recorded=())
    return VariantStatus(
        changes=variant.changes,
        passed=counts.passed,
        failed=counts.failed,
        under_way=counts.under_way,
        not_counted=counts.neither,
        setting=variant.setting,
        failure_rate=(round(rate.low, 4), round(rate.high, 4)) if rate else None,
        errors=tuple(TrialError(one.signature, one.cause, one.summary, len(one.scenarios)) for one in groups),
        meaning=meaning(counts),
        remarks=tuple(_remarks(variant, trial)),
    )


def _remarks(variant: Variant, trial: Trial) -> Iterator[str]:
    if len(trial.scenarios) > 1:
        for scenario in trial.scenarios:
            yield f"{scenario} alone: {meaning(variant.counts_of(scenario))}"
    uncounted = [ending for ending in variant.endings if counted(ending) is Counted.NEITHER]
    verdicts = Counter(verdict_text(ending.state, ending.cause) for ending in uncounted)
    reasons = {verdict_text(ending.state, ending.cause): ending.reason for ending in reversed(uncounted)}
    for verdict, count in verdicts.items():
        yield f"{count} not counted, as {verdict}: {reasons[verdict]}"
    if edited := [copy.name for copy in variant.copies if copy.edited]:
        yield f"{some(edited)} had an edit by hand, and may have run with other values"


def _conclusion(trial: Trial, first: str | None) -> str | None:
    """What the variants show together. There is nothing to say of one alone, or of several that never failed."""
    counts = [variant.counts for variant in trial.variants]
    if first:
        return beginning(first)
    if len(counts) == 1 or any(one.under_way for one in counts) or not any(one.failed for one in counts):
        return None
    if mending := mending_setting(trial):
        return f"No copy failed from {mending} on, which is clearly better than the value before it."
    if counts[0].failed and not counts[-1].failed:
        return "The counts do not show at which value the failures end. More copies may."
    if counts[0].failed:
        return "The first and the last value both fail, so the counts do not show where the failures begin or end."
    return "The counts do not show at which value the failures begin. More copies may."
