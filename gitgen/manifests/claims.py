"""The PersistentVolumeClaims that a chart or a render brings about."""

import re
from collections.abc import Callable, Iterable, Iterator

from gitgen.core.paths import dig, set_path
from gitgen.core.volumes import ANY_TEXT, Fate, Volume
from gitgen.manifests import objects
from gitgen.manifests.chart import Chart
from gitgen.manifests.documents import YAML_ENDINGS, items, mapping, name_of, namespace_of
from gitgen.manifests.model import Document

KIND = "PersistentVolumeClaim"
HELM_POLICY = "helm.sh/resource-policy"
KEEP = "keep"
_PROSE = (".md", ".json")  # a README and a schema speak of claims, and make none
# A line of actions alone that prints a value with no indent, as charts do for `extraObjects`.
_PRINTS_A_MANIFEST = re.compile(
    r"""^(?!.*indent)(\s*\{\{[^}]*\}\})*?\s*\{\{-?\s*
        (\$?\. | toYaml | toJson | tpl | include\s+"[^"]*render)""",
    re.VERBOSE,
)


def among(rendered: Iterable[Document]) -> list[Document]:
    return [item for item in rendered if item.get("kind") == KIND]


def has_helms_mark(item: Document) -> bool:
    """Whether it has Helm's annotation for an object that outlives its release. Both engines honour that."""
    return mapping(item, "metadata", "annotations").get(HELM_POLICY) == KEEP


def are_mentioned(text: str) -> bool:
    """Whether a template or a values file could make a claim, going by its text alone."""
    return KIND in text


def may_come_from(chart: Chart) -> bool:
    """Whether some values could have the chart make a claim. This needs no Helm."""
    if not chart.has_all_dependencies:
        return True
    paths = [path for path in chart.files.paths if not path.endswith(_PROSE)]
    if any(are_mentioned(chart.files.read(path).decode(errors="replace")) for path in paths):
        return True
    return any(may_come_from(subchart) for subchart in chart.subcharts.values())


def may_come_from_values(chart: Chart) -> bool:
    """Whether the chart seems to print whole manifests from its values, and so any claim that those hold."""
    for path in chart.files.under("templates"):
        lines = chart.files.read(path).decode(errors="replace").splitlines()
        if path.endswith(YAML_ENDINGS) and any(_PRINTS_A_MANIFEST.match(line) for line in lines):
            return True
    return any(may_come_from_values(subchart) for subchart in chart.subcharts.values())


def made_by_kubernetes(
    rendered: Iterable[Document], namespace: str, is_labelled: Callable[[Document], bool] = lambda _: False
) -> Iterator[Volume]:
    """The claims that Kubernetes makes from templates in these objects. `is_labelled` gives `Volume.labelled`."""
    for item in rendered:
        own_namespace = namespace_of(item) or namespace
        if item.get("kind") == "StatefulSet":
            yield from _of_stateful_set(item, own_namespace, is_labelled)
        yield from _of_pods(item, own_namespace)


def _of_stateful_set(item: Document, namespace: str, is_labelled: Callable[[Document], bool]) -> Iterator[Volume]:
    spec = mapping(item, "spec")
    goes_with_it = dig(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    fate = Fate.EPHEMERAL if goes_with_it else Fate.APART
    first = _number(dig(spec, "ordinals", "start"), default=0)
    replicas = _number(spec.get("replicas"), default=1)
    for template in items(spec, "volumeClaimTemplates"):
        labels = mapping(template, "metadata", "labels") | mapping(spec, "selector", "matchLabels")
        labelled = fate is Fate.APART and is_labelled(set_path(template, ("metadata", "labels"), labels))
        for ordinal in range(first, first + replicas):
            yield Volume(f"{name_of(template)}-{name_of(item)}-{ordinal}", namespace, fate, labelled)


def _number(value: object, *, default: int) -> int:
    return value if isinstance(value, int) else default


def _of_pods(item: Document, namespace: str) -> Iterator[Volume]:
    """The generic ephemeral volumes, each of which is named after its pod."""
    pod_name = name_of(item) if item.get("kind") == "Pod" else f"{name_of(item)}-{ANY_TEXT}"
    for template in objects.pod_templates(item):
        for volume in items(template, "spec", "volumes"):
            if dig(volume, "ephemeral") is not None:
                yield Volume(f"{pod_name}-{dig(volume, 'name')}", namespace, Fate.EPHEMERAL)
