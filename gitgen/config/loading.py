"""Reading gitgen.yaml files, and choosing among them."""

import posixpath
from collections.abc import Sequence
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
_VALUES_KEYS = ("retryValues", "set")


def _without_blanks(data: Any) -> Any:
    """A key left empty, as when its items are commented out, means the default."""
    if isinstance(data, list):
        return [_without_blanks(item) for item in data]
    if not isinstance(data, dict):
        return data
    return {k: v if k in _VALUES_KEYS else _without_blanks(v) for k, v in data.items() if v is not None}


def load_environment(root: Path, file: str) -> Environment:
    folder = posixpath.dirname(file)

    def rooted(path: str) -> str:
        found = inside(folder, path.replace("\\", "/"))
        real = None if found is None or "\0" in found else (root / found).resolve()
        if real is None or not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
            raise UsageError(f'{file}: "{path}" leads outside the repository; paths are relative to this file')
        return "/".join(real.relative_to(root).parts)

    def maybe(path: str | None) -> str | None:
        return None if path is None else rooted(path)

    def placed(release: ReleaseConfig, given: dict[str, Any]) -> ReleaseConfig:
        own = {f.name: getattr(release.policy, f.name) for f in fields(Policy) if f.encode_name in given}
        policy = replace(config.policy, **own)
        policy = replace(policy, rules=tuple(replace(rule, script=maybe(rule.script)) for rule in policy.rules))
        return replace(release, manifest=rooted(release.manifest), overlay=maybe(release.overlay), policy=policy)

    text = decode(read_bytes(root / rooted(posixpath.basename(file))), file)
    data = _without_blanks(load_map(text, file, unique_keys=True))
    try:
        config = msgspec.convert(data, Config)
    except msgspec.ValidationError as error:
        raise explain(error, text, file) from None
    releases = tuple(placed(r, raw.get("policy", {})) for r, raw in zip(config.releases, data["releases"], strict=True))
    templates = Templates(maybe(config.templates.commit), maybe(config.templates.body))
    return Environment(
        posixpath.basename(folder) or root.name, file, replace(config, releases=releases, templates=templates)
    )


def choose_files(root: Path, files: Sequence[str], name: str | None) -> list[str]:
    """The files of the environments meant. A folder's path tells apart two with one name."""
    if not files:
        raise UsageError("this repository has no gitgen.yaml; run `gitgen init` to write one")
    folders = {file: posixpath.dirname(file) for file in files}
    if len(set(folders.values())) < len(files):
        raise UsageError("a folder holds both gitgen.yaml and gitgen.yml; keep one")
    if name is None:
        return list(files)
    names = {file: posixpath.basename(folder) or root.name for file, folder in folders.items()}
    chosen = [file for file in files if name.rstrip("/") in (names[file], folders[file])]
    if not chosen:
        raise UsageError(f'no environment "{name}"; there is: {", ".join(names.values())}')
    if len(chosen) > 1:
        raise UsageError(f'several environments are named "{name}"; give --env a folder: {", ".join(folders.values())}')
    return chosen
