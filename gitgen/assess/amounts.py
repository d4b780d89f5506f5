"""The amounts that failed workloads really had, which `grow` starts from.

A chart may take an amount from the entry, from its own defaults or from anywhere else. So a trial render with a
telltale value shows which field the entry's path sets, and that field is then read from the workload that failed.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

from gitgen.assess.assess import Assessment
from gitgen.assess.specs import failed_specs
from gitgen.core.disclosure import is_listed
from gitgen.core.errors import UsageError
from gitgen.core.judge import Verdict
from gitgen.core.paths import children, dig, get_path, parse_path, set_path
from gitgen.core.quantities import format_quantity, parse_quantity
from gitgen.core.rules import Grow
from gitgen.engines.ownership import Ownership
from gitgen.manifests.model import Document
from gitgen.manifests.rendering import Renderer
from gitgen.workspace.last_values import LastValues
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
_TELLTALE = 7919
_TELLTALE_FLAG = "-Dgitgen.trial"


# In a list of named things, a name stands for the index, since something may have been injected before it.
NamedPath = tuple[Any, ...]


def _amount(value: Any) -> Fraction | None:
    try:
        return parse_quantity(value)
    except UsageError:
        return None


class Amounts:
    """For one plan. Nothing is rendered or read until a rule asks."""

    def __init__(self, workspace: Workspace, assessment: Assessment, last: LastValues, renderer: Renderer) -> None:
        self._workspace, self._assessment, self._last, self._renderer = workspace, assessment, last, renderer
        policy = assessment.release.config.policy
        self._verdicts = [
            verdict
            for verdict in assessment.judgement.verdicts
            if verdict.outcome.cause and any(r.grow and r.when.matches_without_log(verdict) for r in policy.rules)
        ]
        self._entries = {verdict.name: last.entries[verdict.name] for verdict in self._verdicts}
        self._renders: dict[tuple[str, str], dict[str, list[Document]]] = {}

    def of(self, verdict: Verdict, step: Grow) -> Any:
        own = get_path(self._entries.get(verdict.name), parse_path(step.path))
        if step.flags:
            return self._flags(verdict.name, step) if own is None else None
        like = next(value for value in (own, step.default, step.max) if value is not None)
        unit = str(like).lstrip("0123456789.")
        telltale = f"{_TELLTALE}{unit}" if isinstance(like, str) else _TELLTALE
        paths = self._fields_set(verdict.name, step, telltale)
        plain = self._render().get(verdict.name, [])
        ran = [
            value for spec in self._live.get(verdict.name, ()) for value in _amounts(spec, filter(_is_listed, paths))
        ]
        found = ran or [value for item in plain for value in _amounts(item, paths)]
        if not found:
            return None
        most = max(found, key=parse_quantity)
        return most if unit else format_quantity(parse_quantity(most), like)

    def _flags(self, name: str, step: Grow) -> Any:
        """From git's render, since the live arguments may hold what git must not."""
        for telltale in ([_TELLTALE_FLAG], _TELLTALE_FLAG):
            paths = self._fields_set(name, step, telltale)
            values = (_read(item, path) for item in self._render().get(name, []) for path in paths)
            if found := next(filter(None, values), None):
                return found
        return None

    def _fields_set(self, name: str, step: Grow, telltale: Any) -> list[NamedPath]:
        rendered = self._render(step.path, telltale).get(name, [])
        return [path for item in rendered for path in _places(item, telltale)]

    def _render(self, path: str = "", value: Any = None) -> dict[str, list[Document]]:
        key, release = (path, repr(value)), self._assessment.release
        if key not in self._renders:
            found = self._renders[key] = defaultdict(list)
            try:
                entries = {n: set_path(e, parse_path(path), value) if path else e for n, e in self._entries.items()}
                resolved = release.base_with(self._last.root, entries)
                found.update(Ownership(release, self._renderer).with_entries(resolved, entries))
            except UsageError as error:
                log.debug("cannot tell what %s sets: %s", path, error)
        return self._renders[key]

    @cached_property
    def _live(self) -> dict[str, list[Document]]:
        """The pod that failed counts too: a LimitRange or an autoscaler may have given it more than its template."""
        found = failed_specs(self._workspace, self._assessment, self._verdicts, with_failed_pods=True)
        return {
            name: [*specs, *({"spec": {"template": spec}} for spec in specs if spec["kind"] == "Pod")]
            for name, specs in found.items()
        }


def _is_listed(path: NamedPath) -> bool:
    """Whether a live amount there may enter git. One in an env value, say, may have come from a Secret."""
    steps = tuple(0 if isinstance(step, dict) else step for step in path)
    return is_listed(steps, _TELLTALE)


def _amounts(tree: Any, paths: Iterable[NamedPath]) -> list[Any]:
    values = (_read(tree, path) for path in paths)
    return [value for value in values if _amount(value) is not None]


def _places(tree: Any, value: Any) -> Iterator[NamedPath]:
    for key, child in children(tree):
        step = {"name": name} if isinstance(key, int) and (name := dig(child, "name")) else key
        if child == value or str(child) == str(value):
            yield (step,)
        else:
            yield from ((step, *rest) for rest in _places(child, value))


def _read(tree: Any, path: NamedPath) -> Any:
    for step in path:
        named = (child for _, child in children(tree) if dig(child, "name") == step["name"])
        tree = next(named, None) if isinstance(step, dict) else dig(tree, step)
    return tree
