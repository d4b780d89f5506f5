"""Comparing a scenario's figures with its earlier passes, and what the gate makes of that."""

import math

import pytest

from gitgen.config.loading import parse_environment
from gitgen.core.errors import UsageError
from gitgen.core.figures import FigureState
from gitgen.core.findings import FindingKind
from gitgen.core.gate import Demands, gate_of
from gitgen.core.model import State
from gitgen.core.regressions import describe
from tests.support.figures import HIGHER, LOWER, compared, runs, scenario, workload
from tests.support.golden import worded

FAILED = scenario(workload(rps=1), state=State.FAILED)
SILENT = scenario(workload())
POD_GONE = scenario(workload(has_pod=False))
PAIR = scenario(workload(rps=50), workload(rps=150))


def only(timeline):
    (comparison,) = timeline.figures.comparisons
    return comparison


@pytest.mark.parametrize(
    ("rule", "nights", "state", "baseline"),
    [
        (HIGHER, [100, 100, 100, 40], "regressed", 100),
        (HIGHER, [100, 100, 100, 80], "within", 100),
        (HIGHER, [100, 100, 100, 79.9], "regressed", 100),
        (HIGHER, [100, 100, 100, 1000], "within", 100),
        (LOWER, [100, 100, 100, 121], "regressed", 100),
        (LOWER, [0.7, 0.7, 0.7, 0.84], "within", 0.7),
        (LOWER, [1, 1, 1, 1.2], "within", 1),
        (HIGHER, [100, 100, 1], "too-few-runs", None),
        (HIGHER, [1], "too-few-runs", None),
        (HIGHER, [100, 1e6, 90, 110, 85], "within", 105),
        (HIGHER, [1] * 15 + [100] * 6 + [70], "regressed", 100),
        (HIGHER, [100, 100, 100, *[FAILED] * 12, 70], "regressed", 100),
        (HIGHER, [100, FAILED, 100, 1], "too-few-runs", None),
        (HIGHER, [100, 100, 100, FAILED], "not-passed", 100),
        (HIGHER, [100 - 2 * night for night in range(20)], "declining", 73),
        (LOWER, [0, 0, 0, 0], "within", 0),
        (LOWER, [0, 0, 0, 0.001], "regressed", 0),
        (HIGHER, [0, 0, 0, 5], "within", 0),
        (HIGHER, [-100, -100, -100, -115], "within", -100),
        (HIGHER, [-100, -100, -100, -125], "regressed", -100),
        (LOWER, [-100, -100, -100, -75], "regressed", -100),
        (HIGHER, [1.5e308] * 4 + [-1.5e308], "regressed", 1.5e308),
        (HIGHER, [100, 100, 100, math.nan], "lacking", 100),
        (HIGHER, [100, math.nan, math.inf, 100, 100, 40], "regressed", 100),
        (HIGHER, [100, SILENT], "lacking", None),
        (HIGHER, [100, *[SILENT] * 12], "lacking", None),
        (HIGHER, [100, 100, 100, POD_GONE], "pod-gone", 100),
        (HIGHER, [PAIR, PAIR, PAIR, scenario(workload(rps=150), workload(rps=50))], "within", 100),
        (HIGHER, [PAIR, PAIR, PAIR, scenario(workload(rps=0), workload(rps=150))], "regressed", 100),
        (HIGHER, [PAIR, PAIR, PAIR, scenario(workload(has_pod=False), workload(rps=150))], "pod-gone", 100),
        (HIGHER, [100, 100, 100, scenario(workload(has_pod=False), workload(rps=100))], "within", 100),
    ],
)
def test_a_figure_against_its_baseline(rule, nights, state, baseline):
    timeline = compared({"rps": rule}, *nights)
    assert (only(timeline).state, only(timeline).baseline) == (state, baseline)
    gate = gate_of(timeline)
    regressed = [finding.scenario for finding in gate.findings if finding.kind is FindingKind.REGRESSED]
    assert regressed == (["a"] if state in ("regressed", "lacking", "pod-gone") else [])
    is_said_unchecked = any(entry.detail.startswith("rps") for entry in gate.not_checked)
    assert is_said_unchecked == (state in ("too-few-runs", "not-passed"))


