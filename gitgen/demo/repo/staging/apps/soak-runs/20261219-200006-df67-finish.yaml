# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261219-200006-df67
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: f2e676e1-2498-4a7e-a954-21afcfd60129
baseWorkloads: [3ee77dbf-aa04-4528-92bc-afb4644d3cfb, 4a3d4161-84f0-48f8-8a80-dafc4d87bf8c, 785ee6fb-3d71-4687-b4c6-540d0777baa3,
  8e68d730-2813-49cd-ae0d-c6bc11c058d1, 989e0319-99e6-4da4-ad2c-3cec2340f96a, 9d7f7dce-3591-424d-8e98-75d921e742c1,
  d1788a9b-d3ba-451e-b14f-65fe883e0a4d, e3d70afc-714b-40ef-91fc-e226c9f78f96, e9c8dcad-dc5e-44dc-a976-4157220aba66]
