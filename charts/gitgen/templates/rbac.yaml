{{- /* Installs in several namespaces may read the same one. A namespace's name has no dot, so no two get one Role. */}}
{{- $role := printf "%s.%s" .Release.Namespace .Release.Name }}
{{- $engines := .Values.rbac.engines | default (list "HelmRelease" "Application") }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
{{- $jobs := .Values.rbac.namespaces | default (list .Release.Namespace) }}
{{- range $namespace := concat $jobs .Values.rbac.engineNamespaces .Values.rbac.operatorNamespaces | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $role }}
  namespace: {{ quote $namespace }}
rules:
  {{- if has $namespace $jobs }}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ quote $namespace }}], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads, localqueues], verbs: [list]}
  {{- if $.Values.rbac.logs }}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  {{- end }}
  {{- range $.Values.rbac.kinds }}
  - {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [list, watch]}
  {{- end }}
  {{- end }}
  {{- if or (has $namespace $jobs) (has $namespace $.Values.rbac.engineNamespaces) }}
  {{- if has "Application" $engines }}
  - {apiGroups: [argoproj.io], resources: [applications], verbs: [get, list]}
  - {apiGroups: [argoproj.io], resources: [appprojects], verbs: [list]}
  {{- end }}
  {{- if has "HelmRelease" $engines }}
  - {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list]}
  - {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list]}
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories, helmrepositories, buckets, externalartifacts, helmcharts]
    verbs: [list]
  {{- end }}
  {{- end }}
  {{- /* `helm upgrade --reuse-values` leaves a new key unset, and that must not take a right away. */}}
  {{- if ne (toString $.Values.rbac.metrics) "false" }}
  - {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [list]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $role }}
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
