"""`gitgen try`: run scenarios beside the suite, to answer a question."""

from collections.abc import Iterable

from gitgen.assess.assess import assess
from gitgen.assess.named_scenarios import pick_scenarios
from gitgen.publish.open_trials import open_trials
from gitgen.publish.registry import publisher_for
from gitgen.publish.result import Result, Via
from gitgen.publish.result_comments import ResultComments
from gitgen.publish.upstream import Upstream
from gitgen.trials.change import trial_change
from gitgen.trials.plan import in_the_base
from gitgen.trials.request import parse_trial_request
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace


def try_(
    scope: Scope,
    scenarios: Iterable[str],
    *,
    times: int = 1,
    each: str | None = None,
    settings: Iterable[str] = (),
    chart: str | None = None,
    via: Via = Via.COMMIT,
    dry_run: bool = False,
    render: bool = True,
) -> Result:
    """Commit a trial, with `times` copies for each value of `each`, which is PATH=A,B,C. It changes no verdict."""
    request = parse_trial_request(scenarios, times=times, each=each, settings=settings, chart=chart)
    workspace = Workspace(scope)
    target = workspace.one_target()
    publisher = publisher_for(workspace, target, via, dry_run=dry_run, render=render)
    upstream = Upstream(workspace, target)

    def steps() -> Result:
        commit = publisher.catch_up()
        assessment = assess(workspace, target, commit)
        assessment.check_in_step()
        publisher.mend(assessment)  # a trial whose branch has no pull request yet must keep its number
        verdicts = in_the_base(assessment, pick_scenarios(workspace, assessment, request.scenarios))
        under_review = [] if via is Via.COMMIT else open_trials(upstream)
        change = trial_change(workspace.releases, assessment, verdicts, request, under_review, render=render)
        if via is not Via.COMMIT and not dry_run:
            ResultComments(upstream).after_a_trial(assessment)
        return publisher.publish(assessment, change)

    return publisher.run(steps)
