"""Short keys for failures, by which a closed pull request says what it declined."""

import base64
import hashlib

from gitgen.core.records import Retried
from gitgen.core.verdicts import Verdict

KEY_LENGTH = 6


def _key(scenario: str, identifier: str) -> str:
    digest = hashlib.sha256(f"{scenario} {identifier}".encode()).digest()
    return base64.b64encode(digest).decode()[:KEY_LENGTH]


def keys_in(joined: str) -> frozenset[str]:
    """The keys that are written end to end in a text."""
    return frozenset(joined[start : start + KEY_LENGTH] for start in range(0, len(joined), KEY_LENGTH))


def recorded_key(retried: Retried, run: str) -> str:
    """The key that a pull request holds for a failure that it retries."""
    if retried.workload:
        return _key(retried.name, retried.workload.uid)
    return _key(retried.name, f"{run} {retried.attempt}")


def failure_keys(verdict: Verdict, run: str) -> set[str]:
    """Every key that a pull request could hold for this failure, since it may have named any of its workloads."""
    if not verdict.workloads:
        return {_key(verdict.name, f"{run} {verdict.attempt}")}
    keys = set()
    for workload in verdict.workloads:
        keys |= {_key(verdict.name, uid) for uid in workload.uids}
    return keys
