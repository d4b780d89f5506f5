"""Each layout of repository and chart ends in a retry of exactly the failed scenario.

What the engine would run is worked out here with `flux build`, kustomize and Helm, not with gitgen's code.
"""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.layouts import (
    ARGO,
    BASE,
    FLUX,
    OWN,
    SECRET,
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
from tests.support.new_files import new_yaml
from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import FIXTURES, ROOT, Repo, files_in
from tests.support.samples import (
    CONFIG,
    STRESS,
    application,
    config,
    entries,
    git_source,
    jobs,
    kustomization,
    manifest,
    source,
)
from tests.support.web import Files, Registry

pytestmark = pytest.mark.usefixtures("renderers")


@pytest.mark.parametrize(("changes", "name"), FLUX.values(), ids=FLUX)
def test_flux_layout(make, changes, name):
    need("flux")
    repo = make(plainest(changes), jobs(name, a="error", b="running"))
    assert repo.retry() == ["a"]
    repo.gitgen("verify")
    if "charts/inner/Chart.yaml" in changes:
        run("helm", "dependency", "build", repo.root / OWN)
    after = flux_runs(repo)
    retry = after.pop(f"{name}-retry1")
    assert {item["metadata"]["labels"]["scenario"] for item in retry} == {"a"}
    assert seen_values(retry[0]) == seen_values(after[name][0])

    repo.see(jobs(name, a="error", b="running"), jobs(f"{name}-retry1", a="error"))
    assert repo.retry() == ["a"]
    repo.see(jobs(name, a="error", b="pass"), jobs(f"{name}-retry2", a="pass"))
    repo.gitgen("finish", "soak")
    assert flux_runs(repo) == after
    repo.git("checkout", "-q", "HEAD~3")
    assert flux_runs(repo) == after


@pytest.mark.parametrize(("spec", "expected"), ARGO.values(), ids=ARGO)
def test_argo_cd_layout(make, spec, expected):
    repo = make(argo_files(spec), jobs(options={"argo": True}, a="error", b="running"))
    repo.git("tag", "v1.0")
    assert repo.retry() == ["a"]
    (item,) = argo_runs(repo)
    assert (item["metadata"]["name"], seen_values(item)) == ("a-soak-retry1", expected)
    repo.gitgen("verify")


def test_an_argo_cd_retry_sheds_what_would_rerun_its_jobs(plain):
    policy = {"automated": {"selfHeal": True}, "syncOptions": ["Replace=true", "Force=true", "CreateNamespace=true"]}
    base = application(source=git_source(releaseName="taken", valuesObject=TWO), syncPolicy=policy)
    base["metadata"] |= {"labels": {"app.kubernetes.io/instance": "root", "team": "x"}, "ownerReferences": [{}]}
    suite = plain({**STRESS, CONFIG: config(), BASE: base}, jobs(options={"argo": True}, a="error", b="running"))
    proof = suite.proof()
    retry = new_yaml(proof, "lab/apps/soak-retry1.yaml")
    assert retry["spec"]["syncPolicy"] == {
        "automated": {"selfHeal": False},
        "syncOptions": ["CreateNamespace=true", "FailOnSharedResource=true"],
    }
    assert retry["spec"]["sources"][0]["helm"]["releaseName"] == "taken-retry1"
    assert retry["metadata"]["labels"] == {"team": "x", "gitgen/retry-of": "soak", "gitgen/retry": "1"}
    assert "ownerReferences" not in retry["metadata"]


def test_a_flux_retry_sheds_what_would_rerun_its_jobs(plain):
    remedied = {"remediation": {"retries": 3}, "strategy": {"name": "RetryOnFailure"}, "createNamespace": True}
    spec = {
        "install": remedied,
        "driftDetection": {"mode": "enabled"},
        "dependsOn": [{"name": "db"}],
        "serviceAccountName": "deployer",
    }
    suite = plain(plainest(beside(values=TWO, **spec)), jobs(a="error", b="running"))
    proof = suite.proof()
    retry = new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]
    assert {key: retry.get(key) for key in spec} == {
        **spec,
        "install": {"createNamespace": True, "disableWait": True},
        "driftDetection": None,
    }


@pytest.mark.parametrize(
    "marks",
    [
        {"labels": {"scenario": "a", "app.kubernetes.io/instance": "soak"}, "annotations": {}},
        {"annotations": {"argocd.argoproj.io/tracking-id": "argocd_soak:batch/Job:stress/a-soak-1"}},
    ],
    ids=["2.x", "3.x, in any namespace"],
)
def test_argo_cds_tracking_marks(plain, marks):
    items = samples.job("a", "error")
    items[0]["metadata"] |= marks
    assert plain(argo_files(ARGO["sources with $values"][0]), items).verdicts()["a"] == "failed/error"


