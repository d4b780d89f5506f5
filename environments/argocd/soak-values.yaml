run: 1
defaults:
  command: [sh, -c, "echo running $SCENARIO; sleep 600", test]
  memory: 256Mi
  init:
    - name: provision
      command: [sh, -c, "echo provisioning $SCENARIO"]
scenarios:
  - name: send
  - name: receive
  - name: reconnect
  - name: large-batch
    memory: 512Mi
    args: [-Xms128m, -Xmx384m]
  - name: failover
  - name: long-poll
  - name: throttle
  - name: idle
    deadlineSeconds: 604800
  - name: cold-start
