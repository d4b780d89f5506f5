"""Comparing the workloads of a retry with those that failed, for the check in `what_ran.py`."""
