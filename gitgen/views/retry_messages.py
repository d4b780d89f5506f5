"""The commit message and the pull request of a retry, from what git holds of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from gitgen.core import templates
from gitgen.core.proposed import ProposedRetry
from gitgen.core.text import inert, markdown, one_line
from gitgen.views.retry_variables import RetryVariables
from gitgen.views.trailers import with_trailers

MOST_ROWS = 200  # of any list in a message


@dataclass(frozen=True)
class Template:
    """A Jinja template for one of the two messages."""

    source: str
    name: str  # for errors

    @staticmethod
    def built_in(name: str) -> "Template":
        """gitgen's own, which is "commit" or "body"."""
        return Template(files("gitgen.views").joinpath(f"{name}.jinja").read_text("utf-8"), name)


@dataclass(frozen=True, kw_only=True)
class RetryMessages:
    """Writes the two messages of one retry."""

    retry: ProposedRetry
    commit_template: Template
    body_template: Template

    def commit(self, plan_hash: str) -> str:
        """The commit message, with its trailers."""
        record = self.retry.record
        variables = RetryVariables(self.retry, _as_commit_text, MOST_ROWS)
        text = templates.render(self.commit_template.source, self.commit_template.name, **variables.all())
        if not text.strip():
            text = record.name
        return with_trailers(text, record.release, record.environment, record.run, plan_hash, retry=record.name)

    def body(self, limit: int) -> str:
        """The pull request's description, with its lists shortened until it fits into `limit` bytes."""
        for variables in self._ever_shorter():
            text = templates.render(self.body_template.source, self.body_template.name, **variables.all()).encode()
            if len(text) <= limit:
                break
        return text[: max(limit, 0)].decode(errors="ignore")

    def _ever_shorter(self) -> Iterator[RetryVariables]:
        """The boxes go last. One for an error of thousands of scenarios may be too long by itself."""
        for may_untick in (True, False):
            for most_rows in (MOST_ROWS, 100, 50, 20, 10, 3):
                yield RetryVariables(self.retry, markdown, most_rows, may_untick)
        yield RetryVariables(self.retry, markdown, most_rows=0)


def _as_commit_text(text: str) -> str:
    return inert(one_line(text))
