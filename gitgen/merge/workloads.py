"""What becomes of each workload when an engine rolls out a change."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from gitgen.engines.rollout import Action, Rollout, Treatment
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping, without
from gitgen.manifests.model import Document
from gitgen.manifests.objects import ObjectKey
from gitgen.merge.deployed import Attempt
from gitgen.merge.model import EffectKind

# The fields of a Job's spec that Kubernetes lets one change.
_MUTABLE_IN_A_JOB = ("suspend", "parallelism", "activeDeadlineSeconds", "backoffLimit", "ttlSecondsAfterFinished")


@dataclass(frozen=True)
class Subject:
    """A scenario, or else a workload that belongs to none."""

    name: str
    is_scenario: bool


@dataclass(frozen=True)
class _Workload:
    subject: Subject
    key: ObjectKey
    manifest: Document


@dataclass
class Fates:
    """Who meets which effect, in the order of the render."""

    by_kind: dict[EffectKind, dict[Subject, None]] = field(default_factory=lambda: defaultdict(dict))
    spares_some: bool = False  # a workload is left as it is
    staying: dict[str, Subject] = field(default_factory=dict)  # by name, the workloads that are not made anew
    left_behind: list[str] = field(default_factory=list)  # no longer rendered, and yet not deleted

    def add(self, kind: EffectKind | None, subject: Subject) -> None:
        if kind is None:
            self.spares_some = True
        else:
            self.by_kind[kind][subject] = None

    def names(self, kind: EffectKind) -> list[str]:
        return [subject.name for subject in self.by_kind.get(kind, ())]


def all_of(attempt: Attempt, kind: EffectKind) -> Fates:
    """The same fate for every workload, as when the release is added or removed."""
    fates = Fates()
    for workload in _workloads(attempt):
        if attempt.release.engine.installs(workload.manifest) or workload.subject.is_scenario:
            fates.add(kind, workload.subject)
    return fates


def fates_of(before: Attempt, after: Attempt, rollout: Rollout) -> Fates:
    """Render both states, and compare them as the engine would."""
    if rollout.keeps_chart:
        after = Attempt(before.release, replace(after.resolved, chart=before.resolved.chart))
    old = {workload.key: workload for workload in _workloads(before)}
    new = _workloads(after)
    applied = _as_applied(after, rollout)
    if rollout.action is Action.SYNC and not _is_out_of_sync(before, applied, rollout):
        return _without_a_sync(new, rollout)

    fates = Fates()
    # A name that the next render lacks holds the revision, or is random.
    kept_keys = old.keys() & applied.keys() & {workload.key for workload in new}
    if rollout.action is Action.REINSTALL:
        kept_keys = set()
    old_subjects = {workload.subject for workload in old.values()}
    for workload in new:
        treatment = rollout.treats(workload.manifest)
        if treatment is Treatment.SKIP:
            continue
        if workload.key in kept_keys:
            fate = _fate(old[workload.key].manifest, applied[workload.key], treatment)
            fates.add(fate, workload.subject)
            if fate is not EffectKind.RESTARTS:
                fates.staying[objects.workload_name(workload.manifest)] = workload.subject
        elif workload.subject in old_subjects:
            fates.add(EffectKind.RESTARTS, workload.subject)
        else:
            fates.add(EffectKind.ADDS, workload.subject)
    _add_stops(fates, [workload for key, workload in old.items() if key not in kept_keys], rollout)
    return fates


def _without_a_sync(workloads: list[_Workload], rollout: Rollout) -> Fates:
    fates = Fates()
    for workload in workloads:
        fates.add(_fate_if_unchanged(workload.manifest), workload.subject)
        if not _is_hook(workload.manifest, rollout):
            fates.staying[objects.workload_name(workload.manifest)] = workload.subject
    return fates


def _add_stops(fates: Fates, gone: list[_Workload], rollout: Rollout) -> None:
    """Add the workloads that the engine deletes, and whose place no other takes. Note those that it keeps."""
    restarted = fates.by_kind.get(EffectKind.RESTARTS, {})
    for workload in gone:
        if rollout.prunes(workload.manifest):
            if workload.subject not in restarted:
                fates.add(EffectKind.STOPS, workload.subject)
        elif not _is_hook(workload.manifest, rollout):
            fates.left_behind.append(objects.workload_name(workload.manifest))


def _workloads(attempt: Attempt) -> list[_Workload]:
    """Every workload that it renders, hooks included."""
    release = attempt.release
    resolved = attempt.resolved
    rendered = release.render(resolved).objects
    owners = {}
    for scenario, own in release.picking.workloads_of(resolved).items():
        owners.update({_likeness(item): scenario for item in own})

    workloads = []
    for item in objects.workloads(rendered, release.config.known_kinds):
        owner = owners.get(_likeness(item))
        subject = Subject(owner or objects.workload_name(item), is_scenario=bool(owner))
        workloads.append(_Workload(subject, objects.key(item, resolved.identity.target_namespace), item))
    return workloads


def _likeness(item: Document) -> str:
    """What tells a workload from the others of its render, even from those with the same `generateName`."""
    return f"{objects.title(item)} {mapping(item, 'metadata', 'labels')}"


def _as_applied(after: Attempt, rollout: Rollout) -> dict[ObjectKey, Document]:
    """What the engine would apply. It is a render of its own, so whatever is random differs, as it will then."""
    checkout = after.release.built.checkout
    resolved = after.resolved
    if rollout.action is Action.UPGRADE:
        resolved = replace(resolved, revision=resolved.revision + 1)
    if rollout.version_suffix:
        resolved = replace(resolved, version_suffix=rollout.version_suffix)
    return _by_key(after, checkout.render(resolved, again=True).objects)


def _by_key(attempt: Attempt, rendered: list[Document]) -> dict[ObjectKey, Document]:
    namespace = attempt.resolved.identity.target_namespace
    return {objects.key(item, namespace): item for item in rendered}


def _is_out_of_sync(before: Attempt, applied: dict[ObjectKey, Document], rollout: Rollout) -> bool:
    """Whether any object differs. Hooks do not count."""
    old = _by_key(before, before.release.render(before.resolved).objects)
    return _without_hooks(old, rollout) != _without_hooks(applied, rollout)


def _without_hooks(rendered: dict[ObjectKey, Document], rollout: Rollout) -> dict[ObjectKey, Document]:
    return {key: item for key, item in rendered.items() if not _is_hook(item, rollout)}


def _is_hook(item: Document, rollout: Rollout) -> bool:
    return rollout.treats(item) in (Treatment.RUN_AS_HOOK, Treatment.SKIP)


def _fate(old: Document, new: Document, treatment: Treatment) -> EffectKind | None:
    """What becomes of a workload that keeps its name."""
    if treatment in (Treatment.RUN_AS_HOOK, Treatment.RECREATE):
        return EffectKind.RESTARTS
    old_spec = mapping(old, "spec")
    new_spec = mapping(new, "spec")
    if old_spec == new_spec:
        return _fate_if_unchanged(old)
    if treatment is Treatment.RECREATE_IF_CHANGED:
        return EffectKind.RESTARTS
    if objects.kind_of(new) == "Job" and without(old_spec, *_MUTABLE_IN_A_JOB) != without(new_spec, *_MUTABLE_IN_A_JOB):
        return EffectKind.REJECTED
    return EffectKind.EDITS


def _fate_if_unchanged(workload: Document) -> EffectKind | None:
    """Both engines make whatever is missing, and a workload that expires is soon missing."""
    return EffectKind.REVIVES if objects.expiry_field(workload) else None
