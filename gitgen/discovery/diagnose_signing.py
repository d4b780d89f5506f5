"""What `doctor` says about an engine that accepts only signed commits."""

from collections.abc import Iterator

from gitgen.assess.signing_rules import HOW_TO_SIGN, SigningRules
from gitgen.config.schema import ForgeConfig
from gitgen.core.signing import CommitSignature
from gitgen.discovery.diagnosis import Diagnosis, Level


def diagnose_signing(
    rules: SigningRules, configured: CommitSignature, forge: ForgeConfig | None, subject: str
) -> Iterator[Diagnosis]:
    """Hold the way in which git is set up to sign here against the rules."""
    if objection := rules.objection(configured, "one made here"):
        # Where people merge pull requests, the forge may sign what lands.
        people_merge = forge is not None and not forge.merges_by_itself
        level = Level.NOTE if people_merge else Level.PROBLEM
        yield Diagnosis(level, subject, f"{objection}, so gitgen refuses to push it", HOW_TO_SIGN)
        return
    for holder in dict.fromkeys(rule.holder for rule in rules.rules):
        detail = f"whether {holder} accepts the {configured.format} key with which git signs here"
        yield Diagnosis(Level.NOT_CHECKED, subject, detail)
    for doubt in rules.doubts(configured):
        yield Diagnosis(Level.NOTE, subject, doubt)
