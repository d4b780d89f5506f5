"""One line of what `doctor` says."""

from enum import StrEnum

from gitgen.core.errors import GitgenError, Refused
from gitgen.core.model import Output
from gitgen.core.refusals import see
from gitgen.manifests.model import Finding


class Level(StrEnum):
    """How a diagnosis counts. Only a problem makes `doctor` fail."""

    OK = "ok"
    NOT_CHECKED = "not checked"
    NOTE = "note"
    PROBLEM = "problem"


class Diagnosis(Output, frozen=True):
    """What `doctor` found about a subject, such as the tools or one release."""

    level: Level
    subject: str
    detail: str
    fix: str | None = None


def diagnosis_of(finding: Finding, level: Level, subject: str) -> Diagnosis:
    """Make a diagnosis of a finding. A tool's complaint may go on for many lines, and only the first is kept."""
    first_line, *_ = finding.problem.split("\n")
    return Diagnosis(level, subject, f"{finding.place}: {first_line}", finding.remedy)


def way_out(error: GitgenError) -> str:
    """An error's remedy, with the places in the docs that explain a refusal. Empty if it has neither."""
    lines = [error.remedy] if error.remedy else []
    if isinstance(error, Refused):
        lines += see(error.kinds)
    return "\n  ".join(lines)
