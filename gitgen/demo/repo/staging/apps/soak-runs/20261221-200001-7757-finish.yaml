# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261221-200001-7757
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
      uid: fa73bed0-b20c-4d80-b707-40a2a9588fce
    exitCode: 1
    container: test
    pod: failover-soak-3-1-k54fj
    image: registry.example.com/broker-stress:1.34
    imageDigest: sha256:7d1614d83b7cc56313d140f2cd673a5900b70b2404cdb8c8546c995b058afa9e
    signature: a952b79c
    times:
      created: "2026-12-21T20:00:01Z"
      admitted: "2026-12-21T20:00:01Z"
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
cluster: 324fcc8f-81bb-4c4c-891a-3a45674f10d5
baseWorkloads: [006597ed-63ed-469b-a79a-61df5fec932e, 01f2c091-cb2a-4cd4-8eb6-5d25a3a04e69, 2173abd2-0deb-4f91-8b40-b54d17f2343b,
  4fbe381c-0e2b-4101-827a-64f4deeebabd, 68d5bb73-d300-4b5b-a059-4c70b0ed9b72, b2d91b9f-e2d7-4abf-a401-7f94e3498571,
  c6fede32-7bd4-479a-a77d-0280fd6f7ea2, e9539778-f93f-41e5-b7c9-d04d40e12051, fa73bed0-b20c-4d80-b707-40a2a9588fce]
