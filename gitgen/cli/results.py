"""Showing what the commands that commit have done."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gitgen.cli import options as o
from gitgen.cli import output

if TYPE_CHECKING:
    from gitgen.publish.result import Result


@contextmanager
def shown_afterwards(form: o.Format, key: str) -> Iterator[list["Result"]]:
    """Gather results, and show them at the end, even if a later release fails."""
    results: list[Result] = []
    try:
        with output.progress("Reading the cluster, and checking the commit"):
            yield results
    finally:
        if form is o.Format.TABLE:
            _show_as_text(results)
        elif results:
            _show_as_data(form, key, results)


def _show_as_text(results: list["Result"]) -> None:
    from gitgen.cli.text.result import result_text

    for result in results:
        output.say(result_text(result))


def _show_as_data(form: o.Format, key: str, results: list["Result"]) -> None:
    """Print the changes under the key. What is meant for a person goes to standard error."""
    from gitgen.publish.result import Action

    changes = []
    for result in results:
        if result.action is Action.NOTHING:
            output.tell(result.message)
            continue
        changes.append(result)
        if result.advice:
            output.tell("\n".join(result.advice))
    output.data(form, **{key: changes})
