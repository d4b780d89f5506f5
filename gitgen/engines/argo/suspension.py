"""Workloads that are rendered as suspended, for Kueue to resume. A sync suspends them again, unless told not to."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from gitgen.core.paths import dig
from gitgen.engines.argo.application import Application
from gitgen.manifests import objects
from gitgen.manifests.documents import items
from gitgen.manifests.model import Document

# Without this option, `ignoreDifferences` only hides the difference, and a sync for another reason undoes it.
RESPECT_OPTION = "RespectIgnoreDifferences=true"
_POINTERS = ("/spec/suspend", "/spec/runPolicy/suspend")  # the second is Kubeflow's


class SuspendField(NamedTuple):
    """The field that suspends the workloads of one kind."""

    group: str
    kind: str
    pointer: str

    @property
    def rule(self) -> Document:
        """The item of `ignoreDifferences` that leaves it to the cluster."""
        return {"group": self.group, "kind": self.kind, "jsonPointers": [self.pointer]}


OF_A_JOB = SuspendField("batch", "Job", "/spec/suspend")


def field_of(workload: Document) -> SuspendField | None:
    """The field that suspends a rendered workload, if one does."""
    key = objects.key(workload, "")
    for pointer in _POINTERS:
        if dig(workload, *pointer.split("/")[1:]) is True:
            return SuspendField(key.group, key.kind, pointer)
    return None


def fields_of(workloads: Iterable[Document]) -> list[SuspendField]:
    return sorted({field for field in map(field_of, workloads) if field})


def suspended_by_a_sync(application: Application, workloads: Iterable[Document]) -> list[Document]:
    """The workloads that a sync would suspend again, once they have been resumed."""
    rules = application.ignored_differences if RESPECT_OPTION in application.sync_options else []
    namespace = application.destination_namespace or ""
    exposed = []
    for workload in workloads:
        field = field_of(workload)
        key = objects.key(workload, namespace)
        if field and not any(_is_for(rule, key) and _ignores(rule, field.pointer) for rule in rules):
            exposed.append(workload)
    return exposed


def _is_for(rule: Document, key: objects.ObjectKey) -> bool:
    is_its_kind = fnmatchcase(key.group, str(rule.get("group") or "")) and fnmatchcase(key.kind, str(rule.get("kind")))
    has_its_name = rule.get("name") in (None, "", key.name)
    return is_its_kind and has_its_name and rule.get("namespace") in (None, "", key.namespace)


def _ignores(rule: Document, pointer: str) -> bool:
    """Whether a rule names the field, or one that holds it, or leaves to Kueue all that Kueue sets."""
    from_jq = [str(expression).strip().replace(".", "/") for expression in items(rule, "jqPathExpressions")]
    is_named = any(f"{pointer}/".startswith(f"{named}/") for named in (*items(rule, "jsonPointers"), *from_jq))
    return is_named or any(str(manager).startswith("kueue") for manager in items(rule, "managedFieldsManagers"))
