"""One module for each use case. These are also the Python API: see docs/api.md."""
