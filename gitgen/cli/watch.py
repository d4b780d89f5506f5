"""`gitgen watch`: a live table on a terminal, and a line for each change elsewhere."""

import gc
import math
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gitgen.cli import options as o
from gitgen.cli import output

if TYPE_CHECKING:
    from gitgen.assess.reporting.describe import ReleaseStatus

OnRound = Callable[[list["ReleaseStatus"]], None]


def _lines(write: Callable[[str], None]) -> OnRound:
    from gitgen.cli import tables
    from gitgen.core.model import tally

    last: dict[tuple[str, ...], str] = {}

    def show(releases: list["ReleaseStatus"]) -> None:
        for release in releases:
            large = len(release.scenarios) > tables.FOLD_ABOVE
            lines = {
                s.name: f"{s.name} attempt {s.attempt}: {tables.verdict(s)}"
                + (f": {s.reason}" if s.reason != s.state else "")
                for s in release.scenarios
                if s.cause or not large
            }
            for name, line in {**lines, "": tally(s.state for s in release.scenarios)}.items():
                if last.get(key := (release.environment, release.name, name)) != line:
                    last[key] = line
                    write(f"{datetime.now(UTC):%H:%M:%S} UTC {release.name}: {line}")

    return show


@contextmanager
def _display(form: o.Format) -> Iterator[OnRound]:
    if form is not o.Format.TABLE or not sys.stdout.isatty():
        yield _lines(output.say if form is o.Format.TABLE else output.tell)
        return
    from rich.live import Live
    from rich.text import Text

    from gitgen.cli import tables

    with Live(auto_refresh=False) as live:
        yield lambda releases: live.update(Text.from_ansi("\n".join(map(tables.status, releases))), refresh=True)


def watch(
    release: o.AnyRelease = None,
    push: Annotated[bool, typer.Option("--push", help="Push each retry.")] = False,
    pull_request: Annotated[bool, typer.Option("--pr", help="Open a pull request for each retry.")] = False,
    settle: Annotated[str, typer.Option(help="How long to gather failures before a retry.")] = "30s",
    interval: Annotated[str, typer.Option(help="How often to look at git and the forge.")] = "30s",
    timeout: Annotated[str | None, typer.Option(help="End after this long.")] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Keep going when nothing is left to do.")] = False,
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep a snapshot that also holds what has vanished, and usage samples."),
    ] = None,
    serve: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Serve the report, /metrics and /healthz there. It has no login."),
    ] = None,
    no_render: o.NoRender = False,
    env: o.Env = None,
    kubeconfig: o.Kubeconfig = None,
    context: o.Context = None,
    trust_cluster: o.TrustCluster = False,
    form: o.OutputFormat = o.Format.TABLE,
) -> None:
    """Follow the cluster, and retry until nothing is left to do. Exit 1 unless all passed.

    Example: gitgen watch soak --pr --timeout 8h
    """
    from gitgen.cli import tables
    from gitgen.commands.watch.loop import Watch
    from gitgen.core.durations import parse_duration
    from gitgen.core.schedule import Timing
    from gitgen.publish.result import Result

    def seconds(text: str) -> float:
        return float(text) if text.isdecimal() else parse_duration(text).total_seconds()

    timing = Timing(seconds(settle), max(seconds(interval), 0.5), seconds(timeout) if timeout else math.inf, forever)
    watcher = Watch(
        o.scope(release, env, kubeconfig, context, None, trust_cluster),
        o.via(push, pull_request),
        timing,
        record=record,
        serve=serve,
        render=not no_render,
    )
    if not push and not pull_request:
        output.tell("Only following: give --push or --pr to retry as well.")

    def stop(number: int, frame: object) -> None:
        watcher.stop()
        signal.signal(number, signal.default_int_handler)  # a second signal does not wait

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    gc.enable()
    made: list[Result] = []

    def on_result(result: Result) -> None:
        made.append(result)
        if form is o.Format.TABLE:
            tables.result(result)

    with _display(form) as on_round:
        releases = watcher.run(on_round, on_result)
    if form is not o.Format.TABLE:
        output.data(form, releases=releases, retries=made)
    raise typer.Exit(not (forever and not timeout) and not (releases and all(each.passed for each in releases)))
