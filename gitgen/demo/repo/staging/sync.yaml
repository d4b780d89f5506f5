apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: flux-system
  namespace: flux-system
spec:
  interval: 1m
  url: https://git.example.com/team/ops.git
  ref:
    branch: main
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: stress
  namespace: flux-system
spec:
  interval: 1m
  path: ./staging/apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
