version: 1
releases:
  - manifest: apps/scale.yaml
