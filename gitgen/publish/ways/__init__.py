"""One class for each way to publish a change."""
