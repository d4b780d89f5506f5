"""The values that Helm gets as from `--set`, by Flux's targetPath or Argo CD's parameters, as a retry has them."""

from gitgen.core.paths import Path, dig, get_path
from gitgen.core.scenarios import ScenarioSpec
from gitgen.manifests import strvals
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import ResolvedRelease, RetrySpec


def large_numbers(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec) -> dict[Path, int]:
    """The retry's numbers that must be set as the base's were, since Helm would print 1e+07 from a file."""
    paths = []
    for target in base.set_paths:
        paths += paths_in_the_retry(built.config.scenarios, base, retry, target)
    return strvals.large_numbers(base.resolve(retry.values), paths) if paths else {}


def paths_in_the_retry(scenarios: ScenarioSpec, base: ResolvedRelease, retry: RetrySpec, target: Path) -> list[Path]:
    """Where a path of the base's values is in the retry's. One within a scenario follows that scenario."""
    depth = len(scenarios.at)
    if target[:depth] != scenarios.at or len(target) == depth:
        return [target]
    name_or_index, *within_scenario = target[depth:]
    retried = get_path(retry.values, scenarios.at)
    if not isinstance(retried, list):
        return [] if dig(retried, name_or_index) is None else [target]
    name = dig(base.values, *scenarios.at, name_or_index, scenarios.key)
    indexes = [index for index, scenario in enumerate(retried) if dig(scenario, scenarios.key) == name]
    return [(*scenarios.at, index, *within_scenario) for index in indexes]
