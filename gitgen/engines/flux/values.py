"""A HelmRelease's layers of values, and how a retry keeps their order."""

from dataclasses import dataclass
from typing import Any

from gitgen.core.encryption import is_encrypted
from gitgen.core.paths import Path, dig, get_path, parse_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.values import Values, merge
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.substitution import Variables, escape, has_variables, switched_off, unquoted
from gitgen.manifests import charts
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import ChartSource, Document
from gitgen.manifests.strvals import parse_value
from gitgen.system.yaml_read import load_all, load_values


@dataclass(frozen=True)
class Reference:
    """A Secret, or a ConfigMap that git does not hold in the clear."""

    entry: Document


@dataclass(frozen=True)
class Layers:
    stack: list[Values | Reference]  # lowest first, with neighbouring values merged
    substituted: bool  # a retry's ConfigMap must have its variables filled in
    escapes: bool  # so other text in it must be protected

    @property
    def merged(self) -> Values:
        return merge(*(layer for layer in self.stack if isinstance(layer, dict)))

    def with_placeholders(self, values: Values, scenarios: Path) -> Values:
        """A chart may insist on a value that a Secret puts at a targetPath."""
        for target in (layer.entry.get("targetPath") for layer in self.stack if isinstance(layer, Reference)):
            path = parse_path(str(target)) if target else scenarios
            if path[: len(scenarios)] != scenarios and get_path(values, path) is None:
                values = set_path(values, path, "unseen")
        return values

    @property
    def top(self) -> int:
        return max(index for index, layer in enumerate(self.stack) if isinstance(layer, dict))


def _at_target(text: str) -> Any:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return parse_value(text.strip("'\"") if quoted else text, as_text=quoted)


def _unless_secret(text: Any, scenarios: Path) -> Any:
    """A ConfigMap's text, or None if it is encrypted. One that also holds the scenarios is read, for `status`."""
    if not is_encrypted(text):
        return text
    return text if get_path(dig(load_all(text, "an encrypted ConfigMap"), 0), scenarios) is not None else None


def read(built: BuiltOverlay, manifest: Document, namespace: str, chart: ChartSource, variables: Variables) -> Layers:
    inline = unquoted(HelmRelease(manifest).values)
    # Each layer, and whether postBuild reaches it.
    found: list[tuple[Values | Reference, bool]] = []
    targeted: list[tuple[Document, Any, bool]] = []
    for entry in HelmRelease(manifest).values_from:
        name, key = str(variables.fill(entry.get("name"))), str(entry.get("valuesKey") or VALUES_NAME)
        holder = built.find("ConfigMap", "v1", name, namespace) if entry.get("kind") == "ConfigMap" else None
        text = _unless_secret(dig(holder, "data", key), built.config.scenarios.at)
        reached = not switched_off(holder or {})
        if entry.get("targetPath"):
            path = parse_path(str(entry["targetPath"]))
            # helm-controller merges the inline values once more at the end. They win, unless the
            # target went into a map that is theirs alone.
            lower = merge(*(layer for layer, _ in found if isinstance(layer, dict)))
            if get_path(inline, path) is None or (len(path) > 1 and get_path(lower, path[:-1]) is None):
                targeted.append((entry, text, reached))
        elif text is None:
            found.append((Reference(entry), False))
        else:
            found.append((load_values(str(text), f"the ConfigMap {name}"), reached))
    found += [(inline, not switched_off(manifest))] if inline else []
    if (
        chart.values_files
        and not any(isinstance(layer, Reference) for layer, _ in found)
        and (local := charts.local_chart(built.checkout, chart))
    ):
        found.insert(0, (load_values(local.files.text(VALUES_NAME), VALUES_NAME), False))
    substituted = any(reached and has_variables(layer) for layer, reached in (*found, *(t[1:] for t in targeted)))
    certain = variables.known is not None or any(switched_off(document) for document in built.documents)
    stack: list[Values | Reference] = []
    for layer, reached in found:
        layer = escape(layer) if isinstance(layer, dict) and substituted and certain and not reached else layer
        if isinstance(layer, dict) and stack and isinstance(stack[-1], dict):
            stack[-1] = merge(stack[-1], layer)
        else:
            stack.append(layer)
    # A ConfigMap that git lacks might hold scenarios too, so the retry's must come after it.
    last = next(
        (layer for layer in reversed(stack) if isinstance(layer, dict) or layer.entry.get("kind") == "ConfigMap"), None
    )
    if not isinstance(last, dict):
        stack.append({})
    layers = Layers(stack, substituted, substituted and certain)
    for entry, text, _ in targeted:
        if text is None:
            stack.append(Reference(entry))
        else:
            value = str(text) if entry.get("literal") else _at_target(str(text))
            stack[layers.top] = _set(stack[layers.top], layers.merged, str(entry["targetPath"]), value)
    return layers


def _set(top: Any, merged: Values, target: str, value: Any) -> Any:
    """Set a path in the top layer. A list on the way comes along whole, since lists do not merge."""
    path = parse_path(target)
    cut = next((index for index, part in enumerate(path) if isinstance(part, int)), len(path))
    return set_path(top, path[:cut], set_path(get_path(merged, path[:cut]), path[cut:], value))
