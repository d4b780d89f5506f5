# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261222-200003-69c3
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: f2e676e1-2498-4a7e-a954-21afcfd60129
baseWorkloads: [002867e2-9389-411c-b2fc-dbe49b20a9ba, 03b01ea8-0c5b-454a-8840-8c89e198870f, 22864b10-e6fc-4a53-9e2c-57de724dc06d,
  31419773-7844-42fa-aa66-d5d5b937c094, 3cf8a8a3-6b5e-4933-b35d-b4174013b4a0, 40c1ceb3-3488-4729-aec1-e5d5a41e24d7,
  4f18bd43-2298-4a99-b7e2-a1b082b0c7a5, 7c650a81-7d36-4c85-a672-9e6035151ef3, c25b90de-2f52-4c03-afeb-bd13e08abac0]
