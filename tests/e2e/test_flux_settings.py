"""What gitgen says of a HelmRelease's risky settings, held against what Flux then does."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support.golden import worded
from tests.support.layouts import BASE, SYNC
from tests.support.merges import BY_REVISION, flux_base, under_flux
from tests.support.pinning import SYSTEM
from tests.support.processes import until
from tests.support.samples import CONFIG, config, flux_sync

pytestmark = pytest.mark.xdist_group("flux")
REMEDIATES = {"remediation": {"retries": 1}}


@pytest.fixture
def deployed(make, flux, gitea, cluster, kubelet):
    """A repository that Flux follows. `push(**spec)` gives its base these settings, and reconciles."""

    def deployed(files, **spec):
        project = gitea.project()
        where = {"namespace": kubelet.namespace, "template": {"sourceRef": SYSTEM}}
        sync = flux_sync(name=kubelet.namespace, sourceRef=SYSTEM)
        repo = make({**under_flux(BY_REVISION, **where, **spec), SYNC: sync, **files})
        repo.publish(project)
        repo.use(cluster)
        repo.reconcile = lambda: flux.reconcile(repo, SYNC, project.url, ready=False)

        def push(**spec):
            repo.commit({BASE: flux_base(**where, **spec)})
            repo.git("push", "-q")
            repo.reconcile()

        repo.push = push
        repo.reconcile()
        return repo

    return deployed


def uids(kubelet):
    return {name: job["metadata"]["uid"] for name, job in kubelet.cluster.jobs(kubelet.namespace).items()}


def test_mending_a_ready_release_is_no_upgrade(deployed, flux, kubelet):
    risky = {"install": {"disableWait": True, **REMEDIATES}, "upgrade": REMEDIATES}
    repo = deployed({}, driftDetection={"mode": "enabled"}, **risky)
    before = uids(kubelet)
    checks = repo.gitgen("doctor", "-o", "json", code=1).json["checks"]
    worded("troubles/risky-settings", "\n".join(check["fix"] for check in checks if check["level"] == "problem"))

    repo.push(driftDetection={"mode": "warn"})
    repo.gitgen("doctor")
    live = flux.get("HelmRelease", kubelet.namespace, "soak")
    assert live["status"]["observedGeneration"] == live["metadata"]["generation"] == 2
    assert ([revision["version"] for revision in live["status"]["history"]], uids(kubelet)) == ([1], before)
    assert len(before) == 3


def test_retry_warns_of_a_base_that_waits_and_remediates_and_mending_a_failed_one_is_an_upgrade(deployed, kubelet):
    repo = deployed({CONFIG: config(policy={"stuckAfter": "1s"})}, install=REMEDIATES)
    # A Job that failed would end Flux's wait within seconds. No node fits this one.
    until(lambda: repo.verdicts()["a"] == "stuck/unschedulable", "a scenario to retry")
    repo.retry("--only", "a")
    (warning,) = (note for note in repo.yaml("lab/apps/soak-retry1/retry.yaml")["notes"] if "Flux" in note)
    worded("troubles/waits-and-remediates", warning)
    repo.git("reset", "-q", "--hard", "HEAD~")

    first = uids(kubelet)
    kubelet.play({"soak-b-1": "error"})
    repo.reconcile()
    until(lambda: len(set(uids(kubelet).values()) - set(first.values())) == 3, "Flux to run every Job again")

    kubelet.play({"soak-b-1": "error"})
    repo.reconcile()
    repo.push()
    assert uids(kubelet).keys() >= {"soak-a-2", "soak-b-2", "soak-c-2"}


def test_no_commit_is_made_while_each_one_is_a_new_revision_of_the_charts_external_artifact(deployed, flux, kubelet):
    reference = {"chartRef": {"kind": "ExternalArtifact", "name": "chart"}}
    repo = deployed({}, **reference)
    flux.publish_artifact(kubelet.namespace, "chart", "./charts/own")
    assert uids(kubelet).keys() == {"soak-a-1", "soak-b-1", "soak-c-1"}

    said = repo.refuses("cancel", "soak", "a", "--reason", "enough", kind=RefusalKind.RESTARTS)
    worded("troubles/external-artifact", said.replace(kubelet.namespace, "stress"))

    repo.push(**reference)  # which changes no file
    flux.publish_artifact(kubelet.namespace, "chart", "./charts/own")
    assert uids(kubelet).keys() >= {"soak-a-2", "soak-b-2", "soak-c-2"}
