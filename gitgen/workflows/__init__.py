"""One module for each use case, and the steps that they share."""
