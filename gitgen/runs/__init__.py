"""What `cancel`, `finish` and `start` need."""
