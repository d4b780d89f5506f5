"""An Application's values, with the plain ones kept apart from those that helm-secrets decrypts."""

from dataclasses import dataclass, field

from gitgen.core.paths import Path, drop_path, get_path, parse_path, with_leaves
from gitgen.core.values import Values, merge, not_overridden
from gitgen.engines.argo.application import AppSource
from gitgen.engines.argo.encrypted import FileEntry, stand_ins
from gitgen.manifests.documents import without
from gitgen.manifests.model import Document


@dataclass
class Layers:
    """The values of one source, built up in Argo CD's order.

    A retry refers to what is encrypted as the base does, so `merged` lacks whatever that overrides.
    """

    merged: Values = field(default_factory=dict)
    kept_parameters: list[Document] = field(default_factory=list)  # those that a values file cannot stand in for
    set_paths: list[Path] = field(default_factory=list)  # where a parameter has put a value
    ref: AppSource | None = None  # a source through which values come from the branch that gitgen commits to
    files_found: set[str] = field(default_factory=set)  # the items of `valueFiles` that stand for a file in git
    secret_files: list[FileEntry] = field(default_factory=list)
    secret_parameters: list[Document] = field(default_factory=list)
    secret_values: Values = field(default_factory=dict)  # as git holds them
    mixed_file: str | None = None  # an encrypted file that holds scenarios too

    def add_plain(self, values: Values) -> None:
        """Lay plain values over those so far."""
        self.merged = merge(self.merged, values)

    def add_secret(self, values: Values) -> None:
        """Lay encrypted values over those so far."""
        values = without(values, "sops")
        self.secret_values = merge(self.secret_values, values)
        self.merged = not_overridden(self.merged, by=values)

    @property
    def unseen(self) -> list[str]:
        """Each source of encrypted values, in words."""
        files = [f"the encrypted {entry.path}" for entry in self.secret_files]
        parameters = [f"the encrypted parameter {parameter.get('name')}" for parameter in self.secret_parameters]
        return files + parameters

    def is_in_a_secret_list(self, path: Path) -> bool:
        """Whether the path is that of a list which an encrypted file sets, or leads into one."""
        for length in range(1, len(path) + 1):
            start = path[:length]
            if isinstance(get_path(self.secret_values, start), list) and get_path(self.merged, start) is None:
                return True
        return False

    def without_variables(self) -> Values:
        """The plain values that a file can hold. One with a variable of Argo CD differs for each Application."""
        values = self.merged
        for parameter in self.kept_parameters:
            if "$" in str(parameter.get("value")):
                values = drop_path(values, parse_path(str(parameter["name"])))
        return values

    def with_stand_ins(self) -> Values:
        """All the values, with a stand-in for each that is encrypted."""
        guesses = with_leaves(self.secret_values, lambda _, value: stand_ins(value).first)
        return merge(guesses, self.merged)

    def other_stand_ins(self) -> Values:
        """Another stand-in for each encrypted value that no plain one overrides."""
        guesses = with_leaves(self.secret_values, lambda _, value: stand_ins(value).second)
        return not_overridden(guesses, by=self.merged)
