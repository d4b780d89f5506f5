# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261221-200002-83ee
afterAttempt: 0
outcome: failed
endings:
  - name: failover
    attempt: 0
    state: failed
    cause: error
    reason: test exited with 1
    workload:
      kind: Job
      name: failover-soak-3
      uid: 554d6ec4-3b67-4a79-b419-0244aea68f46
    exitCode: 1
    container: test
    pod: failover-soak-3-0-hdbwm
    image: registry.example.com/broker-stress:1.34
    imageDigest: sha256:7d1614d83b7cc56313d140f2cd673a5900b70b2404cdb8c8546c995b058afa9e
    signature: a952b79c
    times:
      created: "2026-12-21T20:00:02Z"
      admitted: "2026-12-21T20:00:02Z"
      scheduled: "2026-12-21T20:01:14Z"
      firstRunning: "2026-12-21T20:01:14Z"
      allRunning: "2026-12-21T20:01:14Z"
      ended: "2026-12-22T04:02:01Z"
    indexes: 0 of 3 indexes passed; 0-2 failed
    notes:
      - its log could not be read
    line: no leader was elected within 30s
    message: no leader was elected within 30s
verdicts:
  failed/error: [failover]
  passed: [send, receive, reconnect, large-batch, long-poll, throttle, idle, cold-start]
cluster: f2e676e1-2498-4a7e-a954-21afcfd60129
baseWorkloads: [0c1da791-8f59-47cb-9dfc-e9f68e889154, 0f464fad-8572-466a-8c2d-852a42480756, 3de48d61-5bc6-44da-b397-784df2ed1a34,
  554d6ec4-3b67-4a79-b419-0244aea68f46, 5644da93-4d1d-4109-b3cf-eb83b803900b, 627141b0-05d0-41cb-9bf3-8c4219d4d58b,
  98a5a3ee-1876-4de8-8d47-18223a0840a9, da56b28d-3cbe-484d-ba39-1f69cf5c7d06, feb01353-b008-4f92-9b60-3e2233e4aade]
