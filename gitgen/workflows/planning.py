"""Gathering what the planner needs: values carried forward, logs and scripts."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from gitgen.cluster.contents import Source
from gitgen.core.durations import parse_duration
from gitgen.core.judge import Verdict
from gitgen.core.paths import drop_path, get_path, set_path
from gitgen.core.policy import Decision, Planner, Request, ScriptAnswer
from gitgen.core.records import Attempt
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import Values, differences, merge
from gitgen.delivery.release import Release
from gitgen.system.patience import request_timeout
from gitgen.system.process import hide_tokens
from gitgen.workflows.scripts import run_script
from gitgen.workflows.survey import Survey, retry_values
from gitgen.workflows.workspace import Workspace

Declined = Callable[[Verdict], str | None]


@dataclass(frozen=True)
class Carried:
    """The values as they last ran, with every rewrite, `--set` and reviewer's edit so far."""

    root: Values  # without the scenarios
    entries: dict[str, Any]
    newest: Attempt | None

    def with_retry_values(self, release: Release) -> Values:
        """Apply only what is new in retryValues, so that an older one does not undo a later fix."""
        wanted = release.config.retry_values or {}
        if self.newest is None:
            return merge(self.root, wanted)
        root, applied = self.root, self.newest.record.retry_values or {}
        for path, _, new in differences(applied, wanted):
            new = get_path(release.base.start, path) if new is None else new
            root = drop_path(root, path) if new is None else set_path(root, path, new)
        return root


def carried(release: Release, attempts: Iterable[Attempt]) -> Carried:
    root, entries, newest = release.base.start, dict(release.entries), None
    for newest in (attempt for attempt in attempts if attempt.deployed):
        root, theirs = retry_values(release, newest.folder)
        entries.update(theirs)
    return Carried(without_scenarios(release.spec, root), entries, newest)


def fetch_logs(source: Source, namespace: str, verdicts: Sequence[Verdict], known: dict[Any, Any]) -> dict[str, str]:
    """By scenario. One that cannot be had, or not in time, is left out."""
    deadline = time.monotonic() + request_timeout()

    def fetch(verdict: Verdict) -> str | None:
        pod, container = verdict.outcome.pod, verdict.outcome.container
        key = ("log", namespace, pod, container, verdict.workload and verdict.workload.uids[0])
        if pod and container and known.get(key) is None and time.monotonic() < deadline:
            text = source.log(namespace, pod, container)
            known[key] = text and hide_tokens(text)
        return known.get(key)

    with ThreadPoolExecutor(8) as pool:
        logs = zip(verdicts, pool.map(fetch, verdicts), strict=True)
        return {verdict.name: text for verdict, text in logs if text is not None}


@dataclass(frozen=True)
class Plan:
    decisions: list[Decision]
    carried: Carried
    logs: dict[str, str]

    @property
    def chosen(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.retry]


def plan(workspace: Workspace, survey: Survey, request: Request = Request(), declined: Declined | None = None) -> Plan:  # noqa: B008
    release, policy = survey.release, survey.release.config.policy
    start = carried(release, survey.judgement.run.story.attempts)
    wanted = [v for v in survey.judgement.verdicts if v.outcome.pod and policy.needs_log(v)]
    logs = fetch_logs(workspace.source(survey.target.environment), release.namespace, wanted, workspace.memo)

    def script(path: str, given: Values) -> ScriptAnswer:
        key = ("script", path, survey.run, json.dumps(given))
        if key not in workspace.memo:
            workspace.memo[key] = run_script(
                workspace.repo.root / path, given, parse_duration(policy.script_timeout).total_seconds()
            )
        answer: ScriptAnswer = workspace.memo[key]
        return answer

    planner = Planner(
        release.name,
        policy,
        release.spec,
        survey.judgement,
        start.entries,
        survey.seen.now,
        request,
        declined or (lambda _: None),
        logs,
        script,
    )
    decisions = planner.plan()
    if survey.unknown_retry:
        held = f"the cluster has {survey.unknown_retry}, and this clone does not; pull first"
        decisions = [
            replace(decision, retry=False, held=held) if decision.retry else decision for decision in decisions
        ]
    return Plan(decisions, start, logs)
