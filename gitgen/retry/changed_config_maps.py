"""What a commit to the base's values has changed in the ConfigMaps of a job since it began.

The engine updates a ConfigMap in place, so the job's own spec shows nothing of that.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitgen.core.differences import Difference, Origin, fields_that_differ
from gitgen.core.errors import UsageError
from gitgen.core.verdicts import Verdict
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.picking.release import Release
from gitgen.retry.draft import Draft

log = logging.getLogger(__name__)


def changed_config_maps(draft: Draft, verdicts: Sequence[Verdict]) -> list[Difference]:
    """The changes that these scenarios' retries get, for those that last ran in the base."""
    began = {one.name: one.workload.created for one in verdicts if one.attempt == 0 and one.workload}
    if not (draft.render and began):
        return []
    try:
        # A commit lands no sooner than its date, so the jobs cannot have begun with any later one.
        then = draft.releases.as_of(draft.target, draft.commit, max(began.values()))
        if then is None or then.base.helm_values == draft.committed.base.helm_values:
            return []
        return list(_differences(draft.committed, then, sorted(began)))
    except UsageError as error:
        log.debug("cannot compare with the base that ran: %s", error)
        return []


def _differences(release: Release, then: Release, scenarios: Sequence[str]) -> Iterator[Difference]:
    old = _config_maps(release, replace(release.deployed, helm_values=then.base.helm_values))
    new = _config_maps(release, release.deployed)
    new_again = _config_maps(release, release.deployed, again=True)
    workloads = release.picking.workloads_of(release.deployed)
    specs = {scenario: json.dumps(workloads.get(scenario), default=str) for scenario in scenarios}
    for name in sorted(old.keys() & new.keys()):
        users = tuple(scenario for scenario in scenarios if json.dumps(name) in specs[scenario])
        random = {field.path for field in fields_that_differ(new[name], new_again.get(name))}
        for field in fields_that_differ(old[name], new[name]):
            if users and field.path not in random:
                path = f"ConfigMap {name}: {field.path}"
                yield Difference(path, field.shown_old, field.shown_new, Origin.UNEXPLAINED, users)


def _config_maps(release: Release, resolved: ResolvedRelease, *, again: bool = False) -> dict[str, Document]:
    """By name, the data of each that a render has."""
    rendered = release.render(resolved, again=again).objects
    return {name_of(item): {"data": item.get("data")} for item in rendered if item.get("kind") == "ConfigMap"}