def test_the_revision_of_an_oci_digest_can_be_part_of_a_retrys_name(plain):
    files = argo_files(ARGO["sources with $values"][0])
    files[CONFIG] = config({"retryName": "{{ release }}-{{ revision }}-retry{{ n }}"})
    live = {**files[BASE], "status": {"history": [{"revision": "sha256:" + "0123abcd" * 8}]}}
    proof = plain(files, live, jobs(options={"argo": True}, a="error", b="running")).proof()
    assert proof["name"] == "soak-0123abc-retry1"


def test_a_base_that_an_application_set_makes_is_read_from_the_snapshot(make, tmp_path):
    template = {"spec": application(source=git_source(valuesObject=TWO))["spec"]}
    generator = {"generators": [{"git": {"directories": [{"path": "suites/*"}]}}], "template": template}
    files = {
        **STRESS,
        CONFIG: config({"manifest": "set.yaml", "name": "soak", "overlay": "apps"}),
        "lab/set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "suites", "argocd", spec=generator),
    }
    repo = make(
        files, application(source=git_source(valuesObject=TWO)), jobs(options={"argo": True}, a="error", b="running")
    )
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert repo.retry("--snapshot", tmp_path / "kept.json") == ["a"]
    assert [item["metadata"]["name"] for item in argo_runs(repo)] == ["a-soak-retry1-1"]
    repo.gitgen("verify")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.edit(CONFIG, "overlay: apps", "overlay: ../suites")
    assert "suites/*" in repo.refuses("retry", kind=RefusalKind.NOT_APPLIED)


@pytest.fixture
def packaged(tmp_path):
    for version in ("0.1.0", "0.2.0"):
        run("helm", "package", ROOT / "charts/stress", "--version", version, "-d", tmp_path / "index")
    run("helm", "repo", "index", tmp_path / "index")
    return tmp_path / "index"


def test_a_chart_from_a_helm_repository_can_be_fixed_for_the_retry_alone(make, packaged):
    with Files(packaged) as server:
        spec = {"chart": "stress", "version": "0.1.0", "sourceRef": {"kind": "HelmRepository", "name": "ops"}}
        repo = make(
            plainest(beside(source("HelmRepository", url=server.origin), template=spec, values=TWO)),
            jobs(a="error", b="running"),
        )
        assert "--no-render" in repo.refuses("retry", "--chart", "9.9.9", code=2)
        repo.retry("--chart", "0.2.0")
        repo.see(jobs(a="error", b="error"), jobs("soak-retry1", a="running"))
        repo.retry()
    assert repo.yaml("lab/apps/soak-retry2/helmrelease.yaml")["spec"]["chart"]["spec"]["version"] == "0.2.0"


def test_a_chart_from_an_oci_registry_gets_a_source_of_its_own_for_a_fix(plain, packaged):
    with Registry((packaged / "stress-0.1.0.tgz").read_bytes()) as registry:
        oci = source(
            "OCIRepository", url=registry.origin.replace("http", "oci") + "/stress", insecure=True, ref={"tag": "0.1.0"}
        )
        suite = plain(
            plainest(beside(oci, chartRef={"kind": "OCIRepository", "name": "ops"}, values=TWO)),
            jobs(a="error", b="running"),
        )
        proof = suite.proof(chart="0.2.0")
    assert proof["scenarios"] == ["a"]
    assert new_yaml(proof, "lab/apps/soak-retry1/source.yaml")["spec"]["ref"] == {"tag": "0.2.0"}
    assert new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]["chartRef"]["name"] == "soak-retry1"


@pytest.mark.parametrize("engine", ["flux", "argo"])
def test_a_fixed_chart_on_a_branch_is_pinned_by_its_commit(make, engine):
    files = (
        plainest(beside(source(ref={"branch": "main"}), values=TWO))
        if engine == "flux"
        else argo_files(ARGO["sources with $values"][0])
    )
    repo = make(files, jobs(options={"argo": engine == "argo"}, a="error", b="running"))
    repo.git("checkout", "-q", "-b", "fix")
    repo.edit("charts/own/templates/0.yaml", "busybox", "mended")
    fix = repo.head
    repo.git("checkout", "-q", "main")
    assert "fxi" in repo.refuses("retry", "--chart", "fxi", code=2)
    repo.retry("--chart", "fix")
    assert fix in repo.text("lab/apps/soak-retry1/source.yaml" if engine == "flux" else "lab/apps/soak-retry1.yaml")
    repo.gitgen("verify")


def test_revision_is_harmless_when_the_chart_is_in_another_repository(make, tmp_path):
    charts = Repo(tmp_path / "charts", STRESS)
    spec = {"chart": "charts/stress", "reconcileStrategy": "Revision"}
    repo = make(
        plainest(beside(source(url=f"file://{charts.root}", ref={"branch": "main"}), template=spec, values=TWO)),
        jobs(a="error", b="running"),
    )
    assert repo.retry() == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]["chart"]["spec"].keys() == {"chart", "sourceRef"}


