"""Going through the releases that no gitgen.yaml lists yet, and choosing a way to pick for each."""

import logging
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from gitgen.checks import containers
from gitgen.cluster.source import Source
from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import GitgenError
from gitgen.discovery.choose import BY_WORKLOAD, Choice, choose
from gitgen.discovery.find_releases import find_releases
from gitgen.engines.protocol import NoChart, Risk
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.model import Document
from gitgen.picking import unknown_kinds
from gitgen.picking.release import Release, load

log = logging.getLogger(__name__)
_OUT_OF_REACH = "gitgen-retries"  # for retries that a generator would otherwise take for a new release


def survey(checkout: Checkout, listed: Sequence[ReleaseConfig], cluster: Callable[[], Source]) -> list[Choice]:
    """Give a choice for each release that runs workloads and is not among those `listed`.

    The cluster is opened only if the repository holds a generator.
    """

    def made_by(namespace: str, generator: str) -> list[str]:
        return cluster().made_by(namespace, generator)

    unlisted = [config for config in find_releases(checkout, made_by) if not _is_listed(config, listed)]
    choices = []
    for config in unlisted:
        if choice := _choice_for(checkout, config, cluster):
            _warn_about(choice)
            choices.append(choice)
    return choices


def _is_listed(config: ReleaseConfig, listed: Sequence[ReleaseConfig]) -> bool:
    return any(
        entry.manifest == config.manifest
        and entry.folder in (config.folder, _OUT_OF_REACH)
        and entry.name in (config.name, None)
        for entry in listed
    )


def _choice_for(checkout: Checkout, config: ReleaseConfig, cluster: Callable[[], Source]) -> Choice | None:
    """Choose for one release. Whatever is wrong with it is only logged, so the others still get their turn."""
    try:
        return choose(_load(checkout, config, cluster))
    except GitgenError as error:
        level = logging.DEBUG if isinstance(error, NoChart) else logging.WARNING
        log.log(level, "passing over %s: %s", config.manifest, error)
        return None


def _load(checkout: Checkout, config: ReleaseConfig, cluster: Callable[[], Source]) -> Release:
    """Load a release as picked by workload, which asks nothing of its values."""

    def find_application(namespace: str, name: str) -> Document | None:
        return cluster().generated_release(namespace, name)

    config = replace(config, scenarios=BY_WORKLOAD)
    release = load(checkout, config, find_application)
    if release.definition.is_generator and release.risks(Risk.NOT_APPLIED):
        return load(checkout, replace(config, overlay=_OUT_OF_REACH), find_application)
    return release


def _warn_about(choice: Choice) -> None:
    release = choice.release
    unnamed_tests = containers.unnamed_tests(release.spec.containers, choice.workloads, release.config.manifest)
    for finding in (*choice.findings, *unnamed_tests):
        log.warning("%s", finding)
    if unknown := unknown_kinds.possible_tests(release.built_base):
        log.warning("%s: %s. %s", release.config.manifest, unknown_kinds.describe(unknown), unknown_kinds.REMEDY)
