"""The values as they last ran."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gitgen.core.paths import drop_path, get_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.records import RetryRecord
from gitgen.core.release_records import Attempt
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import Values, differences, merge
from gitgen.core.verdicts import Verdict
from gitgen.picking.protocol import Entries
from gitgen.picking.release import Release
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_map


def retry_values(release: Release, record: RetryRecord, tree: Tree | None = None) -> tuple[Values, Entries]:
    """Read a retry's values file and the entries of its scenarios, from the release's tree unless one is given."""
    tree = tree or release.built.tree
    layout = release.layout(record.name)
    file = f"{layout.folder}/{VALUES_NAME}"
    values = load_map(tree.text(file), file)
    return values, release.picking.retry_entries(record, values, layout, tree)


@dataclass(frozen=True)
class LastValues:
    """The values as they last ran, with every rewrite, `--set` and reviewer's edit so far."""

    root: Values  # without the scenarios
    entries: Entries
    newest: Attempt | None  # the retry that `root` is from
    roots: dict[int, Values]  # as each attempt had it

    def following(self, release: Release, verdicts: Sequence[Verdict]) -> "LastValues":
        """Go back to the base's values for the workloads that the base has made again, since they ran with those."""
        made_again = {verdict.name for verdict in verdicts if verdict.replaced and verdict.attempt == 0}
        entries = self.entries | {name: release.entries[name] for name in made_again}
        failed = {verdict.name for verdict in verdicts if verdict.outcome.cause}
        if made_again and failed <= made_again:
            return replace(self, root=self.roots[0], entries=entries, newest=None)
        return replace(self, entries=entries)

    def with_retry_values(self, release: Release) -> Values:
        """The root with what is new in retryValues. An older setting is left out, so that it undoes no later fix."""
        wanted = release.config.retry_values or {}
        if self.newest is None:
            return merge(self.root, wanted)
        root = self.root
        applied = self.newest.record.retry_values or {}
        for change in differences(applied, wanted):
            value = change.new
            if value is None:
                value = get_path(release.base.start, change.path)
            root = drop_path(root, change.path) if value is None else set_path(root, change.path, value)
        return root


def last_values(release: Release, attempts: Iterable[Attempt]) -> LastValues:
    """Lay the values of each deployed retry over those of the base, oldest first."""
    entries = dict(release.entries)
    root = without_scenarios(release.spec, release.base.start)
    roots = {0: root}
    newest = None
    for attempt in attempts:
        if not attempt.deployed:
            continue
        values, retried_entries = retry_values(release, attempt.record)
        entries.update(retried_entries)
        root = without_scenarios(release.spec, values)
        roots[attempt.record.attempt] = root
        newest = attempt
    return LastValues(root, entries, newest, roots)
