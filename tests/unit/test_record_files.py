"""Which files are gitgen's records, and what a damaged one does."""

import pytest
import yaml

from gitgen.core.errors import UsageError
from gitgen.ledger.record_files import decode_record
from gitgen.ledger.record_headings import Heading, read_heading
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


@pytest.mark.parametrize("style", [{}, {"indent": 6}, {"default_flow_style": True}, {"default_style": '"'}])
def test_a_heading_agrees_with_its_record_however_that_was_formatted(style):
    data = (APPS / RETRY).read_bytes()
    record = decode_record(data, RETRY)
    formatted = yaml.safe_dump(yaml.safe_load(data), sort_keys=False, **style).encode()
    assert read_heading(formatted) == Heading(record.release, record.run, record.attempt, record.deployed_as)


@pytest.mark.parametrize("data", [b"", b"- a", b"release: soak", b"a: {{ template", b"caf\xe9: 1"])
def test_a_file_that_does_not_start_as_a_record_has_no_heading(data):
    assert read_heading(data) is None
