# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261223-200000-deb2
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: 324fcc8f-81bb-4c4c-891a-3a45674f10d5
baseWorkloads: [06b8675c-41bc-4513-81f5-ff2b9d7a7b46, 5248b89a-50f8-4b7f-a991-2d2788ad6f11, 6e68ba07-4813-45fc-81ec-b626595fec57,
  8768aec0-446c-449d-9c21-02ac0cd1d5a1, 8e008d1e-b06a-48e4-85c7-13ba2ef6c52d, 9267d4d7-fdc2-4043-9744-23ef64beb740,
  c1e2097d-5f34-4c60-96cf-1bfef903b1a8, cee8c52f-33d9-4da8-a9cd-ec007305ca26, d6b11e4b-2d97-497a-8ab6-d7ef148afa4a]
