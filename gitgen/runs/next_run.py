"""Whether raising the run number gives a fresh run, which `start` needs and `doctor` foretells."""

from dataclasses import replace

from gitgen.core.errors import Refused
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import some
from gitgen.engines.protocol import Risk
from gitgen.engines.release import Release
from gitgen.manifests import charts, objects
from gitgen.manifests.documents import name_of
from gitgen.manifests.refusal import refusal
from gitgen.manifests.rendering import Renderer


def check_fresh(before: Release, after: Release, renderer: Renderer) -> None:
    """The engine must replace every workload, or the old run and the new would mix."""
    if findings := before.risks(Risk.KEEPS_OLD_RUN):
        raise refusal("the old run and the new would mix.", findings, RefusalKind.NO_NEW_RUN)
    upgrade = replace(after.base, revision=2) if after.engine.installs_with_helm else after.base
    renders = [renderer.start(before.built.checkout, before.base), renderer.start(after.built.checkout, upgrade)]
    old, new = ({name_of(w) for w in objects.workloads(r.result().objects, before.config.known_kinds)} for r in renders)
    if not new:
        raise Refused(
            f"{before.name} renders no workload, so there is no run to start; check its values", RefusalKind.NO_NEW_RUN
        )
    # The revision cannot be written into a dependency that only Helm fetches.
    chart = charts.get(before.built.checkout, before.base.chart)
    unsure = (
        not chart.has_all_dependencies and before.engine.installs_with_helm and ".Release.Revision" in chart.templates
    )
    if old & new and not unsure:
        raise Refused(
            f"raising {before.config.run_path} does not rename {some(sorted(old & new))}, so it would not run again.\n"
            "  Set runPath in gitgen.yaml to a value that is in each workload's name, or put this one there "
            "between runs.",
            RefusalKind.NO_NEW_RUN,
        )
