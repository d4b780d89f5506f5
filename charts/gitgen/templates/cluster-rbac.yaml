{{- if or .Values.rbac.priorities .Values.rbac.nodes }}
{{- $name := printf "%s.%s" .Release.Namespace .Release.Name | quote }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  {{- if .Values.rbac.priorities }}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloadpriorityclasses, clusterqueues], verbs: [list]}
  {{- end }}
  {{- if .Values.rbac.nodes }}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
