"""`gitgen start`."""

from gitgen.core.errors import Refused, Unavailable
from gitgen.core.judge import compact
from gitgen.core.paths import dig
from gitgen.core.records import StartRecord
from gitgen.core.text import some
from gitgen.delivery import objects
from gitgen.delivery.manifests import name_of
from gitgen.delivery.release import Release
from gitgen.delivery.rendering import Renderer
from gitgen.delivery.run_number import raise_run
from gitgen.workflows import run_records
from gitgen.workflows.proposal import Proposal, Result, Via
from gitgen.workflows.publishing import Publisher
from gitgen.workflows.survey import Survey, survey
from gitgen.workflows.workspace import Scope, Workspace


def _check_fresh(before: Release, after: Release) -> None:
    """The engine must replace every workload, or the old run and the new would mix."""
    base, automated = before.base, dig(before.base.manifest, "spec", "syncPolicy", "automated")
    if before.engine.name == "argo" and automated is not None and not dig(automated, "prune"):
        raise Refused(f"{base.file}: without `prune: true`, Argo CD would keep the old Jobs beside the new; set it")
    with Renderer() as renderer:
        renders = [renderer.start(release.site.checkout, release.base) for release in (before, after)]
        try:
            old, new = (
                {name_of(w) for w in objects.workloads(r.result().objects, before.config.known_kinds)} for r in renders
            )
        except Unavailable as error:
            raise Unavailable(f"{error}\n  --no-render goes on without that check.") from None
    # Under Flux, an upgrade also renames the Jobs that hold the revision, which a render cannot show.
    by_revision = (
        before.engine.name == "flux" and before.chart_at_hand and ".Release.Revision" in before.chart_at_hand.templates
    )
    if old & new and not by_revision:
        raise Refused(
            f"raising {before.config.run_path} does not rename {some(sorted(old & new))}, so it would not run again.\n"
            "  Put that value in each workload's name, or set runPath in gitgen.yaml."
        )


def start(scope: Scope, *, via: Via = Via.COMMIT, dry_run: bool = False, render: bool = True) -> Result:
    """Commit a fresh run of a release that has ended, and close its open retry pull requests."""
    workspace = Workspace(scope)
    target = workspace.one_target()

    def propose(commit: str) -> tuple[Survey, Proposal | str]:
        found = survey(workspace, target, commit)
        release, judgement = found.release, found.judgement
        if judgement.restarting:
            return found, f"Nothing to start: the next run of {release.name} is committed, and not yet applied."
        busy = [w.name for each in judgement.workloads.values() for w in each if w.active]
        if busy := busy or [verdict.name for verdict in judgement.verdicts if verdict.under_way]:
            raise Refused(
                f"{release.name} has not ended, and a fresh run would stop {some(busy)}.\n  Wait for them, "
                "or stop them yourself."
            )
        if not judgement.workloads and not found.sync.applied and not found.story.records():
            raise Refused(
                f"this cluster shows no sign of {release.name}, so gitgen cannot tell that it has ended; "
                "check the context"
            )
        number, edits, after = raise_run(release)
        if render:
            _check_fresh(release, after)
        record = StartRecord(
            **found.heading, after_attempt=found.story.last_attempt, number=number, verdicts=compact(judgement.verdicts)
        )
        lines = [f"Raise {release.config.run_path} to {number}, which replaces every job of run {record.run}"]
        return found, run_records.propose(
            workspace,
            found,
            f"{release.name}-start{number}",
            {f"start{number}": record},
            f"Start run {number} of {release.name}",
            lines,
            edits=edits,
            restarts_base=True,
        )

    publisher = Publisher(workspace, target, via, dry_run)
    result = publisher.publish(propose)
    publisher.close_retries("A fresh run replaces the one that it was for.")
    return result
