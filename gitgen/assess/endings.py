"""How attempts ended, with as much of what their jobs said as the reader may see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from msgspec.structs import replace

from gitgen.cluster.source import container_key
from gitgen.core import failures
from gitgen.core.disclosure import Author, may_quote
from gitgen.core.excerpt import DEFAULT_LINES, LONGEST_LINE
from gitgen.core.indexes import account_of
from gitgen.core.model import State, Workload
from gitgen.core.policy import LOG_UNREAD
from gitgen.core.records import Retried
from gitgen.core.text import as_on_a_terminal, redact
from gitgen.core.verdicts import Verdict
from gitgen.system.process import hide_tokens


class JobText(Enum):
    """Who the evidence is for, which decides how much of a job's own text it holds."""

    NONE = auto()  # for a view that shows none, so no log is read
    PUBLISHED = auto()  # for git, pull requests, notifications and the served page, which need `logLines`
    SHOWN = auto()  # for the person who runs the command, and who could read the logs anyway


@dataclass(frozen=True)
class Endings:
    """Gathers the evidence of one release's attempts."""

    namespace: str
    read_logs: Callable[[Sequence[Verdict]], Mapping[str, str]]  # gives them by scenario
    log_lines: int  # how many may be published
    kept_signatures: Mapping[str, str]  # by container, those that a snapshot holds in the place of messages

    def of(self, verdicts: Sequence[Verdict], text: JobText, lines: int = DEFAULT_LINES) -> dict[str, Retried]:
        """By scenario, how each of these attempts ended. `lines` is how many of a log to pick, if it is shown."""
        logs = self.read_logs([verdict for verdict in verdicts if self._needs_log(verdict, text)])
        endings = {}
        for verdict in verdicts:
            log = logs.get(verdict.name)
            if text is JobText.SHOWN:
                endings[verdict.name] = self._ending(verdict, log, lines)
            elif text is JobText.PUBLISHED and may_quote(Author.JOB, job_text=self.log_lines > 0):
                endings[verdict.name] = self._with_end_of_log(verdict, log)
            else:
                endings[verdict.name] = failures.without_text(self._ending(verdict, log, lines=0))
        return endings

    def container_key(self, verdict: Verdict) -> str:
        """The key of the container that decided a verdict, among a snapshot's logs and signatures."""
        return container_key(verdict.workload.namespace if verdict.workload else self.namespace, verdict.outcome)

    def _needs_log(self, verdict: Verdict, text: JobText) -> bool:
        has_failed = verdict.workload is not None and verdict.workload.outcome.state is State.FAILED
        if text is JobText.NONE or not has_failed:
            return False
        if text is JobText.SHOWN or self.log_lines:
            return True
        # The log stays out, but it gives the signature if the termination message does not.
        is_explained = failures.explains(failures.message_of(verdict.workload))
        return verdict.outcome.cause in failures.TOLD_BY_THE_JOB and not is_explained

    def _ending(self, verdict: Verdict, log: str | None, lines: int) -> Retried:
        workload = _without_tokens(verdict.workload) if verdict.workload else None
        ending = failures.ending_of(verdict.name, verdict.attempt, verdict.outcome, workload, log, lines)
        if account := account_of(verdict.workloads):
            ending = replace(ending, indexes=account)
        if workload and workload.namespace != self.namespace:
            ending = replace(ending, namespace=workload.namespace)
        kept = self.kept_signatures.get(self.container_key(verdict))
        return replace(ending, signature=kept) if kept else ending

    def _with_end_of_log(self, verdict: Verdict, log: str | None) -> Retried:
        ending = self._ending(verdict, log, min(self.log_lines, DEFAULT_LINES))
        if log is None:
            return replace(ending, notes=(LOG_UNREAD,)) if verdict.outcome.pod else ending
        last_lines = redact(log).splitlines()[-self.log_lines :]
        text = "".join(f"{line[:LONGEST_LINE].rstrip()}\n" for line in last_lines)
        return replace(ending, log=text or None)


def _without_tokens(workload: Workload) -> Workload:
    """The workload, without gitgen's own tokens in its termination message."""
    if workload.place is None or not workload.place.message:
        return workload
    message = hide_tokens(as_on_a_terminal(workload.place.message))
    return replace(workload, place=replace(workload.place, message=message))
