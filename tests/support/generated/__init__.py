"""Charts that are generated from a seed, and an oracle for their retries that has none of gitgen's code.

`parts` lists what a chart can hold, `cases` chooses some, and `files` writes them as a repository. `deployed` works
out what an engine would run, `relations` and `faults` judge that, and `trial` puts gitgen through one case.
"""
