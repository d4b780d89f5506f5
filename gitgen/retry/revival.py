"""The warning that a commit, whatever it holds, may bring back jobs that the base has lost."""

from gitgen.core.text import some
from gitgen.core.verdicts import Judgement, absent_from_base
from gitgen.engines.protocol import Risk
from gitgen.picking.release import Release


def revival_warnings(release: Release, judgement: Judgement) -> list[str]:
    """One warning if the base lacks a workload and a commit can make its engine sync it. Otherwise none."""
    missing = absent_from_base(judgement)
    if not missing:
        return []
    risks = release.risks(Risk.REVIVES_ON_COMMIT, Risk.MAY_REVIVE)
    if not risks:
        return []
    return [
        f"this commit can make {release.engine.title} sync {release.name}, "
        f"which would bring back its missing jobs: {some(missing)}. {risks[0].remedy}"
    ]
