"""Users' Jinja, sandboxed. Data goes in as variables and is never itself rendered."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from gitgen.core.errors import UsageError

if TYPE_CHECKING:
    from jinja2 import Template

_LONE_EXPRESSION = re.compile(r"\{\{-?(?P<expression>(?:(?!\{\{|\}\}).)*?)-?\}\}", re.DOTALL)


@cache
def _compile(source: str) -> "Template":
    # Imported late, since most commands render no template.
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source)


def render(source: str, where: str, /, **variables: Any) -> str:
    """Render a template. `where` names it in errors."""
    try:
        return _compile(source).render(**variables)
    except Exception as error:  # a template can raise anything
        names = ", ".join(sorted(variables))
        raise UsageError(f"{where}: the template failed: {error}. It may use: {names}.") from None


def evaluate(source: str, where: str, /, **variables: Any) -> Any:
    """Render a template, but give the value of a lone `{{ expression }}`, so that a number stays a number."""
    # It is rendered as it is in any case, so that a mistake is reported in the user's own terms.
    text = render(source, where, **variables)
    lone = _LONE_EXPRESSION.fullmatch(source)
    if not lone:
        return text
    as_json = "{{ (" + lone["expression"] + ") | tojson }}"
    return json.loads(render(as_json, where, **variables))
