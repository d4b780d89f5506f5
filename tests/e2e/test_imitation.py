"""gitgen's render is the engine's, or gitgen says that it is not. Under Flux, and under real Argo CD."""

import pytest

from gitgen.checks import what_ran
from gitgen.core.refusals import RefusalKind
from tests.support import charts
from tests.support.imitation import ACROSS_NAMESPACES, SHOWING, TEMPLATE, environment_of, shown_by
from tests.support.kubelet import Kubelet
from tests.support.layouts import BASE, OWN, SYNC, TWO, from_map
from tests.support.pinning import RETRY, SYSTEM
from tests.support.processes import run, until
from tests.support.repos import Repo
from tests.support.samples import CONFIG, chart, config, flux_sync, helm_release, manifest, source
from tests.support.web import Registry

FILE = "charts/own/templates/0.yaml"
BY_WORKLOAD = {CONFIG: config({"scenarios": {"by": "workload"}})}
under_flux = pytest.mark.xdist_group("flux")


@pytest.fixture
def deployed(applied_by_flux, kubelet):
    """A repository that Flux has applied. Its `apply` pushes, and has Flux apply it again."""

    def deployed(files, *beside, template=None, **spec):
        template = {"sourceRef": SYSTEM, **(template or {})}
        base = helm_release(namespace=kubelet.namespace, path=OWN, template=template, **{"values": TWO, **spec})
        return applied_by_flux({BASE: (*beside, base), **files})

    return deployed


def retry_of_what_ran(repo):
    """Commit a retry, which must have been compared with what failed and found to be the same."""
    ran = repo.gitgen("retry", "-o", "json")
    (made,) = ran.json["retries"]
    assert (made["differences"], what_ran.CLAIM in made["checks"]) == ([], True), ran.err
    return made


@under_flux
def test_a_retry_gets_the_values_and_labels_that_flux_gave_the_base(deployed, cluster, kubelet):
    data = {"shown.x": "first", "shown.y": "second", "count": "10000000"}
    repo = deployed(
        SHOWING | {SYNC: flux_sync(sourceRef=SYSTEM, postBuild={"substitute": {"SIZE": '"7"'}})},
        manifest("v1", "ConfigMap", "aimed", kubelet.namespace, data=data),
        values={**TWO, "shown": {"x": "inline", "y": "inline", "size": "${SIZE}"}},
        valuesFrom=[{**from_map("aimed"), "valuesKey": path, "targetPath": path} for path in data],
        commonMetadata={"labels": {"team": "load"}},
        template={"valuesFiles": ["charts/own/values.yaml"]},
    )
    kubelet.play({"a-soak": "error", "b-soak": "running"})
    repo.diagnosis("gitgen's render", "ok")
    repo.commit({"charts/own/README.md": "No commit that the remote holds has this, so the retry gets a copy."})
    assert retry_of_what_ran(repo)["pin"]["kind"] == "copy"
    repo.apply()
    jobs = cluster.jobs(kubelet.namespace)
    expected = {"SHOWN": shown_by(x="first", y="inline", size="7"), "COUNT": "10000000"}
    assert environment_of(jobs["a-soak-retry1"]) == environment_of(jobs["a-soak"]) == expected
    assert (
        jobs["a-soak-retry1"]["metadata"]["labels"].items() >= {"team": "load", "helm.sh/chart": "own-0.1.0_1"}.items()
    )


@under_flux
def test_the_digest_in_an_oci_charts_version_is_no_difference(deployed, cluster, kubelet, tmp_path):
    packaged = Repo(tmp_path / "packaged", chart(TEMPLATE, name="stress"))
    run("helm", "package", packaged.root / "charts/stress", "-d", tmp_path)
    with Registry((tmp_path / "stress-0.1.0.tgz").read_bytes()) as registry:
        url = registry.origin.replace("http", "oci") + "/stress"
        layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "operation": "copy"}
        spec = {"url": url, "insecure": True, "ref": {"tag": "0.1.0"}, "layerSelector": layer}
        oci = source("OCIRepository", namespace=kubelet.namespace, **spec)
        repo = deployed({}, oci, chartRef={"kind": "OCIRepository", "name": "ops"})
        kubelet.play({"a-soak": "error", "b-soak": "running"})
        assert retry_of_what_ran(repo)["pin"]["revision"] == registry.top["digest"]
        repo.apply()
    labels = {job["metadata"]["labels"]["helm.sh/chart"] for job in cluster.jobs(kubelet.namespace).values()}
    assert labels == {f"stress-0.1.0_{registry.top['digest'][7:19]}"}
    assert "a-soak-retry1" in cluster.jobs(kubelet.namespace)


@under_flux
def test_by_workload_the_names_are_those_of_the_chart_and_the_version_that_flux_built(deployed, flux, cluster, kubelet):
    named = TEMPLATE.replace("{{ $.Release.Name }}", '{{ $.Release.Name }}-{{ $.Chart.Version | replace "+" "-" }}')
    repo = deployed(chart(named) | BY_WORKLOAD, template={"valuesFiles": ["charts/own/values.yaml"]})
    built = repo.head
    kubelet.play({"a-soak-0.1.0-1": "error", "b-soak-0.1.0-1": "running"})
    verdicts = {"a-soak-0.1.0-1": "failed/error", "b-soak-0.1.0-1": "running"}
    assert repo.verdicts() == verdicts

    repo.edit(FILE, "name: {{ .name }}-", "name: new-{{ .name }}-")
    repo.apply()
    # The HelmChart names the new commit, though it still hands on the chart of the old one.
    helm_chart = flux.get("HelmChart", "flux-system", f"{kubelet.namespace}-soak")
    assert helm_chart["status"]["observedSourceArtifactRevision"].endswith(repo.head)
    assert repo.verdicts() == verdicts
    repo.diagnosis(built[:12], "note")

    assert retry_of_what_ran(repo)["pin"]["revision"] == built
    repo.gitgen("verify")
    repo.apply()
    assert cluster.jobs(kubelet.namespace).keys() == {*verdicts, "a-soak-retry1-0.1.0-1"}
    kubelet.play({"a-soak-retry1-0.1.0-1": "pass"})
    assert repo.verdicts() == verdicts | {"a-soak-0.1.0-1": "passed"}


