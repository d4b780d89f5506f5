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
    from gitgen.views.status import ReleaseStatus

OnRound = Callable[[list["ReleaseStatus"]], None]
_SHORTEST_INTERVAL = 0.5
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, collecting takes a fifth of a large suite's round


class _ChangeLog:
    """Writes a line whenever a scenario's verdict, a release's tally or a trial's counts change."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._last: dict[tuple[str, str, str], str] = {}  # by environment, release and scenario

    def show(self, releases: list["ReleaseStatus"]) -> None:
        for release in releases:
            for scenario, line in _lines_of(release).items():
                key = (release.environment, release.name, scenario)
                if self._last.get(key) != line:
                    self._last[key] = line
                    self._write(f"{datetime.now(UTC):%H:%M:%S} UTC {release.name}: {line}")


def _lines_of(release: "ReleaseStatus") -> dict[str, str]:
    """A line for each scenario by its name, and the tally under "". A large suite has lines only for its failures."""
    from gitgen.cli.text.status import FOLD_ABOVE
    from gitgen.core.model import State, tally
    from gitgen.core.timeline import Step
    from gitgen.views.advice import WAITS_FOR_REVIEW
    from gitgen.views.quarantines import reminders
    from gitgen.views.trials import lines_by_subject
    from gitgen.views.wording import verdict_and_reason

    is_large = len(release.scenarios) > FOLD_ABOVE
    lines = {}
    for scenario in release.scenarios:
        doubts = scenario.notes if scenario.state is State.RUNNING else ()
        if is_large and not (scenario.cause or doubts):
            continue
        line = f"{scenario.name} attempt {scenario.attempt}: {verdict_and_reason(scenario)}"
        if scenario.fate:
            line += f"; {scenario.fate}"
        elif scenario.step is Step.REVIEW:
            line += f"; {WAITS_FOR_REVIEW}"
        lines[scenario.name] = "; ".join([line, *doubts])
    lines[""] = tally(scenario.state for scenario in release.scenarios)
    lines.update({line: line for line in reminders(release.name, release.quarantines)})
    for trial in release.trials:
        lines.update(lines_by_subject(trial))
    return lines


@contextmanager
def _display(form: o.Format) -> Iterator[OnRound]:
    """Give the function that shows each round."""
    if form is not o.Format.TABLE:
        yield _ChangeLog(output.tell).show
        return
    if not sys.stdout.isatty():
        yield _ChangeLog(output.say).show
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from gitgen.cli.text.status import status_text

    # Warnings go through this console meanwhile. Its own wrapping would cut paths and commands in two.
    with Live(console=Console(soft_wrap=True), auto_refresh=False) as live:

        def redraw(releases: list["ReleaseStatus"]) -> None:
            text = "\n".join(status_text(release) for release in releases)
            live.update(Text.from_ansi(text, no_wrap=False, overflow="fold"), refresh=True)

        yield redraw


def _seconds(text: str) -> float:
    """Read a duration, in which a bare number is seconds."""
    from gitgen.core.durations import parse_duration

    return float(text) if text.isdecimal() else parse_duration(text).total_seconds()


def _on_signals(stop: Callable[[], None]) -> None:
    """Have the first SIGTERM or SIGINT call `stop`. A second one does not wait."""

    def handle(number: int, frame: object) -> None:
        stop()
        signal.signal(number, signal.default_int_handler)

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)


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
    from gitgen.cli.text.result import result_text
    from gitgen.commands.watch.loop import Watch
    from gitgen.core.schedule import Timing
    from gitgen.publish.result import Result

    timing = Timing(
        settle=_seconds(settle),
        interval=max(_seconds(interval), _SHORTEST_INTERVAL),
        timeout=_seconds(timeout) if timeout else math.inf,
        forever=forever,
    )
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
    _on_signals(watcher.stop)
    gc.enable()  # the other commands end too soon to need it
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    made: list[Result] = []

    def on_result(result: Result) -> None:
        made.append(result)
        if form is o.Format.TABLE:
            output.say(result_text(result))

    with _display(form) as on_round:
        releases = watcher.run(on_round, on_result)
    if form is not o.Format.TABLE:
        output.data(form, releases=releases, retries=made)
    # A watch with no end of its own is a service, and being stopped is no failure.
    is_service = forever and not timeout
    all_passed = bool(releases) and all(status.passed for status in releases)
    raise typer.Exit(0 if is_service or all_passed else 1)
