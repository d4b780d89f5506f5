"""Choosing the templates for a retry's commit message and pull request."""

from pathlib import Path

from gitgen.config.schema import Environment
from gitgen.core.records import RetryRecord
from gitgen.core.timeline import Timeline
from gitgen.system.files import decode, read_bytes
from gitgen.views.retry_messages import RetryMessages, Template


def retry_messages(
    repo_root: Path, environment: Environment, timeline: Timeline, record: RetryRecord, *, was_compared: bool
) -> RetryMessages:
    """The writer of a retry's messages, with the templates that gitgen.yaml names or else gitgen's own."""
    configured = environment.config.templates
    return RetryMessages(
        timeline=timeline,
        record=record,
        was_compared=was_compared,
        commit_template=_template(repo_root, configured.commit, "commit"),
        body_template=_template(repo_root, configured.body, "body"),
    )


def _template(repo_root: Path, file: str | None, built_in: str) -> Template:
    if not file:
        return Template.built_in(built_in)
    return Template(decode(read_bytes(repo_root / file), file), file)
