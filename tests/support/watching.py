"""Running `gitgen watch` beside a test, and judging what it has read."""

from contextlib import contextmanager

from gitgen.cluster.from_chart import FromChart
from gitgen.cluster.observe import Observer
from gitgen.cluster.source import Query
from gitgen.config.schema import ReleaseConfig
from gitgen.core.model import Identity
from gitgen.engines.definition import ENGINE_RESOURCES
from tests.support.processes import until

QUERY = Query(ENGINE_RESOURCES[0], Identity("flux", "soak", "stress", "soak", "stress"), "soak", "stress")


def verdict_of(cluster_objects):
    (workload,) = Observer().observe(cluster_objects, QUERY, ReleaseConfig(manifest="soak.yaml"), FromChart).workloads
    return workload.outcome.state, workload.outcome.cause


@contextmanager
def watching(repo, tmp_path, *flags, echo=True):
    with (tmp_path / "said").open("w") as said:
        process = repo.spawn("watch", *flags, stdout=said)
    process.said = (tmp_path / "said").read_text
    process.says = lambda text: until(lambda: text in process.said(), f"watch to say {text!r}")
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        if echo:
            print(process.said())
