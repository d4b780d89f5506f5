"""What a pod asks for, and how far its containers ask for more than its own `resources` allow."""

from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.core.quantities import parse_quantity
from gitgen.manifests.documents import items
from gitgen.manifests.model import Document


class ContainerAmount(NamedTuple):
    """Where a container's request or limit is."""

    container: str
    section: str  # "requests" or "limits"
    resource: str


def excess(pod_spec: Document, amounts: Collection[ContainerAmount]) -> Fraction:
    """By how much each of these amounts, which are all equal, has to come down for the pod to be valid."""
    resources = {amount.resource for amount in amounts}
    excesses = [_over_the_limit(pod_spec, amount) for amount in amounts if amount.section == "limits"]
    for containers in _running_together(pod_spec):
        excesses += [_over_the_request(pod_spec, containers, resource, amounts) for resource in resources]
    return max([Fraction(), *excesses])


def requested(pod_spec: Document, resource: str) -> Fraction:
    """How much of a resource the scheduler sets aside for a pod. It is zero if the pod names no amount."""
    if of_the_pod := _request(pod_spec, resource):
        return of_the_pod
    most = Fraction()
    for containers in _running_together(pod_spec):
        requests = [_request(container, resource) for container in containers]
        most = max(most, sum(requests, Fraction()))
    return most


def _request(holder: Document, resource: str) -> Fraction:
    return _amount(holder, _requesting_section(holder, resource), resource)


def _over_the_limit(pod_spec: Document, amount: ContainerAmount) -> Fraction:
    """No container's limit may be above the pod's."""
    pods_limit = _amount(pod_spec, "limits", amount.resource)
    for container in items(pod_spec, "containers"):
        if pods_limit and dig(container, "name") == amount.container:
            return _amount(container, "limits", amount.resource) - pods_limit
    return Fraction()


def _over_the_request(
    pod_spec: Document, containers: list[Document], resource: str, amounts: Collection[ContainerAmount]
) -> Fraction:
    """The requests of containers that run together may not add up to more than the pod's."""
    room = _request(pod_spec, resource)
    total = Fraction()
    sharing = 0  # how many of the requests are among the amounts
    for container in containers:
        section = _requesting_section(container, resource)
        total += _amount(container, section, resource)
        if ContainerAmount(dig(container, "name"), section, resource) in amounts:
            sharing += 1
    return (total - room) / sharing if room and sharing else Fraction()


def _running_together(pod_spec: Document) -> list[list[Document]]:
    """Each init step with the sidecars before it, and then all sidecars with the ordinary containers."""
    sidecars: list[Document] = []
    groups = []
    for container in items(pod_spec, "initContainers"):
        if dig(container, "restartPolicy") == "Always":
            sidecars.append(container)
        else:
            groups.append([*sidecars, container])
    return [*groups, sidecars + items(pod_spec, "containers")]


def _requesting_section(holder: Document, resource: str) -> str:
    """Where a pod or a container has its request. Without one, its limit stands for it."""
    return "limits" if dig(holder, "resources", "requests", resource) is None else "requests"


def _amount(holder: Document, section: str, resource: str) -> Fraction:
    """A pod's or a container's amount, or zero if it gives none."""
    with suppress(UsageError):
        return parse_quantity(dig(holder, "resources", section, resource))
    return Fraction()
