"""Each layout of repository and chart ends in a retry of exactly the failed scenario.

What the engine would run is worked out here with `flux build`, kustomize and Helm, not with gitgen's code.
"""

import io
import json
import tarfile
from hashlib import sha256

import pytest
import yaml

from tests import samples
from tests.conftest import need
from tests.lab import flux
from tests.lab.processes import run
from tests.lab.web import Files, Web
from tests.repos import FIXTURES, ROOT, Repo, files_in, to_yaml
from tests.samples import (
    CONFIG,
    STRESS,
    URL,
    application,
    chart,
    config,
    entries,
    flux_sync,
    git_source,
    helm_release,
    job_template,
    jobs,
    kustomization,
    manifest,
    source,
)

pytestmark = pytest.mark.usefixtures("renderers")
BASE, PARENT, SYNC = "lab/apps/soak.yaml", "lab/apps/kustomization.yaml", "sync.yaml"
TWO = {"scenarios": entries("a", "b")}
OWN = "./charts/own"
SECRET = {"kind": "Secret", "name": "keys"}
SECRETS = {"keys": {"values.yaml": "low: secret\nhigh: secret", "token": "t"}}


def config_map(name, values, **metadata):
    return manifest("v1", "ConfigMap", name, "stress", metadata=metadata, data={"values.yaml": to_yaml(values)})


def from_map(name):
    return {"kind": "ConfigMap", "name": name}


def template(root, chart_path, name, values):
    output = run("helm", "template", name, root / chart_path, "-n", "stress", "-f", "-", stdin=json.dumps(values))
    return [item for item in yaml.safe_load_all(output) if item and item["kind"] == "Job"]


def flux_runs(repo):
    """By release name, the Jobs that Flux would make."""
    built, runs = flux.build(repo.root, SYNC), {}
    for release in (item for item in built if item["kind"] == "HelmRelease"):
        spec = release["spec"]
        name = spec.get("releaseName") or "-".join(
            filter(None, (spec.get("targetNamespace"), release["metadata"]["name"]))
        )
        chart_spec = (
            spec["chart"]["spec"] if "chart" in spec else next(d["spec"] for d in built if d["kind"] == "HelmChart")
        )
        values = {}
        for file in chart_spec.get("valuesFiles", ()):
            values = flux.merged(values, repo.yaml(file))
        runs[name] = template(
            repo.root, chart_spec["chart"], name, flux.merged(values, flux.values_of(release, built, SECRETS))
        )
    return runs


def overlay(**rest):
    return {
        CONFIG: config({"manifest": "../base/soak.yaml", "overlay": "apps"}),
        BASE: None,
        "base/soak.yaml": helm_release(namespace=None, path=OWN, values={"scenarios": entries("other")}),
        "base/kustomization.yaml": kustomization("soak.yaml"),
        "prod/kustomization.yaml": kustomization("../base", namespace="prod"),
        PARENT: kustomization("../../base", namespace="stress", patches=[{"path": "patch.yaml"}], **rest),
        "lab/apps/patch.yaml": manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "soak", None, spec={"values": TWO}),
    }


def beside(*documents, **spec):
    return {BASE: (*documents, helm_release(path=OWN, **spec))}


