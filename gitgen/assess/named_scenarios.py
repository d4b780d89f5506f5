"""Which scenarios of an assessed release a person's names, globs and signatures stand for."""

from collections.abc import Collection

from gitgen.assess.assessment import Assessment
from gitgen.assess.timelines import Timelines
from gitgen.core.failures import signature_of
from gitgen.core.patterns import Signatures, is_signature, pick
from gitgen.workspace.workspace import Workspace


def pick_scenarios(workspace: Workspace, assessment: Assessment, words: Collection[str]) -> frozenset[str]:
    """The scenarios that the words stand for. A word that stands for none is an error."""
    return pick(words, scenarios_for(workspace, assessment, words), assessment.release.name)


def scenarios_for(workspace: Workspace, assessment: Assessment, words: Collection[str]) -> Signatures:
    """The release's scenarios. They get their signatures only if a word asks for one, since that can take logs."""
    scenarios: dict[str, str | None] = dict.fromkeys(assessment.release.entries)
    if any(map(is_signature, words)):
        failures = Timelines(workspace, assessment.target).failures(assessment)
        scenarios.update((failure.name, signature_of(failure)) for failure in failures)
    return scenarios
