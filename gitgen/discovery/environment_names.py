"""Sorting the releases that `init` found into environments, each with a name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from gitgen.discovery.choose import Choice
from gitgen.picking.release import Release

_FOLDERS_OF_ENVIRONMENTS = ("environments", "envs", "clusters")


def by_environment(choices: Sequence[Choice], given_name: str | None) -> dict[str, list[Choice]]:
    """Group the releases by their environment's name. With a `given_name` they are all in that one."""
    names_repeat = len({choice.release.name for choice in choices}) < len(choices)
    environments = defaultdict(list)
    for choice in choices:
        name = given_name or _environment_of(choice.release, names_repeat)
        folder_name = re.sub(r"[^\w-]+", "-", name)
        environments[folder_name].append(choice)
    return dict(environments)


def _environment_of(release: Release, names_repeat: bool) -> str:
    """Name a release's environment after its cluster, or after the folder that most likely stands for that."""
    if release.base.cluster:
        return release.base.cluster.removeprefix("https://")
    folders = release.built.overlay.folder.split("/")
    for parent, child in pairwise(folders):
        if parent in _FOLDERS_OF_ENVIRONMENTS:
            return child
    if name := _folder_of_applier(release):
        return name
    if names_repeat and folders[-1]:
        return folders[-1]
    return "default"


def _folder_of_applier(release: Release) -> str | None:
    """The second folder in the path of what applies the release, as "prod" is in clusters/prod/apps.yaml.

    Releases that one folder of Flux Kustomizations or parents applies are on one cluster.
    """
    applier = release.built.overlay.applier
    if applier is None:
        return None
    *folders, _ = applier.file.split("/")
    folders = [folder for folder in folders if folder != release.engine.bootstrap_folder]
    return folders[1] if len(folders) > 1 else None
