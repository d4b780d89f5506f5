"""The fixtures of the tests of functions."""

import pytest

from gitgen.cluster.snapshots import Snapshot
from gitgen.engines.definition import ENGINE_RESOURCES
from tests.support.repos import to_dump


@pytest.fixture
def read(tmp_path):
    """These objects, as gitgen reads them from a dump."""

    def read(*items):
        (tmp_path / "dump.json").write_text(to_dump(items))
        return Snapshot(tmp_path / "dump.json", engines=ENGINE_RESOURCES).cluster_objects

    return read
