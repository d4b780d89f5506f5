"""What git alone would miss is found, or said to be not checked."""

import pytest

from gitgen.checks import applied, others_unchanged, shared_objects
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden, worded
from tests.support.layouts import (
    SECRET,
    SYNC,
    TWO,
    argo_files,
    argo_runs,
    beside,
    config_map,
    flux_runs,
    from_map,
    plainest,
    seen_values,
)
from tests.support.programs import need
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, application, flux_sync, git_source, helm_release, jobs

pytestmark = pytest.mark.usefixtures("renderers")
RUNNING = jobs(a="error", b="running")
ARGO_RUNNING = jobs(options={"argo": True}, a="error", b="running")
APPLIED = applied.CHECK.claim
INLINE = {"source": git_source(path="charts/own", valuesObject=TWO)}


def unchecked(repo, *command):
    return {
        each["check"]: each["reason"] for each in repo.gitgen(*command, "-o", "json").json["retries"][0]["notChecked"]
    }


def unchecked_for(cause, reasons):
    """A line for each check whose reason for not looking names this cause."""
    return "\n".join(f"{claim}: {reason}" for claim, reason in reasons.items() if cause in reason)


def test_argo_cds_override_files_reach_the_retry(make):
    files = {
        "charts/own/.argocd-source.yaml": {"helm": {"valuesObject": {"shared": 1}}, "path": "ignored"},
        "charts/own/.argocd-source-soak.yaml": {"helm": {"parameters": [{"name": "image.tag", "value": "v9"}]}},
    }
    repo = make(argo_files(INLINE, **files), ARGO_RUNNING)
    assert repo.retry() == ["a"]
    assert seen_values(argo_runs(repo)[0]) == {"shared": 1, "image": {"tag": "v9"}}
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.commit({"charts/own/.argocd-source.yaml": {"helm": {"valuesObject": TWO}}})
    golden("scenarios-overridden.txt", repo.refuses("retry", kind=RefusalKind.OVERRIDDEN))


@pytest.mark.parametrize("opted_out", [False, True])
def test_post_build_halves_dollars_in_the_retry_just_as_in_the_base(make, opted_out):
    need("flux")
    notes = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"} if opted_out else {}
    files = beside(
        config_map("v", {"low": "$$Y"}, annotations=notes), valuesFrom=[from_map("v")], values={**TWO, "x": "$$X"}
    )
    repo = make(plainest({**files, SYNC: flux_sync(postBuild={"substitute": {"Z": "1"}})}), RUNNING)
    repo.retry()
    runs = flux_runs(repo)
    assert (
        seen_values(runs["soak-retry1"][0])
        == seen_values(runs["soak"][0])
        == {"x": "$X", "low": "$$Y" if opted_out else "$Y"}
    )


def test_a_root_kustomization_that_patches_its_childrens_patches_is_seen(make):
    repo = make(plainest({SYNC: None, "clusters/apps.yaml": flux_sync()}), RUNNING)
    repo.retry()
    strategy = samples.manifest(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "_",
        None,
        spec={"install": {"strategy": {"name": "RetryOnFailure"}}},
    )
    inner = {"patch": to_yaml(strategy), "target": {"kind": "HelmRelease"}}
    child = samples.manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "_", None, spec={"patches": [inner]})
    repo.commit(
        {
            "root.yaml": flux_sync(
                "./clusters", "root", patches=[{"patch": to_yaml(child), "target": {"kind": "Kustomization"}}]
            )
        }
    )
    assert "RetryOnFailure" in repo.gitgen("doctor", code=1).out
    finding, *_ = repo.gitgen("verify", "-o", "json", code=1).json["retries"][0]["findings"]
    assert finding["kind"] == RefusalKind.OVERRIDDEN
    assert "RetryOnFailure" in finding["problem"]
    assert "soak-retry1" in finding["problem"]


