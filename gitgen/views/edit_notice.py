"""The top of a description whose branch someone else has committed to."""

from collections.abc import Iterable, Iterator

from gitgen.core.causes import CausedChange
from gitgen.core.edits import Edit
from gitgen.core.rechecks import Recheck
from gitgen.core.text import markdown, plural, some
from gitgen.core.values import ValueChange

_MOST_LINES = 10  # of either list


def edit_notice(recheck: Recheck) -> str:
    """Say whether the proof holds, and then who changed what. It is a quotation, and ends with an empty line."""
    changes = [line for edit in recheck.edits for line in _changes(edit)]
    if recheck.other_files:
        changes.append(f"Other files: {some(recheck.other_files)}")
    who = f"{markdown(some(recheck.people))} changed this branch after gitgen made it{':' if changes else '.'}"
    lines = [_answer(recheck), *_listed(recheck.problems), "", who, *_listed(changes)]
    return "".join(f"> {line}".rstrip() + "\n" for line in lines) + "\n"


def _answer(recheck: Recheck) -> str:
    if recheck.problems:
        return "**Do not merge this: the proof fails since it was edited.** It may not run what is said below."
    if recheck.unproven:
        return f"**Warning: this was edited, and is not proven again:** {markdown(recheck.unproven)}"
    if recheck.checks_not_made:
        not_made = plural(recheck.checks_not_made, "check")
        return f"**This was edited, and is proven again, but for {not_made} that could not be made.**"
    return "**This was edited, and is proven again.**"


def _changes(edit: Edit) -> Iterator[str]:
    if edit.added:
        yield f"Added {some(edit.added)}"
    if edit.removed:
        yield f"Took out {some(edit.removed)}"
    for change in (*edit.root, *edit.files):
        yield _change(change, edit)
    for name, changes in edit.by_scenario.items():
        for change in changes:
            yield f"{name}: {_change(change, edit)}"


def _change(change: CausedChange, edit: Edit) -> str:
    """A change, with its author if there are several."""
    return str(change) if len(edit.authors) > 1 else ValueChange.__str__(change)


def _listed(items: Iterable[str]) -> list[str]:
    lines = [f"- {markdown(item)}" for item in items]
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[:_MOST_LINES], f"- And {len(lines) - _MOST_LINES} more."]
