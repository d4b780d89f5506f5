"""The commit message and the pull request of a trial, from its copies' records alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitgen.core.copy_records import CopyRecord, changes_of
from gitgen.core.demand import Demand, together
from gitgen.core.differences import Origin
from gitgen.core.text import inert, markdown, one_line, plural, some
from gitgen.views import wording
from gitgen.views.trailers import with_trailers

_MOST_LINES = 60  # of any list
_BYTES_PER_CHARACTER = 4  # at most, and a forge may count a body's length in bytes


@dataclass(frozen=True)
class TrialMessages:
    """Writes the two messages of one trial."""

    copies: Sequence[CopyRecord]

    @property
    def subject(self) -> str:
        first = self.copies[0]
        scenarios = some([scenario.name for scenario in first.scenarios], 3)
        return inert(one_line(f"Try {scenarios} of {first.release} as {first.trial.name}: {self._size}"))

    def commit(self, plan_hash: str) -> str:
        """The commit message, with its trailers."""
        first = self.copies[0]
        listed = [f"- {inert(one_line(line))}" for line in _first_of([*self._what_runs(), *self._unexplained])]
        text = "\n".join([self.subject, "", *listed, "", self._cost])
        return with_trailers(text, first.release, first.environment, first.run, plan_hash)

    def body(self, limit: int) -> str:
        """The pull request's description, within `limit` bytes."""
        first = self.copies[0]
        scenarios = markdown(some([scenario.name for scenario in first.scenarios], 10))
        parts = [
            f"Merging this starts the trial **{markdown(first.trial.name)}** in {markdown(first.environment)}, "
            f"which runs **{scenarios}** beside {markdown(first.release)}: {self._size}. "
            "It changes no verdict. Its result comes back here, once every copy has ended.",
            f"**{self._cost}**",
            _section("What runs", list(self._what_runs())),
            _section("Before you merge", [*self._unexplained, *self._remarks()]),
            _folded(f"{plural(len(self.passed_checks), 'check')} passed for every copy", self.passed_checks),
        ]
        return "\n\n".join(filter(None, parts))[: limit // _BYTES_PER_CHARACTER] + "\n"

    @cached_property
    def _variants(self) -> list[list[CopyRecord]]:
        by_setting = defaultdict(list)
        for copy in self.copies:
            by_setting[copy.trial.variant].append(copy)
        return list(by_setting.values())

    @property
    def _size(self) -> str:
        copies = wording.copies(len(self.copies))
        return copies if len(self._variants) == 1 else f"{copies} in {len(self._variants)} variants"

    def _what_runs(self) -> Iterator[str]:
        for variant in self._variants:
            first = variant[0]
            changes = ", ".join(map(str, changes_of(first))) or "the base's values"
            names = first.name if len(variant) == 1 else f"{first.name} to {variant[-1].name}"
            yield f"{wording.copies(len(variant))} ({names}), with {changes}"
        if chart := self.copies[0].chart:
            yield f"All run the chart at {chart}"

    @property
    def _cost(self) -> str:
        demands = [copy.demand for copy in self.copies if copy.demand is not None]
        if len(demands) < len(self.copies):
            return "It was not rendered, so gitgen cannot tell how many pods it asks for."
        return " ".join(_sentences_on(together(demands)))

    @cached_property
    def _unexplained(self) -> list[str]:
        """How the copies differ from the base's workloads, where no option is the cause."""
        lines = []
        for copy in self.copies:
            for difference in copy.differences:
                if difference.source is not Origin.SET:
                    lines.append(f"Unlike the base: {difference.describe(len(copy.scenarios))}")
        return list(dict.fromkeys(lines))

    def _remarks(self) -> list[str]:
        lines = []
        for copy in self.copies:
            lines += [wording.pin(copy.pin)] if copy.pin and not copy.pin.holds else []
            lines += [f"Note: {note}" for note in copy.notes]
            lines += [f"Note on {scenario.name}: {note}" for scenario in copy.scenarios for note in scenario.notes]
            lines += [f"Not checked: {unchecked}" for unchecked in copy.not_checked]
        return list(dict.fromkeys(lines))

    @cached_property
    def passed_checks(self) -> tuple[str, ...]:
        """The claims that hold of every copy."""
        first, *others = self.copies
        of_all = set(first.checks).intersection(*(copy.checks for copy in others))
        return tuple(claim for claim in first.checks if claim in of_all)


def _sentences_on(demand: Demand) -> Iterator[str]:
    cpu = f"{demand.millicores / 1000:g} CPU"
    memory = f"{wording.mebibytes(demand.memory_bytes)} of memory"
    if demand.millicores and demand.memory_bytes:
        requests = f"requests for {cpu} and {memory} in all"
    elif demand.millicores:
        requests = f"requests for {cpu} in all, and none for memory"
    elif demand.memory_bytes:
        requests = f"requests for {memory} in all, and none for CPU"
    else:
        requests = "no request for CPU or memory"
    yield f"It asks for {plural(demand.pods, 'pod')}, with {requests}."
    if demand.millicores and demand.pods_without_cpu:
        yield f"There is no request for the CPU of {plural(demand.pods_without_cpu, 'pod')}."
    if demand.memory_bytes and demand.pods_without_memory:
        yield f"There is no request for the memory of {plural(demand.pods_without_memory, 'pod')}."
    if demand.uncounted:
        yield f"That leaves out {plural(demand.uncounted, 'object')} whose pods only a controller can tell."


def _first_of(lines: Sequence[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return list(lines)
    return [*lines[:_MOST_LINES], f"And {len(lines) - _MOST_LINES} more, which the copies' trial.yaml files list"]


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {markdown(line)}" for line in _first_of(lines))


def _section(title: str, lines: Sequence[str]) -> str:
    return f"### {title}\n\n{_listed(lines)}" if lines else ""


def _folded(summary: str, lines: Sequence[str]) -> str:
    return f"<details><summary>{summary}</summary>\n\n{_listed(lines)}\n\n</details>"
