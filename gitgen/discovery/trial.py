"""A retry of one scenario that is rendered and checked, and never written. `init` and `doctor` try one."""

from msgspec.structs import replace

from gitgen.checks import exact_scenarios, limits, selectors, shared_objects
from gitgen.checks.candidate import Candidate, Declared
from gitgen.checks.check import NameFinding
from gitgen.core import naming, scenarios
from gitgen.core.errors import Refused, Unavailable, UsageError
from gitgen.core.values import merge
from gitgen.engines.release import Release
from gitgen.manifests.model import Finding
from gitgen.manifests.rendering import Renderer
from gitgen.picking.picker import Picker
from gitgen.workspace.releases import Others

_CHECKS = (exact_scenarios.CHECK, limits.CHECK, shared_objects.CHECK, selectors.CHECK)


def try_a_retry(release: Release, renderer: Renderer, attempt: int = 1) -> list[Finding]:
    """What would refuse it. It is of the scenario with the longest name, which is the first to be too long."""
    config, base = release.config, release.base.identity
    made = [(len(workload), name) for workload, name in release.owners.items() if name in release.entries]
    if not made:
        return [
            Finding("it renders no workload of any scenario.", "Check `scenarios` in gitgen.yaml.", config.manifest)
        ]
    name = naming.retry_name(config.retry_name, release.name, attempt, None, release.built.overlay.name_limit)
    too_long = [Finding("a retry's name would be too long.", "Shorten retryName in gitgen.yaml.", config.manifest)]
    if not name:
        return too_long
    tried = []
    for release_name in naming.release_names(config.retry_name, base.release_name, attempt, None):
        identity = replace(base, name=name, release_name=release_name)
        tried.append(_findings(release, renderer, Declared(name, attempt, identity, frozenset([max(made)[1]]))))
        if not any(isinstance(finding, NameFinding) for finding in tried[-1]):
            return tried[-1]
    return tried[0] if tried else too_long


def _findings(release: Release, renderer: Renderer, declared: Declared) -> list[Finding]:
    picker = Picker(
        release=release,
        renderer=renderer,
        identity=declared.identity,
        attempt=declared.attempt,
        root=merge(scenarios.without_scenarios(release.spec, release.base.start), release.config.retry_values or {}),
        entries={name: release.entries[name] for name in declared.scenarios},
        idle=release.idle_entries,
    )
    try:
        trial = picker.as_rendered(picker.pick())
        candidate = Candidate(
            declared=declared, before=release, after=release, others=Others(), seen=None, renderer=renderer, trial=trial
        )
        return next((list(found) for check in _CHECKS if (found := check.run(candidate).findings)), [])
    except Unavailable:
        raise
    except (UsageError, Refused) as error:
        problem, _, remedy = str(error).partition("\n")
        return [
            NameFinding(
                problem,
                remedy.strip() or "Set a shorter retryName, or mend that between runs.",
                release.config.manifest,
            )
        ]
