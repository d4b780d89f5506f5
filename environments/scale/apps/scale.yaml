apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: scale
  namespace: scale
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/stress
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  # Without these, Flux fails the release when the Jobs outlast its timeout.
  install:
    disableWait: true
  upgrade:
    disableWait: true
  values:
    run: 1
    defaults:
      command: [sh, -c, "sleep 60; echo '{\"requests\": 1000}' > /dev/termination-log"]
      memory: 32Mi
    scenarios:
      - name: wide
        workers: 100
      - name: many
        copies: 100
      - name: payload
        matrix:
          protocol: [amqp, http]
          size: [1k, 64k, 1m]
        exclude:
          - {protocol: http, size: 1m}
