"""gitgen.yaml: its shape, and reading it with errors that help."""
