"""A retry's PersistentVolumeClaims: which it has, having them marked, and what its record says of them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from gitgen.core.errors import UsageError
from gitgen.core.naming import short_hash
from gitgen.core.records import FinishRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.sides import Side
from gitgen.core.text import some
from gitgen.core.values import Values, merge
from gitgen.core.volumes import ANY_TEXT, Fate, Volume, delete_by_name, names_of
from gitgen.manifests import claims, objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ChartSource, Document, Layout, ResolvedRelease, RetrySpec
from gitgen.picking.release import Release
from gitgen.system.tree import Files, Tree

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Deployed:
    """What a render shows that a retry deploys."""

    rendered: list[Document]
    claims: dict[Volume, Document]  # those among them that last
    others: list[Volume]  # those that Kubernetes makes from a template

    @property
    def volumes(self) -> tuple[Volume, ...]:
        return (*self.claims, *self.others)


def deployed_by(release: Release, retry: ResolvedRelease, layout: Layout) -> Deployed:
    """Render a retry, and find its claims. Raises `UsageError` if it cannot be rendered."""
    namespace = retry.identity.target_namespace
    rendered = release.render(retry).objects
    replacements = release.engine.volumes.replacements(release.built, retry, layout)
    by_key = {objects.key(claim, namespace): claim for claim in (*claims.among(rendered), *replacements)}
    wildcards = _random_names(release, retry)
    lasting = {}
    for key, claim in by_key.items():
        if fate := release.engine.volumes.fate(claim):
            lasting[Volume(wildcards.get(key.name, key.name), key.namespace, fate)] = claim
    installed = [item for item in rendered if release.engine.installs(item)]
    is_labelled = partial(release.engine.volumes.is_labelled, retry.identity)
    return Deployed(rendered, lasting, list(claims.made_by_kubernetes(installed, namespace, is_labelled)))


def _random_names(release: Release, retry: ResolvedRelease) -> dict[str, str]:
    """For each claim whose name differs from render to render, a pattern for it."""
    names = [name_of(claim) for claim in claims.among(release.render(retry).objects)]
    if not names:
        return {}
    names_again = {name_of(claim) for claim in claims.among(release.render(retry, again=True).objects)}
    release_name = retry.identity.release_name
    return {name: _pattern_for(name, release_name) for name in names if name not in names_again}


def _pattern_for(random_name: str, release_name: str) -> str:
    return f"{release_name}{ANY_TEXT}" if random_name.startswith(release_name) else ANY_TEXT


def may_have_claims(release: Release, source: ChartSource, values: Values, *, fetch: bool) -> bool:
    """Whether the text of a chart or of its values could make a claim. A chart that cannot be read could."""
    checkout = release.built.checkout
    try:
        chart = checkout.chart(source) if fetch else checkout.local_chart(source)
        if chart and fetch:
            chart = checkout.renders.with_dependencies(chart)
        if chart is None or claims.may_come_from(chart) or claims.are_mentioned(repr(values)):
            return True
        return bool(release.base.unseen) and claims.may_come_from_values(chart)
    except UsageError as error:
        log.debug("cannot tell whether the chart has claims: %s", error)
        return True


def keeping_claims(release: Release, spec: RetrySpec, listing: Files) -> RetrySpec:
    """The retry, with what its engine needs in order to mark its claims. `listing` adds it to the overlay."""
    chart = replace(release.base.chart, revision=spec.chart) if spec.chart else release.base.chart
    values = merge(release.base.helm_values, spec.values)
    if release.engine.patches_renders:
        return replace(spec, may_have_claims=may_have_claims(release, chart, values, fetch=spec.rendered))
    is_committed_as_rendered = spec.manifests is not None
    if is_committed_as_rendered or not spec.rendered or not may_have_claims(release, chart, values, fetch=True):
        return spec
    unmarked = release.engine.retry_files(release.built, release.base, spec).files
    return replace(spec, claims=_claims_to_commit(release, {**unmarked, **listing}, spec.attempt))


def _claims_to_commit(release: Release, files: Files, attempt: Side) -> tuple[Document, ...]:
    """The unmarked claims of the retry in these files, as far as a copy in git would surely be the same object."""
    try:
        after = release.after(files, run_kustomize=True)
        retry = after.attempts.get(attempt)
        if retry is None:
            return ()
        first = claims.among(after.render(retry).objects)
        if not first:
            return ()
        with_other_stand_ins = replace(retry, helm_values=merge(retry.helm_values, retry.other_stand_ins))
        second = claims.among(after.render(with_other_stand_ins, again=True).objects)
    except UsageError:  # the proof meets this too, and explains it
        return ()
    # What is random, or comes from an encrypted value, differs between the two.
    steady = [claim for claim in first if claim in second]
    return tuple(claim for claim in steady if release.engine.volumes.fate(claim) is Fate.UNMARKED)


def digest_of(tree: Tree, layout: Layout) -> str:
    """A hash of the files that say what a retry deploys."""
    paths = {layout.manifest, *filter(layout.is_generated, tree.under(layout.folder))}
    return short_hash(repr([(path, tree.blobs.get(path)) for path in sorted(paths)]), 16)


@dataclass(frozen=True)
class RecordedVolumes:
    """What a retry's record says of its claims, so that `finish` can do without Helm."""

    volumes: tuple[Volume, ...] | None = None
    digest: str | None = None


def to_record(after: Release, attempt: Side, layout: Layout) -> RecordedVolumes:
    """List a retry's claims. Nothing is listed where git alone shows that there can be none."""
    retry = after.attempts[attempt]
    volumes = deployed_by(after, retry, layout).volumes
    if volumes or may_have_claims(after, retry.chart, retry.helm_values, fetch=True):
        return RecordedVolumes(volumes, digest_of(after.built.tree, layout))
    is_in_git = not may_have_claims(after, retry.chart, retry.helm_values, fetch=False)
    return RecordedVolumes(None if is_in_git else ())


def warnings(volumes: Sequence[Volume], records: ReleaseRecords) -> Iterator[str]:
    """Warn of the claims that `finish` could not keep, and of those that an earlier retry may have left behind."""
    if unmarked := [volume for volume in volumes if volume.fate is Fate.UNMARKED]:
        yield (
            f"gitgen cannot mark the claim {some(names_of(unmarked))} to be kept, so `finish` will need "
            f"--delete-volumes; the chart can give it the annotation {claims.HELM_POLICY}: {claims.KEEP}"
        )
    left_by = _left_behind(records)
    for volume in volumes:
        if volume.is_named and volume.place in left_by:
            (command,) = delete_by_name([volume], None)
            yield (
                f"{left_by[volume.place]} left a claim {volume.name}. If it is still there, this retry writes to it or "
                f"fails to start, so first copy what you need and run `{command}`"
            )


def _left_behind(records: ReleaseRecords) -> dict[tuple[str, str], str]:
    """By its place, each claim that outlasted a retry, with the name of the last retry that had it."""
    deleted = set()
    for event in records.events:
        if isinstance(event, FinishRecord):
            deleted |= {(ended.retry, name) for ended in event.volumes for name in ended.deleted}
    left_by: dict[tuple[str, str], str] = {}
    for attempt in sorted(records.attempts, key=lambda attempt: attempt.record.attempt):
        record = attempt.record
        for volume in record.volumes or ():
            left_by.pop(volume.place, None)
            if volume.fate in (Fate.MARKED, Fate.APART) and (record.name, volume.name) not in deleted:
                left_by[volume.place] = record.name
    return left_by
