"""Layouts of repository and chart that several tests build on, and what each engine would run from them."""

import json

import yaml

from tests.support import flux, samples
from tests.support.processes import run
from tests.support.repos import documents_in, to_yaml
from tests.support.samples import (
    CONFIG,
    URL,
    application,
    chart,
    config,
    entries,
    flux_sync,
    git_source,
    helm_release,
    job_template,
    kustomization,
    manifest,
)

BASE = "lab/apps/soak.yaml"
PARENT = "lab/apps/kustomization.yaml"
SYNC = "sync.yaml"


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
    return [item for item in documents_in(output) if item["kind"] == "Job"]


def flux_runs(repo):
    """By release name, the Jobs that Flux would make."""
    built = flux.build(repo.root, SYNC)
    runs = {}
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
            flux.source_files(repo.root, release, built),
            chart_spec["chart"],
            name,
            flux.merged(values, flux.values_of(release, built, SECRETS)),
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
    "a targetPath under an inline top-level key": (
        beside(valuesFrom=[{**SECRET, "valuesKey": "token", "targetPath": "key"}], values={**TWO, "key": "git"}),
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


def ran(repo, values, release="soak", path="charts/stress", **endings):
    """The Jobs that Helm renders from these values, whole, with pods that ended in these ways."""
    argo = "Application" in repo.text(BASE)
    found = []
    for item in template(repo.root, path, release, values):
        if how := endings.get(name := item["metadata"]["labels"]["scenario"]):
            made, *pods = samples.job(name, how, release, argo=argo)
            made["metadata"] |= {"labels": item["metadata"]["labels"]}
            found += [{**made, "spec": item["spec"]}, *pods]
    return found
