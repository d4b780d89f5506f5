"""The trial that would answer an open question, as a command."""

import json
import shlex
from typing import Any

from gitgen.core.model import Output
from gitgen.core.open_questions import Doubt, OpenQuestion
from gitgen.core.redaction import HIDDEN
from gitgen.core.text import some
from gitgen.system.scalars import needs_quotes

_TIMES = {Doubt.FLAKY: 20, Doubt.BROKEN: 5}
_WORDS = {
    Doubt.FLAKY: "{scenario} passed unchanged when it was run again. `{command}` shows how often it fails.",
    Doubt.BROKEN: (
        "{scenario} failed again with the same error. `{command}` shows whether it always does. "
        "Add --each PATH=A,B,C to see at which value that begins."
    ),
}


class TrialOffer(Output, frozen=True):
    """A trial that a person may want."""

    scenario: str
    doubt: Doubt
    command: str
    lacks: tuple[str, ...]  # the paths of what the retries changed, and the command cannot repeat

    def __str__(self) -> str:
        offer = _WORDS[self.doubt].format(scenario=self.scenario, command=self.command)
        return f"{offer} It lacks what the retries changed in {some(self.lacks)}." if self.lacks else offer


def offer_for(question: OpenQuestion, release: str) -> TrialOffer:
    """The command that runs the scenario as its last attempt did."""
    words = ["gitgen", "try", release, question.scenario, "--times", str(_TIMES[question.doubt])]
    lacks = list(question.edited_files)
    for change in question.changes:
        if HIDDEN in str(change.new):
            lacks.append(change.path)
        else:
            words += ["--set", f"{change.path}={_as_typed(change.new)}"]
    if question.chart:
        words += ["--chart", question.chart]
    return TrialOffer(question.scenario, question.doubt, shlex.join(words), tuple(lacks))


def _as_typed(value: Any) -> str:
    """A value as --set reads it back."""
    if not isinstance(value, str):
        return json.dumps(value)
    is_plain = value.isprintable() and not value.startswith(("[", "{", '"', "'")) and not needs_quotes(value)
    return value if is_plain else json.dumps(value, ensure_ascii=False)
