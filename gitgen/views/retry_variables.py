"""The variables that the templates of a retry's commit and pull request may use. Users' templates rely on them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from gitgen.core.boxes import ticked_box
from gitgen.core.differences import Origin
from gitgen.core.durations import format_duration
from gitgen.core.failure_groups import FailureGroup, count_of, grouped
from gitgen.core.failure_keys import recorded_key
from gitgen.core.indexes import with_account
from gitgen.core.links import links_of
from gitgen.core.model import UNDER_WAY, State, Times, beyond_state
from gitgen.core.pins import PinKind
from gitgen.core.proposed import ProposedRetry
from gitgen.core.rechecks import ADDED_BY_AN_EDIT
from gitgen.core.records import Held, Retried, RetryRecord
from gitgen.core.shared_nodes import shared_nodes
from gitgen.core.text import inert, some
from gitgen.views import wording
from gitgen.views.retry_boxes import Box, boxes_of, has_many
from gitgen.views.retry_changes import change_lines

Variables = dict[str, Any]

_MOST_GROUPS = 10
_MOST_LOG_COMMANDS = 10
# A command with any other character is left out, since a name in it could mean something to a shell.
_SAFE_COMMAND = re.compile(r"[\w ./=-]+")
_POINTER_TO_DOCS = re.compile(r" \((see )?docs/[\w/-]+\.md\)")


@dataclass(frozen=True)
class RetryVariables:
    """Works out the variables. All text is made safe here, so that a user's template cannot get that wrong."""

    retry: ProposedRetry
    safe: Callable[[str], str]  # escapes one line for the message at hand
    most_rows: int  # of any one list
    may_untick: bool = True  # False where there is no room for the marks of the boxes

    @property
    def record(self) -> RetryRecord:
        return self.retry.record

    def all(self) -> Variables:
        record = self.record
        return {
            "name": record.name,
            "release": self.safe(record.release),
            "environment": self.safe(record.environment),
            "run": self.safe(record.run),
            "count": len(record.scenarios),
            "total": len(record.scenarios) + len(self.retry.others),
            "scenarios": [self._scenario(retried) for retried in record.scenarios[: self.most_rows]],
            "hasText": self.retry.subject.publishes_job_text,
            "sharedNotes": self._shared_notes(),
            "changes": [self.safe(str(change)) for change in record.changes],
            "chart": self.safe(record.chart) if record.chart else None,
            "pin": self.safe(wording.pin(record.pin)) if record.pin else None,
            "pinned": record.pin is not None and record.pin.holds,
            "copiesChart": record.pin is not None and record.pin.kind is PinKind.COPY,
            "compared": self.retry.was_compared,
            "checks": list(record.checks),
            "notChecked": [self.safe(str(unchecked)) for unchecked in record.not_checked],
            "notes": [self._note(note) for note in record.notes],
            "logCommands": self._log_commands()[: min(self.most_rows, _MOST_LOG_COMMANDS)],
            **self._about_the_boxes(),
            **self._about_the_others(),
            **self._about_the_errors(),
            **self._about_the_differences(),
        }

    @cached_property
    def _errors(self) -> list[FailureGroup]:
        return grouped(self.record.scenarios, self.record.run, self.retry.recorded_endings)

    def _note(self, note: str) -> str:
        """A note without its path into gitgen's manual, which leads nowhere from the user's repository."""
        return self.safe(_POINTER_TO_DOCS.sub("", note))

    def _about_the_boxes(self) -> Variables:
        boxes = boxes_of(self.record, self._errors)
        left_out = boxes[self.most_rows :]
        return {
            "boxes": [self._box(box) for box in boxes[: self.most_rows]],
            "boxesAreErrors": has_many(self.record),
            "withoutBox": sum(len(box.members) + len(box.partners) for box in left_out),
        }

    def _box(self, box: Box) -> Variables:
        """A box tells of its first scenario, and leaves out what may differ for its others."""
        first = box.members[0]
        names = [member.name for member in box.members]
        keys = [recorded_key(member, self.record.run) for member in box.members]
        about_the_first = self._scenario(first)
        is_alone = len(names) == 1
        error = box.error
        # What an edit has added has no recorded failure to decline.
        may_untick = self.may_untick and first.reason != ADDED_BY_AN_EDIT
        return {
            "box": ticked_box(keys) if may_untick else "",
            "count": len(names),
            "scenarios": self.safe(some(names, 3)),
            "partners": self.safe(some(list(box.partners), 3)),
            "cause": about_the_first["cause"],
            "reason": about_the_first["detail"] if is_alone else self.safe(_beyond_cause(first, first.reason)),
            "runTime": about_the_first["runTime"] if is_alone else None,
            "earlier": about_the_first["earlier"] if is_alone else [],
            "line": self.safe(first.line) if first.line else None,
            "signature": error.signature if error else None,
            "seen": error.seen if error else None,
            "repeated": len(set(error.repeated).intersection(names)) if error else 0,
            "links": self._links(first),
        }

    def _links(self, retried: Retried) -> dict[str, str]:
        subject = self.retry.subject
        links = links_of(subject.links, subject.release, subject.namespace, retried)
        return {self.safe(title): url for title, url in links.items()}

    def _scenario(self, retried: Retried) -> Variables:
        cause = str(retried.cause or retried.state)
        if retried.together_with:
            cause = self.safe(f"runs together with {retried.together_with}")
        reason = with_account(retried.reason, retried.indexes)
        return {
            "name": self.safe(retried.name),
            "cause": cause,
            "reason": self.safe(reason),
            "detail": self.safe(_beyond_cause(retried, reason)),
            "exitCode": retried.exit_code,
            "runTime": _run_time(retried.times or Times()),
            "earlier": wording.earlier_endings(self.retry.retried_after(retried)),
            "rule": self.safe(retried.rule) if retried.rule else None,
            "changes": [self.safe(str(change)) for change in retried.changes],
            "notes": [self._note(note) for note in retried.notes],
            "log": _fenced(retried.log) if retried.log else None,
        }

    def _shared_notes(self) -> list[Variables]:
        """Each note on a scenario once, with the scenarios that have it."""
        names_by_note = defaultdict(list)
        for retried in self.record.scenarios:
            for note in retried.notes:
                names_by_note[note].append(retried.name)
        shown = list(names_by_note.items())[: self.most_rows]
        return [{"scenarios": self.safe(some(names, 3)), "note": self._note(note)} for note, names in shown]

    def _about_the_others(self) -> Variables:
        """What the retry leaves alone."""
        others = self.retry.others
        states = Counter(others.values())
        reasons = {name: held for held in self.record.held for name in held.scenarios}
        held = [name for name, state in others.items() if state not in (State.PASSED, *UNDER_WAY)]
        return {
            "running": states[State.RUNNING],
            "passed": states[State.PASSED],
            "declined": self.safe(some([declined.name for declined in self.record.declined])),
            "heldCount": len(held),
            "held": [self._held(name, reasons.get(name)) for name in held[: self.most_rows]],
        }

    def _held(self, name: str, held: Held | None) -> Variables:
        reason = self.safe(held.reason) if held else ""
        if held and held.declined_in:
            # Escaping breaks the address of any pull request, and this one is to be followed.
            reason = reason.replace(self.safe(held.declined_in), quote(held.declined_in, safe=":/%"))
        return {"name": self.safe(name), "state": str(self.retry.others[name]), "reason": reason}

    def _about_the_errors(self) -> Variables:
        groups = self._errors
        shown = groups[: min(self.most_rows, _MOST_GROUPS)]
        nodes = shared_nodes(self.record.scenarios)
        return {
            "failureCount": count_of(groups) if groups else None,
            "groups": [self._group(group) for group in shown],
            "moreGroups": len(groups) - len(shown),
            "sharedNodes": [self.safe(str(shared)) for shared in nodes[: min(self.most_rows, _MOST_GROUPS)]],
        }

    def _group(self, group: FailureGroup) -> Variables:
        example = next(retried for retried in self.record.scenarios if retried.name == group.scenarios[0])
        return {
            "count": len(group.scenarios),
            "scenarios": self.safe(some(group.scenarios, 3)),
            "cause": str(group.cause),
            "reason": self.safe(group.reason),
            "line": self.safe(group.line) if group.line else None,
            "signature": group.signature,
            "seen": group.seen,
            "repeated": len(group.repeated),
            "example": self.safe(example.name),
            "excerpt": _fenced("\n".join(example.excerpt)) if example.excerpt else None,
            "links": self._links(example),
            "logCommand": self._container_log_command(example),
        }

    def _about_the_differences(self) -> Variables:
        """How the retry differs from what failed. The differences that nothing explains have a list of their own."""
        unexplained = []
        explained = []
        for difference in self.record.differences:
            line = self.safe(difference.describe(len(self.record.scenarios)))
            if difference.source is Origin.UNEXPLAINED:
                unexplained.append(line)
            else:
                explained.append(line)
        left_out = unexplained[self.most_rows :] + explained[self.most_rows :]
        lines = change_lines(self.record)
        return {
            "changeLines": [self.safe(line) for line in lines[: self.most_rows]],
            "moreChangeLines": len(lines[self.most_rows :]),
            "unexplained": unexplained[: self.most_rows],
            "moreUnexplained": len(unexplained[self.most_rows :]),
            "differences": explained[: self.most_rows],
            "moreDifferences": len(left_out),
        }

    def _log_commands(self) -> list[str]:
        """A command for the log of each container that failed, or else one for the first scenario's pods."""
        commands = [self._container_log_command(retried) for retried in self.record.scenarios if retried.cause]
        if any(commands):
            return [command for command in commands if command]

        first = self.record.scenarios[0]
        subject = self.retry.subject
        if subject.scenario_label:
            pods = f"-l {subject.scenario_label}={first.name}"
        elif first.workload:
            pods = f"{first.workload.kind.lower()}/{first.workload.name}"
        else:
            pods = f"job/{first.name}"
        command = f"kubectl -n {first.namespace or subject.namespace} logs {pods} --tail=-1"
        return [command] if _SAFE_COMMAND.fullmatch(command) else []

    def _container_log_command(self, retried: Retried) -> str | None:
        if not (retried.pod and retried.container):
            return None
        namespace = retried.namespace or self.retry.subject.namespace
        command = f"kubectl -n {namespace} logs {retried.pod} -c {retried.container}"
        return command if _SAFE_COMMAND.fullmatch(command) else None


def _beyond_cause(retried: Retried, reason: str) -> str:
    """What the reason adds to the variable `cause`, which is the state where there is no cause and no partner."""
    return reason if retried.together_with else beyond_state(retried.state, reason)


def _run_time(times: Times) -> str | None:
    began = times.admitted or times.created
    if began is None or times.ended is None:
        return None
    return format_duration((times.ended - began).total_seconds())


def _fenced(log: str) -> str:
    """A log as a block of Markdown that nothing in it can close, and that hides no comment."""
    longest_run = max((len(run) for run in re.findall("`+", log)), default=0)
    fence = "`" * max(3, longest_run + 1)
    text = inert(log).replace("<!--", "<!\u200b--")
    return "\n".join([fence, *(f" {line}" for line in text.splitlines()), fence])
