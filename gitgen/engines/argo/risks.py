"""Argo CD settings that restart jobs, or keep a retry from being applied."""

import json
import posixpath
from collections.abc import Iterable, Iterator

from gitgen.core.model import QUEUE_LABEL, Identity
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.argo import hooks, sources, suspension
from gitgen.engines.argo.application import PATHS_ANNOTATION, Application
from gitgen.engines.argo.not_applied import not_applied
from gitgen.engines.protocol import Risk, RiskFinders, Subject, follows_a_chart
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping
from gitgen.manifests.model import Document, Finding
from gitgen.system.tree import is_under

_BETWEEN_RUNS = "Change it between runs, since the change can itself start a sync."
_REGISTER = (
    "With that annotation, Argo CD 3.4.0 to 3.4.3 syncs no change from a repository that is not registered, "
    "so check that `argocd repo list` shows it."
)
_REPLACING_OPTIONS = frozenset({"Replace=true", "Force=true"})
_MOST_NAMED = 2


def _restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find what makes the sync after any commit change or recreate the Jobs."""
    identity = subject.resolved.identity
    application = _application(subject)
    remedy = _how_to_limit_syncs(identity)
    if _syncs_on_any_commit(subject) and "ARGOCD_APP_REVISION" in repr(application.sources):
        problem = f'"{identity.name}" takes $ARGOCD_APP_REVISION as a value, so every commit changes its jobs.'
        yield _finding_at(subject, "source.helm.parameters", problem, remedy)
    if _may_sync_after_any_commit(subject) and _is_drifted(subject) and _replaces(application.sync_options):
        problem = f'"{identity.name}" is out of sync and uses Replace or Force, so the next commit recreates its Jobs.'
        yield _finding_at(subject, "syncPolicy.syncOptions", problem, f"{remedy} Or remove that option then.")


def _render_restarts_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find the workloads that the sync after any commit recreates or suspends."""
    if not _may_sync_after_any_commit(subject):
        return
    identity = subject.resolved.identity
    if _is_drifted(subject) and (replaced := _replaced_by_annotation(subject)):
        problem = (
            f'"{identity.name}" is out of sync, so the next commit recreates {_titles(replaced)}, '
            "whose sync-options have Replace or Force."
        )
        remedy = f"{_how_to_limit_syncs(identity)} Or, between runs, take Replace and Force out of those sync-options."
        yield _finding_at(subject, "syncPolicy", problem, remedy)
    if _is_drifted(subject) and (hook_scenarios := _hooks_that_are_scenarios(subject)):
        problem = f'"{identity.name}" is out of sync, so the next commit reruns its hooks: {_titles(hook_scenarios)}.'
        yield _finding_at(subject, "syncPolicy", problem, _how_to_limit_syncs(identity))
    suspended = suspension.suspended_by_a_sync(_application(subject), _workloads(subject))
    # Kueue may admit a workload at any moment, which puts the Application out of sync.
    is_queued = any(QUEUE_LABEL in mapping(workload, "metadata", "labels") for workload in suspended)
    if suspended and (is_queued or _is_drifted(subject)):
        yield _suspension_finding(subject, suspended, "the sync after any commit")


def _render_reruns(subject: Subject) -> Iterator[Finding]:
    """Find the workloads that a sync suspends or recreates, and those that run again whenever a sync has failed."""
    name = subject.resolved.identity.name
    application = _application(subject)
    workloads = _workloads(subject)
    if suspended := suspension.suspended_by_a_sync(application, workloads):
        yield _suspension_finding(subject, suspended, "any sync")
    if _may_sync_after_any_commit(subject) and (replaced := _replaced_by_annotation(subject)):
        problem = f'any sync of "{name}" can recreate {_titles(replaced)}, whose sync-options have Replace or Force.'
        yield _finding_at(subject, "syncPolicy", problem, f"Remove that annotation. {_BETWEEN_RUNS}")
    hook_workloads = list(filter(hooks.is_hook, workloads))
    if hook_workloads and application.repeats_a_failed_sync:
        problem = (
            f'a failed hook or wave fails the sync of "{name}". Argo CD then repeats it, by default five times, '
            f"and each time runs {_titles(hook_workloads)} again."
        )
        remedy = f"Put `retry: {{}}` in its syncPolicy, which is a limit of 0. {_BETWEEN_RUNS}"
        yield _finding_at(subject, "syncPolicy", problem, remedy)


