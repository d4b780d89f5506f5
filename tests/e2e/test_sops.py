"""A retry under Flux, of a base whose values come from a Secret that is generated from an encrypted file."""

import pytest
import yaml

from tests.support.layouts import BASE, NAME_REFERENCE, OWN, PARENT, SECRET, SYNC, TWO, plainest
from tests.support.pinning import SYSTEM
from tests.support.processes import run
from tests.support.samples import chart, flux_sync, helm_release, job_template, kustomization, manifest
from tests.support.sops import Sops

pytestmark = pytest.mark.xdist_group("flux")


def test_a_retry_installs_with_the_secret_that_flux_has_decrypted_and_named(
    make, flux, gitea, cluster, kubelet, tmp_path
):
    sops = Sops(tmp_path)
    cluster.apply(manifest("v1", "Secret", "age", "flux-system", stringData={"age.agekey": sops.key.read_text()}))
    generator = {"name": "keys", "namespace": kubelet.namespace, "files": ["values.yaml=keys.enc.yaml"]}
    files = {
        **chart(job_template().replace("image: busybox", "image: busybox, args: [{{ $.Values.password }}]")),
        BASE: helm_release("soak", kubelet.namespace, OWN, {"sourceRef": SYSTEM}, values=TWO, valuesFrom=[SECRET]),
        "lab/apps/keys.enc.yaml": sops.encrypt({"password": "hunter2"}),
        "lab/apps/names.yaml": {"nameReference": [{**NAME_REFERENCE["nameReference"][0], "kind": "Secret"}]},
        PARENT: kustomization("soak.yaml", secretGenerator=[generator], configurations=["names.yaml"]),
        SYNC: flux_sync(sourceRef=SYSTEM, decryption={"provider": "sops", "secretRef": {"name": "age"}}),
    }
    project = gitea.project()
    repo = make(plainest(files))
    repo.publish(project)
    repo.use(cluster)
    flux.reconcile(repo, SYNC, project.url)
    built_in_git = yaml.safe_load_all(run("kustomize", "build", repo.root / "lab/apps"))
    (name_in_git,) = (item["metadata"]["name"] for item in built_in_git if item["kind"] == "Secret")
    (reference,) = flux.get("HelmRelease", kubelet.namespace, "soak")["spec"]["valuesFrom"]
    assert reference["name"] not in ("keys", name_in_git)

    kubelet.play({"a-soak": "error", "b-soak": "running"})
    assert repo.retry("--push") == ["a"]
    flux.reconcile(repo, SYNC, project.url)
    jobs = cluster.jobs(kubelet.namespace)
    assert jobs.keys() == {"a-soak", "b-soak", "a-soak-retry1"}
    assert jobs["a-soak-retry1"]["spec"]["template"]["spec"]["containers"][0]["args"] == ["hunter2"]
    assert "hunter2" not in repo.git("show")
