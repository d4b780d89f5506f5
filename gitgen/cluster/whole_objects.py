"""The few objects that are needed whole, to be compared with git or to stand in for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from gitgen.cluster.metadata import Object
from gitgen.core.model import Frozen

Manifest = dict[str, Any]


class ObjectName(Frozen, frozen=True):
    """What tells an object from all others at one time."""

    kind: str
    namespace: str
    name: str

    @property
    def title(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


@dataclass(frozen=True)
class Wanted:
    """An object whose whole spec is needed."""

    kind: str
    namespace: str
    name: str
    uid: str | None = None
    label: tuple[str, str] | None = None  # one that it has, by which many can be listed at once

    @property
    def object_name(self) -> ObjectName:
        return ObjectName(self.kind, self.namespace, self.name)

    def is_met_by(self, manifest: Manifest) -> bool:
        """Whether an object of this name is the one that is wanted, and not one that was made again."""
        return self.uid in (None, manifest["metadata"].get("uid"))


class Spec(Object, frozen=True):
    """The labels and the whole spec of one object, as a snapshot keeps them: with digests for most values."""

    of: str  # its kind
    spec: dict[str, Any]


class GeneratedRelease(Object, frozen=True):
    """A release that a generator made in the cluster. A snapshot keeps as much of it as git can be shown to hold."""

    manifest: Manifest


def generated_kind(kind: str) -> str:
    """The kind under which a snapshot keeps an engine's generated releases."""
    return f"Generated{kind}"


def labels_and_spec(kind: str, manifest: Manifest) -> Manifest:
    """An object with only its names, its labels and its spec."""
    kept = ("name", "namespace", "uid", "labels")
    metadata = {key: value for key, value in manifest["metadata"].items() if key in kept}
    return {"kind": kind, "metadata": metadata, "spec": manifest.get("spec") or {}}


def specs_by_name(specs: Iterable[Spec]) -> dict[ObjectName, Manifest]:
    """The labels and spec of each object that a snapshot has kept."""
    manifests = {}
    for spec in specs:
        name = ObjectName(spec.of, spec.metadata.namespace, spec.metadata.name)
        manifests[name] = labels_and_spec(spec.of, msgspec.to_builtins(spec))
    return manifests


def as_in_git(kind: str, release: Manifest) -> Manifest:
    """A release from the cluster, as git would hold it."""
    live = release.get("metadata", {})
    metadata = {key: live[key] for key in ("name", "namespace", "labels") if key in live}
    annotations = {key: value for key, value in (live.get("annotations") or {}).items() if "last-applied" not in key}
    if annotations:
        metadata["annotations"] = annotations
    spec = release.get("spec", {})
    return {"apiVersion": release.get("apiVersion"), "kind": kind, "metadata": metadata, "spec": spec}
