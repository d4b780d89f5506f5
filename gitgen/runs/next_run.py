"""Whether raising the run number gives a fresh run, which `start` needs and `doctor` foretells."""

from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.manifests.refusal import refusal
from gitgen.merge.deployed import Attempt
from gitgen.merge.model import EffectKind
from gitgen.merge.workloads import Fates, fates_of
from gitgen.picking.release import Release
from gitgen.runs.base_files import rollout_of


def check_settings(release: Release) -> None:
    """Refuse if a setting keeps the engine from putting a new run in the place of the old one."""
    findings = release.risks(Risk.KEEPS_OLD_RUN)
    if findings:
        raise refusal("a fresh run would not replace the old one.", findings, RefusalKind.NO_NEW_RUN)


def check_fresh(before: Release, after: Release) -> None:
    """Refuse unless the engine would run every scenario afresh, and delete what the old run made."""
    after.start_render(after.deployed)
    fates = fates_of(Attempt(before, before.deployed), Attempt(after, after.deployed), rollout_of(before, after))
    scenarios = after.entries.keys() & after.owners.values()
    if not scenarios:
        raise _no_new_run(f"{before.name} renders no workload, so there is no run to start.", "Check its values.")
    _check_all_run_again(before, fates, scenarios)
    if rejected := fates.names(EffectKind.REJECTED):
        raise _no_new_run(
            f"raising {before.config.run_path} changes a field of {some(rejected)} that cannot change, "
            f"so {before.engine.title} would fail to apply it.",
            "Between runs, put the number in its name too.",
        )
    if fates.left_behind:
        raise _no_new_run(
            f"{before.engine.title} would keep {some(fates.left_behind)} beside the new run.",
            "Between runs, take `helm.sh/resource-policy: keep` or `Prune=false` off the workloads.",
        )


def _check_all_run_again(release: Release, fates: Fates, scenarios: set[str]) -> None:
    run_path = release.config.run_path
    if same_names := [name for name, subject in fates.staying.items() if subject.name in scenarios]:
        raise _no_new_run(
            f"raising {run_path} does not rename {some(same_names)}, so it would not run again.",
            "Set runPath in gitgen.yaml to a value that is in each workload's name, "
            "or put this one there between runs.",
        )
    if idle := scenarios.difference(fates.names(EffectKind.RESTARTS), fates.names(EffectKind.ADDS)):
        raise _no_new_run(
            f"raising {run_path} does not make {release.engine.title} run the hooks of {some(sorted(idle))} again.",
            "Between runs, make them plain workloads with the number in their names.",
        )


def _no_new_run(problem: str, remedy: str) -> Refused:
    return Refused(problem, RefusalKind.NO_NEW_RUN, remedy=remedy)
