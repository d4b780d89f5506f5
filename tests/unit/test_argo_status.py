"""What gitgen reads from an Application's status."""

import msgspec
import pytest

from gitgen.engines.argo.application import AppSource
from gitgen.engines.argo.live import LiveApplication

HASH = "0123456789abcdef" * 4
DIGEST = f"sha256:{HASH}"


def sync_of(**last_sync):
    live = {"metadata": {"name": "soak"}, "status": {"history": [last_sync]}}
    return msgspec.convert(live, LiveApplication).sync()


@pytest.mark.parametrize("last_sync", [{"revision": DIGEST}, {"revisions": [DIGEST, HASH[:40]]}], ids=["one", "many"])
def test_an_oci_digest_is_shortened_to_the_start_of_its_hash(last_sync):
    sync = sync_of(**last_sync)
    assert (sync.revision, sync.chart_digest, sync.chart_version) == ("0123456", DIGEST, None)


@pytest.mark.parametrize("commit", [HASH[:40], HASH], ids=["sha-1", "sha-256"])
def test_a_commit_is_shortened_and_is_no_chart_version(commit):
    sync = sync_of(revision=commit)
    assert (sync.revision, sync.chart_digest, sync.chart_version) == ("0123456", None, None)


@pytest.mark.parametrize("version", ["1.2.3", f"1.2.3-nightly+{HASH[:40]}"])
def test_a_chart_version_stays_whole_however_long_it_is(version):
    sync = sync_of(revision=version)
    assert (sync.revision, sync.chart_digest, sync.chart_version) == (version, None, version)


def test_a_source_at_a_digest_is_pinned():
    assert AppSource({"targetRevision": DIGEST}).is_pinned
