"""What a trial's counts are said to mean, and what its copies ask of a cluster."""

import pytest

from gitgen.core.demand import Demand
from gitgen.core.failure_rates import failure_rate, first_failing
from gitgen.core.model import Cause, State
from gitgen.core.records import Retried
from gitgen.core.sides import Copy, copy_named, side_in_label
from gitgen.core.trials import Counted, Counts, JudgedCopy, Trial, Variant
from gitgen.manifests.demand import demand_of
from gitgen.views.trials import meaning, trial_status
from tests.support.golden import golden
from tests.support.samples import manifest


def ending(how, name="a"):
    state, _, cause = how.partition("/")
    return Retried(name, 1, State(state), Cause(cause) if cause else None, reason=how)


def copy(*hows, **more):
    return JudgedCopy("soak-try1", tuple(ending(how, f"s{number}") for number, how in enumerate(hows)), **more)


@pytest.mark.parametrize(
    ("failed", "total", "low", "high"),
    # The last three are the score intervals in Newcombe's comparison of seven methods (1998).
    [(7, 20, 0.1812, 0.5671), (81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_the_interval_is_wilsons(failed, total, low, high):
    assert failure_rate(Counts(passed=total - failed, failed=failed)) == pytest.approx((low, high), abs=0.0001)


def test_counts_are_put_into_words():
    counts = [Counts(13, 7), Counts(20, 0), Counts(0, 5), Counts(1, 3, under_way=2), Counts(neither=4)]
    golden("trials/meanings.txt", "".join(f"{meaning(one)}\n" for one in counts))


@pytest.mark.parametrize("counts", [Counts(), Counts(neither=3), Counts(passed=19, under_way=1)])
def test_no_rate_is_given_for_nothing_or_before_the_end(counts):
    assert failure_rate(counts) is None


PASSES = Counts(passed=5)
FAILS = Counts(failed=5)


@pytest.mark.parametrize(
    ("variants", "position"),
    [
        ([PASSES, PASSES, FAILS], 2),
        ([PASSES, FAILS, Counts(under_way=5)], 1),
        ([FAILS, FAILS], None),
        ([PASSES, PASSES], None),
        ([PASSES, Counts(3, 2), FAILS], None),  # they may begin at the second, or be there all along
        ([Counts(passed=1), Counts(failed=1)], None),
        ([PASSES, Counts(neither=5), FAILS], None),
        ([PASSES, Counts(passed=1, neither=4), FAILS], None),
        ([Counts(passed=4, under_way=1), FAILS], None),
    ],
)
def test_failures_begin_at_a_value_only_if_the_counts_support_that(variants, position):
    assert first_failing(variants) == position


@pytest.mark.parametrize(
    ("hows", "way"),
    [
        (["passed", "passed"], Counted.PASSED),
        (["failed/oom", "running"], Counted.FAILED),
        (["passed", "waiting"], Counted.UNDER_WAY),
        (["failed/disrupted"], Counted.NEITHER),
        (["failed/pod-gone"], Counted.NEITHER),
        (["stuck/image"], Counted.NEITHER),
        (["cancelled"], Counted.NEITHER),
        (["passed", "missing"], Counted.NEITHER),
        ([], Counted.NEITHER),
    ],
)
def test_a_copy_counts_only_for_what_its_tests_did(hows, way):
    assert copy(*hows).counted is way


def test_an_edited_copy_keeps_any_value_from_being_blamed():
    def blamed(**more):
        good = Variant("tag=1", (), (copy("passed"),) * 5)
        bad = Variant("tag=2", (), (copy("failed/error", **more),) * 5)
        return trial_status(Trial("soak-try1", 1, ("s0",), (good, bad))).first_failing

    assert blamed() == "tag=2"
    assert blamed(edited=True) is None


def test_the_conclusion_says_where_the_failures_begin_or_end():
    def variant(number, kind):
        fails = copy("failed/oom")
        passes = copy("passed")
        copies = {
            "fails": [fails] * 4,
            "passes": [passes] * 4,
            "flaky": [fails, passes] * 2,
            "passes-once": [passes],
            "edited": [copy("passed", edited=True)] * 4,
            "runs": [copy("running")],
        }
        return Variant(f"size={number}", (), tuple(copies[kind]))

    lines = []
    for kinds in (
        "passes fails",
        "fails passes",
        "flaky fails passes passes",
        "fails passes fails",
        "fails flaky passes",
        "fails passes-once",
        "fails edited",
        "fails passes runs",
        "fails fails",
    ):
        variants = tuple(variant(number, kind) for number, kind in enumerate(kinds.split(), start=1))
        lines.append(f"{kinds}: {trial_status(Trial('soak-try1', 1, ('s0',), variants)).conclusion}\n")
    golden("trials/conclusions.txt", "".join(lines))


def test_a_copy_is_read_back_from_its_label_and_its_name():
    for side in (Copy(1), Copy(12, 3)):
        assert side_in_label(str(side)) == copy_named(f"try3-soak-{side}") == side
    assert side_in_label("4") == 4
    assert [copy_named(name) for name in ("soak-retry1", "soak-try1-finish", "soak-try")] == [None] * 3


def pod(**requests):
    return {"spec": {"containers": [{"name": "test", "resources": {"requests": requests}}]}}


def job(template, **spec):
    return manifest("batch/v1", "Job", "a", None, spec={"template": template, **spec})


SMALL = pod(cpu="250m", memory="1Ki")
WITH_SIDECAR = {
    "spec": {
        "initContainers": [
            {"name": "proxy", "restartPolicy": "Always", "resources": {"limits": {"cpu": 1}}},
            {"name": "setup", "resources": {"requests": {"memory": "4Ki"}}},
        ],
        **SMALL["spec"],
    }
}
DATABASE = manifest("apps/v1", "Deployment", "db", None, spec={"replicas": 2, "template": SMALL})
JOB_SET = manifest(
    "jobset.x-k8s.io/v1alpha2",
    "JobSet",
    "a",
    None,
    spec={"replicatedJobs": [{"replicas": 3, "template": {"spec": {"parallelism": 2, "template": SMALL}}}]},
)


@pytest.mark.parametrize(
    ("rendered", "demand"),
    [
        ([job(SMALL, parallelism=8, completions=4)], Demand(4, 1000, 4096)),
        ([job(WITH_SIDECAR)], Demand(1, 1250, 4096)),
        ([job(pod())], Demand(1, pods_without_cpu=1, pods_without_memory=1)),
        ([JOB_SET], Demand(6, 1500, 6144)),
        (
            [DATABASE],
            Demand(2, 500, 2048),
        ),
        ([manifest("k6.io/v1alpha1", "TestRun", "a", None, spec={"parallelism": 4})], Demand(uncounted=1)),
        ([manifest("v1", "ConfigMap", "a", None)], Demand()),
    ],
)
def test_what_a_render_asks_for(rendered, demand):
    assert demand_of(rendered, ["TestRun.k6.io"]) == demand