def _render_never_starts(subject: Subject) -> Iterator[Finding]:
    """Find a retry of hooks alone. Hooks are not compared, so it is never out of sync."""
    rendered = subject.built.checkout.render(subject.resolved).objects
    if rendered and all(map(hooks.is_hook, rendered)):
        problem = f'"{subject.resolved.identity.name}" renders only hooks, so Argo CD would never sync it.'
        remedy = "Set scenarios.by to `workload` in gitgen.yaml, since such a retry runs hooks as plain objects."
        yield Finding(problem, remedy, subject.resolved.file, kind=RefusalKind.NOT_APPLIED)


def _reruns(subject: Subject) -> Iterator[Finding]:
    """Find what runs a Job again that nobody asked for."""
    name = subject.resolved.identity.name
    if _application(subject).self_heals:
        problem = f'selfHeal brings back any Job of "{name}" at once when it is deleted or expires.'
        yield _finding_at(subject, "syncPolicy.automated.selfHeal", problem, f"Set selfHeal to false. {_BETWEEN_RUNS}")
    if _replaces(_application(subject).sync_options):
        problem = f'with Replace or Force, any sync of "{name}" can recreate its running Jobs.'
        yield _finding_at(subject, "syncPolicy.syncOptions", problem, f"Remove that option. {_BETWEEN_RUNS}")


def _revives_on_commit(subject: Subject) -> Iterator[Finding]:
    """Find an Application that any commit syncs, which brings back what is missing."""
    if _syncs_on_any_commit(subject):
        identity = subject.resolved.identity
        problem = f'any commit, gitgen\'s too, brings back a Job of "{identity.name}" that was deleted or has expired.'
        yield _finding_at(subject, "syncPolicy", problem, _how_to_limit_syncs(identity))


def _may_revive(subject: Subject) -> Iterator[Finding]:
    """Find an annotation on a single `source`, which Argo CD skips when a change in the cluster makes it refresh."""
    if _may_sync_after_any_commit(subject) and not _syncs_on_any_commit(subject):
        problem = (
            f'once any commit has landed, Argo CD may bring back a deleted Job of "{subject.resolved.identity.name}", '
            "in spite of its annotation."
        )
        remedy = (
            "Write `source` as `sources`, a list of one. Do that between runs, since it starts a sync, "
            "which brings back deleted Jobs and can suspend those that Kueue has admitted."
        )
        yield _finding_at(subject, "source", problem, remedy)


def _may_never_sync(subject: Subject) -> Iterator[Finding]:
    """Find an annotation that works only if the repository is registered, which a Secret alone would show."""
    application = _application(subject)
    has_folder_in_git = subject.resolved.chart.kind == "git"
    if has_folder_in_git and _syncs_new_commits(subject) and application.watched_paths:
        problem = f"whether Argo CD has this repository registered, which {PATHS_ANNOTATION} needs"
        remedy = f"{_REGISTER} If a change was passed over before that, sync it by hand, between runs."
        yield subject.built.finding(subject.resolved.file, ("metadata", "annotations"), problem, remedy)


def _keeps_old_run(subject: Subject) -> Iterator[Finding]:
    """Find an automated sync that does not prune."""
    if _application(subject).automates_without_pruning:
        problem = "without `prune: true`, Argo CD would keep the old Jobs beside the new."
        yield _finding_at(subject, "syncPolicy.automated", problem, "Set `prune: true` under syncPolicy.automated.")


def _follows_a_chart(subject: Subject) -> Iterator[Finding]:
    """Find a retry whose chart is neither in its own folder nor at an exact revision."""
    chart = subject.resolved.chart
    is_its_own = chart.kind == "git" and is_under(chart.name, subject.layout.folder)
    if not (is_its_own or chart.is_exact):
        yield follows_a_chart(subject.resolved)


FINDERS: RiskFinders = {
    Risk.NOT_APPLIED: not_applied,
    Risk.RESTARTS_ON_COMMIT: _restarts_on_commit,
    Risk.RERUNS: _reruns,
    Risk.FOLLOWS_A_CHART: _follows_a_chart,
    Risk.REVIVES_ON_COMMIT: _revives_on_commit,
    Risk.MAY_REVIVE: _may_revive,
    Risk.KEEPS_OLD_RUN: _keeps_old_run,
    Risk.MAY_NEVER_SYNC: _may_never_sync,
    Risk.RENDER_RESTARTS_ON_COMMIT: _render_restarts_on_commit,
    Risk.RENDER_NEVER_STARTS: _render_never_starts,
    Risk.RENDER_RERUNS: _render_reruns,
}


