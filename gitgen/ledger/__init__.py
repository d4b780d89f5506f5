"""Commits and records. The only importer of `git`."""
