"""Variations on what an engine can say of its objects. tests/e2e/test_troubles.py has the engines themselves say it."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden
from tests.support.layouts import BASE, SYNC
from tests.support.merges import FIXED, under_argo
from tests.support.samples import condition, entries, flux_sync, helm_release, jobs, manifest, source
from tests.support.troubles import blamed, named, release_status

RETRY = "lab/apps/soak-retry1/helmrelease.yaml"
FAILED = jobs(a="error", b="error", c="pass")
LONG_AFTER = 10**10


def saying(item, *conditions, generation=1, **status):
    metadata = {**item["metadata"], "generation": generation}
    observed = [{**each, "observedGeneration": 1} for each in conditions]
    return {**item, "metadata": metadata, "status": {"conditions": observed, **status}}


def not_ready(reason, kind="Ready", status="False"):
    return condition(kind, reason, f"the words of {reason}", status)


def stalled(reason, when=100):
    return condition("Stalled", "RetriesExceeded", when=when), not_ready(reason)


READY = condition("Ready")
GIT = source(namespace="flux-system")
CHART = manifest(
    "v1", "HelmChart", "built", "flux-system", spec={"sourceRef": {"kind": "GitRepository", "name": "ops"}}
)
OF_CHART = {"helmChart": "flux-system/built"}
# By case: the retry's own status if it is there, the other objects, the verdict, and the trouble that is its reason.
CASES = {
    "nothing is wrong": (None, [saying(GIT, READY), saying(flux_sync(), READY)], "waiting", None),
    "the source comes before the Kustomization": (
        None,
        [saying(GIT, not_ready("GitOperationFailed")), saying(flux_sync(), not_ready("ArtifactFailed"))],
        "waiting",
        "failed GitRepository ops GitOperationFailed",
    ),
    "a suspension": (None, [saying(flux_sync(suspend=True), READY)], "waiting", "suspended Kustomization apps"),
    "the chart comes before the release that waits for it": (
        [not_ready("SourceNotReady")],
        [saying(CHART, *stalled("InvalidChartReference"))],
        "waiting",
        "stalled HelmChart built InvalidChartReference",
    ),
    "a Kustomization that waits for the release is not the cause": (
        stalled("InstallFailed"),
        [saying(flux_sync(), not_ready("HealthCheckFailed"))],
        "stuck/not-applied",
        "stalled HelmRelease soak-retry1 InstallFailed",
    ),
    "remediation does not hide the failure": (
        [
            not_ready("UninstallSucceeded"),
            not_ready("UninstallSucceeded", "Remediated", "True"),
            not_ready("InstallFailed", "Released"),
        ],
        [],
        "waiting",
        "failed HelmRelease soak-retry1 InstallFailed",
    ),
    "a dependency": (
        [not_ready("DependencyNotReady")],
        [],
        "waiting",
        "progressing HelmRelease soak-retry1 DependencyNotReady",
    ),
}


@pytest.fixture
def retried(make, renderers):
    repo = make({**samples.flux_files(), SYNC: flux_sync()}, FAILED)
    repo.retry()
    return repo


def test_the_first_object_that_has_failed_gives_the_reason_in_a_dump_and_in_its_snapshot(retried, tmp_path):
    for case, (own, others, verdict, trouble) in CASES.items():
        release = [saying(retried.yaml(RETRY), *own, **OF_CHART)] if own else []
        retried.see(FAILED, release, others)
        retried.gitgen("snapshot", tmp_path / "kept.json")
        assert "the words of" not in (tmp_path / "kept.json").read_text()
        for flags in ([], ["--snapshot", tmp_path / "kept.json"]):
            said = release_status(retried, *flags)
            assert (retried.verdicts(*flags)["a"], blamed(said, "a"), blamed(said, "c")) == (verdict, trouble, None), (
                case
            )


def test_a_release_that_was_changed_since_flux_gave_up_is_waited_for(retried):
    retried.see(FAILED, saying(retried.yaml(RETRY), *stalled("InstallFailed"), generation=2))
    assert retried.verdicts()["a"] == "waiting"


def test_a_job_that_is_deleted_from_a_retry_that_was_installed_is_gone_whatever_has_failed_since(retried):
    live = saying(retried.yaml(RETRY), *stalled("UpgradeFailed"), history=[{"version": 1, "status": "superseded"}])
    retried.see(FAILED, jobs("soak-retry1", a="pass"), live)
    assert (retried.verdicts()["b"], retried.retry()) == ("missing", [])


@pytest.mark.parametrize(
    ("operation", "verdict", "trouble"),
    [
        ({"phase": "Running", "retryCount": 4}, "waiting", "failed Application soak-retry1 SyncError"),
        ({"phase": "Failed"}, "missing", "stalled Application soak-retry1 SyncError"),
        ({"phase": "Succeeded"}, "missing", "out-of-sync Application soak-retry1"),
    ],
)
def test_under_argo_cd_a_job_is_waited_for_only_while_its_sync_goes_on(make, renderers, operation, verdict, trouble):
    failed = jobs(options={"argo": True}, a="error", b="error", c="pass")
    repo = make(under_argo(FIXED), failed)
    repo.retry("--no-render")
    status = {"operationState": operation, "sync": {"status": "OutOfSync"}}
    live = {**repo.yaml("lab/apps/soak-retry1.yaml"), "status": status}
    repo.see(failed, jobs("soak-retry1", {"argo": True}, a="running"), live)
    assert (repo.verdicts()["b"], blamed(release_status(repo), "b")) == (verdict, trouble)


def test_how_status_and_why_show_a_retry_that_was_installed_in_part(retried):
    failed_install = saying(retried.yaml(RETRY), *stalled("InstallFailed"))
    retried.see(FAILED, jobs("soak-retry1", a="running"), failed_install, takenAt=samples.at(600))
    golden("troubles.txt", retried.gitgen("status").out + "\n" + retried.gitgen("why", "soak", "b").out)


@pytest.mark.parametrize(("gave_up", "verdict"), [(100, "waiting"), (LONG_AFTER, "stuck/not-applied")])
def test_the_next_run_is_stuck_only_if_flux_gave_up_after_its_commit(make, renderers, gave_up, verdict):
    ended = jobs(a="pass")
    repo = make(samples.flux_files(entries("a")), ended)
    repo.gitgen("start", "soak")
    repo.see(ended, saying(repo.yaml(BASE), *stalled("UpgradeFailed", gave_up)))
    assert repo.verdicts() == {"a": verdict}


def test_nobody_is_told_to_reset_a_failed_release_that_has_all_its_jobs(make, renderers):
    files = samples.flux_files()
    repo = make(files, samples.USUAL, saying(files[BASE], *stalled("InstallFailed")))
    (trouble,) = release_status(repo)["troubles"]
    assert (named([trouble]), trouble["remedy"]) == (["stalled HelmRelease soak InstallFailed"], None)
    repo.diagnosis("InstallFailed", "note")


def test_doctor_finds_a_source_that_has_failed_before_any_retry_needs_it(make, renderers):
    broken = saying(GIT, not_ready("GitOperationFailed"))
    repo = make({**samples.flux_files(), SYNC: flux_sync()}, samples.USUAL, broken, saying(flux_sync(), READY))
    repo.diagnosis("GitOperationFailed", "problem", code=1)


@pytest.mark.parametrize(
    ("conditions", "warns"),
    [
        (None, True),
        ([not_ready("Progressing", status="Unknown")], True),
        ([READY], False),
        (stalled("InstallFailed"), False),
    ],
    ids=["not seen", "waiting", "ready", "given up"],
)
def test_retry_warns_only_while_flux_can_still_run_the_base_again(plain, renderers, conditions, warns):
    base = helm_release(values={"scenarios": entries(*"abc")}, install={"remediation": {"retries": 3}})
    live = [saying(base, *conditions)] if conditions else []
    proof = plain({**samples.flux_files(), BASE: base}, samples.USUAL, live).proof()
    assert ("RetryOnFailure" in proof["diff"]) == warns


@pytest.mark.parametrize(
    ("in_git", "in_the_cluster", "stays"), [(True, True, False), (False, None, True), (True, False, True)]
)
def test_finish_says_that_a_retry_stays_if_git_or_the_cluster_shows_no_pruning(retried, in_git, in_the_cluster, stays):
    retried.commit({SYNC: flux_sync(prune=in_git)})
    live = [] if in_the_cluster is None else [flux_sync(prune=in_the_cluster)]
    retried.see(FAILED, jobs("soak-retry1", a="pass", b="pass"), live)
    said = retried.gitgen("finish", "soak").err
    assert ("kubectl" in said, "Remove soak-retry1" in retried.git("log", "-1")) == (stays, not stays)


def generator(name="chart", copy="@ops/charts/stress/**", kind="GitRepository", of="ops", **artifact):
    artifact = {"name": name, "copy": [{"from": copy, "to": "@artifact/"}], **artifact}
    spec = {"sources": [{"alias": "ops", "kind": kind, "name": of}], "artifacts": [artifact]}
    return manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", name, "stress", spec=spec)


ON_MAIN = source(ref={"branch": "main"})
OF_ANOTHER = generator(kind="ExternalArtifact", of="inner", revision="@ops")
# By case: what git holds, the revision that the base was deployed from, and whether a commit upgrades it.
ARTIFACTS = {
    "the branch's revision": ((ON_MAIN, generator(revision="@ops")), None, True),
    "the whole repository": ((ON_MAIN, generator(copy="@ops/**")), None, True),
    "a folder above the retries": ((ON_MAIN, generator(copy="@ops/l*/")), None, True),
    "only the chart": ((ON_MAIN, generator()), None, False),
    "a chart beside the retries": ((ON_MAIN, generator(copy="@ops/lab/apps/chart/**")), None, False),
    "a tag's revision": ((source(ref={"tag": "v1"}), generator(revision="@ops")), None, False),
    "a source that git lacks": ((generator(revision="@ops"),), None, True),
    "an artifact of the branch": ((ON_MAIN, OF_ANOTHER, generator("inner", revision="@ops")), None, True),
    "an artifact of the chart": ((ON_MAIN, OF_ANOTHER, generator("inner")), None, False),
    "no generator and no status": ((ON_MAIN,), None, True),
    "no generator, and deployed from the branch": ((ON_MAIN,), f"main@sha1:{'a' * 40}", True),
    "no generator, and deployed from a hash of files": ((ON_MAIN,), f"latest@sha256:{'a' * 64}", False),
}


@pytest.mark.parametrize(("in_git", "revision", "upgrades"), ARTIFACTS.values(), ids=ARTIFACTS)
def test_no_commit_is_made_that_would_give_the_charts_external_artifact_a_new_revision(
    make, in_git, revision, upgrades
):
    base = helm_release(values={"scenarios": entries(*"abc")}, chartRef={"kind": "ExternalArtifact", "name": "chart"})
    live = [saying(base, READY, history=[{"version": 1, "ociDigest": revision}])] if revision else []
    repo = make({**samples.flux_files(), BASE: base, "sources.yaml": in_git}, samples.USUAL, live)
    command = ("cancel", "soak", "a", "--reason", "enough")
    if upgrades:
        repo.refuses(*command, kind=RefusalKind.RESTARTS)
    else:
        before = repo.head
        repo.gitgen(*command)
        assert repo.head != before
