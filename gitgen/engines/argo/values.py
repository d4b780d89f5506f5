"""Reading a source's values in Argo CD's order: files, inline values, parameters, and file parameters."""

from collections.abc import Mapping

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.paths import Path, dig, get_path, is_within, parse_path, set_path
from gitgen.core.values import without_nulls
from gitgen.engines.argo.encrypted import WHOLE_FILE, FileEntry, holds_secrets
from gitgen.engines.argo.layers import Layers
from gitgen.engines.argo.value_files import Location, Locator
from gitgen.engines.argo.variables import fill
from gitgen.manifests.documents import items, without
from gitgen.manifests.model import Document
from gitgen.manifests.strvals import parse_value
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_values


def read(helm: Document, locator: Locator, variables: Mapping[str, str]) -> Layers:
    """The values that a source's `helm` section gives."""
    reader = _Reader(helm, locator, variables)
    reader.add_files()
    reader.add_inline()
    # Helm applies every --set, then every --set-string, then every --set-file.
    for parameter in sorted(items(helm, "parameters"), key=_is_text):
        reader.add_parameter(parameter)
    for parameter in items(helm, "fileParameters"):
        reader.add_file_parameter(parameter)
    return reader.layers


def _is_text(parameter: Document) -> bool:
    return bool(dig(parameter, "forceString"))


class _Reader:
    """Adds each kind of values to `layers`."""

    def __init__(self, helm: Document, locator: Locator, variables: Mapping[str, str]) -> None:
        self.layers = Layers()
        self._helm = helm
        self._locator = locator
        self._variables = variables
        self._file = locator.file
        self._scenarios_at = locator.built.config.scenarios.at

    def add_files(self) -> None:
        """Add each file of `valueFiles`."""
        written = [str(item) for item in items(self._helm, "valueFiles")]
        entries = [FileEntry.parse(fill(item, self._variables)) for item in written]
        locations = [self._locate(entry) for entry in entries]
        named_outright = {location.path for location in locations}
        for item, entry, location in zip(written, entries, locations, strict=True):
            paths = location.files(named_outright)
            if paths is None:
                self._check_may_be_missing(entry, location)
                continue
            for path in paths:
                self.layers.files_found.add(item)
                own_entry = entry if path == location.path else entry.naming(path)
                self._add_file(own_entry, location.tree, path)

    def _locate(self, entry: FileEntry) -> Location:
        """Find an entry, and note the first source through which one is read from this commit."""
        location = self._locator.locate(entry.path)
        self.layers.ref = self.layers.ref or location.ref
        return location

    def _check_may_be_missing(self, entry: FileEntry, location: Location) -> None:
        if entry.optional or self._helm.get("ignoreMissingValueFiles"):
            return
        problem = f"{self._file}: the values file {location.path} is not in git; commit it, which deploys it"
        if location.tree is self._locator.built.tree:
            raise UsageError(problem)
        raise Unavailable(problem)

    def _add_file(self, entry: FileEntry, tree: Tree, path: str) -> None:
        values = load_values(tree.text(path), path)
        has_scenarios = get_path(values, self._scenarios_at) is not None
        if not entry.is_secret(values):
            self.layers.add_plain(values)
        elif not has_scenarios:
            self.layers.secret_files.append(entry)
            self.layers.add_secret(values)
        elif holds_secrets(values):
            # No retry can be made of it, but `status` needs the scenarios.
            self.layers.mixed_file = path
            self.layers.add_plain(without(values, "sops"))
        else:
            self.layers.add_plain(values)

    def add_inline(self) -> None:
        """Add `valuesObject`, or else `values`."""
        values_object = self._helm.get("valuesObject")
        if isinstance(values_object, dict):
            # The API server drops nulls from it.
            self.layers.add_plain(without_nulls(values_object))
        elif text := self._helm.get("values"):
            self.layers.add_plain(load_values(str(text), f"{self._file}, helm.values"))

    def add_parameter(self, parameter: Document) -> None:
        """Add one of `parameters`, and keep it as a parameter if it has a variable or leads into a secret list."""
        layers = self.layers
        path = parse_path(str(dig(parameter, "name")))
        written = dig(parameter, "value")
        text = "" if written is None else str(written)
        filled = fill(text, self._variables).replace("$$", "$")
        value = parse_value(filled, as_text=_is_text(parameter))
        if layers.is_in_a_secret_list(path):
            # In a values file, it would replace the whole list.
            layers.secret_values = set_path(layers.secret_values, path, value)
            layers.kept_parameters.append(parameter)
            return
        layers.merged = set_path(layers.merged, path, value)
        layers.set_paths.append(path)
        has_variable = "$" in text.replace("$$", "")
        if has_variable and not self._is_in_scenarios(path):
            layers.kept_parameters.append(parameter)

    def add_file_parameter(self, parameter: Document) -> None:
        """Add one of `fileParameters`, which sets a value to the text of a file."""
        layers = self.layers
        path = parse_path(str(dig(parameter, "name")))
        text = self._plain_text(FileEntry.parse(str(dig(parameter, "path"))))
        if text is not None:
            layers.merged = set_path(layers.merged, path, text)
        elif self._is_in_scenarios(path) or any(isinstance(step, int) for step in path):
            layers.mixed_file = self._file  # it goes into a scenario or a list, which the retry would copy
        else:
            layers.secret_parameters.append(parameter)
            layers.add_secret(set_path({}, path, WHOLE_FILE))

    def _plain_text(self, entry: FileEntry) -> str | None:
        """The text of a file, or None if it is a secret."""
        if entry.scheme:
            return None
        location = self._locate(entry)
        text = location.tree.text(location.path)
        return None if entry.is_secret(text) else text

    def _is_in_scenarios(self, path: Path) -> bool:
        return is_within(path, self._scenarios_at)
