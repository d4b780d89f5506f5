"""A run that two records have named differently is one run."""

from gitgen.core.failure_groups import grouped
from gitgen.core.model import Cause, Identity, State
from gitgen.core.records import Base, Retried, RetryRecord
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.ledger.record_store import StoredRetry, of_the_same_run

FIRST_NAME = "20260105-000020-aaaa"
SECOND_NAME = "20260105-000030-bbbb"
NEXT_RUN = "20260106-000020-cccc"


def failure(attempt):
    return Retried("a", attempt, State.FAILED, Cause.ERROR, signature="1234abcd")


def retry(attempt, run, *base_workloads):
    name = f"soak-retry{attempt}"
    return RetryRecord(
        release="soak",
        environment="lab",
        run=run,
        base_workloads=base_workloads,
        name=name,
        attempt=attempt,
        base=Base("", ""),
        deployed_as=Identity("flux", name, "stress", name, "stress"),
        scenarios=(failure(attempt - 1),),
        rendered=True,
        values_blob="",
        others={},
    )


RETRIES = (retry(1, FIRST_NAME, "a", "b"), retry(2, SECOND_NAME, "b"), retry(3, NEXT_RUN, "c"))


def test_an_error_is_known_from_each_attempt_of_its_run():
    records = ReleaseRecords(tuple(Attempt(record, "", frozenset("a"), deployed=True) for record in RETRIES))
    (group,) = grouped([failure(2)], FIRST_NAME, records.endings())
    assert group.seen == "seen in attempt 0, 1"


def test_the_retries_of_a_run_are_found_by_either_name():
    stored = [StoredRetry(record, "") for record in RETRIES]
    assert of_the_same_run(RETRIES[0], stored) == stored[:2]
    assert of_the_same_run(RETRIES[1], stored) == stored[:2]
    assert of_the_same_run(RETRIES[2], stored) == stored[2:]
