"""What git and the cluster say about the signatures that a release's branch needs."""

from dataclasses import dataclass

from gitgen.assess.assessment import Assessment
from gitgen.cluster.engine import EngineObject, Unread
from gitgen.cluster.whole_objects import ObjectName
from gitgen.core.signing import CommitSignature, SigningRule
from gitgen.core.text import some

HOW_TO_SIGN = "Set `commit.gpgSign` in git's configuration, and `user.signingKey` to a key that it accepts."


@dataclass(frozen=True)
class SigningRules:
    """The rules that were found, and the objects that may hold one and that gitgen may not read."""

    rules: tuple[SigningRule, ...]
    forbidden: tuple[str, ...]

    def objection(self, signature: CommitSignature, commit: str) -> str | None:
        """Say why the engine would stop at a commit with this signature. `commit` is what to call it."""
        for rule in self.rules:
            if objection := rule.objection(signature):
                return f"{rule}, and {commit} {objection}"
        return None

    def doubts(self, signature: CommitSignature) -> list[str]:
        """Say why the engine may stop at a commit to which there is no objection."""
        doubts = [doubt for rule in self.rules if (doubt := rule.doubt(signature))]
        if self.forbidden and signature.format is None:
            doubts.append(f"gitgen may not read {some(self.forbidden)}, which could ask for signed commits")
        return doubts


def signing_rules(assessment: Assessment) -> SigningRules:
    """Ask the release's engine, which reads a few more of its objects from the cluster."""
    forbidden = []

    def live(name: ObjectName) -> EngineObject | None:
        found = assessment.cluster.source.engine_object(name)
        if found is Unread.FORBIDDEN:
            forbidden.append(f"the {name.kind} {name.namespace}/{name.name}")
        return None if isinstance(found, Unread) else found

    release = assessment.release
    rules = tuple(dict.fromkeys(release.engine.signing_rules(release.built, release.base, live)))
    return SigningRules(rules, tuple(forbidden))
