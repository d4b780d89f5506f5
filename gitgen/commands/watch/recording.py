"""`watch --record`: a snapshot that also holds what has vanished, and usage samples."""

import time
from collections.abc import Sequence
from pathlib import Path

from gitgen.assess.assessment import Assessment
from gitgen.assess.snapshots import check_one_cluster, snapshot_of
from gitgen.cluster.live import LiveCluster
from gitgen.cluster.snapshots import Snapshot
from gitgen.cluster.source import ClusterObjects
from gitgen.cluster.usage import Sampler
from gitgen.core.schedule import NEVER
from gitgen.engines.definition import ENGINE_RESOURCES
from gitgen.system.files import write_atomically
from gitgen.workspace.workspace import Workspace

_LONGEST_BETWEEN_SAMPLES = 15


class Recording:
    """The file that is written after each round. It goes on from what an earlier `watch` left there."""

    def __init__(self, workspace: Workspace, file: Path, interval: float) -> None:
        check_one_cluster(workspace.environments.chosen)
        self._workspace = workspace
        self._file = file
        self._between_samples = min(interval, _LONGEST_BETWEEN_SAMPLES)
        self._sampled = NEVER
        self.earlier: ClusterObjects | None = None
        if file.is_file() and file.stat().st_size:
            self.earlier = Snapshot(file, engines=ENGINE_RESOURCES).cluster_objects
        self._sampler = Sampler(self.earlier.usage if self.earlier else ())

    def write(self, cluster: LiveCluster, assessments: Sequence[Assessment]) -> None:
        """Take a sample if one is due, and write all that is known."""
        if time.monotonic() - self._sampled >= self._between_samples:
            (environment,) = self._workspace.environments.chosen
            namespaces = {assessment.release.namespace for assessment in assessments}
            for assessment in assessments:
                namespaces.update(workload.namespace for workload in assessment.observation.workloads)
            self._sampler.sample(cluster, namespaces, environment.config.operators)
            self._sampled = time.monotonic()
        snapshot = snapshot_of(assessments, logs=False, usage=self._sampler.usage)
        write_atomically(self._file, snapshot)
