"""The two ways to pick scenarios out of a release: by values, and by workload."""
