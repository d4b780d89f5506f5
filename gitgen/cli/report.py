"""`gitgen report`."""

from pathlib import Path
from typing import Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output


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
    from gitgen.commands.report import report
    from gitgen.views.report.formats import choose_format
    from gitgen.views.report.thresholds import Thresholds

    chosen_format = choose_format(form, file)
    thresholds = Thresholds.parse(max_error_rate, max_first_error_rate, max_latency or ())
    with output.progress("Measuring"):
        pages = report(o.scope(release, env, kubeconfig, context, snapshot), run=run)
    output.write(chosen_format.render(pages).encode(), file)

    breaches = []
    for page in pages:
        breaches += thresholds.breaches(page.report)
        if thresholds.has_limits and page.report.under_way:
            name = page.report.name
            output.tell(f"warning: {name} is still under way, so the limits were held against a part of its run")
    for breach in breaches:
        output.tell(f"over the limit: {breach}")
    if breaches:
        raise typer.Exit(1)
