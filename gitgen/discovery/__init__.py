"""What `init` and `doctor` need: finding releases, choosing how to pick, and a trial retry."""
