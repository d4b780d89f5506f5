"""The commit message and the pull request of a retry."""

import re
from collections import Counter
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from gitgen.assess.assess import Assessment
from gitgen.assess.plan import Plan
from gitgen.checks import what_ran
from gitgen.core import templates
from gitgen.core.differences import Origin
from gitgen.core.durations import format_duration
from gitgen.core.failures import FailureGroup, count_of, grouped
from gitgen.core.links import links_of
from gitgen.core.model import State
from gitgen.core.records import Retried, RetryRecord
from gitgen.core.text import inert, markdown, one_line, printable, some
from gitgen.system.files import decode, read_bytes
from gitgen.workspace.workspace import Workspace

MOST_COMMIT_LINES, MOST_GROUPS = 200, 10


def with_trailers(text: str, assessment: Assessment, plan_hash: str, **more: str) -> str:
    fields = {
        "Release": assessment.release.name,
        "Environment": assessment.target.environment.name,
        "Run": assessment.judgement.run.id,
        **more,
        "Plan": plan_hash,
    }
    return (
        printable(text).strip()
        + "\n\n"
        + "".join(f"Gitgen-{name}: {inert(one_line(value))}\n" for name, value in fields.items())
    )


def _fenced(log: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", log)), default=0))
    return "\n".join([fence, *(f" {line}" for line in inert(log).replace("<!--", "<!\u200b--").splitlines()), fence])


class Messages:
    def __init__(self, workspace: Workspace, assessment: Assessment, planned: Plan, record: RetryRecord) -> None:
        self.root, self.assessment, self.planned, self.record = workspace.repo.root, assessment, planned, record
        self.verdicts = {decision.verdict.name: decision.verdict for decision in planned.decisions}
        self.groups = grouped(record.scenarios, record.run, assessment.records.endings())

    def _template(self, name: str) -> tuple[str, str]:
        own = getattr(self.assessment.target.environment.config.templates, name)
        if own:
            return decode(read_bytes(self.root / own), own), own
        return files("gitgen.retry").joinpath(f"{name}.jinja").read_text("utf-8"), name

    def _scenario(self, retried: Retried, text: Callable[[str], str]) -> dict[str, Any]:
        verdict, times = self.verdicts[retried.name], retried.times
        began = times and (times.admitted or times.created)
        return {
            "name": text(retried.name),
            "cause": text(f"runs together with {retried.together_with}")
            if retried.together_with
            else str(retried.cause or retried.state),
            "reason": text(retried.reason),
            "exitCode": retried.exit_code,
            "runTime": format_duration((times.ended - began).total_seconds())
            if times and times.ended and began
            else None,
            "earlier": [str(before.cause or before.state) for before in verdict.earlier],
            "rule": retried.rule and text(retried.rule),
            "changes": [text(str(change)) for change in retried.changes],
            "notes": [text(note) for note in retried.notes],
            "log": retried.log and _fenced(retried.log),
        }

    def _group(self, group: FailureGroup, text: Callable[[str], str]) -> dict[str, Any]:
        release, config = self.assessment.release, self.assessment.target.environment.config
        first = next(retried for retried in self.record.scenarios if retried.name == group.scenarios[0])
        command = f"kubectl -n {release.namespace} logs {first.pod} -c {first.container}"
        return {
            "count": len(group.scenarios),
            "scenarios": text(some(group.scenarios, 3)),
            "cause": str(group.cause),
            "reason": text(group.reason),
            "line": group.line and text(group.line),
            "signature": group.signature,
            "seen": group.seen,
            "repeated": len(group.repeated),
            "example": text(first.name),
            "excerpt": _fenced("\n".join(first.excerpt)) if first.excerpt else None,
            "links": {
                text(n): url for n, url in links_of(config.links, release.name, release.namespace, first).items()
            },
            "logCommand": command if first.pod and first.container and re.fullmatch(r"[\w .-]+", command) else None,
        }

    def _variables(self, text: Callable[[str], str], most: int) -> dict[str, Any]:
        """Everything is made safe here, so that a user's template cannot get that wrong."""
        record, release = self.record, self.assessment.release
        others = [decision for decision in self.planned.decisions if not decision.retry]
        states = Counter(decision.verdict.outcome.state for decision in others)
        held = [d for d in others if d.verdict.outcome.state not in (State.PASSED, State.RUNNING, State.WAITING)]
        outcomes = (self.verdicts[retried.name].outcome for retried in record.scenarios)
        logs = [
            f"kubectl -n {release.namespace} logs {o.pod} -c {o.container}" for o in outcomes if o.pod and o.container
        ]
        first = record.scenarios[0]
        by_name = f"{first.workload.kind.lower()}/{first.workload.name}" if first.workload else f"job/{first.name}"
        which = f"-l {release.spec.label}={first.name}" if release.spec.naming_label else by_name
        logs = logs or [f"kubectl -n {release.namespace} logs {which} --tail=-1"]
        differences = [text(each.describe(len(record.scenarios))) for each in record.differences]
        unexplained = sum(each.source is Origin.UNEXPLAINED for each in record.differences)  # these come first
        notes: dict[str, list[str]] = {}
        for retried in record.scenarios:
            for note in retried.notes:
                notes.setdefault(note, []).append(retried.name)
        return {
            "name": record.name,
            "release": text(record.release),
            "environment": text(record.environment),
            "run": text(record.run),
            "count": len(record.scenarios),
            "total": len(self.planned.decisions),
            "running": states[State.RUNNING],
            "passed": states[State.PASSED],
            "scenarios": [self._scenario(retried, text) for retried in record.scenarios[:most]],
            "failureCount": count_of(self.groups) if self.groups else None,
            "groups": [self._group(group, text) for group in self.groups[: min(most, MOST_GROUPS)]],
            "moreGroups": max(0, len(self.groups) - min(most, MOST_GROUPS)),
            "hasText": bool(release.config.policy.log_lines),
            "sharedNotes": [
                {"scenarios": text(some(names, 3)), "note": text(note)} for note, names in list(notes.items())[:most]
            ],
            "heldCount": len(held),
            "held": [
                {"name": text(d.verdict.name), "state": str(d.verdict.outcome.state), "reason": text(d.reason)}
                for d in held[:most]
            ],
            "changes": [text(str(change)) for change in record.changes],
            "chart": record.chart and text(record.chart),
            "unexplained": differences[: min(unexplained, most)],
            "differences": differences[unexplained:][:most],
            "moreDifferences": max(0, unexplained - most) + max(0, len(differences) - unexplained - most),
            "compared": what_ran.CHECK.claim in record.checks,
            "checks": list(record.checks),
            "notChecked": [text(str(each)) for each in record.not_checked],
            "notes": [text(note) for note in record.notes],
            "logCommands": [line for line in logs if re.fullmatch(r"[\w ./=-]+", line)][: min(most, 10)],
        }

    def commit(self, plan_hash: str) -> str:
        variables = self._variables(lambda text: inert(one_line(text)), MOST_COMMIT_LINES)
        text = templates.render(*self._template("commit"), **variables)
        return with_trailers(
            text if text.strip() else self.record.name, self.assessment, plan_hash, Retry=self.record.name
        )

    def body(self, limit: int) -> str:
        template, most = self._template("body"), 200
        while len((text := templates.render(*template, **self._variables(markdown, most))).encode()) > limit and most:
            most //= 2
        return text.encode()[:limit].decode(errors="ignore")
