"""The report: the figures of a run and of the runs before it, and their formats."""
