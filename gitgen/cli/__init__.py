"""The command line: the only place that prints or exits.

Workflows are imported inside the commands, so that --help is quick.
"""
