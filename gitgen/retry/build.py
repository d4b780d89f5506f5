"""The build step: from a plan to the files of a retry."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from gitgen.assess.plan import Plan
from gitgen.checks import copyable
from gitgen.core.errors import Refused, UsageError
from gitgen.core.model import Identity, Sync
from gitgen.core.pins import Pin, PinKind
from gitgen.core.refusals import RefusalKind
from gitgen.core.scenarios import without_scenarios
from gitgen.core.sides import Side
from gitgen.core.values import Values, differences
from gitgen.manifests import resources_list
from gitgen.manifests.model import RetrySpec
from gitgen.manifests.refusal import refusal
from gitgen.manifests.renders import RenderFailed
from gitgen.picking.protocol import Picked, Wanted
from gitgen.picking.release import Release
from gitgen.retry import volumes
from gitgen.retry.draft import Draft
from gitgen.retry.lasting_commits import LastingCommits
from gitgen.system.tree import Files
from gitgen.workspace.retry_names import retry_names


@dataclass(frozen=True, kw_only=True)
class Retry:
    """One release that runs the chosen scenarios again, as files that nothing has checked yet."""

    name: str
    attempt: Side
    identity: Identity
    chart: str | None  # a revision, if it is not the base's
    pin: Pin
    root: Values  # its values, without the scenarios
    entries: dict[str, Any]
    supporting: tuple[str, ...]  # entries that make no workload, and that the chosen ones need
    left_out: tuple[str, ...]  # objects of kinds that gitgen does not know
    files: Files
    values_with: Callable[[Values, Values], Values]  # its values file, if it had this root and these entries
    pinned_otherwise: Callable[[], "Retry"]  # the same retry, if the overlay's build undoes this kind of pin


def build(draft: Draft, planned: Plan, *, chart: str | None, scenarios: Collection[str], sync: Sync) -> Iterator[Retry]:
    """Build the retry under each Helm release name that it could have, best first, each when it is asked for.

    `scenarios` are all that the release has, and `sync` is what the cluster says of its base.
    """
    release = draft.release
    _check_can_be_copied(release, render=draft.render)
    names = retry_names(release, lambda: draft.neighbours, sync.revision)
    name = names.name(draft.next_attempt)
    identities = list(names.identities(draft.next_attempt))
    if name is None or not identities:
        raise UsageError("retryName gives names that are too long for Kubernetes; shorten it in gitgen.yaml")
    _check_name_is_free(release, name)

    for identity in identities:
        wanted = Wanted(
            identity=identity,
            attempt=draft.next_attempt,
            root=planned.root,
            entries={decision.verdict.name: decision.entry for decision in planned.chosen},
            idle=frozenset(release.entries).difference(scenarios),
            chart=chart,
            avoided_nodes=planned.avoided_by_patch,
        )
        try:
            picked = release.picking.pick(wanted) if draft.render else release.picking.pick_without_render(wanted)
        except RenderFailed:  # a chart may limit the length of a release's name
            if identity == identities[-1]:
                raise
            continue
        yield _retry(draft, name, wanted, picked, sync)


def _check_can_be_copied(release: Release, *, render: bool) -> None:
    if not render and not release.spec.naming_label:
        raise UsageError(f"only a render tells the workloads of {release.name} apart; drop --no-render")
    findings = list(copyable.findings(release))
    if findings:
        raise refusal(f"the values of {release.name} cannot be copied into a retry.", findings)


def _check_name_is_free(release: Release, name: str) -> None:
    tree = release.built.tree
    layout = release.layout(name)
    if tree.under(layout.folder) or tree.has(layout.manifest):
        raise Refused(
            f"{layout.entry} exists, and gitgen has no record of it; "
            "change retryName, or rename it if nothing runs from it",
            RefusalKind.CANNOT_WRITE,
        )


def _retry(
    draft: Draft, name: str, wanted: Wanted, picked: Picked, sync: Sync, undone_pins: frozenset[PinKind] = frozenset()
) -> Retry:
    """Have the engine write what was picked, and list that in the overlay."""
    release = draft.release
    entries = dict(wanted.entries)
    # Only a render fetches another revision of the chart, to see what its defaults add.
    values_with = partial(_values_file, release, picked.supporting, wanted.chart if draft.render else None)
    base_root = without_scenarios(release.spec, release.base.start)
    spec = RetrySpec(
        name=name,
        release_name=wanted.identity.release_name,
        retry_of=release.name,
        attempt=wanted.attempt,
        values=values_with(wanted.root, entries),
        patches=picked.patches,
        manifests=picked.manifests,
        without_hooks=picked.without_hooks,
        has_unseen_values=bool(release.unseen_in_namespace(draft.neighbours)),
        chart=wanted.chart,
        deployed_version=sync.chart_version,
        deployed_digest=sync.chart_digest,
        deployed_revisions=sync.source_revisions,
        lasting_commit=LastingCommits(draft).find,
        undone_pins=undone_pins,
        rendered=draft.render,
        rewritten=tuple(change.path for change in differences(base_root, wanted.root)),
    )
    spec = volumes.keeping_claims(release, spec, _listing(release, name))
    made = release.engine.retry_files(release.built, release.base, spec)
    encrypted = list(copyable.ciphertext_in(release, made.files))
    if encrypted:
        raise refusal(f"{name} would hold ciphertext.", encrypted)
    return Retry(
        name=name,
        attempt=wanted.attempt,
        identity=made.identity,
        chart=wanted.chart,
        pin=made.pin,
        root=wanted.root,
        entries=entries,
        supporting=picked.supporting,
        left_out=picked.left_out,
        files={**made.files, **_listing(release, name)},
        values_with=values_with,
        pinned_otherwise=partial(_retry, draft, name, wanted, picked, sync, undone_pins | {made.pin.kind}),
    )


def _values_file(
    release: Release, supporting: tuple[str, ...], chart: str | None, root: Values, entries: Values
) -> Values:
    supporting_entries = {name: release.entries[name] for name in supporting}
    return release.picking.values_with(root, {**entries, **supporting_entries}, chart=chart)


def _listing(release: Release, name: str) -> Files:
    """The edit that adds a retry to the kustomization that must list it, if there is one."""
    overlay = release.built.overlay
    if not overlay.parent:
        # Making a kustomization here would have Flux prune whatever that file omits.
        return {}
    entry = overlay.entry(release.layout(name).entry)
    return {overlay.parent: resources_list.add(release.built.tree.read(overlay.parent), entry, overlay.parent)}
