"""How attempts ended, with what their jobs said."""

from collections.abc import Sequence

from msgspec.structs import replace

from gitgen.assess.assess import Assessment
from gitgen.cluster.source import container_key
from gitgen.core import failures
from gitgen.core.disclosure import Author, may_quote
from gitgen.core.excerpt import DEFAULT_LINES, LONGEST_LINE
from gitgen.core.judge import Verdict
from gitgen.core.model import State
from gitgen.core.records import Retried
from gitgen.core.text import as_on_a_terminal, redact
from gitgen.system.process import hide_tokens
from gitgen.workspace.workspace import Workspace


def _logs(workspace: Workspace, assessment: Assessment, verdicts: Sequence[Verdict]) -> dict[str, str]:
    failed = [v for v in verdicts if v.workload and v.workload.outcome.state is State.FAILED]
    source = workspace.clusters.source(assessment.target.environment)
    return workspace.logs.of(source, assessment.release.namespace, failed)


def _ending(assessment: Assessment, verdict: Verdict, log: str | None, lines: int) -> Retried:
    workload = verdict.workload
    if workload and workload.place and workload.place.message:
        workload = replace(
            workload, place=replace(workload.place, message=hide_tokens(as_on_a_terminal(workload.place.message)))
        )
    ending = failures.ending_of(verdict.name, verdict.attempt, verdict.outcome, workload, log, lines)
    kept = assessment.contents.signatures.get(container_key(assessment.release.namespace, verdict.outcome))
    return replace(ending, signature=kept or ending.signature)


def signatures(assessment: Assessment) -> dict[str, str]:
    """By container, the signature of each termination message, so that a snapshot without the text can give it."""
    found = {}
    for verdict in assessment.judgement.verdicts:
        if verdict.outcome.cause in failures.TOLD_BY_THE_JOB:
            signature = _ending(assessment, verdict, None, 0).signature
            if signature:
                found[container_key(assessment.release.namespace, verdict.outcome)] = signature
    return found


def to_show(
    workspace: Workspace, assessment: Assessment, verdicts: Sequence[Verdict], lines: int = DEFAULT_LINES
) -> dict[str, Retried]:
    """By scenario, for the terminal and the report."""
    logs = _logs(workspace, assessment, verdicts)
    return {verdict.name: _ending(assessment, verdict, logs.get(verdict.name), lines) for verdict in verdicts}


def to_publish(workspace: Workspace, assessment: Assessment, verdicts: Sequence[Verdict]) -> dict[str, Retried]:
    """By scenario, for git, pull requests, notifications and the served page. A job's text needs `logLines`."""
    count = assessment.release.config.policy.log_lines
    unexplained = [
        v
        for v in verdicts
        if v.outcome.cause in failures.TOLD_BY_THE_JOB and not failures.explains(failures.message_of(v.workload))
    ]
    logs, found = _logs(workspace, assessment, verdicts if count else unexplained), {}
    for verdict in verdicts:
        log = logs.get(verdict.name)
        ending = _ending(assessment, verdict, log, min(count, DEFAULT_LINES))
        tail = redact(log).splitlines()[-count:] if log and count else []
        text = "".join(f"{line[:LONGEST_LINE].rstrip()}\n" for line in tail) or None
        notes = ("its log could not be read",) * bool(count and log is None and verdict.outcome.pod)
        if may_quote(Author.JOB, job_text=bool(count)):
            found[verdict.name] = replace(ending, log=text, notes=notes)
        else:
            found[verdict.name] = failures.without_text(ending)
    return found
