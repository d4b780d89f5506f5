"""What people are told of gitgen's own failures, and what is sent on the way out."""

from datetime import UTC, datetime

import pytest

from gitgen.commands.watch.failures import Failures
from gitgen.core.errors import PushRejected
from gitgen.core.failures_to_act import Act
from gitgen.core.notices import Notice, NoticeEvent
from gitgen.core.schedule import Timing
from gitgen.publish.notifier import Notifier
from gitgen.system import http
from gitgen.views.notices import EarlyEnd, of_an_early_end, of_failures_to_act
from tests.support.chat import Chat

ENDED = Notice(NoticeEvent.FINISHED, "run ended", "the run has ended")
TIMED_OUT = of_an_early_end(EarlyEnd.TIMEOUT, None, "soak", datetime.now(UTC))


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.setattr(http, "_FIRST_PAUSE", 0)
    with Chat() as chat:
        monkeypatch.setenv("GITGEN_NOTIFY", chat.url)
        yield chat


def notifier(tmp_path, settle=0, events=tuple(NoticeEvent)):
    return Notifier(tmp_path / "notified", events, Timing(settle=settle, interval=0))


@pytest.mark.parametrize(("faults", "requests", "messages"), [(0, 1, 1), (2, 3, 1), (99, 5, 0)])
def test_the_last_news_is_tried_a_few_times_and_sent_once(chat, tmp_path, faults, requests, messages):
    chat.fails(faults)
    telling = notifier(tmp_path, settle=30)
    telling.update("soak", [ENDED], now=0)
    telling.send_last([TIMED_OUT])
    assert (len(chat.requests), len(chat.with_words(ENDED.headline))) == (requests, messages)
    assert len(chat.with_words("timeout")) == messages


def test_the_timeout_is_not_told_to_those_who_chose_other_events(chat, tmp_path):
    notifier(tmp_path, events=[NoticeEvent.FINISHED]).send_last([TIMED_OUT])
    assert chat.requests == []


def test_a_failure_is_told_once_while_it_lasts_and_again_when_it_comes_back_but_never_in_the_errors_words(
    chat, tmp_path
):
    def told_after(failures, error):
        with failures.trying(Act.COMMENT):
            if error:
                raise error
        notifier(tmp_path).update("soak", of_failures_to_act(failures.current, "soak"), now=0)
        return len(chat.messages)

    error = PushRejected("the hook says s3cr3t")
    first = Failures(())
    assert [told_after(first, error), told_after(first, error)] == [1, 1]
    restarted = Failures(first.current)
    assert [told_after(restarted, each) for each in (error, None, error)] == [1, 1, 2]
    assert chat.with_words("s3cr3t") == []
