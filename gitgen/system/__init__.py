"""Files and processes: the one place that decodes text, reads YAML and starts programs."""
