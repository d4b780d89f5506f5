# Apply this once, on a cluster where `flux bootstrap` has pointed Flux at this repository.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: stress
  namespace: flux-system
spec:
  interval: 1m
  path: ./environments/flux/apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