NAME_REFERENCE = {
    "nameReference": [
        {"kind": "ConfigMap", "version": "v1", "fieldSpecs": [{"path": "spec/valuesFrom/name", "kind": "HelmRelease"}]}
    ]
}
MAP_CHART = chart(
    job_template("range $name, $_ := .Values.suite.cases", "$name"), values={"suite": {"cases": {"b": {"x": 1}}}}
)
# Each is the files that differ from the plainest layout, and the base's release name.
FLUX = {
    "inline values": ({}, "soak"),
    "valuesFiles": (
        {
            **beside(template={"valuesFiles": ["charts/own/values.yaml", "lab/soak.values"]}),
            "lab/soak.values": {**TWO, "x": 1},
        },
        "soak",
    ),
    "a plain ConfigMap under inline values": (
        beside(config_map("v", {**TWO, "m": {"x": 1, "z": 1}}), valuesFrom=[from_map("v")], values={"m": {"z": 2}}),
        "soak",
    ),
    "a generated ConfigMap with a hash and a prefix": (
        {
            **beside(valuesFrom=[from_map("v")]),
            "lab/apps/v.yaml": TWO,
            "lab/apps/names.yaml": NAME_REFERENCE,
            PARENT: kustomization(
                "soak.yaml",
                namePrefix="p-",
                configurations=["names.yaml"],
                configMapGenerator=[{"name": "v", "namespace": "stress", "files": ["values.yaml=v.yaml"]}],
            ),
        },
        "p-soak",
    ),
    "a Secret under inline values": (beside(valuesFrom=[SECRET], values={**TWO, "high": "git"}), "soak"),
    "a Secret over a ConfigMap": (
        beside(config_map("v", {**TWO, "low": "git"}), valuesFrom=[from_map("v"), SECRET]),
        "soak",
    ),
    "a Secret between layers": (
        beside(config_map("v", {**TWO, "low": "git"}), valuesFrom=[from_map("v"), SECRET], values={"high": "git"}),
        "soak",
    ),
    "a Secret with a targetPath": (
        beside(
            valuesFrom=[{**SECRET, "valuesKey": "token", "targetPath": "auth.key"}],
            values={**TWO, "auth": {"key": "git"}},
        ),
        "soak",
    ),
    "a value that the chart requires, from a Secret": (
        {
            **chart(job_template(), '{{ $_ := required "a key" .Values.auth.key }}', values={"auth": {}}),
            **beside(valuesFrom=[{**SECRET, "valuesKey": "token", "targetPath": "auth.key"}], values=TWO),
        },
        "soak",
    ),
    "a targetNamespace and a defaulted name": (
        beside(namespace="flux-system", targetNamespace="stress", values=TWO),
        "stress-soak",
    ),
    "a chartRef": (
        beside(
            manifest(
                "source.toolkit.fluxcd.io/v1",
                "HelmChart",
                "c",
                "stress",
                spec=helm_release(path=OWN)["spec"]["chart"]["spec"] | {"interval": "1m"},
            ),
            chartRef={"kind": "HelmChart", "name": "c"},
            values=TWO,
        ),
        "soak",
    ),
    "a base and an overlay": (overlay(), "soak"),
    "an overlay with a prefix": (overlay(namePrefix="lab-"), "lab-soak"),
    "a patch that spares retries": (
        {
            **overlay(),
            PARENT: kustomization(
                "../../base",
                namespace="stress",
                patches=[{"path": "patch.yaml", "target": {"kind": "HelmRelease", "labelSelector": "!gitgen/retry"}}],
            ),
        },
        "soak",
    ),
    "replacements": (
        {
            PARENT: kustomization(
                "soak.yaml",
                replacements=[
                    {
                        "source": {"name": "soak", "fieldPath": "spec.interval", "options": {"delimiter": "/"}},
                        "targets": [{"select": {"name": "soak"}, "fieldPaths": ["spec.interval"]}],
                    }
                ],
            )
        },
        "soak",
    ),
    "no kustomization.yaml": ({PARENT: None}, "soak"),
    "a file listed from a folder above": (
        {PARENT: None, "lab/kustomization.yaml": kustomization("apps/soak.yaml"), SYNC: flux_sync("./lab")},
        "soak",
    ),
    "the Kustomization's own namespace": (
        {**beside(namespace=None, values=TWO), SYNC: flux_sync(targetNamespace="stress")},
        "soak",
    ),
    "postBuild variables": (
        {
            **beside(values={**TWO, "n": "${COUNT}", "pod": "$${POD_NAME}"}),
            SYNC: flux_sync(postBuild={"substitute": {"COUNT": "3"}}),
        },
        "soak",
    ),
    "postBuild, with a ConfigMap that opts out": (
        {
            **beside(
                config_map(
                    "v",
                    {**TWO, "pod": "${POD_NAME}"},
                    annotations={"kustomize.toolkit.fluxcd.io/substitute": "disabled"},
                ),
                valuesFrom=[from_map("v")],
                values={"zone": "z-${ZONE}"},
            ),
            SYNC: flux_sync(postBuild={"substitute": {"ZONE": "1"}}),
        },
        "soak",
    ),
    "postRenderers": (
        beside(values=TWO, postRenderers=[{"kustomize": {"images": [{"name": "busybox", "newTag": "2"}]}}]),
        "soak",
    ),
    "scalars that kustomize and Helm read differently": (
        {
            BASE: to_yaml(helm_release(path=OWN, values={**TWO, "x": "SLOT"})).replace(
                "SLOT", "[on, 'no', '1e3', '1:30', 0.5]"
            )
        },
        "soak",
    ),
    "a list of names": ({**chart(job_template(name=".")), **beside(values={"scenarios": ["a", "b"]})}, "soak"),
    "a map, partly in the chart's defaults": (
        {
            **MAP_CHART,
            **beside(values={"suite": {"cases": {"a": {"x": 2}}}}),
            CONFIG: config({"scenarios": {"path": "suite.cases"}}),
        },
        "soak",
    ),
    "only the chart's defaults": ({**chart(job_template(), values=TWO), **beside()}, "soak"),
    "several Jobs for a scenario": (chart(job_template(), job_template(suffix="-peer-{{ $.Release.Name }}")), "soak"),
    "a dependency": (
        {
            **chart(job_template(), values=TWO, name="inner"),
            **chart(
                "",
                dependencies=[{"name": "inner", "version": "0.1.0", "repository": "file://../inner", "alias": "sub"}],
            ),
            **beside(),
            CONFIG: config({"scenarios": {"path": "sub.scenarios"}}),
        },
        "soak",
    ),
}


