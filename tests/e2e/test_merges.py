"""What `verify` foretells of a merge, held against what real Helm, Argo CD and Flux then do."""

import json

import pytest

from tests.support import charts
from tests.support.layouts import BASE, PARENT, SYNC
from tests.support.merges import (
    ABC,
    BY_REVISION,
    FIXED,
    FORCED,
    TEMPLATE,
    argo_base,
    effects_in,
    flux_base,
    template,
    under_argo,
    under_flux,
    version,
    with_scenarios,
)
from tests.support.processes import run, until
from tests.support.samples import flux_sync, kustomization

pytestmark = pytest.mark.xdist_group("argo")


def foretold(repo, files):
    """Merge the files into main, and give the effects that `verify` said it would have."""
    repo.git("checkout", "-q", "-B", "pr", "main")
    repo.commit(files)
    effects = effects_in(repo.gitgen("verify", "--against", "main", "-o", "json").json["merge"])
    repo.git("checkout", "-q", "-B", "main", "pr")
    return effects


def uids(kubelet):
    """By scenario, the UID of its Job."""
    jobs = [job["metadata"] for job in kubelet.cluster.jobs(kubelet.namespace).values()]
    return {job["labels"]["scenario"]: job["uid"] for job in jobs if "deletionTimestamp" not in job}


def happened(before, after):
    """The difference between two results of `uids`, in the words of `effects_in`."""
    names = {
        "adds": after.keys() - before.keys(),
        "stops": before.keys() - after.keys(),
        "restarts": {name for name in before.keys() & after.keys() if before[name] != after[name]},
    }
    return {f"soak {kind} {' '.join(sorted(own))}" for kind, own in names.items() if own}


def test_real_helm_upgrades_as_foretold(make, cluster, kubelet):
    namespace = kubelet.namespace
    repo = make(under_flux(FIXED, namespace=namespace))
    chart = repo.root / "charts/own"
    cluster.helm_install("soak", chart, namespace, ABC)

    def upgrade(values, files, *flags):
        before = uids(kubelet)
        effects = foretold(repo, {BASE: flux_base(values, namespace=namespace), **files})
        where = ["--kubeconfig", cluster.kubeconfig, "--namespace", namespace]
        run("helm", "upgrade", "soak", chart, *where, "--values", "-", *flags, stdin=json.dumps(values))
        assert happened(before, uids(kubelet)) == effects
        return effects

    assert upgrade({**ABC, "unused": 1}, {}) == set()
    assert upgrade(with_scenarios(*"abd"), {}) == {"soak adds d", "soak stops c"}

    bigger = with_scenarios(*"abd", b="big")
    before = uids(kubelet)
    assert foretold(repo, {BASE: flux_base(bigger, namespace=namespace)}) == {"soak rejected b"}
    # Flux's `upgrade.force` is the second of these.
    for flags in ((), ("--force-replace", "--server-side=false")):
        with pytest.raises(AssertionError, match="field is immutable"):
            upgrade(bigger, {}, *flags)
    assert uids(kubelet) == before

    assert upgrade(bigger, {TEMPLATE: BY_REVISION, **version("0.2.0")}) == {"soak restarts a b d"}
    assert upgrade(bigger, version("0.3.0")) == {"soak restarts a b d"}


def test_real_argo_cd_syncs_as_foretold(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    # With watched paths, Argo CD can put off the sync of a commit until the next one.
    where = {"url": project.url, "namespace": kubelet.namespace, "narrow": None}
    forced = template(annotation=FORCED)
    repo = make({**under_argo(forced), **charts.under_argo({}, project.url), BASE: argo_base(**where)})
    repo.publish(project)
    cluster.apply(repo.text("root.yaml"))
    until(lambda: len(uids(kubelet)) == 3, "the base")

    def sync(files):
        before = uids(kubelet)
        effects = foretold(repo, files)
        repo.git("push", "-q", "origin", "main")
        argo.has_seen("soak", repo.head)
        until(lambda: happened(before, uids(kubelet)) == effects, f"Argo CD to do {effects}")
        return effects

    assert sync(version("0.2.0")) == set()
    assert sync({BASE: argo_base(with_scenarios(*"abd"), **where)}) == {
        "soak restarts a b",
        "soak adds d",
        "soak stops c",
    }
    assert sync({TEMPLATE: forced.replace("busybox", "alpine")}) == {"soak restarts a b d"}


def test_flux_upgrades_as_foretold(make, flux, gitea, kubelet):
    project = gitea.project()
    system = {"sourceRef": {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}}
    where = {"namespace": kubelet.namespace, "template": system}
    repo = make({**under_flux(FIXED, **where), SYNC: flux_sync(name="foretold", **system)})
    repo.publish(project)
    flux.reconcile(repo, SYNC, project.url)

    def reconcile(files):
        before = uids(kubelet)
        effects = foretold(repo, files)
        repo.git("push", "-q", "origin", "main")
        flux.reconcile(repo, SYNC, project.url)
        until(lambda: happened(before, uids(kubelet)) == effects, f"Flux to do {effects}")
        return effects

    abd = with_scenarios(*"abd")
    assert reconcile({TEMPLATE: BY_REVISION, BASE: flux_base(abd, **where)}) == {"soak adds d", "soak stops c"}
    assert reconcile(version("0.2.0")) == {"soak restarts a b d"}
    assert reconcile({BASE: flux_base(abd, timeout="9m", **where)}) == set()
    assert reconcile({BASE: flux_base({**abd, "unused": 1}, **where)}) == {"soak restarts a b d"}
    where["template"] = {**system, "reconcileStrategy": "Revision"}
    assert reconcile({BASE: flux_base({**abd, "unused": 1}, **where)}) == {"soak restarts a b d"}
    assert reconcile({"README.md": "Hello"}) == {"soak restarts a b d"}
    assert reconcile({PARENT: kustomization()}) == {"soak stops a b d"}


def test_status_shows_a_passed_retry_that_flux_ran_again(make, flux, gitea, cluster, kubelet):
    project = gitea.project()
    system = {"sourceRef": {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}}
    files = under_flux(BY_REVISION, namespace=kubelet.namespace, template=system)
    repo = make({**files, SYNC: flux_sync(name="strays", **system)})
    repo.publish(project)
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url)
    kubelet.play({"soak-a-1": "error"})
    repo.retry("--push")
    flux.reconcile(repo, SYNC, project.url)
    kubelet.play({"soak-retry1-a-1": "pass"})

    def strays():
        (release,) = repo.gitgen("status", "-o", "json").json["releases"]
        return [(stray["kind"], stray["workload"]) for stray in release["strays"]]

    assert strays() == []
    # Git does not hold the chart's source, so the retry is not pinned.
    assert foretold(repo, version("0.2.0")) == {"soak restarts a b c", "soak-retry1 restarts a"}
    repo.git("push", "-q", "origin", "main")
    flux.reconcile(repo, SYNC, project.url)
    assert strays() == [("made-again", "soak-retry1-a-2")]
