version: 1
releases:
  - manifest: apps/soak.yaml
