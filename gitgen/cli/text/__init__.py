"""What people read on standard output, for the commands whose results are also JSON."""
