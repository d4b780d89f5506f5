"""The custom resources that gitgen has no way to judge, and that may be tests."""

import logging
import re
from collections.abc import Collection, Iterable
from functools import cache

from gitgen.core.errors import UsageError
from gitgen.core.kinds import full_kind, group_of
from gitgen.core.model import Frozen
from gitgen.core.text import some
from gitgen.engines.definition import ENGINES
from gitgen.manifests import objects
from gitgen.manifests.model import Document
from gitgen.manifests.relations.references import secret_made_by
from gitgen.manifests.renders import Fact
from gitgen.manifests.selectors import selector_of
from gitgen.picking.base import BuiltBase

log = logging.getLogger(__name__)

REMEDY = "If that is a test, describe its kind under `kinds` in gitgen.yaml. If not, add its name to scenarios.ignore."
# Groups that charts often use beside their tests, and that have no kind which is one.
_RUN_NO_TESTS = re.compile(
    r"(.*\.)?(monitoring\.coreos\.com|cert-manager\.io|external-secrets\.io|bitnami\.com|istio\.io|linkerd\.io"
    r"|cilium\.io|chaos-mesh\.org|kueue\.x-k8s\.io|csi\.x-k8s\.io|scheduling\.volcano\.sh)"
)


class Unknown(Frozen, frozen=True):
    """An object of a kind that gitgen cannot judge."""

    kind: str  # its full name
    name: str
    scenario: str | None = None  # the one that its label names


def unneeded(companions: list[Document], workloads: list[Document]) -> list[Document]:
    """The objects of unknown kinds that nothing shows to be needed. Each may be a job itself."""
    built_in = [item for item in companions if not objects.is_custom(item)]
    words = objects.words([*workloads, *built_in])
    return [item for item in companions if objects.is_custom(item) and not _serves(item, words)]


def _serves(item: Document, words: set[str]) -> bool:
    """Whether the words name the object or the Secret that it makes, or it selects pods."""
    return objects.mentions(words, item) or secret_made_by(item) in words or selector_of(item) is not None


def possible_tests(base: BuiltBase) -> list[Unknown]:
    """The base's objects of unknown kinds that may be tests. There are none if it cannot be rendered."""
    if all(kind in base.config.known_kinds or "." not in kind for kind in base.rendered_kinds or ()):
        return []
    fact = Fact("unknown-kinds", list[Unknown], (base.spec, base.config.known_kinds))
    try:
        return base.saved(fact, lambda: _possible_tests(base))
    except UsageError as error:
        log.debug("cannot tell which kinds %s has: %s", base.resolved.identity.name, error)
        return []


def _possible_tests(base: BuiltBase) -> list[Unknown]:
    rendered = base.render(base.deployed).objects
    workloads = objects.workloads(rendered, base.config.known_kinds)
    label = base.spec.naming_label or ""
    judged = {objects.scenario_of(workload, label) for workload in base.workloads_among(rendered)}
    candidates = objects.of_unknown_kinds(rendered, base.config.known_kinds)
    candidates = [item for item in candidates if not base.spec.ignores(objects.shown_name(item))]
    candidates = [item for item in candidates if objects.kind_of(item) not in _engines_kinds()]
    # Without a label, nothing but being needed tells a test from what serves one.
    unexplained = unneeded(candidates, workloads)

    possible = []
    for item in candidates:
        scenario = objects.scenario_of(item, label)
        if scenario:
            may_be_a_test = scenario not in judged
        else:
            may_be_a_test = item in unexplained and not _RUN_NO_TESTS.fullmatch(group_of(item["apiVersion"]))
        if may_be_a_test:
            possible.append(Unknown(objects.kind_of(item), objects.shown_name(item), scenario))
    return possible


@cache
def _engines_kinds() -> set[str]:
    """The full names of the engines' own kinds, such as those that a parent deploys."""
    kinds = set()
    for engine in ENGINES:
        for kind in (engine.resource, *engine.resource.further_kinds):
            kinds.add(full_kind(kind.api_versions[0], kind.kind))
        if engine.generator_kind:
            kinds.add(full_kind(engine.resource.api_versions[0], engine.generator_kind))
    return kinds


def behind(scenario: str, unknown: Collection[Unknown]) -> list[Unknown]:
    """The objects that may be the tests of a scenario that has no workload: its own, or else those of none."""
    own = [item for item in unknown if item.scenario == scenario]
    return own or [item for item in unknown if item.scenario is None]


def describe(unknown: Iterable[Unknown]) -> str:
    """Say that gitgen cannot judge these."""
    return f"gitgen cannot judge {some([f'{item.kind} {item.name}' for item in unknown])}"
