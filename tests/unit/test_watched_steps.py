"""`watch` promises a retry only when it is going to make one."""

import dataclasses

import pytest
from msgspec.structs import replace

from gitgen.cli.text.status import status_text
from gitgen.core.errors import ErrorCategory
from gitgen.core.failures_to_act import Act, FailureToAct
from gitgen.core.model import State
from gitgen.core.timeline import NextStep, Step, Watching
from gitgen.core.watched_steps import with_watching
from gitgen.views.advice import fate
from gitgen.views.status import status_of
from tests.support.figures import START, runs, scenario


@pytest.mark.parametrize(
    ("step", "watching", "failed_to", "is_mass_failure", "said"),
    [
        (Step.RETRY, Watching.PUSHES, None, False, "will be retried"),
        (Step.RETRY, Watching.PUSHES, Act.COMMENT, False, "will be retried"),
        (Step.RETRY, Watching.PUSHES, Act.RETRY, False, "can be retried, but watch cannot act now"),
        (Step.RETRY, Watching.PROPOSES, Act.READ, False, "can be retried, but watch cannot act now"),
        (Step.RETRY, Watching.FOLLOWS, Act.READ, False, "can be retried, but watch only follows"),
        (Step.RETRY, Watching.PUSHES, None, True, "needs a person"),
        (Step.DECLINED, Watching.PROPOSES, None, False, "was declined"),
    ],
)
def test_the_page_and_the_table_promise_the_same(step, watching, failed_to, is_mass_failure, said):
    (timeline,) = runs({}, replace(scenario(state=State.FAILED), next=NextStep(step)))
    failure = FailureToAct(act=failed_to, category=ErrorCategory.UNREACHABLE, since=START)
    timeline = dataclasses.replace(timeline, failures_to_act=[failure] if failed_to else [])
    watched = with_watching(timeline, watching, is_mass_failure=is_mass_failure)
    assert fate(watched.scenarios[0].next) == said
    assert ("will be" in status_text(status_of(watched))) == ("will be" in said)
