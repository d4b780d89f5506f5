"""A chart whose Jobs show what their engine gave them, and such a Job written out as the cluster would hold it."""

import json

from tests.support import samples

TEMPLATE = """{{- range .Values.scenarios }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .name }}-{{ $.Release.Name }}
  labels:
    scenario: {{ .name }}
    helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version | replace "+" "_" }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: test
          image: busybox
          env:
            - {name: SHOWN, value: {{ $.Values.shown | default dict | toJson | quote }} }
            - {name: COUNT, value: "{{ .count | default $.Values.count | default 1 }}"}
{{- end }}
"""
SHOWING = samples.chart(TEMPLATE)
ACROSS_NAMESPACES = samples.chart(
    TEMPLATE.replace(
        "-{{ $.Release.Name }}\n",
        "-{{ $.Release.Name }}-{{ $.Values.run }}\n  namespace: {{ .namespace | default $.Release.Namespace }}\n",
    )
)


def shown_by(**shown):
    """What SHOWN is for these values."""
    return json.dumps(shown, separators=(",", ":"), sort_keys=True)


def failed_job(scenario, shown="{}", *, count="1", version="0.1.0", labels=None, how="error", **options):
    """A Job of the chart, and its pod."""
    job, pod = samples.job(scenario, how, **{"name": f"{scenario}-{options.get('release', 'soak')}", **options})
    job["metadata"]["labels"] = {
        "scenario": scenario,
        "helm.sh/chart": f"own-{version.replace('+', '_')}",
        **(labels or {}),
    }
    env = [{"name": "SHOWN", "value": shown}, {"name": "COUNT", "value": count}]
    containers = [{"name": "test", "image": "busybox", "env": env}]
    job["spec"]["template"]["spec"] = {"restartPolicy": "Never", "containers": containers}
    return [job, pod]


def environment_of(job):
    """The variables of a Job's container."""
    (container,) = job["spec"]["template"]["spec"]["containers"]
    return {variable["name"]: variable["value"] for variable in container["env"]}
