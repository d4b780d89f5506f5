"""After every patch, the retry is what its record and its values file say."""

from collections.abc import Iterator
from contextlib import suppress

from gitgen.checks import applied
from gitgen.checks.candidate import SPARE_RETRIES, Candidate
from gitgen.checks.check import Check
from gitgen.checks.results import Note, Remark
from gitgen.core.errors import UsageError
from gitgen.core.naming import LABEL_LIMIT
from gitgen.core.paths import Path, format_path
from gitgen.core.refusals import RefusalKind
from gitgen.core.values import differences
from gitgen.engines.protocol import Risk
from gitgen.manifests.model import Finding
from gitgen.system.yaml_read import load_map

_MOST_STEPS_SHOWN = 3  # of a path


def _examine(candidate: Candidate) -> Iterator[Remark]:
    yield from _changed_by_the_build(candidate)
    if finding := _wrong_values(candidate):
        yield finding
        return
    retry = candidate.retry
    release = candidate.after
    for risk in release.risks(Risk.RESTARTS_ON_COMMIT, Risk.RERUNS, Risk.REVIVES_ON_COMMIT, of=retry):
        yield Finding(risk.problem, f"Take that setting off the retry. {SPARE_RETRIES}", risk.file, risk.line)
    yield from lost_pin(candidate)
    yield from release.risks(Risk.NEVER_STARTS, of=retry, layout=candidate.layout)
    if candidate.render:
        with suppress(UsageError):  # the checks of the render explain that
            yield from release.risks(Risk.RENDER_NEVER_STARTS, of=retry)
            for risk in release.risks(Risk.RENDER_RERUNS, of=retry):
                yield Note(f"{risk.problem} {risk.remedy}")


def lost_pin(candidate: Candidate) -> list[Finding]:
    """Find a retry that is declared to be pinned, and is not once it is built."""
    if not candidate.declared.is_pinned:
        return []
    return candidate.after.risks(Risk.FOLLOWS_A_CHART, of=candidate.retry, layout=candidate.layout)


def _patching_file(candidate: Candidate) -> str:
    """The file in which to look for whatever changed the retry."""
    return candidate.after.built.overlay.parent or candidate.layout.manifest


def _changed_by_the_build(candidate: Candidate) -> Iterator[Finding]:
    """Find where building the overlay renames the retry, pauses it, or makes its name too long."""
    retry = candidate.retry
    built = retry.identity
    name = candidate.declared.name
    if built != candidate.declared.identity:
        yield Finding(
            f"once built, {name} is {built.namespace}/{built.name} with the release name {built.release_name} in "
            f"{built.target_namespace}, unlike its record.",
            f"Keep its names as gitgen wrote them. {SPARE_RETRIES}",
            _patching_file(candidate),
        )
    if retry.paused:
        yield Finding(
            f"once built, {name} has {retry.paused}, so it would never start.",
            f"Undo that. {SPARE_RETRIES}",
            _patching_file(candidate),
        )
    if len(built.name) > LABEL_LIMIT:
        remedy = "Shorten retryName in gitgen.yaml."
        yield Finding(f"{built.name} is too long for a label.", remedy, candidate.layout.manifest)


def _wrong_values(candidate: Candidate) -> Finding | None:
    """Find why the values file does not say what the retry would run."""
    if candidate.retry.chart.is_folder:
        return _edited_after_rendering(candidate)
    return _overridden(candidate) or _other_scenarios(candidate)


def _edited_after_rendering(candidate: Candidate) -> Finding | None:
    if not candidate.declared.values_edited:
        return None
    return Finding(
        "this was edited, and the manifests beside it were rendered before that.",
        "Undo the edit. Change kustomization.yaml instead, or run `gitgen retry --set` again.",
        candidate.values_file,
    )


def _overridden(candidate: Candidate) -> Finding | None:
    path = _first_overridden_path(candidate)
    if path is None:
        return None
    shown = format_path(path[:_MOST_STEPS_SHOWN])
    problem = f"once built, {candidate.declared.name} does not use {shown} from {candidate.values_file}."
    if candidate.is_in_scenarios(path):
        problem += " It could rerun scenarios that did not fail."
    remedy = f"Remove what overrides that file from the manifest, or make the copies equal. {SPARE_RETRIES}"
    return Finding(problem, remedy, _patching_file(candidate))


def _first_overridden_path(candidate: Candidate) -> Path | None:
    """The first path at which Helm would not get what the values file says."""
    retry = candidate.retry
    file = candidate.values_file
    written = load_map(candidate.after.built.tree.text(file), file)
    for change in differences(retry.resolve(written), retry.helm_values):
        # Lower layers and Argo CD's variables add keys, but nothing may change what the file says.
        may_add_here = not (retry.values_copied or candidate.is_in_scenarios(change.path))
        if change.old is not None or not may_add_here:
            return change.path
    return None


def _other_scenarios(candidate: Candidate) -> Finding | None:
    release = candidate.after
    declared = candidate.declared
    entries = release.picking.scenarios_in(candidate.retry, candidate.values_file)
    if entries is None:
        return None
    scenarios = entries - declared.supporting
    if scenarios == declared.scenarios:
        return None
    return Finding(
        f"its scenarios differ from its record: {declared.mismatch(scenarios)}.",
        f"Make {release.spec.path} there and `scenarios` in retry.yaml agree, "
        "or close this and run `gitgen retry` again.",
        candidate.values_file,
    )


CHECK = Check("its built manifest uses its values file", _examine, RefusalKind.OVERRIDDEN, after=applied.CHECK)
