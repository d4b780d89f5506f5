"""What `init --ci` and `init --watcher` are asked for, and what they know of an environment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from gitgen.assess.landings import followed_branch
from gitgen.config.schema import Environment
from gitgen.core.errors import UsageError
from gitgen.core.naming import short_hash
from gitgen.core.text import some
from gitgen.core.urls import ForgePlace
from gitgen.discovery.new_files import NewFiles
from gitgen.picking.release import Release

# Each stands in a file for what was not given. No registry or host can have such a name.
NO_IMAGE = "YOUR_IMAGE"
NO_URL = "YOUR_GITGEN_URL"
_IMAGE = re.compile(r"[A-Za-z0-9][\w./:@-]*(?<![/:@])")
_URL_WITHOUT_LOGIN = re.compile(r"(https?://|ssh://(\w+@)?)[\w.:-]+/[\w./@~+-]+")
_LONGEST_NAME = 30


@dataclass(frozen=True, kw_only=True)
class Unattended:
    """How gitgen is to run without a person."""

    ci: str | None = None
    watcher: bool = False
    forge: str | None = None
    image: str | None = None
    gitgen_url: str | None = None

    def __post_init__(self) -> None:
        if not self.is_wanted and (self.forge or self.image or self.gitgen_url):
            raise UsageError("--forge, --image and --gitgen-url go with --ci or --watcher; add one of those")
        if self.image is not None and not _IMAGE.fullmatch(self.image):
            raise UsageError("--image is not the name of an image; write it as REGISTRY/NAME:TAG")
        if self.gitgen_url is not None and not _URL_WITHOUT_LOGIN.fullmatch(self.gitgen_url):
            raise UsageError(
                "--gitgen-url must be an https:// or ssh:// URL with no login in it, since it is committed"
            )

    @property
    def is_wanted(self) -> bool:
        return bool(self.ci or self.watcher)

    @property
    def tagged_image(self) -> str:
        """The image, or what stands for it. One with no tag or digest gets gitgen's version."""
        image = self.image or NO_IMAGE
        *_, last_part = image.split("/")  # a colon before that is a registry's port
        return image if ":" in last_part else f"{image}:{version('gitgen-retry')}"


@dataclass(frozen=True, kw_only=True)
class LoadedEnvironment:
    """An environment with its releases, as the working tree has them."""

    environment: Environment
    releases: Sequence[Release]
    selector: str | None  # what --env must be given in any clone, if anything
    forge: ForgePlace

    @property
    def name(self) -> str:
        """Its name, as it can be part of the name of an object, a file or a CI job."""
        exact = self.selector or "default"
        name = re.sub(r"[^a-z0-9]+", "-", exact.lower())[:_LONGEST_NAME].strip("-")
        return name if name == exact else f"{name}-{short_hash(exact, 4)}".lstrip("-")

    @property
    def branch(self) -> str | None:
        """The branch that is applied, if git names it."""
        return self.environment.config.branch or followed_branch(self.releases[0])


@dataclass
class LeftToDo:
    """What a person must still do, in order, and what gitgen could not know."""

    steps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def image_steps(wanted: Unattended, files: NewFiles) -> list[str]:
    """Ask for the image to be built, and for its name wherever a file lacks that."""
    build = "No image is published, so build gitgen's Dockerfile and push it"
    repository, _, tag = wanted.tagged_image.rpartition(":")
    if lacking := files.holding(NO_IMAGE, files.outcomes):
        return [f"{build} with the tag {tag}. Write its name in the place of {NO_IMAGE} in {some(lacking, 9)}."]
    if files.holding(repository, files.outcomes):
        return [f"{build} as {wanted.tagged_image}."]
    return []
