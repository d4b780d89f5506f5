"""Users' Jinja, sandboxed. Data goes in as variables and is never itself rendered."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from gitgen.core.errors import UsageError

if TYPE_CHECKING:
    from jinja2 import Template


@cache
def _compile(source: str) -> "Template":
    # Imported late, since most commands render no template.
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source)


def render(source: str, where: str, /, **variables: Any) -> str:
    try:
        return _compile(source).render(**variables)
    except Exception as error:  # a template can raise anything
        raise UsageError(
            f"{where}: the template failed: {error}. It may use: {', '.join(sorted(variables))}."
        ) from None


def evaluate(source: str, where: str, /, **variables: Any) -> Any:
    """Like `render`, but a lone `{{ expression }}` gives its value, so that a number stays a number."""
    text = render(source, where, **variables)
    lone = re.fullmatch(r"\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}", source, re.DOTALL)
    return json.loads(render(f"{{{{ ({lone[1]}) | tojson }}}}", where, **variables)) if lone else text
