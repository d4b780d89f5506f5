"""What a merge would do to one release, as text."""

from gitgen.core.refusals import see
from gitgen.manifests.model import Finding
from gitgen.merge.model import Excuse, MergePreview

_EXCUSES = {
    Excuse.RETRY: "as its record says",
    Excuse.FINISH: "as `finish` means to",
    Excuse.START: "as `start` means to",
    Excuse.FINISHED: "between runs",
}


def merge_text(preview: MergePreview) -> str:
    """A heading, and a line for each effect, note and doubt."""
    details = [f"{_EXCUSES[effect.excuse]}: {effect}." for effect in preview.effects if effect.excuse]
    details += [f"note: {note}" for note in preview.notes]
    if not (preview.warnings or preview.findings):  # which would say the same
        details += [f"not checked: {unchecked}" for unchecked in preview.not_checked]
    details += [f"warning: {_indented(warning)}" for warning in preview.warnings]
    details += [f"problem: {_indented(finding)}" for finding in preview.findings]
    details += see(finding.kind for finding in preview.findings)
    subject = f"The merge, for {preview.name} in {preview.environment}" if preview.environment else "The merge"
    return "\n  ".join([f"{subject}: {_verdict(preview)}", *details])


def _verdict(preview: MergePreview) -> str:
    if any(effect.excuse is None for effect in preview.effects):
        return "it would disturb jobs"
    if preview.not_checked:
        return "not fully checked" if preview.effects else "not checked"
    if preview.effects:
        return "it changes jobs only as expected"
    return "it restarts, adds and stops no job"


def _indented(finding: Finding) -> str:
    place = f"{finding.place}: " if finding.file else ""
    return f"{place}{finding.problem}\n    {finding.remedy}"
