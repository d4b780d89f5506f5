"""A template for the stress chart, with which the retry of a scenario whose name begins with "chaos" is refused."""

FILE = "charts/stress/templates/budget.yaml"
_TEMPLATE = """{{- range .Values.scenarios }}{{ if hasPrefix "chaos" .name }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ .name }}-{{ $.Release.Name }}}
spec: {maxUnavailable: 1, selector: SELECTOR}
{{- end }}{{ end }}
"""
TOO_WIDE = {FILE: _TEMPLATE.replace("SELECTOR", "{matchExpressions: [{key: scenario, operator: Exists}]}")}
MENDED = {FILE: _TEMPLATE.replace("SELECTOR", "{matchLabels: {release: {{ $.Release.Name }}}}")}
