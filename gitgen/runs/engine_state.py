"""Whether the engine, as the cluster shows it, is in a state to begin a run."""

from gitgen.assess.assessment import Assessment
from gitgen.assess.troubles import Chains
from gitgen.cluster.engine import EngineObject
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.core.troubles import TroubleKind


def check_engine_can_begin(assessment: Assessment) -> list[str]:
    """Refuse if a commit would not reach the base, since something is suspended. Give each doubt that remains."""
    release = assessment.release
    identity = release.base.identity
    base = ObjectName(release.engine.kind, identity.namespace, identity.name)
    chains = Chains(assessment.cluster, release)
    on_the_way = [base.title, *_applier_and_its_source(assessment, chains.applier(base.name))]

    doubts = []
    if base.name not in assessment.observation.syncs:
        doubts.append(f"the {base.kind} {base.name} cannot be read from the cluster")
    for trouble in chains.troubles(base.name):
        if trouble.kind is TroubleKind.SUSPENDED and trouble.subject in on_the_way:
            raise Refused(
                f"{trouble.summary} in the cluster, so a fresh run would not begin.",
                RefusalKind.NO_NEW_RUN,
                remedy=trouble.remedy,
            )
        # The base's own failure was with the values that it had, and a suspended chart is still there to be used.
        if trouble.subject != base.title and trouble.kind not in (TroubleKind.SUSPENDED, TroubleKind.PROGRESSING):
            doubts.append(trouble.summary)
    return doubts


def check_engine_is_idle(assessment: Assessment) -> None:
    """Refuse while the engine is at work on the base, since it may be making the jobs of the run that is committed."""
    trouble = assessment.sync.trouble
    if trouble and (trouble.kind is TroubleKind.PROGRESSING or trouble.is_being_tried):
        raise Refused(
            f"{trouble.subject} is still being reconciled, so the run that is committed may be beginning.",
            RefusalKind.NOT_ENDED,
            remedy=f"Wait until {assessment.release.engine.title} has succeeded or failed.",
        )


def _applier_and_its_source(assessment: Assessment, applier: ObjectName | None) -> list[str]:
    if applier is None:
        return []
    live = assessment.cluster.engine_object(applier)
    source = live.source if isinstance(live, EngineObject) else None
    return [name.title for name in (applier, source) if name]
