"""Files, YAML, programs, HTTP, notifications and threads."""
