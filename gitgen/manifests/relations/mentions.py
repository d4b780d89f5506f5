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
_JOB = re.compile(rf"\b(?:jobs?(?:\.batch)?[/ ]|job-name=)({WORD.pattern})")
# These hold names of the object's own parts, or labels, and never the name of another object.
_OWN_FIELDS = frozenset({"name", "kind", "apiVersion", "image", "mountPath", "key"})
_OWN_PARTS = frozenset({"metadata", "selector", "podSelector", "labelSelector"})


class FreeText:
    """The text of one object, in which a name may stand for an object or may be there by chance."""

    def __init__(self, item: Document) -> None:
        # Spaces join the pieces, so that a list of arguments reads like a command.
        self._text = " ".join(_pieces(item))

    @cached_property
    def words(self) -> list[str]:
        return list(dict.fromkeys(WORD.findall(self._text)))

    @property
    def file_names(self) -> set[str]:
        """Whatever could be the key of a mounted Secret or ConfigMap."""
        return set(_FILE_NAME.findall(self._text))

    @property
    def jobs(self) -> list[str]:
        """The names that are surely those of Jobs, as in `kubectl wait job/seed`."""
        return list(dict.fromkeys(_JOB.findall(self._text)))

    def has_host_in(self, job: Document) -> bool:
        """Whether it has the address of a pod of this Indexed Job, such as `train-0.peers`."""
        subdomain = dig(job, "spec", "template", "spec", "subdomain")
        if not subdomain or not objects.is_indexed(job):
            return False
        index = r"(?:\d+|[$%{][^\s.]*)"  # a number, or a variable of a script
        host = rf"(?<![-\w]){re.escape(name_of(job))}-{index}\.(?:{re.escape(str(subdomain))}\b|\$)"
        return re.search(host, self._text) is not None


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
