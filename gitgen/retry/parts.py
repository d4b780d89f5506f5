"""Building and checking a retry, in as many releases as its size needs."""

from dataclasses import replace
from functools import partial

import msgspec

from gitgen.assess.assess import Assessment
from gitgen.assess.endings import to_publish
from gitgen.assess.plan import Plan
from gitgen.assess.specs import failed_specs
from gitgen.core.errors import TooLarge
from gitgen.core.policy import Request
from gitgen.core.records import Attempt
from gitgen.manifests.rendering import Renderer
from gitgen.retry.build import build
from gitgen.retry.check import check
from gitgen.retry.record import Part, part_of
from gitgen.system.background import in_background
from gitgen.workspace.workspace import Workspace


def build_and_check(
    workspace: Workspace, assessment: Assessment, planned: Plan, request: Request, renderer: Renderer | None
) -> list[Part]:
    """One, unless that is too large. Then each half is tried, on top of the parts before it."""
    made: list[Part] = []
    verdicts = [decision.verdict for decision in planned.chosen]
    # These are read while Helm renders.
    specs = in_background(partial(failed_specs, workspace, assessment, verdicts if renderer else []))
    endings = in_background(partial(to_publish, workspace, assessment, verdicts))
    waiting = [[verdict.name for verdict in verdicts]]
    while waiting:
        names = waiting.pop(0)
        share = _share(planned, set(names), {retried.name for part in made for retried in part.record.scenarios})
        try:
            built = build(workspace, assessment, share, request, renderer)
            checked = check(workspace, assessment, share, built, renderer, specs)
        except TooLarge:
            if not all(halves := _halves(names, assessment.release.spec.groups)):
                raise
            waiting[:0] = halves
            continue
        made.append(part_of(assessment, share, checked, request, endings.result()))
        assessment = _with(assessment, made[-1], rendered=bool(renderer)) if waiting else assessment
    return made


def _halves(names: list[str], groups: list[set[str]]) -> list[list[str]]:
    first = set(names[: len(names) // 2])
    first = first.union(*(group for group in groups if group & first))
    return [[name for name in names if name in first], [name for name in names if name not in first]]


def _share(planned: Plan, names: set[str], done: set[str]) -> Plan:
    decisions = [
        msgspec.structs.replace(each, retry=False) if each.retry and each.verdict.name not in names else each
        for each in planned.decisions
        if each.verdict.name not in done
    ]
    return replace(planned, decisions=decisions)


def _with(assessment: Assessment, part: Part, *, rendered: bool) -> Assessment:
    release, names = assessment.release, frozenset(retried.name for retried in part.record.scenarios)
    attempt = Attempt(part.record, release.layout(part.record.name).folder, names, deployed=True)
    return replace(
        assessment,
        release=release.after(part.files, run_kustomize=rendered),
        records=msgspec.structs.replace(assessment.records, attempts=(*assessment.records.attempts, attempt)),
        has_uncommitted_parts=True,
    )
