"""What a release's records say together, though they were made side by side."""

import pytest
from msgspec.structs import replace

from gitgen.core.failure_groups import grouped
from gitgen.core.model import Cause, Identity, State
from gitgen.core.records import Base, CancelRecord, Retried, RetryRecord
from gitgen.core.release_records import Attempt, ReleaseRecords
from gitgen.core.remade import recorded_as_replaced
from gitgen.core.remembered import remembered
from gitgen.ledger.record_store import StoredRetry, of_the_same_run
from tests.support.samples import EPOCH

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


def cancel(run, after_attempt, **fields):
    heading = {"release": "soak", "environment": "lab", "run": run, "base_workloads": (run,)}
    made = CancelRecord(**heading, after_attempt=after_attempt, scenarios=("a",), reason="no", verdicts={})
    return replace(made, **fields)


def records_of(*retries, events=()):
    attempts = [Attempt(one, "", frozenset(each.name for each in one.scenarios), deployed=True) for one in retries]
    return ReleaseRecords(tuple(attempts), tuple(events))


RETRIES = (retry(1, FIRST_NAME, "a", "b"), retry(2, SECOND_NAME, "b"), retry(3, NEXT_RUN, "c"))


def test_an_error_is_known_from_each_attempt_of_its_run():
    (group,) = grouped([failure(2)], FIRST_NAME, records_of(*RETRIES).endings())
    assert group.seen == "seen in attempt 0, 1"


def test_the_retries_of_a_run_are_found_by_either_name():
    stored = [StoredRetry(record, "") for record in RETRIES]
    assert of_the_same_run(RETRIES[0], stored) == stored[:2]
    assert of_the_same_run(RETRIES[1], stored) == stored[:2]
    assert of_the_same_run(RETRIES[2], stored) == stored[2:]


@pytest.mark.parametrize("clusters", [("here", "here"), ("here", None), (None, "here")])
def test_a_cancel_ahead_holds_though_the_next_runs_first_record_has_too_low_a_number(clusters):
    ahead = cancel(FIRST_NAME, 1, for_next_run=True, cluster=clusters[0])
    stale = cancel(NEXT_RUN, 0, cluster=clusters[1])
    assert ahead in records_of(events=[ahead, stale]).of_runs(NEXT_RUN).events


def test_after_a_move_to_a_cluster_with_older_jobs_its_record_is_still_the_last():
    before = cancel(NEXT_RUN, 0, cluster="here")
    after = cancel(FIRST_NAME, 1, cluster="there")
    assert records_of(events=[before, after]).cluster == "there"


def test_a_pass_of_a_new_workload_replaces_a_failure_though_its_record_has_no_time():
    failed = cancel(FIRST_NAME, 0, verdicts={"failed/error": ["b"]}, last_activity=EPOCH)
    passed = replace(retry(1, FIRST_NAME, "made-again"), others={"passed": ["b"]})
    assert remembered(records_of(passed, events=[failed]))["b", 0].state is State.PASSED


def test_the_last_part_of_a_split_retry_does_not_speak_for_the_scenario_of_the_first():
    first_part = replace(retry(2, FIRST_NAME), replaced={"a": 0, "c": 0}, others={"failed": ["b"], "passed": ["c"]})
    of_b = (replace(failure(1), name="b"),)
    last_part = replace(first_part, attempt=3, scenarios=of_b, others={"passed": ["c"]})
    assert recorded_as_replaced(records_of(first_part, last_part)) == {"c": 0}
