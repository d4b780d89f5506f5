"""`gitgen init`."""

import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec

from gitgen.config import loading
from gitgen.config.schema import PRESETS, ReleaseConfig
from gitgen.core.errors import GitgenError, UsageError
from gitgen.core.model import RETRY_LABEL
from gitgen.core.past import Shown
from gitgen.core.paths import dig
from gitgen.core.scenarios import ScenarioSpec
from gitgen.core.values import merge
from gitgen.delivery import charts, discovery, kustomizations, objects, overlay
from gitgen.delivery import release as releases
from gitgen.delivery.manifests import documents_in, name_of, search
from gitgen.delivery.model import Checkout
from gitgen.delivery.rendering import Renderer
from gitgen.system.files import write_atomically
from gitgen.system.tree import Tree
from gitgen.system.yaml_write import dump
from gitgen.workflows.workspace import Scope, Workspace

log = logging.getLogger(__name__)


class Written(Shown, frozen=True):
    file: str
    text: str
    releases: tuple[str, ...]


@dataclass(frozen=True)
class _Found:
    release: releases.Release
    spec: ScenarioSpec
    kinds: list[str]


def _overlays(tree: Tree, path: str, depth: int = 0) -> list[str]:
    """The outermost folders that each build this file for one cluster."""
    users = [posixpath.dirname(file) for file in kustomizations.listers(tree, path)] if depth < 10 else []
    return [top for user in users for top in _overlays(tree, user, depth + 1) or [user]]


def _candidates(tree: Tree) -> Iterator[ReleaseConfig]:
    for engine in releases.ENGINES:
        for file, document in search(tree, engine.kind, engine.group):
            spec = dig(document, "spec")
            defines = dig(spec, "chartRef") or dig(spec, "chart", "spec", "chart") or dig(spec, "destination")
            # Beside a kustomization, a file that none lists is a patch.
            patch = (
                defines
                and kustomizations.file_in(tree, posixpath.dirname(file))
                and not kustomizations.listers(tree, file)
            )
            if defines and not patch and not dig(document, "metadata", "labels", RETRY_LABEL):
                name = (
                    name_of(document)
                    if len([d for d in documents_in(tree, file) if d.get("kind") == engine.kind]) > 1
                    else None
                )
                for folder in dict.fromkeys(_overlays(tree, file) or [posixpath.dirname(file)]):
                    yield ReleaseConfig(file, name, None if folder == posixpath.dirname(file) else folder)


def _examine(checkout: Checkout, config: ReleaseConfig, renderer: Renderer) -> _Found | None:
    try:
        release = releases.load(checkout, config, lambda *_: None)
        chart = charts.get(checkout, release.base.chart)
        workloads = objects.workloads(renderer.start(checkout, release.base).result().objects, PRESETS)
    except GitgenError as error:
        log.log(
            logging.DEBUG if "one Helm source" in str(error) else logging.WARNING,
            "passing over %s: %s",
            config.manifest,
            error,
        )
        return None
    spec = discovery.infer(merge(chart.defaults, release.base.resolved), workloads, chart.expands)
    if spec is None:
        if workloads:
            log.warning("passing over %s: no label of its workloads names an entry of its values", config.manifest)
        return None
    elsewhere = release.chart_at_hand is None
    kinds = sorted({str(item["kind"]) for item in workloads} & PRESETS.keys())
    return _Found(release, msgspec.structs.replace(spec, expand=True) if chart.expands and elsewhere else spec, kinds)


def _environment(found: _Found, repeated: bool) -> str:
    """Releases that one folder of Flux Kustomizations or parents applies are on one cluster."""
    place = found.release.site.overlay
    parts = place.folder.split("/")
    for parent, child in pairwise(parts):
        if parent in ("environments", "envs", "clusters"):
            return child
    if (
        place.applier
        and (homes := [p for p in place.applier.file.split("/")[:-1] if p != "flux-system"])
        and len(homes) > 1
    ):
        return homes[1]
    return parts[-1] if repeated and parts[-1] else "default"


def _entry(found: _Found, folder: str) -> dict[str, Any]:
    config = found.release.config
    entry = {
        "manifest": posixpath.relpath(config.manifest, folder),
        "name": config.name,
        "overlay": None if config.overlay is None else posixpath.relpath(config.overlay or ".", folder),
        "scenarios": {k: v for k, v in msgspec.structs.asdict(found.spec).items() if v != getattr(ScenarioSpec(), k)},
        "kinds": found.kinds,
    }
    return {key: value for key, value in entry.items() if value}


def _scanned(checkout: Checkout, folder: str) -> bool:
    """Flux would read a plain YAML file in this folder as a manifest."""
    appliers = releases.ENGINES[0].appliers(checkout, folder)
    return any(overlay.reaches(checkout.tree, a.path, folder) for a in appliers) and not kustomizations.file_in(
        checkout.tree, folder
    )


def init(scope: Scope, *, dry_run: bool = False) -> list[Written]:
    """Find the releases that run scenarios, and write a gitgen.yaml for each cluster. It commits nothing."""
    charts.helm()
    workspace = Workspace(scope)
    repo = workspace.repo
    checkout = workspace.checkout(None, repo.head())
    existing = [loading.load_environment(repo.root, file) for file in repo.find(*loading.FILE_NAMES)]
    taken = {
        (config.manifest, config.folder, config.name)
        for environment in existing
        for config in environment.config.releases
    }
    fresh = [
        c
        for c in _candidates(checkout.tree)
        if not taken & {(c.manifest, c.folder, c.name), (c.manifest, c.folder, None)}
    ]
    with Renderer() as renderer:
        found = [each for config in fresh if (each := _examine(checkout, config, renderer))]
    if not found and not existing:
        raise UsageError(
            "found no committed HelmRelease or Application whose Jobs have a label that names an entry of its values. "
            "Mend what any warning above names, or write gitgen.yaml yourself: see docs/configuration.md."
        )
    names, grouped = [each.release.name for each in found], defaultdict(list)
    for each in found:
        name = scope.env or _environment(each, len(set(names)) < len(names))
        grouped[re.sub(r"[^\w-]+", "-", name)].append(each)
    written = []
    for name, members in grouped.items():
        home = f"environments/{name}"
        beside = all(m.release.site.overlay.root.startswith(f"{home}/") for m in members) and not _scanned(
            checkout, home
        )
        folder = home if beside else f"gitgen/{name}"
        text = dump({"version": 1, "releases": [_entry(member, folder) for member in members]})
        if clash := next((e.file for e in existing if e.name == name), None):
            entries = dump([_entry(member, posixpath.dirname(clash) or ".") for member in members])
            log.warning("%s exists, and gitgen does not edit it. Add this under `releases`:\n%s", clash, entries)
            continue
        files = {
            f"{folder}/gitgen.yaml": text.encode(),
            **(releases.ENGINES[0].records_only(folder) if _scanned(checkout, folder) else {}),
        }
        for path, data in files.items() if not dry_run else ():
            if (repo.root / path).resolve() != repo.root / path or (repo.root / path).exists():
                raise UsageError(f"{path} exists, or is behind a symbolic link; move it, or choose a name with --env")
            (repo.root / folder).mkdir(parents=True, exist_ok=True)
            write_atomically(repo.root / path, data or b"")
        written.append(Written(f"{folder}/gitgen.yaml", text, tuple(member.release.name for member in members)))
    return written
