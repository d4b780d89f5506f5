"""A sample retry: one of a single scenario, which `init` and `doctor` render and check, and never write."""

from dataclasses import dataclass

from gitgen.checks import exact_scenarios, limits, relations, selectors, shared_objects
from gitgen.checks.candidate import Candidate, Declared, Stage
from gitgen.core import scenarios
from gitgen.core.errors import Refused, Unavailable, UsageError
from gitgen.core.retry_names import RetryNames
from gitgen.core.values import merge
from gitgen.discovery.diagnosis import way_out
from gitgen.manifests.model import Finding
from gitgen.picking.protocol import Wanted
from gitgen.picking.release import Release
from gitgen.workspace.releases import Others

# Those that need neither the retry's files nor a cluster.
_CHECKS = (exact_scenarios.CHECK, limits.CHECK, shared_objects.CHECK, selectors.CHECK, relations.CHECK)


@dataclass(frozen=True)
class _Outcome:
    """How the sample fared under one Helm release name."""

    findings: list[Finding]
    another_name_may_help: bool = False


def check_sample_retry(release: Release, names: RetryNames, attempt: int = 1) -> list[Finding]:
    """Find what would refuse a retry. If no Helm release name helps, the findings are those under the best name."""
    manifest = release.config.manifest
    scenario = _scenario_with_the_longest_name(release)
    if scenario is None:
        return [Finding("it renders no workload of any scenario.", "Check `scenarios` in gitgen.yaml.", manifest)]
    too_long = Finding("a retry's name would be too long.", "Shorten retryName in gitgen.yaml.", manifest)
    name = names.name(attempt)
    if name is None:
        return [too_long]
    first_findings: list[Finding] = []
    for identity in names.identities(attempt):
        outcome = _check(release, Declared(name, attempt, identity, _with_partners(release, scenario)))
        if not outcome.another_name_may_help:
            return outcome.findings
        first_findings = first_findings or outcome.findings
    return first_findings or [too_long]


def _scenario_with_the_longest_name(release: Release) -> str | None:
    """The scenario whose workload has the longest name, and so is the first to be too long."""
    owners = {workload: scenario for workload, scenario in release.owners.items() if scenario in release.entries}
    if not owners:
        return None
    longest = max(owners, key=lambda workload: (len(workload), owners[workload]))
    return owners[longest]


def _with_partners(release: Release, scenario: str) -> frozenset[str]:
    """The scenario, and those that always run again with it."""
    partners = [name for group in release.spec.groups if scenario in group for name in group]
    return frozenset(name for name in (scenario, *partners) if name in release.entries)


def _check(release: Release, declared: Declared) -> _Outcome:
    """Run the checks until one fails."""
    wanted = _wanted(release, declared)
    try:
        candidate = Candidate(
            declared=declared,
            before=release,
            after=release,
            others=Others(),
            observation=None,
            render=True,
            stages=[Stage(None, release.picking.values_with(wanted.root, wanted.entries), wanted.entries)],
            sample=release.picking.sample(wanted),
        )
        for check in _CHECKS:
            result = check.run(candidate)
            if result.findings:
                return _Outcome(list(result.findings), result.another_name_may_help)
    except Unavailable:
        raise
    except (UsageError, Refused) as error:
        remedy = way_out(error) or "Set a shorter retryName, or mend that between runs."
        # A chart may limit the length of a release's name.
        return _Outcome([Finding(error.problem, remedy, release.config.manifest)], another_name_may_help=True)
    return _Outcome([])


def _wanted(release: Release, declared: Declared) -> Wanted:
    base_root = scenarios.without_scenarios(release.spec, release.base.start)
    return Wanted(
        identity=declared.identity,
        attempt=declared.attempt,
        root=merge(base_root, release.config.retry_values or {}),
        entries={name: release.entries[name] for name in declared.scenarios},
        idle=release.idle_entries,
    )
