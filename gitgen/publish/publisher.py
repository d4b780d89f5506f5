"""The old way to make a publisher."""  # FORWARD

from collections.abc import Callable
from typing import Any

from gitgen.assess.assess import Assessment
from gitgen.core.failure_keys import failure_keys
from gitgen.core.judge import Verdict
from gitgen.publish import protocol
from gitgen.publish.registry import WAYS
from gitgen.publish.result import Via
from gitgen.publish.upstream import Upstream
from gitgen.publish.ways.dry_run import DryRun
from gitgen.workspace.environments import Target
from gitgen.workspace.workspace import Workspace


class Publisher:
    def __init__(
        self,
        workspace: Workspace,
        target: Target,
        via: Via,
        dry_run: bool = False,
        unattended: bool = False,
        render: bool = True,
    ) -> None:
        self.workspace, self.target, self.via, self.render = workspace, target, via, render
        self.upstream = Upstream(workspace, target, render, unattended)
        way = WAYS[via](self.upstream)
        real: protocol.Publisher = DryRun(way) if dry_run else way
        self.run, self.catch_up, self.reviews = real.run, real.catch_up, real.reviews
        self.with_open_retry, self.publish, self.close_retries = real.with_open_retry, real.publish, real.close_retries

    def newest(self) -> str:
        from gitgen.publish.following import newest_applied, newest_here_or_there

        return (newest_here_or_there if self.via is Via.COMMIT else newest_applied)(self.upstream)

    def declined(self, assessment: Assessment) -> Callable[[Verdict], Any]:
        declined, run = self.reviews(assessment.judgement).declined, assessment.judgement.run.id
        return lambda v: next((declined[key] for key in failure_keys(v, run) if key in declined), None)
