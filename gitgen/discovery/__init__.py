"""What `init` and `doctor` need: finding releases, choosing how to pick, a sample retry, and diagnoses."""
