"""The commands that only read."""

import math
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output
from gitgen.core.errors import UsageError
from gitgen.system.process import hide_tokens


def status(
    release: o.AnyRelease = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 unless every scenario has passed.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="List the healthy rows of a large suite too.")] = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Show the verdict for each scenario, and what `retry` would do.

    Example: gitgen status soak --check
    """
    from gitgen.cli import tables
    from gitgen.workflows.status import status

    with output.progress("Reading the cluster"):
        releases = status(o.scope(release, env, kubeconfig, context, snapshot))
    if form is o.Format.TABLE:
        sys.stdout.write(
            "\n".join(
                tables.status(each, fold_above=math.inf if everything else tables.FOLD_ABOVE) for each in releases
            )
        )
    else:
        output.data(form, releases=releases)
    raise typer.Exit(check and not all(each.passed for each in releases))


def _write(data: bytes, file: Path | None) -> None:
    from gitgen.system.files import write_atomically

    data = hide_tokens(data.decode()).encode()
    if file is None or str(file) == "-":
        sys.stdout.buffer.write(data)
    else:
        write_atomically(file, data)
        output.tell(f"Wrote {file}.")


def snapshot(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Where to write. Default: standard output.")
    ] = None,
    logs: Annotated[
        bool, typer.Option("--logs", help="Include the end of each failed container's log, redacted.")
    ] = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    source: o.Snapshot = None,
    form: Annotated[o.Format, typer.Option("--output", "-o", help="json or yaml.")] = o.Format.JSON,
) -> None:
    """Write what gitgen reads from the cluster, without env values.

    Example: gitgen snapshot cluster.json
    """
    import json

    from gitgen.system.yaml_write import dump
    from gitgen.workflows.snapshot import snapshot

    with output.progress("Reading the cluster"):
        data = snapshot(o.scope(None, env, kubeconfig, context, source), logs=logs)
    if form is o.Format.YAML:
        whole = json.loads(data)
        # With the kind last, as kubectl has it, a file that is cut off cannot pass for whole.
        data = dump({**{key: value for key, value in whole.items() if key != "kind"}, "kind": "List"}).encode()
    _write(data, file)


def history(
    release: o.AnyRelease = None,
    scenario: Annotated[str | None, typer.Option("--scenario", help="Follow one scenario.")] = None,
    env: o.Env = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Show every retry, from git alone.

    Example: gitgen history soak --scenario receive
    """
    from gitgen.cli import tables
    from gitgen.workflows.history import history

    story = history(o.scope(release, env), scenario=scenario)
    if form is o.Format.TABLE:
        sys.stdout.write(tables.history(story))
    else:
        output.data(form, retries=story.retries, events=story.events, shallow=story.shallow)


def report(
    release: o.AnyRelease = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            "--format",
            help="markdown, html, json, junit or prometheus. Default: by the file's ending, or markdown.",
        ),
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", help="Where to write. Default: standard output.")] = None,
    run: Annotated[
        str | None, typer.Option("--run", help='Report on a past run, by id or "last", from git alone.')
    ] = None,
    max_error_rate: Annotated[
        str | None, typer.Option(help="Exit 1 if the final error rate is higher, such as 5%.")
    ] = None,
    max_first_error_rate: Annotated[str | None, typer.Option(help="The same, for first attempts.")] = None,
    max_latency: Annotated[
        list[str] | None, typer.Option(help="Exit 1 if a latency is higher, such as allRunning:p95=2m.")
    ] = None,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
) -> None:
    """Report error rates, latency, throughput and resources.

    Example: gitgen report soak --file report.html --max-error-rate 5%
    """
    from gitgen.report.formats import FORMATS
    from gitgen.report.thresholds import Thresholds
    from gitgen.workflows.report import report

    endings = {
        ".html": "html",
        ".json": "json",
        ".xml": "junit",
        ".prom": "prometheus",
        ".md": "markdown",
        "": "markdown",
    }
    form = form or endings.get(ending := file.suffix if file else "", ending)
    if form not in FORMATS:
        raise UsageError(f'no format "{form}"; give -o one of {", ".join(FORMATS)}')
    thresholds = Thresholds.parse(max_error_rate, max_first_error_rate, max_latency or ())
    with output.progress("Measuring"):
        pages = report(o.scope(release, env, kubeconfig, context, snapshot), run=run)
    _write(FORMATS[form](pages).encode(), file)
    breaches = [breach for page in pages for breach in thresholds.breaches(page.report)]
    for breach in breaches:
        output.tell(f"over the limit: {breach}")
    raise typer.Exit(bool(breaches))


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
    form: o.Output = o.Format.TABLE,
) -> None:
    """Prove a retry's pull request safe, with no cluster. Exit 1 on a finding.

    Example: gitgen verify --against origin/main
    """
    from gitgen.workflows.verify import verify

    with output.progress("Building and rendering"):
        results = verify(o.scope(release, env), against=against)
    if form is not o.Format.TABLE:
        output.data(form, retries=results)
    elif not results:
        output.say("No retry to verify.")
    for each in results if form is o.Format.TABLE else ():
        lines = [
            f"{each.name} in {each.environment}: {'not safe' if each.findings else 'safe'}",
            *(f"  ok: {c}" for c in each.checks),
        ]
        output.say("\n".join([*lines, *(f"  problem: {finding}".replace("\n", "\n  ") for finding in each.findings)]))
    for finding in (
        finding for each in results for finding in each.findings if os.environ.get("GITHUB_ACTIONS") == "true"
    ):
        write = output.say if form is o.Format.TABLE else output.tell
        write(_annotation(finding.file, finding.line, f"{finding.problem} {finding.remedy}"))
    raise typer.Exit(any(each.findings for each in results))


def doctor(
    release: o.AnyRelease = None,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    snapshot: o.Snapshot = None,
    form: o.Output = o.Format.TABLE,
) -> None:
    """Check tools, access, and the settings that make retries unsafe. Exit 1 on a problem.

    Example: gitgen doctor --env staging
    """
    from gitgen.cli import tables
    from gitgen.workflows.doctor import doctor

    with output.progress("Checking"):
        checks = doctor(o.scope(release, env, kubeconfig, context, snapshot))
    if form is o.Format.TABLE:
        rows = [
            row
            for c in checks
            for row in [(c.level, c.subject, c.detail), ("", "", f"Fix: {c.fix}")][: 1 + bool(c.fix)]
        ]
        sys.stdout.write(tables.table(rows))
    else:
        output.data(form, checks=checks)
    raise typer.Exit(any(check.level == "problem" for check in checks))
