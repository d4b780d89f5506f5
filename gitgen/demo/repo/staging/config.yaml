version: 1
releases:
  - manifest: apps/soak.yaml
policy:
  logLines: 5
  figures:
    throughput: {better: higher, tolerance: 20%}
  rules:
    - name: more-memory
      when: {cause: oom}
      grow:
        - {path: memory, factor: 2, max: 8Gi, default: 256Mi}
        - {path: args, flags: [-Xmx, -Xms], factor: 2, max: 6Gi}
