"""What `doctor` says about the paths that rules change."""

import pytest

from tests.support import samples

JOB = """{{- range .Values.scenarios }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: "{{ .name }}-{{ $.Release.Name }}", labels: {scenario: "{{ .name }}"}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: test
          image: test
          args: [NOISE "{{ .mode | default "fast" }}" {{ if .debug }}, "--level={{ .level }}"{{ end }}]
          resources: {limits: {memory: {{ .memory | default "1Gi" }} {{ with .cpu }}, cpu: {{ . }} {{ end }}}}
          securityContext: {{ .security | default dict | toJson }}
{{- end }}
"""


def grow(path, **more):
    return {"grow": [{"path": path, "max": "8Gi", **more}]}


@pytest.fixture
def levels(make, renderers):
    """By the name of each rule, the levels of what is said about it. What is said of all rules is under None."""

    def levels(rules, *, noise="", chart="own", release=None):
        policy = {"rules": [{"name": name, **rule} for name, rule in rules.items()]}
        base = samples.helm_release(path=f"./charts/{chart}", values={"scenarios": samples.entries("a", "b", "c")})
        files = {**samples.flux_files(release=release, policy=policy), "lab/apps/soak.yaml": base}
        repo = make({**files, **samples.chart(JOB.replace("NOISE", noise))}, samples.USUAL)
        found = {}
        for check in repo.gitgen("doctor", "-o", "json", code=None).json["checks"]:
            if "rule" in check["detail"]:
                name = next((name for name in rules if f"rule {name}" in check["detail"]), None)
                found.setdefault(name, []).append(check["level"])
        return found

    return levels


def test_each_path_that_changes_nothing_is_named_and_no_other(levels):
    rules = {
        "misspelt-grow": grow("memroy", default="1Gi"),
        "misspelt-set": {"set": {"mode": "slow", "mdoe": "slow"}},
        "switched-off": {"set": {"level": 3}},
        "no-start": grow("cpu"),
        "no-scenario": {"when": {"scenario": "z*"}, **grow("memory")},
        "charts-amount": grow("memory"),
        "charts-default": {"set": {"mode": "fast"}},
        "together": {"set": {"debug": True, "level": 3}},
        "template": {"set": {"mode": "{{ failedIndexes }}"}},
        "passed-through": {"set": {"security.runAsUser": 1000}},
        "misspelt-passed-through": {"set": {"security.runAsUsr": 1000}},
    }
    assert levels(rules) == {
        "misspelt-grow": ["problem"],
        "misspelt-set": ["problem"],
        "switched-off": ["problem"],
        "misspelt-passed-through": ["problem"],
        "no-start": ["note"],
        "no-scenario": ["note"],
    }


def test_a_path_that_the_charts_schema_rejects_is_a_problem(levels):
    rules = {
        "misspelt": grow("memroy"),
        "heap": grow("args", flags=["-Xmx"], default="-Xmx1g"),
        "right": grow("memory", default="1Gi"),
    }
    assert levels(rules, chart="stress") == {"misspelt": ["problem"]}


def test_by_workload_a_path_is_one_of_the_manifest(levels):
    limits = "spec.template.spec.containers[0].resources.limits"
    rules = {
        "right": grow(f"{limits}.memory"),
        "misspelt": grow(f"{limits}.memroy"),
        "new-fields": {"set": {"spec.template.spec.hostname": "h", "spec.template.spec.nodeSelector.a": "b"}},
        "wrong-field": {"set": {"spec.template.spec.hostnme": "h"}},
        "as-for-values": grow("memory", default="1Gi"),
    }
    assert levels(rules, release={"scenarios": {"by": "workload"}}) == {
        "misspelt": ["note"],
        "wrong-field": ["problem"],
        "as-for-values": ["problem"],
    }


@pytest.mark.parametrize(("noise", "level"), [("", "ok"), ('"x{{ randAlpha 9 }}",', "not checked")])
def test_rules_are_called_good_only_if_two_renders_can_be_compared(levels, noise, level):
    assert levels({"more": grow("memory")}, noise=noise) == {None: [level]}
