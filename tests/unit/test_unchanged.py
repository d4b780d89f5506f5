"""A workload that is kept from one look to the next is the one that a first look would give."""

from dataclasses import replace
from datetime import timedelta

import pytest

from gitgen.cluster import unchanged
from gitgen.cluster.from_chart import FromChart
from gitgen.cluster.observe import Observer
from gitgen.config.schema import ReleaseConfig
from tests.support.samples import EPOCH, jobs
from tests.support.watching import QUERY
from tests.unit import test_containers, test_evidence, test_quiet_nodes, test_told_to_stop, test_verdicts

CONFIG = ReleaseConfig(manifest="soak.yaml")
SECONDS = (120, 10_000)


def looks_at(whole):
    """The cluster early and late, and as it loses and regains each kind of object, and each object."""
    parts = []
    for kind, items in whole.objects.items():
        others = {name: kept for name, kept in whole.objects.items() if name != kind}
        parts.append(others)
        parts += [{**others, kind: [kept for kept in items if kept is not lost]} for lost in items]
    for seconds in SECONDS:
        then = replace(whole, now=EPOCH + timedelta(seconds=seconds))
        yield then
        for objects in parts:
            yield replace(then, objects=objects)
            yield then


@pytest.mark.parametrize("table", [test_containers, test_evidence, test_quiet_nodes, test_told_to_stop, test_verdicts])
def test_a_later_look_gives_what_a_first_one_would(read, table):
    assert table.CASES
    observer = Observer()
    for name, (_verdict, items) in table.CASES.items():
        for look in looks_at(read(*items)):
            first = Observer().observe(look, QUERY, CONFIG, FromChart)
            assert observer.observe(look, QUERY, CONFIG, FromChart) == first, name


def test_a_report_is_not_given_the_workloads_that_were_judged_without_their_times(read):
    observer = Observer()
    look = read(*jobs(a="running"))
    (brief,) = observer.observe(look, QUERY, CONFIG, FromChart).workloads
    (detailed,) = observer.observe(look, replace(QUERY, everything=True), CONFIG, FromChart).workloads
    assert (brief.pods, detailed.pods) == ((), ("a-soak-1-x",))


def test_only_the_job_that_has_changed_is_judged_again(read, monkeypatch):
    observer = Observer()
    observer.observe(read(*jobs(a="running", b="running", c="pass", d="error")), QUERY, CONFIG, FromChart)
    names = []
    monkeypatch.setattr(unchanged, "judged", lambda facts: names.append(facts.name))
    observer.observe(read(*jobs(a="running", b="error", c="pass", d="error")), QUERY, CONFIG, FromChart)
    assert names == ["b-soak-1"]
