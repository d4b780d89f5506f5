"""Who wrote a message in the cluster, which decides whether it may be quoted. `core.disclosure` has the rule."""

import re
from functools import lru_cache

from msgspec.structs import replace

from gitgen.cluster.objects import Event, EventSource
from gitgen.core.disclosure import Author, may_quote
from gitgen.core.kinds import bare_kind

# Kubernetes' own components, and those that queue, place or evict pods for it.
_KUBERNETES_COMPONENTS = re.compile(
    r"(kubernetes\.io/)?(kubelet|(job|node|taint|taint-eviction|attachdetach|persistentvolume|pod-garbage)-controller)"
    r"|.*(kueue|jobset|scheduler|karpenter|cluster-autoscaler|vpa-updater).*"
    r"|(tf|pytorch|mpi-?|train)job-controller"
)
# The controllers of these kinds only tell of their Jobs and pods. Listing a kind lets its messages into git, so read
# its controller's source first.
_KUBERNETES_KINDS = frozenset(
    {
        "Job",
        "Pod",
        "Workload",
        "JobSet.jobset.x-k8s.io",
        "TrainJob.trainer.kubeflow.org",
        *(f"{kind}.kubeflow.org" for kind in ("TFJob", "PyTorchJob", "MPIJob")),
    }
)
# An event is read without the group of its object, so there its component tells a Volcano Job from a Job.
_BARE_KINDS = frozenset(map(bare_kind, _KUBERNETES_KINDS))
_PROBE_FAILED = re.compile(r"\w+ probe (failed|errored)")


def author_of(kind: str) -> Author:
    """Who writes the status of a kind of object. Events and older snapshots name it without its group."""
    return Author.KUBERNETES if kind in _KUBERNETES_KINDS or kind in _BARE_KINDS else Author.OTHER


@lru_cache(maxsize=256)  # thousands of events come from a few components
def _author_of_event(component: str | None, about_kind: str) -> Author:
    # A snapshot names no component, since its events have been through `quotable` already.
    if component and not _KUBERNETES_COMPONENTS.fullmatch(component):
        return Author.OTHER
    return author_of(about_kind)


def quotable(event: Event) -> Event:
    """The event, with words of gitgen's own in the place of a message that may not be quoted."""
    component = event.reporting_component or event.source.component
    if event.reason == "Unhealthy" and (probe := _PROBE_FAILED.match(event.message)):
        message = probe.group()  # the rest is the probe's output, which is a job's own text
    elif may_quote(_author_of_event(component, event.involved_object.kind)):
        message = event.message
    elif "quota" in event.message:
        message = "a quota is exceeded"  # that much decides a cause
    else:
        message = "`kubectl get events` has the message"
    return replace(event, message=message, reporting_component=None, source=EventSource())
