"""What `init` prints."""

from collections.abc import Iterator

from gitgen.commands.init import Initialised
from gitgen.discovery.new_files import NewFile, Outcome


def init_text(done: Initialised, *, dry_run: bool) -> str:
    """Say what was written, and end with what is left to do."""
    lines = []
    for config in done.configs:
        lines += [f"{_wrote(dry_run)} {config.file}, for {', '.join(config.releases)}:", config.text.rstrip("\n")]
        lines += config.notes
    for file in done.files:
        lines += _about(file, dry_run)
    has_written = bool(done.configs) or any(file.outcome in (Outcome.WRITTEN, Outcome.LISTED) for file in done.files)
    if not has_written:
        lines.append("Nothing new to write.")
    if done.files:
        lines += _left(done, has_written)
    elif has_written:
        lines.append("Commit that, then try `gitgen doctor` and `gitgen status`.")
    return "\n".join(lines)


def _wrote(dry_run: bool) -> str:
    return "Would write" if dry_run else "Wrote"


def _about(file: NewFile, dry_run: bool) -> Iterator[str]:
    match file.outcome:
        case Outcome.UNCHANGED:
            return
        case Outcome.WRITTEN:
            yield f"{_wrote(dry_run)} {file.path}"
        case Outcome.LISTED:
            yield f"{'Would list' if dry_run else 'Listed'} the watcher in {file.path}"
        case Outcome.KEPT:
            yield f"Kept your {file.path}. To get what gitgen would write, delete it and run this again."
    if dry_run and file.text:
        yield from (f"  {line}" for line in file.text.splitlines())


def _left(done: Initialised, has_written: bool) -> Iterator[str]:
    if done.left.notes:
        yield "\nNot checked:"
        yield from (f"- {note}" for note in done.left.notes)
    yield "\nLeft for you:" if has_written else "\nLeft for you, unless you have done it:"
    steps = [*done.left.steps, "Commit these files, run `gitgen doctor` with the token set, and push."]
    for number, step in enumerate(steps, 1):
        yield f"{number}. " + step.replace("\n", "\n     ")