def test_each_scenario_has_its_own_baseline_and_one_that_never_had_the_figure_needs_none():
    def night(fast, slow):
        return [scenario(workload(rps=fast)), scenario(workload(rps=slow), name="b"), scenario(workload(), name="c")]

    timeline = compared({"rps": HIGHER}, night(1000, 10), night(1000, 10), night(1000, 10), night(500, 10))
    assert [(each.scenario, each.state) for each in timeline.figures.comparisons] == [
        ("a", FigureState.REGRESSED),
        ("b", FigureState.WITHIN),
    ]
    assert not gate_of(timeline).passed
    assert gate_of(timeline, Demands(allowed=frozenset({FindingKind.REGRESSED}))).passed


def test_a_slow_decline_shows_against_the_oldest_run():
    comparison = only(compared({"rps": HIGHER}, *[100 - 2 * night for night in range(26)]))
    assert (comparison.oldest_run, comparison.oldest, comparison.change_since_oldest) == ("night-01", 100, -0.5)
    assert -0.2 < comparison.change < 0


@pytest.mark.parametrize(
    ("before", "now", "state"),
    [(100, [120], "within"), (100, [10, 121], "regressed"), (0, [1], "within"), (0, [2], "regressed")],
)
def test_the_run_time_is_that_of_the_slowest_workload_and_is_known_only_to_the_second(before, now, state):
    nights = [scenario(workload(before))] * 3 + [scenario(*(workload(seconds, runTime=0) for seconds in now))]
    comparison = only(compared({"runTime": LOWER}, *nights))
    assert (comparison.state, comparison.value) == (state, max(now))


def test_a_named_figure_that_nothing_has_ever_reported_is_a_no():
    details = []
    for name, night in (("rsp", 100), ("runtime", 100), ("latency", 100), ("rps", SILENT)):
        (finding,) = gate_of(compared({name: HIGHER}, night, night)).findings
        assert (finding.scenario, finding.kind) == (None, FindingKind.REGRESSED)
        details.append(finding.detail)
    worded("figures/never-reported", "\n".join(details))


def test_figures_that_were_not_compared_are_said_to_be_not_checked():
    (timeline,) = runs({"rps": HIGHER}, 100)
    assert [entry.detail for entry in gate_of(timeline).not_checked if entry.detail.startswith("rps")]


def test_the_words_for_a_comparison():
    stories = (
        [1200, 1000, 990, 400],
        [0, 0, 0, -3],
        [5, 6],
        [100, SILENT],
        [100, 100, POD_GONE],
        [2e6] * 3 + [0.00123],
    )
    lines = [describe(only(compared({"rps": HIGHER}, *nights))) for nights in stories]
    worded("figures/comparisons", "\n".join(lines))


def read(tmp_path, rule):
    text = "version: 1\nreleases:\n  - manifest: soak.yaml\npolicy:\n  figures:\n"
    text += f"    rps: {{better: higher, tolerance: 20%}}\n    p99.ms: {rule}\n"
    return parse_environment(tmp_path, "gitgen.yaml", text).config.releases[0].policy.figures


@pytest.mark.parametrize(("written", "share"), [("2.5%", 0.025), ("'150 %'", 1.5), ("0%", 0)])
def test_a_tolerance_is_a_percentage(tmp_path, written, share):
    assert read(tmp_path, f"{{better: lower, tolerance: {written}}}")["p99.ms"].share == share


def test_a_mistake_in_a_figures_rule_is_found_at_its_own_line(tmp_path):
    mistakes = ["", "20%", "{better: lower}", "{better: less, tolerance: 5%}", "{better: lower, tolerence: 5%}"]
    mistakes += [f"{{better: higher, tolerance: {written}}}" for written in ("20", "0.2", "-5%", "100%", "nan%")]
    messages = []
    for mistake in mistakes:
        with pytest.raises(UsageError, match=r"^gitgen\.yaml:7: ") as raised:
            read(tmp_path, mistake)
        messages.append(str(raised.value))
    worded("figures/mistakes", "\n".join(messages))
