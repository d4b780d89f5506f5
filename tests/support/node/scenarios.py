"""Scenarios that are lines of shell, and a plain chart for them."""

# It runs until it is told to stop, and then exits with 0. The trap is set once it has said "working".
TRAPS_SIGTERM = "trap 'echo told to stop; exit 0' TERM; echo working; sleep 3000 & wait"

# Unlike charts/stress it has no podFailurePolicy, and any field can be set.
JOBS = """
{{- range .Values.scenarios }}
{{- $labels := dict "scenario" .name "release" $.Release.Name }}
{{- $test := merge (.container | default dict) (dict "name" "test" "image" "busybox:1.37" "command" .command) }}
{{- $pod := mergeOverwrite (dict "restartPolicy" "Never") (.pod | default dict) }}
{{- $_ := set $pod "containers" (prepend ($pod.containers | default list) $test) }}
{{- $template := dict "metadata" (dict "labels" $labels) "spec" $pod }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .name }}-{{ $.Release.Name }}-1, labels: {{ toJson $labels }}}
spec: {{ mergeOverwrite (dict "backoffLimit" 0 "template" $template) (.job | default dict) | toJson }}
{{- end }}
"""
PLAIN_CHART = {"charts/stress/templates/scenarios.yaml": JOBS, "charts/stress/values.schema.json": "{}"}


def shell(script, **fields):
    """A scenario's fields, or a container's. In the plain chart, `job`, `pod` and `container` add to those specs."""
    return {"command": ["sh", "-c", script], **fields}


def allocates(mebibytes):
    """A line of shell that needs this much memory for a moment."""
    return f"dd if=/dev/zero of=/dev/null bs={mebibytes}M count=1"


def entries(scenarios):
    """Scenarios by name, as the list that the charts take."""
    return [{"name": name, **fields} for name, fields in scenarios.items()]
