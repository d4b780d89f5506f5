"""`gitgen verify`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output
from gitgen.core.refusals import see

if TYPE_CHECKING:
    from gitgen.retry.gate import Verification


def _lines(result: "Verification") -> list[str]:
    verdict = "not safe" if result.findings else "safe, as far as it was checked" if result.not_checked else "safe"
    return [
        f"{result.name} in {result.environment}: {verdict}",
        *(f"  ok: {claim}" for claim in result.checks),
        *(f"  not checked: {each}" for each in result.not_checked),
        *(f"  problem: {finding}".replace("\n", "\n  ") for finding in result.findings),
        *(f"  {line}" for line in see(finding.kind for finding in result.findings)),
    ]


def _annotation(file: str, line: int | None, message: str) -> str:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(letter):02X}" if letter in special else letter for letter in text)

    place = escaped(file, "%\r\n:,") + (f",line={line}" if line else "")
    return f"::error file={place}::" + escaped(message, "%\r\n")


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
        results = verify(o.scope(release, env), against=against)
    if form is not o.Format.TABLE:
        output.data(form, retries=results)
    else:
        output.say("\n".join(line for each in results for line in _lines(each)) or "No retry to verify.")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        write = output.say if form is o.Format.TABLE else output.tell
        for finding in (finding for each in results for finding in each.findings):
            write(_annotation(finding.file, finding.line, f"{finding.problem} {finding.remedy}"))
    raise typer.Exit(any(each.findings for each in results))
