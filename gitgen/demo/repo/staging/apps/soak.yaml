apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: soak
  namespace: stress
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
    run: 6
    image:
      repository: registry.example.com/broker-stress
      tag: "1.37"
    defaults:
      command: [sh, -c, "echo running $SCENARIO; sleep 600", test]
      memory: 256Mi
      init:
        - name: provision
          command: [sh, -c, "echo provisioning $SCENARIO"]
    scenarios:
      - name: send
        workers: 3
      - name: receive
      - name: reconnect
      - name: large-batch
        memory: 512Mi
        args: [-Xms128m, -Xmx384m]
      - name: failover
        workers: 3
      - name: long-poll
      - name: throttle
      - name: idle
        deadlineSeconds: 604800
      - name: cold-start
