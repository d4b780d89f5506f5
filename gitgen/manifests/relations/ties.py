"""The ties that other objects have to pods: selectors of their labels, and bindings of their accounts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gitgen.core.paths import Path, dig, leaves
from gitgen.manifests import objects
from gitgen.manifests.documents import items, namespace_of
from gitgen.manifests.model import Document
from gitgen.manifests.selectors import JOB_NAME_LABELS, selector_of

ROLE_KINDS = ("Role", "ClusterRole")
BINDING_KINDS = ("RoleBinding", "ClusterRoleBinding")
_PEER_LISTS = {"ingress": "from", "egress": "to"}
_NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name"
_ACCOUNT_AS_USER = re.compile(r"system:serviceaccount:(?P<namespace>[^:]+):(?P<name>[^:]+)")


@dataclass(frozen=True)
class Selection:
    """One selector of an object that runs no pods itself."""

    holder: Document
    place: Path  # empty for its main selector; a network policy also has one for each peer
    selector: Document

    @property
    def is_peer(self) -> bool:
        return bool(self.place)

    def namespaces(self, default: str) -> list[str]:
        return items(self.selector, "namespaces") or [namespace_of(self.holder) or default]


@dataclass(frozen=True)
class Account:
    """A ServiceAccount."""

    namespace: str
    name: str


def selections_of(item: Document) -> Iterator[Selection]:
    """Find the selectors by which an object applies to the pods of others."""
    selector = selector_of(item)
    if selector is None or objects.has_pods(item):
        return
    yield Selection(item, (), selector)
    for direction, peer_list in _PEER_LISTS.items():
        for rule_index, rule in enumerate(items(item, "spec", direction)):
            for peer_index, peer in enumerate(items(rule, peer_list)):
                if isinstance(dig(peer, "podSelector"), dict):
                    yield Selection(item, (direction, rule_index, peer_index), _selector_of_peer(peer))


def _selector_of_peer(peer: Document) -> Document:
    """The peer's selector of pods, with its namespace if it names one."""
    namespace = dig(peer, "namespaceSelector", "matchLabels", _NAMESPACE_NAME_LABEL)
    return {**peer["podSelector"], "namespaces": [str(namespace)] if namespace else []}


def accounts_of(item: Document, namespace: str) -> list[Account]:
    """The account that each pod template of the object runs as."""
    accounts = []
    for template in objects.pod_templates(item):
        name = dig(template, "spec", "serviceAccountName") or dig(template, "spec", "serviceAccount") or "default"
        accounts.append(Account(namespace_of(item) or namespace, str(name)))
    return accounts


def accounts_bound_by(item: Document, namespace: str) -> set[Account]:
    """The accounts to which a binding grants its role. Empty for any other object."""
    accounts = set()
    for subject in items(item, "subjects"):
        if dig(subject, "kind") == "ServiceAccount":
            subjects_namespace = subject.get("namespace") or namespace_of(item) or namespace
            accounts.add(Account(str(subjects_namespace), str(subject.get("name"))))
        elif user := _ACCOUNT_AS_USER.fullmatch(str(dig(subject, "name"))):
            accounts.add(Account(user["namespace"], user["name"]))
    return accounts


def resource_names(role: Document) -> set[str]:
    """The names of the objects to which a role's rules are limited."""
    return {str(name) for rule in items(role, "rules") for name in items(rule, "resourceNames")}


def job_name_fields(item: Document) -> Iterator[tuple[Path, str]]:
    """Each place where a label or a selector of the object holds the name of a Job, with that name."""
    for path, value in leaves(item):
        is_listed = len(path) > 2 and path[-2] == "values"
        label = dig(item, *path[:-2], "key") if is_listed else path[-1]
        if label in JOB_NAME_LABELS:
            yield path, str(value)
