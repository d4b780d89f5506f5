"""Everything that gitgen shows of one release, gathered at one moment."""

from dataclasses import dataclass
from unittest.mock import patch

from gitgen.assess.assess import Depth, assess
from gitgen.assess.endings import JobText
from gitgen.assess.plan import plan
from gitgen.assess.timelines import Timelines
from gitgen.commands.report import report
from gitgen.core.notices import Notice
from gitgen.views import notices
from gitgen.views.report.formats import FORMATS
from gitgen.views.retry_messages import RetryMessages
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace
from tests.support.search.cluster import SCENARIOS


@dataclass(frozen=True)
class Views:
    """The commands' JSON, and the texts that people read."""

    run: str | None
    status: dict[str, dict]  # by scenario
    strays: list[dict]
    trials: list[dict]
    why: dict[str, dict]  # by scenario
    history: list[dict]  # the retries of this run
    reports: dict[str, str]  # by format
    retry: RetryMessages | None  # of what `retry` would commit
    needing_a_person: list[Notice]
    end_notice: Notice


def look(repo):
    """Gather the views of a repository, with the snapshot that it was last shown."""
    _flag, snapshot = repo.cluster_flags
    scope = Scope(repo.root, "soak", snapshot=snapshot)
    (status,) = repo.gitgen("status", "-o", "json").json["releases"]
    why = repo.gitgen("why", "soak", *SCENARIOS, "-o", "json").json
    history = repo.gitgen("history", "-o", "json").json
    pages = report(scope)
    timeline = _timeline_of_a_watch(scope)
    return Views(
        run=status["run"],
        status=by_name(status["scenarios"]),
        strays=status["strays"],
        trials=status["trials"],
        why=by_name(why["scenarios"]),
        history=[retry for retry in history["retries"] if retry["run"] == status["run"]],
        reports={name: form.render(pages) for name, form in FORMATS.items()},
        retry=_next_retry(repo),
        needing_a_person=notices.needing_a_person(timeline),
        end_notice=notices.of_the_end(timeline),
    )


def by_name(items):
    return {item["name"]: item for item in items}


def _timeline_of_a_watch(scope):
    """What `watch` makes its notifications from. The command itself needs a live cluster."""
    workspace = Workspace(scope)
    target = workspace.one_target()
    assessment = assess(workspace, target, workspace.repo.head(), Depth.VERDICTS)
    return Timelines(workspace, target).live(assessment, plan(workspace, assessment), JobText.PUBLISHED)


def _next_retry(repo):
    """The messages that a dry run makes, since no output but a forge's shows the body of its pull request."""
    with patch.object(RetryMessages, "__init__", autospec=True, side_effect=RetryMessages.__init__) as made:
        repo.gitgen("retry", "--dry-run", "--no-render")
    if not made.called:
        return None
    messages, *_ = made.call_args.args
    return messages
