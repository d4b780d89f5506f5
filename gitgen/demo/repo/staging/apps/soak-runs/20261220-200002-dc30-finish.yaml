# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261220-200002-dc30
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: f2e676e1-2498-4a7e-a954-21afcfd60129
baseWorkloads: [1d405ce3-502b-4c15-91ac-35c87e3fedfb, 26400dae-7bb2-45e3-8b81-bb48950a2097, 481858c3-0080-40e0-9150-ec9642028e06,
  56f7f2da-6658-45f5-957f-c8de824bd86e, 8319b1bb-3193-4a2e-918d-3dc5363ce9a3, 8cf0feec-2dfc-4ae2-994c-b2a0e0f1159c,
  998fdfbb-21bd-40fd-a506-198a1596fba9, a388b20f-cf27-45a9-bb04-7622c12a806d, d986cbc3-bbf2-4ee5-b5dc-85e4834b4ccf]
