"""Which files are gitgen's records, and what a damaged one does."""

import pytest

from gitgen.core.errors import UsageError
from gitgen.ledger.record_files import decode_record
from tests.support.repos import FIXTURES

APPS = FIXTURES / "formats/1/repo/staging/apps"
RETRY = "soak-retry1/retry.yaml"
CANCEL = "soak-runs/20261225-041217-6f39-cancel-01b6ca.yaml"
SUMMARY = "soak-runs/20261225-041217-6f39-summary.yaml"


@pytest.mark.parametrize(
    "path", ["load-runs/plan.yaml", "soak-runs/notes.yaml", "load-runs/may-summary.yaml", "backoff/retry.yaml"]
)
@pytest.mark.parametrize(
    "data",
    [
        b"a: 1\n---\nb: 2\n",
        b"- a list",
        b"a: {{ template",
        b"schema: 7",
        b"deployedAs: x",
        b"caf\xe9: 1",
        b"\x00\x01",
        b"",
    ],
)
def test_someone_elses_file_is_no_record_whatever_it_holds(path, data):
    assert decode_record(data, path) is None


@pytest.mark.parametrize("path", [RETRY, CANCEL, SUMMARY])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data + b"---\nmore: 1\n",
        lambda data: data + b"<<<<<<< HEAD\n",
        lambda data: data + b"# caf\xe9\n",
        lambda data: data.replace(b"schema: 1", b"schema: 2"),
        lambda data: data.replace(b"schema: 1", b""),
        lambda data: data.replace(b"\nrun:", b"\nran:"),
    ],
)
def test_a_damaged_record_is_an_error_that_names_it(path, damage):
    with pytest.raises(UsageError, match=path):
        decode_record(damage((APPS / path).read_bytes()), path)


def test_a_cancel_that_was_emptied_is_an_error_and_not_forgotten():
    with pytest.raises(UsageError, match=CANCEL):
        decode_record(b"", CANCEL)


def test_a_cancel_that_was_renamed_still_counts():
    data = (APPS / CANCEL).read_bytes()
    assert decode_record(data, "soak-runs/flaky.yaml") == decode_record(data, CANCEL)