def plainest(changes):
    files = {
        **chart(job_template()),
        CONFIG: config(),
        PARENT: kustomization("soak.yaml"),
        SYNC: flux_sync(),
        **beside(values=TWO),
        **changes,
    }
    return {name: content for name, content in files.items() if content is not None}


def seen_values(item):
    """All that a Job's chart was given, other than the scenarios."""
    return {
        key: value
        for key, value in json.loads(item["metadata"]["annotations"]["values"]).items()
        if key not in ("scenarios", "suite")
    }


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


ARGO = {
    "files, then inline values, then parameters": (
        {
            "source": git_source(
                path="charts/own",
                valueFiles=["extra.yaml", "/v/*.yaml", "absent.yaml"],
                ignoreMissingValueFiles=True,
                valuesObject={"m": {"b": 3, "gone": None}},
                parameters=[{"name": "m.c", "value": "4"}, {"name": "m.d", "value": "5", "forceString": True}],
            )
        },
        {"m": {"a": 2, "b": 3, "c": 4, "d": "5", "gone": 1}},
    ),
    "a parameter that changes an entry": (
        {
            "source": git_source(
                path="charts/own",
                values=to_yaml({"scenarios": entries("b", "x")}),
                parameters=[{"name": "scenarios[1].name", "value": "a"}],
            )
        },
        {},
    ),
    "sources with $values": (
        {
            "sources": [
                git_source(path="charts/own", valueFiles=["$values/v/1.yaml"]),
                {"repoURL": URL, "targetRevision": "main", "ref": "values"},
            ]
        },
        {"m": {"a": 2, "b": 2}},
    ),
    "a tag": (
        {"source": git_source(path="charts/own", revision="v1.0", valueFiles=["/v/1.yaml"])},
        {"m": {"a": 2, "b": 2}},
    ),
}


def argo_files(spec, **more):
    values = {"charts/own/extra.yaml": {"m": {"a": 1, "gone": 1}}, "v/1.yaml": {**TWO, "m": {"a": 2, "b": 2}}}
    return {**chart(job_template()), **values, CONFIG: config(), BASE: application(narrow="/charts;/v", **spec), **more}


def argo_runs(repo):
    spec = repo.yaml("lab/apps/soak-retry1.yaml")["spec"]
    first = spec.get("source") or spec["sources"][0]
    helm = first["helm"]
    assert helm.keys() <= {"releaseName", "values", "valueFiles"}
    values = yaml.safe_load(helm["values"]) if "values" in helm else repo.yaml(helm["valueFiles"][0].lstrip("/"))
    return template(repo.root, first["path"], helm["releaseName"], values)


@pytest.mark.parametrize(("spec", "expected"), ARGO.values(), ids=ARGO)
def test_argo_cd_layout(make, spec, expected):
    repo = make(argo_files(spec), jobs(options={"argo": True}, a="error", b="running"))
    repo.git("tag", "v1.0")
    assert repo.retry() == ["a"]
    (item,) = argo_runs(repo)
    assert (item["metadata"]["name"], seen_values(item)) == ("a-soak-retry1", expected)
    repo.gitgen("verify")


def test_an_argo_cd_retry_sheds_what_would_rerun_its_jobs(make):
    policy = {"automated": {"selfHeal": True}, "syncOptions": ["Replace=true", "Force=true", "CreateNamespace=true"]}
    base = application(source=git_source(releaseName="taken", valuesObject=TWO), syncPolicy=policy)
    base["metadata"] |= {"labels": {"app.kubernetes.io/instance": "root", "team": "x"}, "ownerReferences": [{}]}
    repo = make({**STRESS, CONFIG: config(), BASE: base}, jobs(options={"argo": True}, a="error", b="running"))
    repo.retry()
    retry = repo.yaml("lab/apps/soak-retry1.yaml")
    assert retry["spec"]["syncPolicy"] == {
        "automated": {"selfHeal": False},
        "syncOptions": ["CreateNamespace=true", "FailOnSharedResource=true"],
    }
    assert retry["spec"]["sources"][0]["helm"]["releaseName"] == "taken-retry1"
    assert retry["metadata"]["labels"] == {"team": "x", "gitgen/retry-of": "soak", "gitgen/retry": "1"}
    assert "ownerReferences" not in retry["metadata"]


