"""Turning what Helm printed into the objects that an engine would apply."""

import json
import re
import zlib
from dataclasses import dataclass
from typing import Any

from gitgen.core.errors import UsageError
from gitgen.core.paths import dig
from gitgen.core.values import merge
from gitgen.manifests.chart import Chart
from gitgen.manifests.documents import flatten, mapping, name_of
from gitgen.manifests.kustomizations import Builder
from gitgen.manifests.model import Document, ResolvedRelease
from gitgen.manifests.objects import is_hook
from gitgen.system.tree import Tree
from gitgen.system.yaml_read import load_all

# The bulk of a workload, which says nothing about whose it is or what selects it.
_BULK = re.compile(r"^( +)(?:containers|initContainers|volumes|podFailurePolicy):\n(?:\1[ -].*\n)+", re.MULTILINE)
# The characters that YAML forbids or takes for line ends.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


@dataclass(frozen=True)
class Rendered:
    """A release's objects."""

    objects: list[Document]
    stored_size: int = 0  # about what Helm would keep in the release's Secret; not worked out for an outline


def objects_in(output: bytes, where: str, *, outline: bool) -> list[Document]:
    """Read Helm's output. An outline may lack the containers and the volumes, and is much quicker to read."""
    text = output.decode(errors="replace")
    documents = _load_outline(text, where) if outline else load_all(text, where)
    return [document for document in flatten(documents) if dig(document, "kind")]


def _load_outline(text: str, where: str) -> list[Any]:
    try:
        return load_all(_BULK.sub("", text), where)
    except UsageError:  # an anchor, say, was in the part left out
        return load_all(text, where)


def post_rendered(output: bytes, resolved: ResolvedRelease, build: Builder) -> list[Document] | None:
    """Pass the output through the release's post-renderers. None if it has none."""
    if not resolved.post_renderers:
        return None
    nameless = []
    if b"generateName" in output:
        # kustomize rejects an object with no name. Only a hook can be one, and Flux post-renders no hook.
        rendered = objects_in(output, f"the render of {resolved.identity.name}", outline=False)
        nameless = [item for item in rendered if not name_of(item)]
        output = as_stream([item for item in rendered if name_of(item)])
    objects = None
    for post_renderer in resolved.post_renderers:
        settings = mapping(post_renderer, "kustomize")
        if not settings:
            continue
        if objects is not None:
            output = as_stream(objects)
        edits = {key: value for key, value in settings.items() if key in ("patches", "images")}
        tree = Tree.of({"rendered.yaml": output})
        objects = build(
            tree, {"resources": ["rendered.yaml"], **edits}, f"the postRenderers of {resolved.identity.name}"
        )
    return None if objects is None else objects + nameless


def with_common_metadata(objects: list[Document], resolved: ResolvedRelease) -> list[Document]:
    """Lay the release's common labels and annotations over those of each object that is no hook."""
    if not resolved.common_metadata:
        return objects
    common = {"metadata": dict(resolved.common_metadata)}
    return [item if is_hook(item) else merge(item, common) for item in objects]


def stored_size(chart: Chart, values: bytes, manifests: bytes) -> int:
    """Estimate the size of the release's Secret, in which Helm keeps these three, compressed and in base64."""
    chart_files = [chart.files.read(path) for path in chart.files.paths]
    compressed = zlib.compress(b"".join([values, *chart_files, manifests]))
    return len(compressed) * 4 // 3


def as_stream(objects: list[Document]) -> bytes:
    """Write objects as the documents of one YAML file."""
    return b"\n---\n".join(map(as_yaml, objects))


def as_yaml(data: Any) -> bytes:
    """Write data as JSON, which is YAML once a few characters are escaped."""
    text = json.dumps(data, ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()
