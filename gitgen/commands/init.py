"""`gitgen init`."""

import logging
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from textwrap import indent
from typing import Any

import msgspec

from gitgen.checks import containers
from gitgen.cluster.source import Source
from gitgen.config import loading
from gitgen.config.schema import PRESETS, Config, Environment, ReleaseConfig
from gitgen.core.errors import GitgenError, UsageError
from gitgen.core.model import Output
from gitgen.core.scenarios import ScenarioSpec
from gitgen.discovery.candidates import candidates
from gitgen.discovery.choose import BY_WORKLOAD, Choice, choose
from gitgen.engines import release as releases
from gitgen.engines.definition import ENGINES
from gitgen.engines.protocol import NoChart, Risk
from gitgen.manifests import charts, kustomizations, overlay
from gitgen.manifests.model import Checkout
from gitgen.manifests.rendering import Renderer
from gitgen.system.files import write_atomically
from gitgen.system.tree import Files
from gitgen.system.yaml_write import dump
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
_OUT_OF_REACH = "gitgen-retries"  # for retries that a generator would otherwise take for a new release


class WrittenConfig(Output, frozen=True):
    file: str
    text: str
    releases: tuple[str, ...]
    notes: tuple[str, ...] = ()  # how each release's scenarios are picked, and what is left to do


def _examine(
    checkout: Checkout, config: ReleaseConfig, source: Callable[[], Source], renderer: Renderer
) -> Choice | None:
    """Whatever is wrong with one release, the others still get their turn."""

    def load(config: ReleaseConfig) -> releases.Release:
        config = msgspec.structs.replace(config, scenarios=BY_WORKLOAD)
        return releases.load(checkout, config, lambda *names: source().application(*names))

    try:
        release = load(config)
        if release.definition.is_generator and release.risks(Risk.NOT_APPLIED):
            release = load(msgspec.structs.replace(config, overlay=_OUT_OF_REACH))
        found = choose(release, renderer)
    except GitgenError as error:
        level = logging.DEBUG if isinstance(error, NoChart) else logging.WARNING
        log.log(level, "passing over %s: %s", config.manifest, error)
        return None
    if found:
        for finding in (
            *found.findings,
            *containers.unnamed_tests(found.release.spec, found.workloads, config.manifest),
        ):
            log.warning("%s", finding)
    return found


def _notes(found: Choice) -> Iterator[str]:
    release = found.release
    yield str(found)
    if release.definition.is_generator:
        place, applier = release.config.folder or "the repository's root", release.built.overlay.applier
        yield (
            f"Its retries go in {place}, which {applier.file} applies."
            if applier
            else f"Its retries go in {place}. Add a {release.engine.applier_title} of that folder, "
            "with automated sync and prune, or nothing will apply them."
        )
    if release.base.cluster:
        yield (
            f'It runs on the cluster "{release.base.cluster}". In gitgen.yaml, set `context` to that one, '
            f"and `engineContext` to the one that holds the {release.engine.kind}."
        )


def _environment(found: Choice, repeated: bool) -> str:
    """Releases that one folder of Flux Kustomizations or parents applies are on one cluster."""
    if found.release.base.cluster:
        return found.release.base.cluster.removeprefix("https://")
    place = found.release.built.overlay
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


def _entry(found: Choice, folder: str) -> dict[str, Any]:
    config = found.release.config
    entry = {
        "manifest": posixpath.relpath(config.manifest, folder),
        "name": config.name,
        "overlay": None if config.overlay is None else posixpath.relpath(config.overlay or ".", folder),
        "scenarios": {
            k: v for k, v in msgspec.structs.asdict(config.scenarios).items() if v != getattr(ScenarioSpec(), k)
        },
        "kinds": sorted({str(item["kind"]) for item in found.workloads} & PRESETS.keys()),
        "runPath": None if config.run_path == ReleaseConfig(".").run_path else config.run_path,
    }
    return {key: value for key, value in entry.items() if value}


def _guard(checkout: Checkout, folder: str) -> Files:
    """What keeps an engine from reading a plain YAML file in this folder as a manifest, if one would."""
    if kustomizations.file_in(checkout.tree, folder):
        return {}
    for engine in (engine for engine in ENGINES if engine.builds_plain_folders):
        if any(overlay.reaches(checkout.tree, applier.path, folder) for applier in engine.appliers(checkout, folder)):
            return engine.records_only(folder)
    return {}


def _write(root: Path, files: Files) -> None:
    for path, data in files.items():
        if (root / path).resolve() != root / path or (root / path).exists():
            raise UsageError(f"{path} exists, or is behind a symbolic link; move it, or choose a name with --env")
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(root / path, data or b"")


def init(scope: Scope, *, dry_run: bool = False) -> list[WrittenConfig]:
    """Find the releases that run scenarios, and write a gitgen.yaml for each cluster. It commits nothing."""
    charts.helm()
    workspace = Workspace(scope)
    repo = workspace.repo
    checkout = workspace.releases.checkout(None, repo.head())
    existing = [loading.load_environment(repo.root, file) for file in workspace.environments.files]
    taken = {
        (config.manifest, config.folder, config.name)
        for environment in existing
        for config in environment.config.releases
    }
    source = partial(workspace.clusters.source, Environment("", "", Config(1, ())))
    fresh = [
        c
        for c in candidates(checkout, lambda *names: source().made_by(*names))
        if not taken & {(c.manifest, folder, name) for folder in (c.folder, _OUT_OF_REACH) for name in (c.name, None)}
    ]
    with Renderer() as renderer:
        found = [each for config in fresh if (each := _examine(checkout, config, source, renderer))]
    if not found and not existing:
        raise UsageError(
            "found no committed HelmRelease or Application that renders Jobs. "
            "Mend what any warning above names, or write gitgen.yaml yourself: see docs/configuration.md."
        )
    names, grouped = [each.release.name for each in found], defaultdict(list)
    for each in found:
        name = scope.env or _environment(each, len(set(names)) < len(names))
        grouped[re.sub(r"[^\w-]+", "-", name)].append(each)
    written = []
    for name, members in grouped.items():
        home = f"environments/{name}"
        beside = all(m.release.built.overlay.root.startswith(f"{home}/") for m in members) and not _guard(
            checkout, home
        )
        folder = home if beside else f"gitgen/{name}"
        text = dump({"version": 1, "releases": [_entry(member, folder) for member in members]})
        if clash := next((e.file for e in existing if e.name == name), None):
            entries = dump([_entry(member, posixpath.dirname(clash) or ".") for member in members])
            log.warning(
                "%s exists, and gitgen does not edit it. Add this under `releases`:\n%s", clash, indent(entries, "  ")
            )
            continue
        if not dry_run:
            _write(repo.root, {f"{folder}/gitgen.yaml": text.encode(), **_guard(checkout, folder)})
        names = [member.release.name for member in members]
        notes = tuple(note for member in members for note in _notes(member))
        written.append(WrittenConfig(f"{folder}/gitgen.yaml", text, tuple(names), notes))
    return written
