# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261223-200003-1e19
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: f2e676e1-2498-4a7e-a954-21afcfd60129
baseWorkloads: [1086f62d-1aa3-4679-b64e-d0b8a7e572f2, 420665e9-fb67-49f0-babe-0a606219bb0a, 4efe04a3-236f-4648-a235-e73f87711188,
  60f61d09-cd8f-4ee9-aa52-f493f841a44f, 77717614-e298-4c8a-8719-6ae3ce6f087b, 7d1a6467-32b6-4ce8-9448-c43cd9c2c508,
  a080ae24-9396-4f9b-81d4-ad436558619b, a457cc15-39fa-4891-a619-9b9e8524f624, b056962b-c90c-432b-864e-91657d1b5957]
