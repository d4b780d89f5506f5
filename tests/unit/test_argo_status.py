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


OWN, REDIS = ({"repoURL": "https://me:hunter2@charts.example.com", "chart": name} for name in ("own", "redis"))
VALUES = {"repoURL": "https://git.example.com/ops.git", "ref": "values"}


@pytest.mark.parametrize(
    ("then", "now", "revisions"),
    [
        ([OWN, REDIS], [OWN, REDIS], ("1.0.0", "2.0.0")),
        ([OWN, REDIS], [REDIS, OWN], ("2.0.0", "1.0.0")),
        ([OWN, REDIS], [VALUES, REDIS, OWN], ("", "2.0.0", "1.0.0")),
        ([OWN, REDIS], [REDIS], ("2.0.0",)),
        ([OWN, OWN], [OWN, OWN], ("1.0.0", "2.0.0")),
        ([OWN, OWN], [VALUES, OWN], ("", "")),
        ([], [OWN, REDIS], ("1.0.0", "2.0.0")),
    ],
    ids=["as before", "exchanged", "one added", "one removed", "a chart twice", "one of the two", "an old snapshot"],
)
def test_a_revision_follows_its_source_in_the_cluster_and_in_a_snapshot_that_names_none(then, now, revisions):
    status = {"history": [{"revisions": ["1.0.0", "2.0.0"], "sources": then}], "sync": {"comparedTo": {"sources": now}}}
    live = msgspec.convert({"metadata": {"name": "soak"}, "status": status}, LiveApplication)
    assert live.sync().source_revisions == revisions
    snapshot = msgspec.json.encode(live.without_errors())
    assert b"hunter2" not in snapshot
    assert msgspec.json.decode(snapshot, type=LiveApplication).sync() == live.sync()
