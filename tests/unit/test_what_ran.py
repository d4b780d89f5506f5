"""How a first retry of the stress chart differs from the workload that failed."""

from types import SimpleNamespace

import pytest

from gitgen.core.policy import NO_MORE_MEMORY
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden
from tests.support.layouts import TWO, ran
from tests.support.repos import ROOT
from tests.support.samples import entries, jobs

pytestmark = pytest.mark.usefixtures("renderers")
TEST = "spec.template.spec.containers[test]"
LIMIT = ".resources.limits.memory"
GROW = {"when": {"cause": "oom"}, "grow": [{"path": "memory", "max": "8Gi"}]}


def live_job(values, how="error"):
    """The Job of scenario a that these values gave, and its pod."""
    under_flux = SimpleNamespace(root=ROOT, text=lambda path: "kind: HelmRelease")
    return ran(under_flux, values, a=how)


def pod_spec(job):
    return job["spec"]["template"]["spec"]


def differences(files, **options):
    return {
        difference["path"].removeprefix(TEST): (difference["from"], difference["to"], difference["source"])
        for difference in files.proof(**options)["differences"]
    }


@pytest.mark.parametrize("default", [{}, {"default": "256Mi"}])
def test_growth_starts_from_the_charts_default_that_the_workload_had(plain, default):
    rule = {**GROW, "grow": [{**GROW["grow"][0], **default}, {"path": "args", "flags": ["-Xmx"], "max": "8Gi"}]}
    values = {**TWO, "defaults": {"memory": "2Gi", "args": ["-Xmx1g"]}}
    files = plain(samples.flux_files(values=values, policy={"rules": [rule]}), live_job(values, "oom"))
    assert files.status()["a"]["changes"][0] == {"path": "memory", "from": "2Gi", "to": "4Gi"}
    assert differences(files) == {
        ".args[0]": ("-Xmx1g", "-Xmx2g", "rule"),
        LIMIT: ("2Gi", "4Gi", "rule"),
        ".resources.requests.memory": ("2Gi", "4Gi", "rule"),
    }
    files.see(jobs(a="oom"))
    assert "memory: 2Gi -> 4Gi" in files.proof()["message"]


def test_a_retry_after_an_oom_never_gets_less_unless_a_person_says_so(plain):
    objects = live_job({"scenarios": entries("a", memory="2Gi")}, "oom")
    lowered = entries("a", memory="256Mi")
    files = plain(samples.flux_files(lowered), objects)
    golden("less-memory.txt", f"refused: {files.refusal(RefusalKind.LESS_MEMORY)}\n")
    assert differences(files, settings=["memory=1Gi"])[LIMIT] == ("2Gi", "1Gi", "--set")
    with_a_rule = plain(samples.flux_files(lowered, policy={"rules": [GROW]}), objects)
    assert differences(with_a_rule)[LIMIT] == ("2Gi", "4Gi", "rule")


def test_growth_counts_what_a_limit_range_gave_the_pod(plain):
    job, pod = live_job(TWO, "oom")
    pod["spec"] = {"containers": [{"name": "test", "image": "x", "resources": {"limits": {"memory": "3Gi"}}}]}
    files = plain(samples.flux_files(values=TWO, policy={"rules": [GROW]}), job, pod)
    assert files.status()["a"]["changes"] == [{"path": "memory", "from": "3Gi", "to": "6Gi"}]


@pytest.mark.parametrize(
    ("setting", "warns"), [("memory=1Gi", False), ("/defaults.memory=1Gi", False), ("env.A=b", True)]
)
def test_after_an_oom_only_more_memory_ends_the_warning(plain, setting, warns):
    values = {"scenarios": entries("a"), "defaults": {"memory": "256Mi"}}
    files = plain(samples.flux_files(values=values), live_job(values, "oom"))
    files.proof(settings=[setting])
    assert any(NO_MORE_MEMORY in warning for warning in files.warnings) == warns


@pytest.mark.parametrize("pattern", ["spec.template.spec.containers[*].image", "containers[0]", "containers[test].*"])
def test_ignore_differences_silences_a_chart_that_changed_since_but_not_what_a_person_set(plain, pattern):
    changed_chart = {
        "charts/stress/values.yaml": samples.STRESS["charts/stress/values.yaml"].replace(b"busybox", b"alpine")
    }
    objects = live_job(TWO)
    assert differences(plain(samples.flux_files(values=TWO) | changed_chart, objects)).keys() == {".image"}
    files = plain(samples.flux_files(values=TWO, release={"ignoreDifferences": [pattern]}) | changed_chart, objects)
    assert differences(files) == {}
    assert differences(files, settings=["image=x"]).keys() == {".image"}


def test_ignoring_images_does_not_hide_a_container_that_the_retry_lacks(plain):
    job, pod = live_job(TWO)
    pod_spec(job)["containers"].append({"name": "proxy", "image": "envoy"})
    files = plain(samples.flux_files(values=TWO, release={"ignoreDifferences": ["containers[*].image"]}), job, pod)
    assert differences(files) == {"spec.template.spec.containers[proxy]": ("envoy", None, "unexplained")}


def test_the_order_of_a_list_can_be_ignored_by_its_containers_index(plain):
    values = {**TWO, "defaults": {"env": {"A": "1", "B": "2"}}}
    job, pod = live_job(values)
    pod_spec(job)["containers"][0]["env"].reverse()
    ((old, new, _),) = differences(plain(samples.flux_files(values=values), job, pod)).values()
    assert old == new[::-1]
    ignoring = samples.flux_files(values=values, release={"ignoreDifferences": ["containers[0].env[order]"]})
    assert differences(plain(ignoring, job, pod)) == {}
