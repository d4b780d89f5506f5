"""How a retry's Application syncs."""

from gitgen.engines.argo import suspension, waves
from gitgen.engines.argo.application import Application
from gitgen.engines.argo.rollout import is_rerun_by_each_sync
from gitgen.manifests.model import Document

# These would recreate the retry's Jobs, let it share an object, or keep its Jobs once it is removed.
_OPTIONS_NOT_INHERITED = ("Replace=", "Force=", "FailOnSharedResource=", "Delete=")


def sync_settings(base: Application, workloads: list[Document] | None) -> Document:
    """The parts of a spec by which a retry starts by itself, and never disturbs a Job or takes another's object.

    `workloads` are the retry's. With None, where no render shows them, it takes every precaution.
    """
    options = [option for option in base.sync_options if not option.startswith(_OPTIONS_NOT_INHERITED)]
    options.append("FailOnSharedResource=true")
    policy: Document = {"automated": {"selfHeal": False}, "syncOptions": options}
    settings: Document = {"syncPolicy": policy}

    fields = [suspension.OF_A_JOB] if workloads is None else suspension.fields_of(workloads)
    if fields:
        rules = base.ignored_differences
        settings["ignoreDifferences"] = [*rules, *(field.rule for field in fields if field.rule not in rules)]
        if suspension.RESPECT_OPTION not in options:
            options.append(suspension.RESPECT_OPTION)

    if workloads is None or _is_unsafe_to_repeat(Application({"spec": settings}), workloads):
        # Argo CD writes `limit: 0` back like this, and the parent would be out of sync over the difference.
        policy["retry"] = {}
    return settings


def _is_unsafe_to_repeat(retry: Application, workloads: list[Document]) -> bool:
    """Whether repeating a failed sync runs hooks again or, after a failed wave, brings back a Job that was deleted."""
    return waves.has_several(workloads) or any(is_rerun_by_each_sync(retry, workload) for workload in workloads)