def test_a_chart_with_the_azure_suites_traits_gets_a_shortened_name_and_keeps_its_types(make):
    name = "network-scenario-example-a"
    repo = make(
        files_in(FIXTURES / "library-chart"),
        jobs(name, {"namespace": "examples"}, **{"images-network-Chaos": "init", "maps": "running"}),
    )
    repo.gitgen("init")
    assert repo.yaml("gitgen/default/gitgen.yaml")["releases"][0]["scenarios"] == {"key": "Scenario"}
    assert repo.retry() == ["images-network-Chaos"]
    folder = f"apps/{name}-retry1"
    assert repo.yaml(f"{folder}/helmrelease.yaml")["spec"]["releaseName"] == "network-scenario-ex-retry1"
    assert repo.yaml(f"{folder}/values.yaml")["scenarios"] == [
        {"Scenario": "images-network-Chaos", "bytes": "52428800", "count": 1024}
    ]
    repo.see(
        jobs(name, {"namespace": "examples"}, maps="running"),
        jobs("network-scenario-ex-retry1", {"namespace": "examples"}, **{"images-network-Chaos": "pass"}),
    )
    assert repo.verdicts()["images-network-Chaos"] == "passed"


def test_a_secret_aimed_at_one_scenario_follows_it(plain):
    aimed = [
        {**SECRET, "valuesKey": name, "targetPath": f"scenarios[{index}].token"} for index, name in enumerate("ab")
    ]
    suite = plain(
        plainest(beside(config_map("v", TWO), valuesFrom=[from_map("v"), *aimed])), jobs(a="running", b="error")
    )
    proof = suite.proof()
    assert new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]["valuesFrom"][1:] == [
        {**aimed[1], "targetPath": "scenarios[0].token"}
    ]


def test_a_config_map_from_elsewhere_cannot_put_scenarios_back(plain):
    generator = {
        "name": "far",
        "namespace": "stress",
        "files": ["values.yaml"],
        "options": {"disableNameSuffixHash": True},
    }
    files = beside(
        config_map("v", {"scenarios": entries("old"), "x": 1}),
        valuesFrom=[from_map(name) for name in ("v", "far", "unknown")],
    )
    files |= {"far/kustomization.yaml": kustomization(configMapGenerator=[generator]), "far/values.yaml": TWO}
    suite = plain(plainest(files), jobs(a="error", b="running"))
    proof = suite.proof()
    assert proof["scenarios"] == ["a"]
    assert new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]["valuesFrom"][1:] == [
        from_map("unknown"),
        from_map("soak-retry1-values"),
    ]
    assert new_yaml(proof, "lab/apps/soak-retry1/values-below-1.yaml") == {"x": 1}


def deployed(version, **more):
    status = {"history": [{"version": 1, "status": "deployed", "chartVersion": version, **more}]}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "soak", "stress", status=status)


@pytest.mark.parametrize("ref", [{"semver": ">=0.1.0"}, {"tag": "latest"}, {}], ids=str)
def test_an_oci_source_that_can_move_is_pinned_and_stays_beside_its_secrets(plain, packaged, ref):
    with Registry((packaged / "stress-0.1.0.tgz").read_bytes()) as registry:
        url = registry.origin.replace("http", "oci") + "/stress"
        oci = source(
            "OCIRepository", namespace="flux-system", url=url, insecure=True, ref=ref, proxySecretRef={"name": "p"}
        )
        chart_ref = {"kind": "OCIRepository", "name": "ops", "namespace": "flux-system"}
        suite = plain(
            plainest(beside(oci, chartRef=chart_ref, values=TWO)), jobs(a="error"), deployed("0.1.0+0123456789ab")
        )
        proof = suite.proof()
    assert new_yaml(proof, "lab/apps/soak-retry1/retry.yaml").get("notes", []) == []
    pinned = new_yaml(proof, "lab/apps/soak-retry1/source.yaml")
    assert pinned["spec"]["ref"] == ({"tag": "0.1.0"} if "semver" in ref else {"digest": registry.top["digest"]})
    assert pinned["metadata"]["namespace"] == "flux-system"
    assert new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]["chartRef"] == {
        **chart_ref,
        "name": "stress-soak-retry1",
    }


@pytest.mark.parametrize(("status", "version"), [([deployed("0.1.0+1")], "0.1.0"), ([], "0.2.0")])
def test_a_range_with_values_files_is_pinned_to_a_version_that_exists(plain, packaged, status, version):
    with Files(packaged) as server:
        spec = {
            "chart": "stress",
            "version": "0.x",
            "valuesFiles": ["values.yaml"],
            "sourceRef": {"kind": "HelmRepository", "name": "ops"},
        }
        suite = plain(
            plainest(beside(source("HelmRepository", url=server.origin), template=spec, values=TWO)),
            jobs(a="error"),
            status,
        )
        proof = suite.proof()
    assert new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]["chart"]["spec"]["version"] == version
