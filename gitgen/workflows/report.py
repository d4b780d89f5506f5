"""`gitgen report`."""

from collections.abc import Sequence

from gitgen.core.errors import UsageError
from gitgen.core.records import Story, Try
from gitgen.core.text import some
from gitgen.core.urls import parse_url
from gitgen.delivery.release import define
from gitgen.ledger.remotes import Remote, remote_urls
from gitgen.report.metrics import measure
from gitgen.report.page import Page
from gitgen.workflows import history, tries
from gitgen.workflows.survey import survey
from gitgen.workflows.workspace import Scope, Target, Workspace

MOST_RUNS = 30


def _page(workspace: Workspace, target: Target, run: str | None) -> Page:
    environment, head = target.environment, workspace.repo.head()
    found = None if run else survey(workspace, target, head, everything=True)
    name = found.release.name if found else define(workspace.checkout(environment, head), target.config).name
    archive = workspace.archive(target.config.folder, head)
    stories = {key[1]: story for key, story in sorted(history.stories(archive).items()) if key[0] == name}
    if found:
        run = found.run
    elif run == "last" and stories:
        run = max(stories)
    elif run not in stories:
        raise UsageError(f'git has no run "{run}" of {name}; it has: {some(sorted(stories, reverse=True)) or "none"}')
    summaries = archive.summaries(name, until=run, most=MOST_RUNS)
    summary = summaries.get(run or "")
    runs: dict[str, Sequence[Try]] = {key: stored.tries for key, stored in summaries.items() if key != run}
    mine = tries.from_cluster(found, summary) if found else tries.from_records(stories.get(run or "", Story()), summary)
    runs[run or ""] = mine
    operators = tries.operators_of(found, summary) if found else summary.operators if summary else ()
    retries = [past for past in history.read(workspace, environment, target.config.folder, name)[0] if past.run == run]
    names = [operator.name for operator in environment.config.operators]
    remote = parse_url(Remote.of(workspace.repo).url) if remote_urls(workspace.repo) else None
    link = f"{remote.origin}/{remote.path}/commit/" if remote else None
    return Page(measure(name, environment.name, run, runs, retries, operators, names), mine, link)


def report(scope: Scope, *, run: str | None = None) -> list[Page]:
    """The metrics of the cluster's run, or with `run` (an id, or "last") of one that git holds."""
    workspace = Workspace(scope)
    return [_page(workspace, target, run) for target in workspace.targets(reads_cluster=run is None)]
