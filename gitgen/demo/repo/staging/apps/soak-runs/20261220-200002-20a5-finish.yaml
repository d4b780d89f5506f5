# A record that gitgen reads, so keep it.
schema: 1
type: finish
release: soak
environment: staging
run: 20261220-200002-20a5
afterAttempt: 0
outcome: passed
verdicts:
  passed: [send, receive, reconnect, large-batch, failover, long-poll, throttle, idle, cold-start]
cluster: 324fcc8f-81bb-4c4c-891a-3a45674f10d5
baseWorkloads: [06494f84-ec99-4fe2-b7f6-11eb63ea69c4, 275f2269-a95b-4e0e-ab17-47bac5b623ce, 5b1f1760-1c88-4375-b4e1-6161e820d5cb,
  647f2232-149b-4f04-ab3a-a762e0d61799, 6db343b3-59df-478a-a105-e1bb6134f12e, 8868204a-4ca1-4292-be56-5ef6d38440fb,
  9402fea7-1b27-4918-87ac-d09db3fca6d8, a50313e1-08db-44f4-81b1-d8aaf849d1a6, fa844b76-03f0-42b4-9ed5-0d09f23a3d11]
