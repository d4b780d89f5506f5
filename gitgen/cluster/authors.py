"""Who wrote a message in the cluster, which decides whether it may be quoted. `core.disclosure` has the rule."""

import re

from msgspec.structs import replace

from gitgen.cluster.objects import Event, EventSource
from gitgen.config.schema import PRESETS
from gitgen.core.disclosure import Author, may_quote

# Kubernetes' own components, and those that queue, place or evict pods for it.
_KUBERNETES = re.compile(
    r"(kubernetes\.io/)?(kubelet|(job|node|taint|taint-eviction|attachdetach|persistentvolume|pod-garbage)-controller)"
    r"|.*(kueue|jobset|scheduler|karpenter|cluster-autoscaler|vpa-updater).*"
    r"|(tf|pytorch|mpi-?|train)job-controller"
)


def author_of(kind: str) -> Author:
    """Who writes the status of a kind of object. The controllers of the presets only tell of their Jobs and pods."""
    return Author.KUBERNETES if kind in ("Job", "Pod", "Workload", *PRESETS) else Author.OTHER


def _author_of_event(event: Event) -> Author:
    # A snapshot names no component, since its events have been through `quotable` already.
    component = event.reporting_component or event.source.component
    if component and not _KUBERNETES.fullmatch(component):
        return Author.OTHER
    return author_of(event.involved_object.kind)


def quotable(event: Event) -> Event:
    """The event, with words of gitgen's own in the place of a message that may not be quoted."""
    message = event.message
    if not may_quote(_author_of_event(event)):
        # That much decides a cause.
        message = "a quota is exceeded" if "quota" in message else "`kubectl get events` has the message"
    return replace(event, message=message, reporting_component=None, source=EventSource())
