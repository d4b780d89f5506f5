"""The names in an object's free text: its commands, arguments, variables and files."""

import base64
import re
from collections.abc import Iterator
from functools import cached_property

from gitgen.core.paths import dig, leaves
from gitgen.manifests import objects
from gitgen.manifests.documents import mapping, name_of
from gitgen.manifests.model import Document
from gitgen.manifests.relations.references import references

WORD = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_]*")
_FILE_NAME = re.compile(r"[-.\w]+")
_NAME = r"(\w(?:[-.\w]*\w)?)"
# These surely name a Job: a resource, a label selector, and a path of the API.
_JOB_SPELLINGS = (
    re.compile(rf"(?<![-/\w])jobs?(?:\.batch)?/{_NAME}(?![-/\w]|\.\w)"),
    re.compile(rf"(?<![-\w])job-name={_NAME}"),
    re.compile(rf"/namespaces/[^/\s]+/jobs/{_NAME}"),
)
# "job seed" is plain English too, so it counts only beside a program that would take it for a Job.
_JOB_IN_TWO_WORDS = re.compile(rf"(?<![-/\w])jobs?(?:\.batch)? {_NAME}")
_CLIENT = re.compile(r"kubectl|\boc\b|wait[-_]for")
_INDEX = r"(?:\d+|[$%{][^\s.]*)"  # a number, or a variable of a script
_INDEXED_HOST = re.compile(rf"(?<![-\w])([-\w]+?)-{_INDEX}\.([-\w]+|\$)")
# These hold names of the object's own parts, or labels, and never the name of another object.
_OWN_FIELDS = frozenset({"name", "kind", "apiVersion", "image", "mountPath", "key"})
_OWN_PARTS = frozenset({"metadata", "selector", "podSelector", "labelSelector"})


class FreeText:
    """The text of one object, in which a name may stand for an object or may be there by chance."""

    def __init__(self, item: Document) -> None:
        # Spaces join the pieces, so that a list of arguments reads like a command.
        self._text = " ".join(_pieces(item))
        self._item = item

    @cached_property
    def words(self) -> list[str]:
        return list(dict.fromkeys(WORD.findall(self._text)))

    @cached_property
    def file_names(self) -> set[str]:
        """Whatever could be the key of a mounted Secret or ConfigMap."""
        return set(_FILE_NAME.findall(self._text))

    @cached_property
    def jobs(self) -> list[str]:
        """The names that are surely those of Jobs, as in `kubectl wait job/seed`."""
        names = [name for spelling in _JOB_SPELLINGS for name in spelling.findall(self._text)]
        if self._runs_a_client():
            names += _JOB_IN_TWO_WORDS.findall(self._text)
        return list(dict.fromkeys(names))

    @cached_property
    def subdomains_by_job(self) -> dict[str, set[str]]:
        """The parts of each address such as `train-0.peers`. A subdomain that is a variable is given as `$`."""
        by_job: dict[str, set[str]] = {}
        for job, subdomain in _INDEXED_HOST.findall(self._text):
            by_job.setdefault(job, set()).add(subdomain)
        return by_job

    def has_host_in(self, job: Document) -> bool:
        """Whether it has the address of a pod of this Indexed Job."""
        subdomain = dig(job, "spec", "template", "spec", "subdomain")
        if not subdomain or not objects.is_indexed(job):
            return False
        return not {str(subdomain), "$"}.isdisjoint(self.subdomains_by_job.get(name_of(job), ()))

    def has_address(self, name: str) -> bool:
        """Whether it has the name as a host, as in `http://name` or `name:80`."""
        host = re.escape(name)
        return re.search(rf"(?://|@){host}(?![-\w])|(?<![-\w]){host}(?::\d|\.[-\w]+\.svc)", self._text) is not None

    def speaks_of(self, kind: str) -> bool:
        """Whether it has the name of this kind, in any case."""
        return kind.lower() in self._text.lower()

    def _runs_a_client(self) -> bool:
        images = [str(value) for path, value in leaves(self._item) if path[-1] == "image"]
        return any(map(_CLIENT.search, [self._text, *images]))


def _pieces(item: Document) -> Iterator[str]:
    if item.get("kind") == "Secret":
        yield from map(_decoded, mapping(item, "data").values())
        yield from map(str, mapping(item, "stringData").values())
        return
    if item.get("kind") == "ConfigMap":
        yield from map(str, mapping(item, "data").values())
        return
    reference_paths = {reference.path for reference in references(item)}
    for path, value in leaves(item.get("spec"), ("spec",)):
        is_own = path[-1] in _OWN_FIELDS or not _OWN_PARTS.isdisjoint(path)
        if isinstance(value, str) and not is_own and path not in reference_paths:
            yield value


def _decoded(value: object) -> str:
    try:
        return base64.b64decode(str(value)).decode(errors="replace")
    except ValueError:  # the API server rejects it too, and says why
        return ""
