"""References to container images, read as a container runtime reads them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from gitgen.core.errors import UsageError
from gitgen.core.model import Frozen

DIGEST = re.compile(r"sha\d+:[0-9a-f]+")
_DEFAULT_REGISTRY = "docker.io"
_DEFAULT_TAG = "latest"
_WHOLE_DIGEST = r"(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})"
_NAME = r"(?!sha\d+:)(?:[\w.-]+(?::[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*(?<!/)(?::\w[\w.-]*)?"
_REFERENCE = re.compile(rf"{_NAME}(?:@{_WHOLE_DIGEST})?|{_WHOLE_DIGEST}", re.ASCII)


class Image(Frozen, frozen=True):
    """An image, with each part that is known."""

    repository: str | None  # with its registry
    tag: str | None
    digest: str | None

    @property
    def name(self) -> str:
        return ":".join(filter(None, (self.repository, self.tag)))

    def __str__(self) -> str:
        return "@".join(filter(None, (self.name, self.digest)))

    def is_met_by(self, tested: "Image") -> bool:
        """Whether an image that ran is surely this one. A digest decides, since a tag can move."""
        if self.digest:
            return self.digest == tested.digest
        return self.name == tested.name

    def differs_from(self, other: "Image") -> bool:
        """Whether two images that ran were not the same, going by their digests if both are known."""
        if self.digest and other.digest:
            return self.digest != other.digest
        return self.name != other.name


@lru_cache(maxsize=1024)
def image_of(reference: str, pulled: str | None = None) -> Image:
    """The image that a reference names. `pulled` is the digest that the runtime found for it."""
    if DIGEST.fullmatch(reference):
        return Image(None, None, pulled or reference)
    name, _, digest = reference.partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:  # a colon before a slash is that of a registry's port
        repository = name
        tag = "" if digest else _DEFAULT_TAG
    return Image(_with_registry(repository), tag or None, digest or pulled)


def parse_image(text: str) -> Image:
    """The image that a person has named."""
    reference = text.strip()
    if not _REFERENCE.fullmatch(reference):
        raise UsageError(f'"{text}" is not an image; write it like example.com/app:1.2, or with @ and its whole digest')
    return image_of(reference)


def distinct(images: Iterable[Image]) -> list[Image]:
    """Each image once, in order. A name without a digest is left out where another gives it one."""
    unique = set(images)
    if len(unique) == 1:  # as for nearly every workload
        return list(unique)
    with_digest = {image.name for image in unique if image.digest}
    return sorted((image for image in unique if image.digest or image.name not in with_digest), key=str)


def _with_registry(repository: str) -> str:
    registry, slash, path = repository.partition("/")
    is_a_host = "." in registry or ":" in registry or registry == "localhost"
    if not (slash and is_a_host):
        registry = _DEFAULT_REGISTRY
        path = repository
    if registry not in (_DEFAULT_REGISTRY, f"index.{_DEFAULT_REGISTRY}"):
        return repository
    return f"{_DEFAULT_REGISTRY}/{path}" if "/" in path else f"{_DEFAULT_REGISTRY}/library/{path}"
