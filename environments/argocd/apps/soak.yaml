apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: soak
  namespace: argocd
  annotations:
    # Without this, any commit to the repository brings back a Job that someone deleted.
    argocd.argoproj.io/manifest-generate-paths: /charts/stress;/environments/argocd/soak-values.yaml
spec:
  project: default
  # A list, since with a single `source` Argo CD does not always honour that annotation.
  sources:
    - repoURL: https://git.example.com/team/ops.git
      targetRevision: main
      path: charts/stress
      helm:
        valueFiles:
          - /environments/argocd/soak-values.yaml
  destination:
    server: https://kubernetes.default.svc
    namespace: stress
  syncPolicy:
    automated:
      prune: true
      selfHeal: false
    syncOptions:
      - CreateNamespace=true