def test_a_flux_retry_sheds_what_would_rerun_its_jobs(make):
    remedied = {"remediation": {"retries": 3}, "strategy": {"name": "RetryOnFailure"}, "createNamespace": True}
    spec = {
        "install": remedied,
        "driftDetection": {"mode": "enabled"},
        "dependsOn": [{"name": "db"}],
        "serviceAccountName": "deployer",
    }
    repo = make(plainest(beside(values=TWO, **spec)), jobs(a="error", b="running"))
    repo.retry()
    retry = repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]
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
def test_argo_cds_tracking_marks(make, marks):
    items = samples.job("a", "error")
    items[0]["metadata"] |= marks
    assert make(argo_files(ARGO["sources with $values"][0]), items).verdicts()["a"] == "failed/error"


def test_a_base_that_an_application_set_makes_is_read_from_the_snapshot(make, tmp_path):
    generator = {"generators": [{"git": {"directories": [{"path": "suites/*"}]}}]}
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
    assert "deploy the whole suite again" in repo.refuses("retry")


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


class Registry(Web):
    """A stand-in OCI registry that serves one chart under any tag."""

    def __init__(self, archive):
        super().__init__()
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            about = json.dumps(yaml.safe_load(tar.extractfile("stress/Chart.yaml"))).encode()
        self.blobs = {}
        parts = {
            "config": self.add(about, "cncf.helm.config.v1+json"),
            "layers": [self.add(archive, "cncf.helm.chart.content.v1.tar+gzip")],
        }
        self.top = self.add(json.dumps({"schemaVersion": 2, **parts}).encode(), "oci.image.manifest.v1+json")
        self.server.RequestHandlerClass.do_HEAD = self.server.RequestHandlerClass.do_GET

    def add(self, data, kind):
        self.blobs[digest := f"sha256:{sha256(data).hexdigest()}"] = data
        return {"mediaType": f"application/vnd.{kind}", "digest": digest, "size": len(data)}

    def answer(self, request):
        digest = request.path.rpartition("/")[2] if "/blobs/" in request.path else self.top["digest"]
        return 200, self.blobs[digest], {"Content-Type": self.top["mediaType"], "Docker-Content-Digest": digest}


def test_a_chart_from_an_oci_registry_gets_a_source_of_its_own_for_a_fix(make, packaged):
    with Registry((packaged / "stress-0.1.0.tgz").read_bytes()) as registry:
        oci = source(
            "OCIRepository", url=registry.origin.replace("http", "oci") + "/stress", insecure=True, ref={"tag": "0.1.0"}
        )
        repo = make(
            plainest(beside(oci, chartRef={"kind": "OCIRepository", "name": "ops"}, values=TWO)),
            jobs(a="error", b="running"),
        )
        assert repo.retry("--chart", "0.2.0") == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/source.yaml")["spec"]["ref"] == {"tag": "0.2.0"}
    assert repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]["chartRef"]["name"] == "soak-retry1"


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
    assert "no revision" in repo.refuses("retry", "--chart", "fxi", code=2)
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
    assert "Revision" not in repo.text("lab/apps/soak-retry1/helmrelease.yaml")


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


def test_a_secret_aimed_at_one_scenario_follows_it(make):
    aimed = [
        {**SECRET, "valuesKey": name, "targetPath": f"scenarios[{index}].token"} for index, name in enumerate("ab")
    ]
    repo = make(
        plainest(beside(config_map("v", TWO), valuesFrom=[from_map("v"), *aimed])), jobs(a="running", b="error")
    )
    repo.retry()
    assert repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]["valuesFrom"][1:] == [
        {**aimed[1], "targetPath": "scenarios[0].token"}
    ]


def test_a_config_map_from_elsewhere_cannot_put_scenarios_back(make):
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
    repo = make(plainest(files), jobs(a="error", b="running"))
    assert repo.retry() == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]["valuesFrom"][1:] == [
        from_map("unknown"),
        from_map("soak-retry1-values"),
    ]
    assert repo.yaml("lab/apps/soak-retry1/values-below-1.yaml") == {"x": 1}
