# Apply this once. It then applies whatever is merged into apps/, retries included.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: stress-apps
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/team/ops.git
    targetRevision: main
    path: environments/argocd/apps
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
  syncPolicy:
    automated:
      prune: true
