"""Noticing that the cluster runs a retry which this clone has not pulled, so that no second one is made."""

from gitgen.core.attribution import ByAttempt
from gitgen.core.model import Observation
from gitgen.core.retry_names import RetryNames
from gitgen.engines.protocol import Engine


def unknown_retry(
    names: RetryNames, last_attempt: int, engine: Engine, observation: Observation, known: ByAttempt
) -> str | None:
    """The name of a retry in the cluster that is later than the last one in git, if there is one."""
    for name, sync in sorted(observation.syncs.items()):
        # Another overlay of the same base has retries with the same labels, under other names.
        if sync.attempt and sync.attempt > last_attempt and names.is_built_name(name, sync.attempt):
            return name

    known_count = sum(len(workloads) for workloads in known.values())
    if known_count == len(observation.workloads):
        return None

    # Without access to HelmReleases or Applications, the marks on the other workloads still tell.
    following = names.identity(last_attempt + 1)
    if following is None:
        return None
    marks = set(engine.marks(following))
    if any(marks.intersection(workload.marks) for workload in observation.workloads):
        return following.name
    return None
