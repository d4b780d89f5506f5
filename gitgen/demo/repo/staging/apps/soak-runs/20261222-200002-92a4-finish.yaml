# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261222-200002-92a4
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: 324fcc8f-81bb-4c4c-891a-3a45674f10d5
baseWorkloads: [00f56d57-54fa-45b8-81e7-3e6e13e6d308, 6d8dc4ea-ed5e-4cf4-9041-1866ff6891d4, 7d88b32a-dfff-45d0-8501-0b8650162d61,
  a3198ee5-279d-4dfa-a6ea-da4aef397fdd, b560a901-b382-436d-97dd-68e70af6d3b3, bad50297-39d9-4f6d-9dba-0846a5cd1fe6,
  e41b476d-8858-48ef-8eab-89807892c957, f87ef1ae-b542-4c98-bd28-f66ca7d85589, f9c4deff-506a-4ca5-9a96-31e652bb9cba]
