"""Choosing the templates for a retry's commit message and pull request."""

from collections.abc import Sequence
from pathlib import Path

from gitgen.checks import what_ran
from gitgen.config.schema import Environment
from gitgen.core.proposed import ProposedRetry, as_one
from gitgen.core.records import RetryRecord
from gitgen.core.release_records import ReleaseRecords
from gitgen.core.timeline import Subject
from gitgen.system.files import decode, read_bytes
from gitgen.views.retry_messages import RetryMessages, Template


def proposed_retry(subject: Subject, past: ReleaseRecords, parts: Sequence[RetryRecord]) -> ProposedRetry:
    """The retry that these records make, after those of the applied branch."""
    record = as_one(parts)
    return ProposedRetry(subject=subject, record=record, past=past, was_compared=what_ran.CLAIM in record.checks)


def retry_messages(repo_root: Path, environment: Environment, retry: ProposedRetry) -> RetryMessages:
    """The writer of a retry's messages, with the templates that gitgen.yaml names or else gitgen's own."""
    configured = environment.config.templates
    return RetryMessages(
        retry=retry,
        commit_template=_template(repo_root, configured.commit, "commit"),
        body_template=_template(repo_root, configured.body, "body"),
    )


def _template(repo_root: Path, file: str | None, built_in: str) -> Template:
    if not file:
        return Template.built_in(built_in)
    return Template(decode(read_bytes(repo_root / file), file), file)
