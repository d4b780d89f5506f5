"""Telling one release that a symbolic link shows twice from two releases that share a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gitgen.config.schema import ReleaseConfig
from gitgen.engines.protocol import Engine
from gitgen.manifests import kustomizations
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.documents import name_of


def each_once(configs: Iterable[ReleaseConfig], checkout: Checkout, engine: Engine) -> Iterator[ReleaseConfig]:
    """Of a manifest and the links to it, keep those that are deployed. A link gives the overlay."""
    by_file = defaultdict(list)
    for config in configs:
        by_file[checkout.tree.real(config.manifest), config.name].append(config)
    for (file, _name), same in by_file.items():
        links = [config for config in same if config.manifest != file]
        originals = [config for config in same if config.manifest == file]
        if not links:
            yield from originals
            continue
        # If git shows nothing that deploys either, the reason for a link is that its folder is the one applied.
        for config in _deployed([*originals, *links], checkout, engine) or links:
            yield config if config in originals else replace(config, manifest=file, overlay=config.folder)


def _deployed(configs: list[ReleaseConfig], checkout: Checkout, engine: Engine) -> list[ReleaseConfig]:
    """The first of these that each applier reads, or else each kustomization."""
    by_reader: dict[str, ReleaseConfig] = {}
    for config in configs:
        if appliers := engine.appliers(checkout, config.folder):
            by_reader.setdefault(f"{appliers[0].file} {name_of(appliers[0].document)}", config)
        elif kustomizations.listers(checkout.tree, config.manifest):
            by_reader.setdefault(config.folder, config)
    return list(by_reader.values())
