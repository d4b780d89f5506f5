"""The oracle's judgement of one retry: whether it is whole, and whether it disturbs anything."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tests.support.generated.files import SECRET
from tests.support.generated.parts import SCENARIO
from tests.support.generated.relations import Tie, identity_of, name_of, pod_labels, relations, selects


class Kind(StrEnum):
    RERUNS_HEALTHY = "reruns a healthy Job"
    OMITS_FAILED = "leaves out a failed Job"
    LACKS_OBJECT = "lacks an object or a key"
    LACKS_SERVER = "reaches no server"
    NOT_SELECTED = "is no longer selected"
    LACKS_ROLE = "has lost a role"
    LACKS_PATCH = "has lost a patch"
    INVALID = "has a name that Kubernetes rejects"
    TAKES_OBJECT = "takes another release's object"
    SELECTS_OTHERS = "selects another release's pods"
    CHANGES_OTHERS = "changes another release"
    NOT_DEPLOYED = "does not deploy as one new release"
    UNCLEAN_REFUSAL = "is refused, but the repository has changed"
    NEEDLESS_REFUSAL = "is refused, though the chart is harmless"
    NO_ANSWER = "is neither committed nor refused"


class Fault(NamedTuple):
    kind: Kind
    detail: str


LOSSES = {
    Tie.NAMES: Kind.LACKS_OBJECT,
    Tie.REACHES: Kind.LACKS_SERVER,
    Tie.SELECTED: Kind.NOT_SELECTED,
    Tie.GRANTED: Kind.LACKS_ROLE,
    Tie.PATCHED: Kind.LACKS_PATCH,
}
# Words of the claim that must be listed as not checked, to excuse a fault of this kind.
CLAIMS = {
    Kind.OMITS_FAILED: "renders exactly",
    Kind.TAKES_OBJECT: "shares no object",
    Kind.SELECTS_OTHERS: "selectors catch",
    Kind.INVALID: "limits",
}


@dataclass(frozen=True)
class Request:
    """What a retry is to run."""

    base: str
    # The identities of the Jobs whose latest attempt has failed.
    failed: frozenset[str]
    # The names of all failed Jobs, which are of no use to a Job that waits for one.
    dead: frozenset[str]
    by_workload: bool


def faults(request, before, after):
    """All that is wrong with the commit that led from one set of releases to the other."""
    found = {Fault(Kind.CHANGES_OTHERS, name) for name in before if after.get(name) != before[name]}
    added = sorted(after.keys() - before.keys())
    if len(added) != 1:
        return found | {Fault(Kind.NOT_DEPLOYED, f"new releases: {added}")}
    retry = after[added[0]]
    base = before[request.base]
    others = [item for objects in before.values() for item in objects]
    found.update(_wrong_jobs(request, base, retry))
    found.update(_lost_relations(request, base, retry, others))
    found.update(_invalid_names(retry))
    found.update(_disturbances(retry, others))
    return found


def is_excused(fault, not_checked):
    """Whether gitgen said that it could not check for this fault, which lies in the Secret's values."""
    claims = [entry["check"] for entry in not_checked if SECRET in entry["reason"]]
    if fault.kind in CLAIMS:
        return any(CLAIMS[fault.kind] in claim for claim in claims)
    if fault.kind in LOSSES.values():
        # A claim about the scenarios or about other releases says nothing of what the retry needs.
        return not all(_is_about_something_else(claim) for claim in claims)
    return False


def _is_about_something_else(claim):
    return any(words in claim for words in CLAIMS.values())


def jobs_in(objects):
    return [item for item in objects if item["kind"] == "Job"]


def scenario_of(job):
    return job["metadata"]["annotations"].get(SCENARIO)


def _wrong_jobs(request, base, retry):
    expected = set(request.failed)
    allowed = set(request.failed)
    if not request.by_workload:
        # By values, a scenario runs again whole, and a Job of no scenario serves them all.
        scenarios = {scenario_of(job) for job in jobs_in(base) if identity_of(job) in request.failed}
        expected = {identity_of(job) for job in jobs_in(base) if scenario_of(job) in scenarios}
        allowed = expected | {identity_of(job) for job in jobs_in(base) if scenario_of(job) is None}
    runs = {identity_of(job) for job in jobs_in(retry)}
    yield from (Fault(Kind.RERUNS_HEALTHY, identity) for identity in runs - allowed)
    yield from (Fault(Kind.OMITS_FAILED, identity) for identity in expected - runs)


def _lost_relations(request, base, retry, others):
    usable = [item for item in others if item["kind"] != "Job" or name_of(item) not in request.dead]
    originals = {identity_of(job): job for job in jobs_in(base)}
    for job in jobs_in(retry):
        if identity_of(job) in originals:
            had = relations(originals[identity_of(job)], base)
            for lost in had - relations(job, retry + usable):
                yield Fault(LOSSES[lost.tie], f"in the base, {' '.join(lost)}")


def _invalid_names(retry):
    keys = [(item["kind"], name_of(item)) for item in retry]
    for item, key in zip(retry, keys, strict=True):
        limited = list((pod_labels(item) or {}).values())
        if item["kind"] == "Service":
            limited.append(name_of(item))
        if keys.count(key) > 1 or any(len(text) > 63 for text in limited):
            yield Fault(Kind.INVALID, " ".join(key))


def _disturbances(retry, others):
    for item in retry:
        for other in others:
            if item["kind"] == other["kind"] and name_of(item) == name_of(other):
                yield Fault(Kind.TAKES_OBJECT, f"{item['kind']} {name_of(item)}")
            if selects(item, other):
                yield Fault(Kind.SELECTS_OTHERS, f"{item['kind']} {name_of(item)}")
