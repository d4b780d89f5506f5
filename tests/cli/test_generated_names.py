"""Jobs with `generateName`, which both engines make only as hooks."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, engines, pinning
from tests.support.golden import worded
from tests.support.layouts import BASE, TWO
from tests.support.repos import kinds_named_in
from tests.support.samples import chart, job

pytestmark = pytest.mark.usefixtures("renderers")
EACH = "range .Values.scenarios"
LABEL = "labels: {scenario: {{ .name }} }"
SETUP = charts.hook_with_generated_name("setup-")
FIXED = charts.each(EACH, charts.job(f"{{{{ .name }}}}-{charts.RELEASE}", metadata=LABEL))


def as_a_hook(scenario, how, name):
    """A Job with the mark that Argo CD gives a hook before it has a name."""
    made, pod = job(scenario, how, name=name)
    made["metadata"]["annotations"] = {"argocd.argoproj.io/tracking-id": "soak:batch/Job:stress/"}
    return [made, pod]


def initialised(repo):
    """What `init` says of the release, which must come with no warning."""
    ran = repo.gitgen("init")
    assert ran.err == ""
    repo.commit({})
    return ran.out


@pytest.mark.parametrize("prefix", ["{{ .name }}-", "stress-"], ids=["a prefix each", "one prefix"])
def test_labelled_jobs_are_told_apart_by_their_label(make, prefix):
    hooks = charts.each(EACH, charts.hook_with_generated_name(prefix, LABEL))
    files = charts.under_argo(chart(hooks, charts.thing("ConfigMap", charts.RELEASE), values=TWO))
    files[BASE]["spec"]["syncPolicy"]["retry"] = {}
    repo = make(files)
    worded("generated-names/init", initialised(repo))
    by_hand = as_a_hook("a", "running", "a-copy")
    repo.see(as_a_hook("a", "error", "a--postsync-17987"), as_a_hook("b", "running", "b--postsync-17987"), by_hand)
    assert repo.verdicts() == {"a": "failed/error", "b": "running"}
    repo.diagnosis("a sample retry", "ok", code=None)
    assert repo.retry() == ["a"]
    (again,) = (item for item in engines.under_argo(repo)["soak-retry1"] if item["kind"] == "Job")
    assert again["metadata"]["labels"] == {"scenario": "a"}

    repo.commit({"charts/own/templates/more.yaml": charts.thing("ConfigMap", "more")})
    (preview,) = repo.gitgen("verify", "--against", "HEAD~", "-o", "json").json["merge"]
    assert [(effect["kind"], effect["scenarios"]) for effect in preview["effects"]] == [("restarts", ["a", "b"])]


@pytest.mark.parametrize("under", [charts.under_flux, charts.under_argo])
def test_a_hook_beside_the_scenarios_runs_in_the_retry_too_and_is_named_by_its_prefix(make, under):
    repo = make(under(chart(FIXED, SETUP, values=TWO)))
    initialised(repo)
    is_argo = under is charts.under_argo
    repo.see(job("a", "error", name="a-soak", argo=is_argo), job("b", "running", name="b-soak", argo=is_argo))
    assert repo.retry() == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/retry.yaml")["helpers"] == ["setup-*"]
    runs = engines.under_argo if is_argo else engines.under_flux
    assert [item["metadata"].get("generateName") for item in runs(repo)["soak-retry1"]].count("setup-") == 1


@pytest.mark.parametrize("jobs", [FIXED, charts.job("first") + charts.job("second")], ids=["by values", "by workload"])
def test_under_flux_a_post_renderer_never_meets_the_hook(make, jobs):
    files = charts.under_flux(chart(jobs, SETUP, values=TWO))
    files[BASE]["spec"]["postRenderers"] = [{"kustomize": {"images": [{"name": "busybox", "newTag": "2"}]}}]
    repo = make(files)
    initialised(repo)
    repo.see(job("a", "error", name="a-soak" if jobs == FIXED else "first"))
    assert len(repo.retry()) == 1


def test_a_job_that_is_no_hook_needs_a_name(plain):
    ops = plain({**pinning.under_argo(), **pinning.NAMELESS_CHART}, job("a", "error", argo=True))
    worded("generated-names/no-hook", str(ops.refusal(RefusalKind.INVALID)))


def test_without_a_label_the_refusal_names_the_job_and_its_generate_name(make):
    repo = make(
        charts.under_argo(chart(charts.each(EACH, charts.hook_with_generated_name("{{ .name }}-")), values=TWO))
    )
    said = repo.gitgen("init", code=2).err
    assert kinds_named_in(said) == {RefusalKind.RANDOM_NAMES}
    worded("generated-names/no-label", said)