def _application(subject: Subject) -> Application:
    return Application(subject.resolved.manifest)


def _finding_at(subject: Subject, field: str, problem: str, remedy: str) -> Finding:
    """A finding at a field of the Application's spec, which is given with dots."""
    return subject.built.finding(subject.resolved.file, ("spec", *field.split(".")), problem, remedy)


def _syncs_new_commits(subject: Subject) -> bool:
    """Whether the Application follows the branch that gitgen commits to, and syncs by itself."""
    return subject.resolved.follows_commits and _application(subject).automated


def _syncs_on_any_commit(subject: Subject) -> bool:
    """Whether a commit to the overlay gives the Application a new revision, which is synced if anything differs."""
    if not _syncs_new_commits(subject):
        return False
    file_of_a_retry = posixpath.join(subject.built.overlay.folder, "a-retry", VALUES_NAME)
    return sources.watches_any(subject.built, _application(subject), [file_of_a_retry])


def _may_sync_after_any_commit(subject: Subject) -> bool:
    """Whether a commit to the overlay is synced at once or, with a single `source`, on a change in the cluster."""
    is_single = not _application(subject).has_source_list
    return _syncs_on_any_commit(subject) or (is_single and _syncs_new_commits(subject))


def _replaces(options: Iterable[str]) -> bool:
    return not _REPLACING_OPTIONS.isdisjoint(options)


def _is_drifted(subject: Subject) -> bool:
    return bool(subject.sync and subject.sync.drifted)


def _workloads(subject: Subject) -> list[Document]:
    """Render the release, and give the workloads that a sync makes."""
    rendered = subject.built.checkout.render(subject.resolved).objects
    return hooks.synced_workloads(rendered, subject.built.config.known_kinds)


def _replaced_by_annotation(subject: Subject) -> list[Document]:
    """The workloads that ask for Replace or Force themselves, where the Application does not for all."""
    application = _application(subject)
    if _replaces(application.sync_options):
        return []
    return [workload for workload in _workloads(subject) if _replaces(application.options_for(workload))]


def _hooks_that_are_scenarios(subject: Subject) -> list[Document]:
    """The workloads that are hooks, without those that lack the label by which a scenario is known."""
    label = subject.built.config.scenarios.naming_label
    hook_workloads = filter(hooks.is_hook, _workloads(subject))
    return [workload for workload in hook_workloads if not label or objects.scenario_of(workload, label)]


def _titles(workloads: Iterable[Document]) -> str:
    return some([objects.title(workload) for workload in workloads], _MOST_NAMED)


def _suspension_finding(subject: Subject, workloads: list[Document], occasion: str) -> Finding:
    identity = subject.resolved.identity
    rules = ", ".join(json.dumps(field.rule).replace('"', "") for field in suspension.fields_of(workloads))
    problem = (
        f'"{identity.name}" renders `suspend: true` for {_titles(workloads)}, '
        f"so {occasion} suspends again what Kueue has admitted."
    )
    remedy = (
        f"Add `ignoreDifferences: [{rules}]` to its spec, and {suspension.RESPECT_OPTION} to its syncOptions. "
        f"During a run, first add both with `kubectl -n {identity.namespace} edit application {identity.name}`, "
        "since the commit can itself start a sync."
    )
    return _finding_at(subject, "syncPolicy", problem, remedy)


def _how_to_limit_syncs(identity: Identity) -> str:
    """The remedy for an Application that any commit syncs, which the commit that mends it does too."""
    patch = """--type=merge -p '{"spec":{"syncPolicy":{"automated":null}}}'"""
    return (
        f"For this run, first run `kubectl -n {identity.namespace} patch application {identity.name} {patch}`. "
        "If nothing puts that back, commit the removal of syncPolicy.automated. "
        f"Between runs, pin its revision, or use `sources` and the annotation {PATHS_ANNOTATION}, "
        "naming its chart and values files (see docs/argo-cd.md). "
        f"{_REGISTER}"
    )
