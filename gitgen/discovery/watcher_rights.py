"""What the watcher must be allowed to read for an environment's releases, as `rbac` in the values of its chart."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from gitgen.assess.priorities import PreemptionRisks
from gitgen.assess.queries import query_of
from gitgen.cluster.source import ClusterObjects
from gitgen.config.schema import Environment
from gitgen.core.rewrites import with_rules_values
from gitgen.core.scenarios import without_scenarios
from gitgen.core.values import Values, merge
from gitgen.engines.retry_manifest import without_empty
from gitgen.manifests import overlay
from gitgen.manifests.documents import namespace_of
from gitgen.manifests.model import Applier
from gitgen.picking.release import Release
from gitgen.workspace.environments import Scope


def rights_for(environment: Environment, releases: Sequence[Release]) -> Values:
    """The least that lets `watch` read all that it asks for."""
    namespaces: set[str] = set()
    engine_namespaces: set[str] = set()
    for release in releases:
        namespaces |= {release.namespace, *release.built_base.rendered_namespaces}
        engine_namespaces |= _engine_namespaces(release)
    needed = {
        "namespaces": sorted(namespaces),
        "engines": sorted({release.engine.kind for release in releases}),
        "engineNamespaces": sorted(engine_namespaces - namespaces),
        "kinds": _kinds(environment, releases),
        "priorities": any(map(_may_raise_a_priority, releases)),
    }
    return {**without_empty(needed), "metrics": False}  # only `watch --record` reads those


def _kinds(environment: Environment, releases: Sequence[Release]) -> list[Values]:
    """The workload kinds besides Jobs and pods, as rules of a Role."""
    by_group = defaultdict(set)
    for release in releases:
        for kind in query_of(release, Scope(), environment).kinds:
            group, _, _ = kind.api_version.partition("/")
            by_group[group].add(kind.resource)
    return [{"apiGroups": [group], "resources": sorted(by_group[group])} for group in sorted(by_group)]


def _engine_namespaces(release: Release) -> set[str]:
    """Where the engine keeps the release, its sources, and all that applies it."""
    engine = release.engine
    appliers = list(_appliers_above(release))
    namespaces = {namespace_of(applier.document) or engine.home_namespace for applier in appliers}
    namespaces = namespaces or {engine.home_namespace}
    namespaces |= {release.base.identity.namespace, *engine.source_namespaces(release.built, release.base, appliers)}
    return {name for name in namespaces if name and "$" not in name}  # git may not hold a variable's value


def _appliers_above(release: Release) -> Iterator[Applier]:
    """What applies the release, what applies that, and so on, as far as git shows."""
    engine = release.engine
    find = partial(engine.appliers, release.built.checkout)
    seen = []
    applier = release.built.overlay.applier
    while applier and applier not in seen:
        yield applier
        seen.append(applier)
        folder = posixpath.dirname(applier.file)
        applier = overlay.locate(release.built.tree, folder, applier.file, find, engine.builds_plain_folders).applier


def _may_raise_a_priority(release: Release) -> bool:
    """Whether a rule or `retryValues` gives a priority that gitgen must look up before it uses it."""
    config = release.config
    if config.policy.allow_preemption or not release.entries:
        return False
    root = merge(without_scenarios(release.spec, release.base.start), config.retry_values or {})
    # With no class to be read, any other priority than the base's counts as a risk.
    risks = PreemptionRisks(release, root, [None], partial(ClusterObjects, datetime.now(UTC)))
    variants = [release.entries]
    for rule in config.policy.rules:
        variants.append({name: with_rules_values(rule, name, entry) for name, entry in release.entries.items()})
    return any(risks.may_be_any(entries) and risks.of(entries) for entries in variants)
