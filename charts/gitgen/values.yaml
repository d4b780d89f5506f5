# Built from the repository's Dockerfile, and pushed to a registry of yours.
image:
  repository: gitgen
  tag: 0.3.0
imagePullSecrets: []

# The GitOps repository, over HTTPS.
repository: ""
# The branch to read gitgen.yaml from. Default: the repository's default branch.
branch: ""
# The gitgen environment that this cluster is. Its `context` is ignored in a pod.
environment: ""
# pr or push.
via: pr
extraArgs: []
# For a proxy (HTTPS_PROXY), a private CA (SSL_CERT_FILE and GIT_SSL_CAINFO) or a registry login (HELM_REGISTRY_CONFIG).
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Where the report, /metrics and /healthz are served. `kubectl port-forward` reaches it.
port: 8080
service:
  # Lets other pods reach them too. The report has no login, and shows what the jobs said.
  enabled: false
  annotations: {}

# An existing Secret with the key `token`: it may push branches and open pull requests.
# Its optional key `notify` holds the Apprise URLs.
tokenSecret: gitgen
# GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN.
tokenVariable: GITHUB_TOKEN

author:
  name: gitgen
  email: gitgen@example.com

rbac:
  # Where the jobs run. Default: the release's namespace.
  namespaces: []
  # Where the engine's objects are, if that is elsewhere: usually flux-system or argocd.
  engineNamespaces: []
  # The engine whose objects it may read: [HelmRelease] for Flux, or [Application] for Argo CD. Default: both.
  engines: []
  # Where `operators` of gitgen.yaml run.
  operatorNamespaces: []
  # Needed by rules that read logs, by scripts, by logLines and silentAfter, and for the signature of a job that leaves no message.
  logs: true
  # Needed by --record, for the CPU and memory in a report.
  metrics: true
  # A ClusterRole that reads priority classes and ClusterQueues. Without it, a rule cannot raise a
  # priority while other jobs run.
  priorities: false
  # A ClusterRole that lists nodes. Without it, a pod in an init step on a dead node shows as running
  # until it is evicted.
  nodes: false
  # Other workload kinds, such as {apiGroups: [jobset.x-k8s.io], resources: [jobsets]}.
  kinds: []

resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {memory: 1Gi}