@under_flux
def test_what_a_chart_looks_up_is_no_difference_and_an_edit_in_git_still_is(deployed, cluster, kubelet):
    looked_up = 'default (lookup "v1" "Namespace" "" $.Release.Namespace | dig "metadata" "uid" "none")'
    repo = deployed(chart(TEMPLATE.replace("default 1", looked_up)))
    kubelet.play({"a-soak": "error", "b-soak": "running"})
    repo.diagnosis("gitgen's render", "note")
    repo.edit(FILE, "image: busybox", "image: alpine")
    repo.apply()

    (made,) = repo.gitgen("retry", "-o", "json").json["retries"]
    assert [(each["from"], each["to"]) for each in made["differences"]] == [("busybox", "alpine")]
    assert repo.yaml(f"{RETRY}/retry.yaml")["base"]["asBuilt"]["isUnlikeTheRender"]
    repo.apply()
    jobs = cluster.jobs(kubelet.namespace)
    assert environment_of(jobs["a-soak-retry1"]) == environment_of(jobs["a-soak"])


@under_flux
def test_start_waits_for_a_job_in_a_second_namespace(deployed, cluster, kubelet, tmp_path):
    elsewhere = Kubelet(cluster, cluster.namespace())
    scenarios = [{"name": "near"}, {"name": "far", "namespace": elsewhere.namespace}]
    repo = deployed(ACROSS_NAMESPACES, values={"run": 1, "scenarios": scenarios})
    kubelet.play({"near-soak-1": "pass"})
    elsewhere.play({"far-soak-1": "running"})
    assert repo.verdicts() == {"near": "passed", "far": "running"}
    repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)

    # A role for the release's own namespace alone.
    own = ("-n", kubelet.namespace)
    cluster.kubectl("create", "role", "reader", *own, "--verb=list", "--resource=jobs,pods")
    account = f"--serviceaccount={kubelet.namespace}:default"
    cluster.kubectl("create", "rolebinding", "reader", *own, "--role=reader", account)
    token = cluster.kubectl("create", "token", "default", *own).strip()
    reader = ("--kubeconfig", cluster.write_kubeconfig(tmp_path / "reader", {"token": token}))
    until(lambda: repo.verdicts(*reader) == {"near": "passed", "far": "missing"}, "the role")
    repo.refuses("start", "soak", *reader, kind=RefusalKind.NO_SIGN)

    elsewhere.play({"far-soak-1": "error"})
    retry_of_what_ran(repo)
    repo.apply()
    elsewhere.play({"far-soak-retry1-1": "pass"})
    assert repo.verdicts() == {"near": "passed", "far": "passed"}


@pytest.mark.xdist_group("argo")
def test_under_argo_cd_the_base_is_rendered_at_the_synced_revision(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    argo.register(project.url)
    # Argo CD tells a chart which custom kinds the cluster has, and gitgen does not know those.
    template = TEMPLATE.replace(
        "$.Values.shown | default dict | toJson", '$.Capabilities.APIVersions.Has "argoproj.io/v1alpha1"'
    )
    files = charts.under_argo(chart(template, values=TWO), project.url, kubelet.namespace) | BY_WORKLOAD
    files[BASE]["spec"]["sources"][0]["helm"] = {"parameters": [{"name": "count", "value": "10000000"}]}
    repo = make(files)
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(files["root.yaml"])
    kubelet.play({"a-soak": "error", "b-soak": "running"})
    until(lambda: argo.application("soak")["status"]["history"], "the sync to end")
    argo.has_seen("soak", repo.head)
    assert environment_of(cluster.jobs(kubelet.namespace)["a-soak"]) == {"SHOWN": "true", "COUNT": "10000000"}
    assert "COUNT" not in repo.diagnosis("gitgen's render", "note")

    built = repo.head
    repo.edit(FILE, "name: {{ .name }}-", "name: new-{{ .name }}-")
    assert repo.verdicts() == {"a-soak": "failed/error", "b-soak": "running"}
    repo.diagnosis(built[:12], "note")
    # A retry by workload is committed as gitgen renders it, so here the field will truly differ.
    (made,) = repo.gitgen("retry", "--dry-run", "-o", "json").json["retries"]
    assert [each["to"] for each in made["differences"]] == ["false"]


@pytest.mark.xdist_group("argo")
def test_under_argo_cd_start_waits_for_a_job_in_a_second_namespace(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    argo.register(project.url)
    elsewhere = Kubelet(cluster, cluster.namespace())
    files = charts.under_argo(ACROSS_NAMESPACES, project.url, kubelet.namespace) | {CONFIG: config()}
    scenarios = [{"name": "near"}, {"name": "far", "namespace": elsewhere.namespace}]
    files[BASE]["spec"]["sources"][0]["helm"] = {"valuesObject": {"run": 1, "scenarios": scenarios}}
    repo = make(files)
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(files["root.yaml"])
    kubelet.play({"near-soak-1": "pass"})
    elsewhere.play({"far-soak-1": "running"})
    assert repo.verdicts() == {"near": "passed", "far": "running"}
    repo.refuses("start", "soak", kind=RefusalKind.NOT_ENDED)
