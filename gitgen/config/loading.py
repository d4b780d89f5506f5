"""Reading gitgen.yaml files, and choosing among them."""

import os
import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from gitgen.config.messages import explain
from gitgen.config.schema import Config, Environment, ReleaseConfig, Templates
from gitgen.core.errors import UsageError
from gitgen.core.rules import Policy
from gitgen.system.files import decode, read_bytes
from gitgen.system.tree import inside
from gitgen.system.yaml_read import load_map

FILE_NAMES = ("gitgen.yaml", "gitgen.yml")
_VALUES_KEYS = ("retryValues", "set")  # these hold a chart's values, where null has a meaning


def load_environment(root: Path, file: str) -> Environment:
    """Read one gitgen.yaml from the working tree."""
    real_file = _Paths(root, file).rooted(posixpath.basename(file))
    return parse_environment(root, file, decode(read_bytes(root / real_file), file))


def parse_environment(root: Path, file: str, text: str) -> Environment:
    """Read the text of a gitgen.yaml. Each release gets its whole policy, and each path starts at the root."""
    paths = _Paths(root, file)
    written = _without_blanks(load_map(text, file, unique_keys=True))
    try:
        config = msgspec.convert(written, Config)
    except msgspec.ValidationError as error:
        raise explain(error, written, text, file) from None

    releases = []
    for release, written_release in zip(config.releases, written["releases"], strict=True):
        policy = _overridden(config.policy, release.policy, written_release.get("policy", {}))
        releases.append(paths.in_release(replace(release, policy=policy)))
    templates = Templates(paths.optional(config.templates.commit), paths.optional(config.templates.body))
    config = replace(config, releases=tuple(releases), templates=templates)
    return Environment(environment_name(root, file), file, config)


def choose_files(root: Path, files: Sequence[str], name: str | None) -> list[str]:
    """The files of the environments meant. A folder's path tells apart two with one name."""
    if not files:
        raise UsageError("this repository has no gitgen.yaml; run `gitgen init` to write one")
    folders = {file: posixpath.dirname(file) for file in files}
    if len(set(folders.values())) < len(files):
        raise UsageError("a folder holds both gitgen.yaml and gitgen.yml; keep one")
    if name is None:
        return list(files)
    names = {file: environment_name(root, file) for file in files}
    chosen = [file for file in files if is_chosen(root, file, name)]
    if not chosen:
        raise UsageError(f'no environment "{name}"; choose from: {", ".join(names.values())}')
    if len(chosen) > 1:
        raise UsageError(f'several environments are named "{name}"; give --env a folder: {", ".join(folders.values())}')
    return chosen


def is_chosen(root: Path, file: str, name: str | None) -> bool:
    """Whether --env means this gitgen.yaml, by its folder's name or path. Without it, all are meant."""
    return name is None or name.rstrip("/") in (environment_name(root, file), posixpath.dirname(file))


def environment_name(root: Path, file: str) -> str:
    """The name of the folder that holds the file."""
    return posixpath.basename(posixpath.dirname(file)) or root.name


def _without_blanks(data: Any) -> Any:
    """Drop each key that is left empty, as when its items are commented out, so that it means the default."""
    if isinstance(data, list):
        return [_without_blanks(item) for item in data]
    if not isinstance(data, dict):
        return data
    kept = {}
    for key, value in data.items():
        if key == "figures" and isinstance(value, dict):
            # A figure that is named and left empty must be an error, or it would go unchecked.
            kept[key] = {name: _without_blanks(rule or {}) for name, rule in value.items()}
        elif value is not None:
            kept[key] = value if key in _VALUES_KEYS else _without_blanks(value)
    return kept


def _overridden(policy: Policy, override: Policy, written_keys: Collection[str]) -> Policy:
    """Replace the keys of a policy that an override spells out, even those that it sets to the default."""
    names = [field.name for field in fields(Policy) if field.encode_name in written_keys]
    return replace(policy, **{name: getattr(override, name) for name in names})


@dataclass(frozen=True)
class _Paths:
    """Turns the paths in one gitgen.yaml, which start at that file, into paths from the repository's root."""

    root: Path
    file: str

    def rooted(self, path: str) -> str:
        """The path with its links followed. It may lead neither out of the repository nor into .git."""
        from_root = inside(posixpath.dirname(self.file), path.replace("\\", "/"))
        if from_root is None or "\0" in from_root:
            raise self._leads_outside(path)
        real = (self.root / from_root).resolve()
        if not real.is_relative_to(self.root):
            raise self._leads_outside(path)
        parts = real.relative_to(self.root).parts
        if ".git" in parts:
            raise self._leads_outside(path)
        return "/".join(parts)

    def optional(self, path: str | None) -> str | None:
        return None if path is None else self.rooted(path)

    def _overlay_of(self, release: ReleaseConfig) -> str | None:
        """The overlay that is set. Failing that, the folder of a manifest that is a link, since that one is applied."""
        manifest = self.root / posixpath.dirname(self.file) / release.manifest
        if release.overlay is None and os.path.islink(manifest):
            return self.rooted(posixpath.dirname(release.manifest))
        return self.optional(release.overlay)

    def in_release(self, release: ReleaseConfig) -> ReleaseConfig:
        """The release with its manifest, its overlay and its rules' scripts rooted."""
        rules = tuple(replace(rule, script=self.optional(rule.script)) for rule in release.policy.rules)
        return replace(
            release,
            manifest=self.rooted(release.manifest),
            overlay=self._overlay_of(release),
            policy=replace(release.policy, rules=rules),
        )

    def _leads_outside(self, path: str) -> UsageError:
        return UsageError(f'{self.file}: "{path}" leads outside the repository; paths are relative to this file')
