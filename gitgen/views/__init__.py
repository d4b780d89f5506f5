"""Metrics of a run, and their formats."""
