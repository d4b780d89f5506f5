"""`grow` in a pod that has requests or limits of its own, beside those of its containers."""

import pytest

from tests.support import samples
from tests.support.golden import worded
from tests.support.plain_files import new_file
from tests.support.pod_limits import LIMITED_CHART
from tests.support.samples import entries, job

pytestmark = pytest.mark.usefixtures("renderers")

LIMIT = {"path": "test.limits.memory", "max": "8Gi"}
REQUEST = {"path": "test.requests.memory", "max": "8Gi"}
POD_LIMIT = {"path": "pod.limits.memory", "max": "8Gi"}


def memory(request=None, limit=None):
    amounts = {"requests": request, "limits": limit}
    return {part: {"memory": amount} for part, amount in amounts.items() if amount}


@pytest.fixture
def after_an_oom(plain):
    def after_an_oom(rule, **entry):
        files = samples.flux_files(entries("a", **entry), policy={"rules": [rule]})
        return plain(files | LIMITED_CHART, job("a", "oom"))

    return after_an_oom


SMALL = memory("128Mi", "512Mi")
CASES = {
    "the pod has no limit": ({"grow": [LIMIT]}, {"test": SMALL}, memory("128Mi", "1Gi")),
    "the pod has room": ({"grow": [LIMIT]}, {"test": SMALL, "pod": memory(limit="2Gi")}, memory("128Mi", "1Gi")),
    "the pod has less room": (
        {"grow": [LIMIT]},
        {"test": SMALL, "pod": memory(limit="768Mi"), "proxy": memory("100Mi")},
        memory("128Mi", "768Mi"),
    ),
    "a limit stands for the request, beside a sidecar's": (
        {"grow": [LIMIT]},
        {"test": memory(limit="512Mi"), "pod": memory(limit="768Mi"), "proxy": memory("100Mi")},
        memory(limit="668Mi"),
    ),
    "a request stays within the pod's": (
        {"grow": [REQUEST, LIMIT]},
        {"test": SMALL, "pod": memory("200Mi", "2Gi")},
        memory("200Mi", "1Gi"),
    ),
    "a request follows its limit down": (
        {"grow": [REQUEST, LIMIT]},
        {"test": memory("512Mi", "512Mi"), "pod": memory(limit="768Mi")},
        memory("768Mi", "768Mi"),
    ),
    "the rule grows the pod too": (
        {"grow": [LIMIT, POD_LIMIT]},
        {"test": SMALL, "pod": memory(limit="512Mi")},
        memory("128Mi", "1Gi"),
    ),
    "the rule sets the pod's limit": (
        {"grow": [LIMIT], "set": {"pod.limits.memory": "900Mi"}},
        {"test": SMALL, "pod": memory(limit="512Mi")},
        memory("128Mi", "900Mi"),
    ),
}


@pytest.mark.parametrize(("rule", "entry", "expected"), CASES.values(), ids=CASES)
def test_a_container_grows_only_as_far_as_its_pod_allows(after_an_oom, rule, entry, expected):
    (grown,) = new_file(after_an_oom(rule, **entry).proof(), "lab/apps/soak-retry1/values.yaml")["scenarios"]
    assert grown["test"] == expected


def test_the_record_says_why_it_grew_less_and_one_that_cannot_grow_is_held(after_an_oom):
    proof = after_an_oom({"grow": [LIMIT]}, test=SMALL, pod=memory(limit="768Mi")).proof()
    (recorded,) = new_file(proof, "lab/apps/soak-retry1/retry.yaml")["scenarios"]
    held = after_an_oom({"grow": [LIMIT]}, test=SMALL, pod=memory(limit="512Mi")).status()["a"]
    assert (held["retry"], held["needsPerson"]) == (False, True)
    worded("containers/grow-meets-the-pods-limit", "\n".join([*recorded["notes"], held["reason"]]))
