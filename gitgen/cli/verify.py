"""`gitgen verify`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output
from gitgen.core.refusals import see

if TYPE_CHECKING:
    from gitgen.manifests.model import Finding
    from gitgen.retry.verification import Verification


def _verdict(verification: "Verification") -> str:
    if verification.findings:
        return "not safe"
    if verification.not_checked:
        return "safe, as far as it was checked"
    return "safe"


def _describe(verification: "Verification") -> str:
    findings = verification.findings
    details = [f"ok: {claim}" for claim in verification.checks]
    details += [f"not checked: {unchecked}" for unchecked in verification.not_checked]
    details += [f"problem: {finding}".replace("\n", "\n  ") for finding in findings]
    details += see(finding.kind for finding in findings)
    heading = f"{verification.name} in {verification.environment}: {_verdict(verification)}"
    return "\n  ".join([heading, *details])


def _escaped(text: str, special: str) -> str:
    return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)


def _annotation(finding: "Finding") -> str:
    """The workflow command by which GitHub Actions shows a finding beside its file."""
    place = _escaped(finding.file, "%\r\n:,")
    if finding.line:
        place += f",line={finding.line}"
    message = _escaped(f"{finding.problem} {finding.remedy}", "%\r\n")
    return f"::error file={place}::{message}"


def verify(
    release: o.AnyRelease = None,
    against: Annotated[
        str | None, typer.Option("--against", help="The branch that it will be merged into. Default: the CI's own.")
    ] = None,
    env: o.Env = None,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Check a retry's pull request again, with no cluster. Exit 1 on a finding.

    Example: gitgen verify --against origin/main
    """
    from gitgen.commands.verify import verify

    with output.progress("Building and rendering"):
        verifications = verify(o.scope(release, env), against=against)
    if form is o.Format.TABLE:
        output.say("\n".join(map(_describe, verifications)) or "No retry to verify.")
    else:
        output.data(form, retries=verifications)
    findings = [finding for verification in verifications for finding in verification.findings]
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # Beside JSON or YAML, standard output must hold nothing else.
        write = output.say if form is o.Format.TABLE else output.tell
        for finding in findings:
            write(_annotation(finding))
    raise typer.Exit(1 if findings else 0)
