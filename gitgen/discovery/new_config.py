"""The gitgen.yaml that `init` writes for an environment: its place, its text, and the notes that go with it."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from gitgen.config.kinds import PRESETS
from gitgen.config.loading import parse_environment
from gitgen.config.schema import Environment, ReleaseConfig
from gitgen.core.errors import UsageError
from gitgen.core.model import Output
from gitgen.core.scenarios import ScenarioSpec
from gitgen.discovery.choose import Choice
from gitgen.discovery.new_files import NewFiles, guard_files
from gitgen.manifests import objects
from gitgen.manifests.checkout import Checkout
from gitgen.system.yaml_write import dump


class WrittenConfig(Output, frozen=True):
    """What `init` says about a gitgen.yaml that it wrote, or would write."""

    file: str
    text: str
    releases: tuple[str, ...]
    notes: tuple[str, ...] = ()  # how each release's scenarios are picked, and what is left to do


@dataclass(frozen=True)
class NewConfig:
    """The gitgen.yaml of an environment that has none."""

    checkout: Checkout
    environment: str
    choices: Sequence[Choice]
    forge: str | None = None  # its type, where the remote does not tell that

    @cached_property
    def _folder(self) -> str:
        """The environment's own folder if all its releases are there and no engine reads it, or else one apart."""
        home = f"environments/{self.environment}"
        roots = [choice.release.built.overlay.root for choice in self.choices]
        if all(root.startswith(f"{home}/") for root in roots) and not guard_files(self.checkout, home):
            return home
        return f"gitgen/{self.environment}"

    @property
    def _file(self) -> str:
        return f"{self._folder}/gitgen.yaml"

    @cached_property
    def _text(self) -> str:
        forge = {"forge": {"type": self.forge}} if self.forge else {}
        return dump({"version": 1, "releases": release_entries(self.choices, self._folder), **forge})

    def add_to(self, files: NewFiles) -> None:
        """Plan to write it, over no file."""
        own = {self._file: self._text.encode(), **guard_files(self.checkout, self._folder)}
        for name, data in own.items():
            if files.exists(name):
                raise UsageError(f"{name} exists; move it, or choose a name with --env")
            files.to_write[name] = data or b""

    def as_environment(self, root: Path) -> Environment:
        return parse_environment(root, self._file, self._text)

    def describe(self) -> WrittenConfig:
        names = tuple(choice.release.name for choice in self.choices)
        notes = tuple(note for choice in self.choices for note in _notes(choice))
        return WrittenConfig(self._file, self._text, names, notes)


def release_entries(choices: Sequence[Choice], folder: str) -> list[dict[str, Any]]:
    """The items under `releases` of a gitgen.yaml in this folder."""
    return [_entry(choice, folder) for choice in choices]


def _entry(choice: Choice, folder: str) -> dict[str, Any]:
    """One release's settings, without those that are the default."""
    config = choice.release.config
    entry: dict[str, Any] = {"manifest": posixpath.relpath(config.manifest, folder)}
    if config.name:
        entry["name"] = config.name
    if config.overlay is not None:
        entry["overlay"] = posixpath.relpath(config.overlay or ".", folder)
    defaults = asdict(ScenarioSpec())
    if scenarios := {key: value for key, value in asdict(config.scenarios).items() if value != defaults[key]}:
        entry["scenarios"] = scenarios
    if kinds := {kind for workload in choice.workloads for kind in objects.kinds_in(workload)} & PRESETS.keys():
        entry["kinds"] = sorted(PRESETS[kind].shown for kind in kinds)
    if config.run_path != ReleaseConfig(".").run_path:
        entry["runPath"] = config.run_path
    return entry


def _notes(choice: Choice) -> Iterator[str]:
    """Say how the release's scenarios are picked, and what is left for a person to do."""
    release = choice.release
    yield choice.summary
    if release.definition.is_generator:
        place = release.config.folder or "the repository's root"
        if applier := release.built.overlay.applier:
            yield f"Its retries go in {place}, which {applier.file} applies."
        else:
            yield (
                f"Its retries go in {place}. Add a {release.engine.applier_title} of that folder, "
                "with automated sync and prune, or nothing will apply them."
            )
    if release.base.cluster:
        yield (
            f'It runs on the cluster "{release.base.cluster}". In gitgen.yaml, set `context` to that one, '
            f"and `engineContext` to the one that holds the {release.engine.kind}."
        )
