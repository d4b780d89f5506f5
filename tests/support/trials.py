"""Reading trials from gitgen's output."""


def copies_of(trial, count):
    """The names of a trial's releases."""
    return [trial, *(f"{trial}-{number}" for number in range(2, count + 1))]


def trials(repo):
    """What `status` says of the first release's trials."""
    return repo.gitgen("status", "-o", "json").json["releases"][0]["trials"]


def counts(repo):
    """For each variant of each trial, how many copies have passed, have failed and are under way."""
    variants = [variant for trial in trials(repo) for variant in trial["variants"]]
    return [(variant["passed"], variant["failed"], variant["underWay"]) for variant in variants]
