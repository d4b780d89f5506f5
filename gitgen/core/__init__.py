"""Types and decisions. Pure: no I/O, no clock, no client library."""
