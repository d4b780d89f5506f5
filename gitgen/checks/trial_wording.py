"""A finding as it reads about a trial's copy. The checks and the engines know only retries, and speak of those."""

import re

from msgspec.structs import replace

from gitgen.manifests.model import Finding

_REWORDINGS = (
    (r"`gitgen retry` again with --only or --skip", "`gitgen try` again"),
    (r"`gitgen retry( --only)?`", "`gitgen try`"),
    (r"`gitgen retry ", "`gitgen try "),
    (r"(?<![\w-])retry\.yaml", "trial.yaml"),
    (r"\b([Tt]he|[Aa]|this|its|another) retry(?![\w-])", r"\1 trial"),
)


def about_a_trial(finding: Finding) -> Finding:
    """The finding, with the trial and its command in the place of the retry and its own."""
    return replace(finding, problem=reworded(finding.problem), remedy=reworded(finding.remedy))


def reworded(text: str) -> str:
    for pattern, words in _REWORDINGS:
        text = re.sub(pattern, words, text)
    return text
