"""The images that a workload ran."""

from collections.abc import Iterator

from gitgen.cluster.kinds.facts import Facts
from gitgen.cluster.pods import PodFacts
from gitgen.core.images import Image, distinct, image_of


def images_in(facts: Facts) -> tuple[str, ...]:
    """Those of its own containers, each with its digest for as long as a pod shows that."""
    images: list[Image] = []
    for pod in facts.pods:
        images += _images_of(pod)
    if not images and facts.template:
        images = [image_of(container.image) for container in facts.template.all_containers if container.image]
    return tuple(map(str, distinct(images)))


def _images_of(pod: PodFacts) -> Iterator[Image]:
    statuses = {status.name: status for status in pod.statuses}
    for container in pod.own_containers:
        status = statuses.get(container.name)
        # A status may name any tag that the node has for the same image, so it serves only older snapshots.
        reference = container.image or (status.image if status else None)
        if reference:
            yield image_of(reference, status.image_digest if status else None)
