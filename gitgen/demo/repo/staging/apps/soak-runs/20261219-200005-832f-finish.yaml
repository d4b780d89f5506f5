# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261219-200005-832f
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: 324fcc8f-81bb-4c4c-891a-3a45674f10d5
baseWorkloads: [0dc83c47-1676-4e59-9ea6-c230e77d069b, 3d7a570e-bbbf-4697-b08f-f1ed2e818bf0, 5a90902d-05af-41a7-a7a0-873e24a9e03f,
  96df0e2e-eac0-4132-ba84-8fc5d137b770, b91e433c-bad3-4d0f-9b72-84f7a139d36f, e0e8dfaf-09d1-40b7-8df3-3dec88f723e7,
  e5cb1dee-43a2-43e4-969d-dd699aeac663, eb2c92e2-272f-495c-89cd-d211acf301ca, f9948185-99ca-4daf-8aa8-d5c1ba5aa81a]
