"""Planning, building, proving and recording a retry."""