def test_with_no_parent_nothing_says_that_the_engine_will_apply_it(make):
    repo = make(argo_files(INLINE), ARGO_RUNNING)
    said = repo.gitgen("retry").out
    golden("verify-with-no-parent.txt", repo.gitgen("verify").out)
    reason = unchecked(repo, "verify")[APPLIED]
    assert f"{APPLIED} ({reason})" in said
    diagnoses = repo.gitgen("doctor", "-o", "json").json["checks"]
    assert [check["level"] for check in diagnoses if reason in check["detail"]] == ["not checked"]
    repo.commit({"parent.yaml": application("root", "argocd", None, source=git_source(path="lab/apps"))})
    assert APPLIED in repo.gitgen("verify", "-o", "json").json["retries"][0]["checks"]
    repo.commit({"parent.yaml": application("root", "argocd", None, source=git_source(path="lab/apps"), syncPolicy={})})
    worded("checks/a-parent-that-is-synced-by-hand", unchecked(repo, "verify")[APPLIED])


def test_each_check_that_could_not_look_says_why(make):
    broken = {"version": 1, "releases": [{"manifest": "apps/soak.yaml"}, {"manifest": "apps/absent.yaml"}]}
    repo = make(plainest({**beside(values=TWO, valuesFrom=[SECRET]), CONFIG: broken}), RUNNING)
    repo.commit({"lab/apps/absent.yaml": helm_release("other", path="charts/own")})
    reasons = unchecked(repo, "retry", "soak", "--dry-run")
    assert "absent.yaml" in reasons[others_unchanged.CHECK.claim]
    assert "absent.yaml" in reasons[shared_objects.CHECK.claim]
    worded("checks/unchecked-for-a-secret", unchecked_for("Secret keys", reasons))
    without_a_render = unchecked(repo, "retry", "soak", "--no-render")
    worded("checks/unchecked-without-a-render", unchecked_for("--no-render", without_a_render))
    worded("checks/unchecked-without-a-branch", unchecked_for("--against", unchecked(repo, "verify", "soak")))


def test_a_release_with_no_scenario_has_not_passed_and_doctor_says_what_it_has_not_seen(make):
    repo = make(plainest(beside(values={"scenarios": []})))
    repo.gitgen("status", "--check", code=1)
    golden("doctor-with-nothing-to-see.txt", repo.gitgen("doctor").out)


def live_release(name="soak", **changes):
    release = helm_release(name, path="./charts/own", **{"values": TWO, **changes})
    release["spec"]["chart"]["spec"] = {
        "reconcileStrategy": "ChartVersion",
        "version": "*",
        **release["spec"]["chart"]["spec"],
    }
    return release


def test_the_live_release_is_compared_with_git_and_its_hazards_count(make, tmp_path):
    repo = make(plainest({}), RUNNING, live_release(interval="10m0s"))
    golden("doctor-with-a-live-release.txt", repo.gitgen("doctor").out)

    repo.see(RUNNING, live_release(values={**TWO, "key": "hunter2"}, driftDetection={"mode": "enabled"}))
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert "hunter2" not in (tmp_path / "kept.json").read_text()
    said = repo.gitgen("retry", "--dry-run", "--snapshot", tmp_path / "kept.json").err
    worded("checks/a-live-release-that-was-patched", said)
    golden("doctor-with-a-patched-release.txt", repo.gitgen("doctor", code=1).out)

    repo.see(RUNNING, live_release(template={"reconcileStrategy": "Revision"}))
    setting = "reconcileStrategy: Revision"
    assert setting in repo.refuses("retry", kind=RefusalKind.LIVE_RELEASE)
    assert setting in repo.refuses("cancel", "soak", "a", "--reason", "x", kind=RefusalKind.RESTARTS)


def test_self_heal_that_was_patched_onto_an_earlier_retry_stops_the_next(make):
    repo = make(argo_files(INLINE), ARGO_RUNNING)
    repo.retry()
    patched = repo.yaml("lab/apps/soak-retry1.yaml")
    patched["spec"]["syncPolicy"]["automated"]["selfHeal"] = True
    repo.see(ARGO_RUNNING, jobs("soak-retry1", {"argo": True}, a="error"), patched)
    refusal = repo.refuses("retry", kind=RefusalKind.LIVE_RELEASE)
    assert "selfHeal" in refusal
    assert '"soak-retry1"' in refusal
