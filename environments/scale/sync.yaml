# Apply this once, on a cluster where `flux bootstrap` has pointed Flux at this repository.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: scale
  namespace: flux-system
spec:
  interval: 1m
  path: ./environments/scale/apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
