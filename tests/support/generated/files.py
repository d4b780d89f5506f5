"""The files of a repository that deploys a case's chart."""

from copy import deepcopy

import yaml

from tests.support import samples
from tests.support.generated import parts
from tests.support.generated.cases import HEALTHY, SCENARIOS, Engine, Picking, Shape
from tests.support.generated.parts import Target
from tests.support.layouts import BASE, OWN, PARENT, SYNC
from tests.support.repos import to_yaml

# The Secret that the base's `valuesFrom` names. Git does not hold it.
SECRET = "hidden-values"

LOOPS = {
    Shape.LIST: "{{- range $entry := .Values.scenarios }}\n{{- $name := $entry.name }}\n",
    Shape.MAP: "{{- range $name, $entry := .Values.scenarios }}\n",
}
PICKED = {Picking.LABEL: {}, Picking.NO_LABEL: {"label": False}, Picking.WORKLOAD: {"by": "workload"}}


def repository(case):
    engine_files = _under_flux(case) if case.engine is Engine.FLUX else _under_argo(case)
    return {**_chart(case), **engine_files, samples.CONFIG: samples.config({"scenarios": PICKED[case.picking]})}


def hidden_values(case):
    """What the Secret holds."""
    values = {"password": "hunter2"}
    if any(part.hidden_field for part in case.parts):
        values["scenarios"] = {HEALTHY: {"password": "hunter2"}}
    return values


def _values(case):
    if case.shape is Shape.LIST:
        return {"scenarios": samples.entries(*SCENARIOS, rounds=1)}
    return {"scenarios": {name: {"rounds": 1} for name in SCENARIOS}}


def _under_flux(case):
    spec = {"values": _values(case)}
    if case.has_hidden_values:
        spec["valuesFrom"] = [{"kind": "Secret", "name": SECRET}]
    if patches := [_patch(case, part.patch) for part in case.parts if part.patch]:
        spec["postRenderers"] = [{"kustomize": {"patches": patches}}]
    return {
        BASE: samples.helm_release(case.release, path=OWN, **spec),
        PARENT: samples.kustomization("source.yaml", "soak.yaml"),
        "lab/apps/source.yaml": samples.source(ref={"branch": "main"}),
        SYNC: samples.flux_sync(sourceRef={"kind": "GitRepository", "name": "ops", "namespace": "stress"}),
    }


def _under_argo(case):
    source = samples.git_source(path="charts/own", valuesObject=_values(case))
    return {
        BASE: samples.application(case.release, narrow="/charts/own", sources=[source]),
        "root.yaml": samples.application("root", "argocd", narrow=None, source=samples.git_source(path="lab/apps")),
    }


def _patch(case, patch):
    targets = {
        Target.EVERY_JOB: {"kind": "Job"},
        Target.JOBS_BY_LABEL: {"kind": "Job", "labelSelector": f"release={case.release}"},
        Target.JOB_BY_NAME: {"kind": "Job", "name": case.job_naming.name(case.release, case.failed[0])},
        Target.CONFIG_BY_NAME: {"kind": "ConfigMap", "name": case.naming.name(case.release, "tuned")},
    }
    operation = {"op": "add", "path": patch.path, "value": patch.value}
    return {"target": targets[patch.target], "patch": to_yaml([operation])}


def _chart(case):
    once = []
    hidden = []
    repeated = [_test_job(case)]
    for part in case.parts:
        once += part.objects
        hidden += part.hidden_objects
        repeated += deepcopy(part.for_each_scenario)
    for item in repeated:
        if item["kind"] == "Job" and case.picking is Picking.LABEL:
            item["metadata"]["labels"]["scenario"] = parts.THIS_SCENARIO
    files = samples.chart(
        LOOPS[case.shape] + _documents(repeated) + "{{- end }}\n",
        _documents(once),
        "{{- if .Values.password }}\n" + _documents(hidden) + "{{- end }}\n",
    )
    files["charts/own/templates/_names.tpl"] = _helper("own", case.naming) + _helper("job", case.job_naming)
    return files


def _helper(name, naming):
    """A template that takes the chart's context and a word, and gives a name."""
    pattern = naming.format(release="%[1]s", word="%[2]s")
    joined = f'printf "{pattern}" (first .).Release.Name (last .)'
    return f'{{{{- define "{name}" }}}}{{{{ {joined} | trunc 63 | trimSuffix "-" }}}}{{{{ end }}}}\n'


def _test_job(case):
    made = parts.job(parts.THIS_JOB, parts.THIS_SCENARIO, "test", parts.THIS_SCENARIO)
    pod = made["spec"]["template"]["spec"]
    for part in case.parts:
        _add(made["spec"], part.job)
        _add(pod, part.pod)
        _add(pod["containers"][0], part.container)
    return made


def _add(fields, more):
    for key, value in more.items():
        fields[key] = fields.get(key, []) + value if isinstance(value, list) else value


def _documents(objects):
    # A folded line could break an action of the template.
    return "".join("---\n" + yaml.safe_dump(item, sort_keys=False, width=1000) for item in objects)
