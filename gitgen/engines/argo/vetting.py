"""Taking out of a generated Application the values that git cannot be shown to hold."""

import re
from typing import Any

from gitgen.config.schema import ReleaseConfig
from gitgen.core.paths import Path, format_path, parse_path, set_path
from gitgen.core.redaction import WITHHELD
from gitgen.engines.argo import main_source
from gitgen.engines.argo.holdings import Holdings
from gitgen.engines.protocol import Vetted
from gitgen.engines.retry_manifest import is_inherited
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document
from gitgen.system.yaml_read import load_values
from gitgen.system.yaml_write import dump


def vet(built: BuiltOverlay, application_set: Document, manifest: Document) -> Vetted:
    """The Application without the values that git cannot be shown to hold, and the names of those."""
    layers = main_source.read(built, manifest, built.config.manifest).layers
    holdings = Holdings(built, application_set, name_of(manifest))
    vetting = _Vetting(built.config, holdings, layers.files_found)
    vetted_manifest = vetting.application(manifest)
    return Vetted(vetted_manifest, tuple(dict.fromkeys(vetting.withheld)))


class _Vetting:
    """One pass over an Application, which notes each value that it takes out."""

    def __init__(self, config: ReleaseConfig, holdings: Holdings, files_found: set[str]) -> None:
        self.withheld: list[str] = []
        self._config = config
        self._holdings = holdings
        self._files_found = files_found

    def application(self, manifest: Document) -> Document:
        """Vet the spec, the labels and the annotations."""
        vetted: Document = {**manifest, "spec": self._spec(manifest["spec"])}
        for part in ("labels", "annotations"):
            if marks := mapping(manifest, "metadata", part):
                vetted = set_path(vetted, ("metadata", part), self._marks(part, marks))
        return vetted

    def _marks(self, part: str, marks: dict[str, Any]) -> dict[str, Any]:
        """Vet the labels or the annotations. One that no retry inherits is dropped unless git holds it."""
        kept = {}
        for key, value in marks.items():
            if is_inherited(key):
                kept[key] = self._field(("metadata", part, key), value)
            elif self._holdings.holds(value) or self._holdings.holds_paths(str(value)):
                kept[key] = value
        return kept

    def _spec(self, data: Any, at: Path = ()) -> Any:
        """Vet the Application's spec, or the part of it at a path."""
        match at:
            case (*_, "helm", "values"):
                return dump(self._values(load_values(str(data), "helm.values")))
            case (*_, "helm", "valuesObject"):
                return self._values(data)
            case (*_, "helm", "parameters", int()) if isinstance(data, dict):
                return self._parameter(data)
            case (*_, "helm", "valueFiles", int()):
                return self._value_file(data)
        if isinstance(data, dict):
            return {key: self._spec(value, (*at, key)) for key, value in data.items()}
        if isinstance(data, list):
            return [self._spec(item, (*at, index)) for index, item in enumerate(data)]
        if self._is_a_name(at, data) or isinstance(data, bool):
            return data
        return self._field(at, data)

    def _values(self, values: Any, at: Path = ()) -> Any:
        """Vet a block of the chart's values. A template can fill in its keys too."""
        if isinstance(values, list):
            return [self._values(item, (*at, index)) for index, item in enumerate(values)]
        if isinstance(values, dict):
            return {self._key(at, key): self._values(value, (*at, key)) for key, value in values.items()}
        if self._names_a_scenario(at):
            return values
        return self._field(at, values)

    def _key(self, at: Path, key: str) -> Any:
        """Vet a key of the map at a path of the values. Those of a map of scenarios are their names."""
        is_held = self._holdings.holds(key) or at == self._config.scenarios.at
        return self._keep_or_withhold(format_path((*at, key)), key, is_held=is_held)

    def _parameter(self, parameter: Document) -> Document:
        name = str(parameter.get("name"))
        value = parameter.get("value")
        is_in_git = self._holdings.holds(name) and self._is_held(value)
        is_held = is_in_git or self._names_a_scenario(parse_path(name))
        return {**parameter, "value": self._keep_or_withhold(name, value, is_held=is_held)}

    def _value_file(self, item: Any) -> Any:
        """Vet an item of `valueFiles`. A retry copies only what the file holds, so one that is absent does no harm."""
        if item in self._files_found or self._holdings.holds(item):
            return item
        return WITHHELD

    def _field(self, path: Path, value: Any) -> Any:
        return self._keep_or_withhold(format_path(path), value, is_held=self._is_held(value))

    def _keep_or_withhold(self, name: str, value: Any, *, is_held: bool) -> Any:
        """The value if git holds it or the user lets it be copied. `name` is how `copyFromCluster` would list it."""
        # What a snapshot has withheld is not the value, whatever the user has allowed since.
        if value != WITHHELD and (is_held or self._may_be_copied(name)):
            return value
        self.withheld.append(name)
        return WITHHELD

    def _is_held(self, value: Any) -> bool:
        return value is None or self._holdings.holds(value)

    def _may_be_copied(self, name: str) -> bool:
        """Whether `copyFromCluster` lists this name, or a map or a list that it is in."""
        return any(re.match(rf"{re.escape(listed)}(?:[.[]|$)", name) for listed in self._config.copy_from_cluster)

    def _names_a_scenario(self, path: Path) -> bool:
        """Whether a value there is a scenario's name. That is its workloads' too, so it may stay."""
        scenarios = self._config.scenarios
        depth = len(scenarios.at)
        if path[:depth] != scenarios.at:
            return False
        match path[depth:]:
            case (int(),):
                return True
            case (int(), key):
                return key == scenarios.key
        return False

    def _is_a_name(self, at: Path, value: Any) -> bool:
        """Whether it names an object or a revision, which may enter git, or a place that git is known to have."""
        match at:
            case ("project",) | ("destination", "name" | "namespace") | (*_, "releaseName" | "targetRevision"):
                return True
            case (*_, "repoURL"):
                return self._holdings.holds_repository(str(value))
            case (*_, "path"):
                return self._holdings.holds_paths(str(value))
        return False
