"""Sampling CPU and memory from the metrics API."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from gitgen.cluster.live import LiveCluster
from gitgen.cluster.objects import PodMetrics
from gitgen.config.schema import Operator
from gitgen.core.errors import UsageError
from gitgen.core.model import Usage
from gitgen.core.quantities import parse_quantity


class _SampledPod(NamedTuple):
    """A pod of a workload, or of the named operator."""

    operator: str | None
    namespace: str
    name: str


class Sampler:
    """Keeps the mean and the peak of what each pod uses."""

    def __init__(self, earlier: Iterable[Usage] = ()) -> None:
        self._usage = {_SampledPod(usage.operator, usage.namespace, usage.pod): usage for usage in earlier}
        self._last_read: dict[_SampledPod, str] = {}  # the timestamp of its last reading

    @property
    def usage(self) -> tuple[Usage, ...]:
        return tuple(self._usage.values())

    def sample(self, live: LiveCluster, namespaces: Iterable[str], operators: Iterable[Operator]) -> None:
        """Take one reading of every pod in these namespaces, and of these operators' pods."""
        for namespace in namespaces:
            for reading in live.metrics(namespace):
                self._add(_SampledPod(None, namespace, reading.metadata.name), reading)
        for operator in operators:
            for reading in live.metrics(operator.namespace, operator.selector):
                self._add(_SampledPod(operator.name, operator.namespace, reading.metadata.name), reading)

    def _add(self, pod: _SampledPod, reading: PodMetrics) -> None:
        # The server repeats a reading until it has a new one.
        is_repeated = reading.timestamp and self._last_read.get(pod) == reading.timestamp
        if is_repeated or not reading.containers:
            return
        try:
            cpu = _total(reading, "cpu")
            memory = _total(reading, "memory")
        except UsageError:
            return
        self._last_read[pod] = reading.timestamp
        self._usage[pod] = _with_sample(self._usage.get(pod) or _unsampled(pod), cpu, memory)


def _total(reading: PodMetrics, resource: str) -> float:
    return float(sum(parse_quantity(container.usage.get(resource)) for container in reading.containers))


def _unsampled(pod: _SampledPod) -> Usage:
    return Usage(
        namespace=pod.namespace,
        pod=pod.name,
        operator=pod.operator,
        samples=0,
        cpu_mean=0,
        cpu_peak=0,
        memory_mean=0,
        memory_peak=0,
    )


def _with_sample(usage: Usage, cpu: float, memory: float) -> Usage:
    samples = usage.samples + 1
    return replace(
        usage,
        samples=samples,
        cpu_mean=usage.cpu_mean + (cpu - usage.cpu_mean) / samples,
        cpu_peak=max(usage.cpu_peak, cpu),
        memory_mean=usage.memory_mean + (memory - usage.memory_mean) / samples,
        memory_peak=max(usage.memory_peak, memory),
    )
