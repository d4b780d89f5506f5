"""The names of kinds. Two API groups may each have a kind of one name, as Kubernetes and Volcano each have a Job."""

BUILT_IN_WORKLOADS = ("Job", "Pod")


def group_of(api_version: str) -> str:
    group, _, _version = api_version.rpartition("/")
    return group


def full_kind(api_version: str, kind: str) -> str:
    """What tells a kind from all others, as kubectl takes it: `Job`, or `Job.batch.volcano.sh`."""
    group = group_of(api_version)
    # The group of a custom resource always has a dot, and the groups without one share no kinds.
    return f"{kind}.{group}" if "." in group else kind


def bare_kind(full: str) -> str:
    """A kind as a manifest writes it, without its group."""
    kind, _, _group = full.partition(".")
    return kind


def shown_kind(full: str) -> str:
    """A kind as people read and write it: without its group, unless it would be taken for Kubernetes' own."""
    bare = bare_kind(full)
    return full if bare in BUILT_IN_WORKLOADS else bare
