"""The trailers that end each of gitgen's commit messages."""

from gitgen.core.text import inert, one_line, printable


def with_trailers(
    text: str, release: str, environment: str, run: str, plan_hash: str, *, retry: str | None = None
) -> str:
    """A commit message, followed by the lines by which gitgen and people recognise its commit."""
    fields = {"Release": release, "Environment": environment, "Run": run, "Retry": retry, "Plan": plan_hash}
    trailers = [trailer(name, value) for name, value in fields.items() if value is not None]
    return printable(text).strip() + "\n\n" + "".join(trailers)


def trailer(name: str, value: str) -> str:
    """One trailer's line."""
    return f"Gitgen-{name}: {inert(one_line(value))}\n"


def without_trailers(message: str) -> str:
    """The part of one of gitgen's commit messages that is for people."""
    text, _, _ = message.partition("\nGitgen-")
    return text.strip()
