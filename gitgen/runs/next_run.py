"""Whether raising the run number gives a fresh run, which `start` needs and `doctor` foretells."""

from dataclasses import replace

from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.manifests import objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.model import ResolvedRelease
from gitgen.manifests.refusal import refusal
from gitgen.picking.release import Release


def check_fresh(before: Release, after: Release) -> None:
    """Refuse unless the engine would replace every workload, since the old run and the new would mix."""
    findings = before.risks(Risk.KEEPS_OLD_RUN)
    if findings:
        raise refusal("the old run and the new would mix.", findings, RefusalKind.NO_NEW_RUN)
    upgraded = replace(after.base, revision=2) if after.engine.installs_with_helm else after.base
    after.start_render(upgraded, outline=True)
    old_names = _workload_names(before, before.base)
    new_names = _workload_names(after, upgraded)
    if not new_names:
        raise Refused(
            f"{before.name} renders no workload, so there is no run to start; check its values", RefusalKind.NO_NEW_RUN
        )
    kept_names = sorted(old_names & new_names)
    if kept_names:
        raise Refused(
            f"raising {before.config.run_path} does not rename {some(kept_names)}, so it would not run again.",
            RefusalKind.NO_NEW_RUN,
            remedy="Set runPath in gitgen.yaml to a value that is in each workload's name, "
            "or put this one there between runs.",
        )


def _workload_names(release: Release, resolved: ResolvedRelease) -> set[str]:
    rendered = release.render(resolved, outline=True).objects
    return {name_of(workload) for workload in objects.workloads(rendered, release.config.known_kinds)}
