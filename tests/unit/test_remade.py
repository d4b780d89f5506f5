"""Telling a workload that was made again from the one that a retry was made for."""

from types import SimpleNamespace

import pytest

from gitgen.core.release_records import ReleaseRecords
from gitgen.core.remade import Remade
from tests.support.samples import EPOCH


def workload(uid):
    return SimpleNamespace(uids=(uid,), created=EPOCH)


@pytest.mark.parametrize(("uid", "deciding_attempt"), [("failed", 1), ("another", 0)])
def test_the_workload_that_was_retried_is_older_than_its_retry_even_within_one_second(uid, deciding_attempt):
    retried = SimpleNamespace(attempt=0, workload=SimpleNamespace(uid="failed"))
    workloads = {0: [workload(uid)], 1: [workload("retry")]}
    assert Remade(ReleaseRecords()).newest_evidence("a", 1, workloads, [retried]) == deciding_attempt
