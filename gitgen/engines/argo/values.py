"""An Application's layers of values."""

import posixpath
import re
from dataclasses import dataclass, field

from gitgen.core.errors import Unavailable, UsageError
from gitgen.core.paths import Path, dig, drop_path, get_path, parse_path, set_path, with_leaves
from gitgen.core.values import Values, merge, not_overridden, without_nulls
from gitgen.engines.argo.application import Application, AppSource
from gitgen.engines.argo.encrypted import WHOLE_FILE, FileEntry, holds_secrets, stand_ins
from gitgen.engines.argo.sources import git_source_of
from gitgen.manifests import charts
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.documents import items, without
from gitgen.manifests.model import ChartSource, Document
from gitgen.manifests.strvals import parse_value
from gitgen.system.tree import Tree, inside
from gitgen.system.yaml_read import load_values


@dataclass
class Layers:
    merged: Values = field(default_factory=dict)
    kept: list[Document] = field(default_factory=list)  # parameters that a values file cannot stand in for
    ref: AppSource | None = None  # a source through which values come from the branch that gitgen commits to
    follows_commits: bool = False
    files_found: set[str] = field(default_factory=set)  # the items of `valueFiles` that stand for a file in git
    # What helm-secrets decrypts. A retry refers to it as the base does, and `merged` lacks what it overrides.
    secret_files: list[FileEntry] = field(default_factory=list)
    secret_parameters: list[Document] = field(default_factory=list)
    secret_values: Values = field(default_factory=dict)  # as git holds them
    mixed_file: str | None = None  # an encrypted file that holds scenarios too

    @property
    def unseen(self) -> list[str]:
        files = [f"the encrypted {entry.path}" for entry in self.secret_files]
        return files + [f"the encrypted parameter {parameter.get('name')}" for parameter in self.secret_parameters]

    def add_secret(self, values: Values) -> None:
        """Lay encrypted values over those so far."""
        self.secret_values = merge(self.secret_values, without(values, "sops"))
        self.merged = not_overridden(self.merged, by=without(values, "sops"))

    def is_in_a_secret_list(self, path: Path) -> bool:
        """Whether the path is that of a list which an encrypted file sets, or leads into one."""
        starts = (path[:length] for length in range(1, len(path) + 1))
        return any(
            isinstance(get_path(self.secret_values, start), list) and get_path(self.merged, start) is None
            for start in starts
        )

    def with_stand_ins(self) -> Values:
        """All the values, with a stand-in for each that is encrypted."""
        return merge(with_leaves(self.secret_values, lambda _, value: stand_ins(value).first), self.merged)

    def other_stand_ins(self) -> Values:
        """Another stand-in for each encrypted value that no plain one overrides."""
        others = with_leaves(self.secret_values, lambda _, value: stand_ins(value).second)
        return not_overridden(others, by=self.merged)


def glob(pattern: str) -> re.Pattern[str]:
    """Argo CD's globs: `*` stays within a folder, `**` does not, and `{a,b}` is either."""
    words = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")", ",": "|"}
    pieces = re.findall(r"\*\*/?|\[[^\]]+\]|.", pattern)
    try:
        return re.compile(
            "".join(words.get(p) or (p.replace("[!", "[^") if len(p) > 1 else re.escape(p)) for p in pieces)
        )
    except re.error:
        return re.compile(re.escape(pattern))


def _files(tree: Tree, pattern: str, explicit: set[str]) -> list[str] | None:
    """The files that an item of `valueFiles` stands for, or None if it names one that is not there."""
    if tree.has(pattern):
        return [pattern]
    if not re.search(r"[*?\[]", pattern):
        return None
    matches = [path for path in tree.paths if glob(pattern).fullmatch(path) and path not in explicit]
    return sorted(matches, key=lambda path: path.split("/"))


