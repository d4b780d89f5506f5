"""A chart whose entries give resources to the `pod`, to its `test`, and to a sidecar, `proxy`."""

JOBS = """
{{- range .Values.scenarios }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ .name }}-{{ $.Release.Name }}-1, labels: {scenario: {{ .name }}}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      resources: {{ toJson .pod }}
      initContainers: [{name: proxy, image: busybox, restartPolicy: Always, resources: {{ toJson .proxy }}}]
      containers: [{name: test, image: busybox, resources: {{ toJson .test }}}]
{{- end }}
"""
LIMITED_CHART = {"charts/stress/templates/scenarios.yaml": JOBS, "charts/stress/values.schema.json": "{}"}