@dataclass(frozen=True, kw_only=True)
class _Reader:
    """Adds each kind of values to `layers`."""

    built: BuiltOverlay
    application: Application
    helm: Document
    chart: ChartSource
    file: str
    env: dict[str, str]
    layers: Layers = field(default_factory=Layers)

    def _filled(self, text: str) -> str:
        return re.sub(r"\$\{?(ARGOCD_\w+)\}?", lambda match: self.env.get(match[1], match[0]), text)

    def _is_in_scenarios(self, path: Path) -> bool:
        scenarios = self.built.config.scenarios.at
        return path[: len(scenarios)] == scenarios

    def _locate(self, entry: str) -> tuple[Tree, str]:
        built = self.built
        chart = self.chart
        name, _, rest = entry.partition("/")
        ref = next((s for s in self.application.sources if s.ref and name == f"${s.ref}"), None)
        if "://" in entry or (name.startswith("$") and ref is None):
            raise UsageError(
                f'{self.file}: gitgen cannot read the values file "{entry}". '
                "Between runs, put it in git, behind a `ref` source."
            )
        if ref:
            path = inside("", rest)
            place = git_source_of(built, ref, re.split(r"/[^/]*[*?\[]", path or "")[0])
            self.layers.ref = self.layers.ref or (ref if place.in_this_commit else None)
            tree = place.tree(built)
        elif chart.kind != "git":
            tree = charts.get(built.checkout, chart).files
            path = inside("", entry.lstrip("/"))
        else:
            tree = built.tree if chart.in_this_commit else built.checkout.tree_at(chart.url, chart.revision or "HEAD")
            path = inside("", entry[1:]) if entry.startswith("/") else inside(chart.name, entry)
        if path is None:
            raise UsageError(f'{self.file}: the values file "{entry}" is outside the repository')
        return tree, path

    def add_files(self) -> None:
        written = [str(item) for item in items(self.helm, "valueFiles")]
        entries = [FileEntry.parse(self._filled(item)) for item in written]
        located = [self._locate(entry.path) for entry in entries]
        explicit = {path for _, path in located}
        for item, entry, (tree, pattern) in zip(written, entries, located, strict=True):
            paths = _files(tree, pattern, explicit)
            if paths is None and not (entry.optional or self.helm.get("ignoreMissingValueFiles")):
                error = UsageError if tree is self.built.tree else Unavailable
                raise error(f"{self.file}: the values file {pattern} is not in git; commit it, which deploys it")
            for path in paths or ():
                self.layers.files_found.add(item)
                self._add_file(entry if path == pattern else entry.naming(path), tree, path)

    def _add_file(self, entry: FileEntry, tree: Tree, path: str) -> None:
        layers = self.layers
        values = load_values(tree.text(path), path)
        has_scenarios = get_path(values, self.built.config.scenarios.at) is not None
        if not entry.is_secret(values) or (has_scenarios and not holds_secrets(values)):
            layers.merged = merge(layers.merged, values)
        elif not has_scenarios:
            layers.secret_files.append(entry)
            layers.add_secret(values)
        else:
            # No retry can be made of it, but `status` needs the scenarios.
            layers.mixed_file = path
            layers.merged = merge(layers.merged, without(values, "sops"))

    def add_inline(self) -> None:
        layers = self.layers
        if isinstance(self.helm.get("valuesObject"), dict):
            # The API server drops nulls from it.
            layers.merged = merge(layers.merged, without_nulls(self.helm["valuesObject"]))
        elif self.helm.get("values"):
            layers.merged = merge(layers.merged, load_values(str(self.helm["values"]), f"{self.file}, helm.values"))

    def add_parameter(self, parameter: Document) -> None:
        path = parse_path(str(dig(parameter, "name")))
        given = dig(parameter, "value")
        text = "" if given is None else str(given)
        value = parse_value(self._filled(text).replace("$$", "$"), as_text=bool(dig(parameter, "forceString")))
        if self.layers.is_in_a_secret_list(path):
            # In a values file, it would replace the whole list.
            self.layers.secret_values = set_path(self.layers.secret_values, path, value)
            self.layers.kept.append(parameter)
            return
        self.layers.merged = set_path(self.layers.merged, path, value)
        # From a file, Helm would read a large whole number as a float, and print it as 1e+06.
        large = type(value) is int and abs(value) >= 1_000_000
        if not self._is_in_scenarios(path) and ("$" in text.replace("$$", "") or large):
            self.layers.kept.append(parameter)

    def add_file_parameter(self, parameter: Document) -> None:
        layers = self.layers
        path = parse_path(str(dig(parameter, "name")))
        entry = FileEntry.parse(str(dig(parameter, "path")))
        if not entry.scheme:
            tree, path_in_git = self._locate(entry.path)
            if not entry.is_secret(content := tree.text(path_in_git)):
                layers.merged = set_path(layers.merged, path, content)
                return
        if self._is_in_scenarios(path) or any(isinstance(step, int) for step in path):
            layers.mixed_file = self.file  # it goes into a scenario or a list, which the retry would copy
        else:
            layers.secret_parameters.append(parameter)
            layers.add_secret(set_path({}, path, WHOLE_FILE))


def read(
    built: BuiltOverlay, application: Application, source: AppSource, chart: ChartSource, file: str, env: dict[str, str]
) -> Layers:
    """The values of a source, in Argo CD's order."""
    reader = _Reader(built=built, application=application, helm=source.helm, chart=chart, file=file, env=env)
    reader.add_files()
    reader.add_inline()
    # Helm applies every --set, then every --set-string, then every --set-file.
    for parameter in sorted(items(source.helm, "parameters"), key=lambda each: bool(dig(each, "forceString"))):
        reader.add_parameter(parameter)
    for parameter in items(source.helm, "fileParameters"):
        reader.add_file_parameter(parameter)
    reader.layers.follows_commits = chart.in_this_commit or reader.layers.ref is not None
    return reader.layers


def without_variables(layers: Layers) -> Values:
    """A parameter with one of Argo CD's variables differs for each Application, so no file can hold it."""
    values = layers.merged
    for parameter in layers.kept:
        if "$" in str(parameter.get("value")):
            values = drop_path(values, parse_path(str(parameter["name"])))
    return values


def environment(name: str, namespace: str, source: AppSource) -> dict[str, str]:
    return {
        "ARGOCD_APP_NAME": name,
        "ARGOCD_APP_NAMESPACE": namespace,
        "ARGOCD_APP_SOURCE_PATH": posixpath.normpath(source.path or "."),
        "ARGOCD_APP_SOURCE_REPO_URL": source.url,
        "ARGOCD_APP_SOURCE_TARGET_REVISION": str(source.document.get("targetRevision") or "HEAD"),
        **{f"ARGOCD_APP_REVISION{end}": "a" * size for end, size in (("", 40), ("_SHORT", 7), ("_SHORT_8", 8))},
    }
