"""Reading a HelmRelease's values in Flux's order: the chart's own, `valuesFrom`, and then those inline."""

from dataclasses import dataclass, replace
from typing import Any

from gitgen.core.encryption import is_encrypted
from gitgen.core.paths import Path, dig, get_path, set_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.values import merge
from gitgen.engines.flux.helm_release import HelmRelease
from gitgen.engines.flux.layers import Layer, Layers, Reference, target_of
from gitgen.engines.flux.substitution import Variables, escape, has_variables, switched_off, unquoted
from gitgen.engines.flux.target_paths import Target, surviving
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import ChartSource, Document
from gitgen.manifests.strvals import parse_value
from gitgen.system.yaml_read import load_all, load_values


@dataclass(frozen=True)
class _Input:
    """One layer, as its source gives it."""

    layer: Layer
    is_substituted: bool  # postBuild reaches it


@dataclass(frozen=True)
class _ValuesFrom:
    """An entry of `valuesFrom`, with what git holds of it."""

    entry: Document
    name: str
    text: str | None  # None if gitgen cannot read it
    is_substituted: bool

    def read(self) -> Layer | Target:
        """Its layer, or else the path that it sets."""
        if target := target_of(self.entry):
            return Target(target)
        if self.text is None:
            return Reference(self.entry)
        return load_values(self.text, f"the ConfigMap {self.name}")


def read(built: BuiltOverlay, manifest: Document, namespace: str, chart: ChartSource, variables: Variables) -> Layers:
    """The layers of a HelmRelease in this namespace."""
    release = HelmRelease(manifest)
    inline = unquoted(release.values)
    sources = [_look_up(built, entry, namespace, variables) for entry in release.values_from]
    entries = [source.read() for source in sources]
    winners = surviving([entry for entry in entries if not isinstance(entry, Reference)], inline)
    inputs: list[_Input] = []
    targeted: list[_ValuesFrom] = []
    for source, entry in zip(sources, entries, strict=True):
        if not isinstance(entry, Target):
            inputs.append(_Input(entry, source.is_substituted))
        elif entry in winners:
            targeted.append(source)
            if source.text is not None:
                # Its value goes into the top layer, which must then lie above each Secret that came before it.
                inputs.append(_Input({}, is_substituted=False))
    if inline:
        inputs.append(_Input(inline, is_substituted=not switched_off(manifest)))
    inputs = _with_chart_values(built, chart, inputs)

    substituted = _needs_substitution(inputs, targeted)
    # A manifest that opts out is a sign of substitution too.
    escapes = substituted and (variables.in_use or any(switched_off(document) for document in built.documents))
    layers = _split(_stacked(inputs, escapes=escapes), substituted=substituted, escapes=escapes)
    for source in targeted:
        layers = _with_target(layers, source)
    return layers


def _look_up(built: BuiltOverlay, entry: Document, namespace: str, variables: Variables) -> _ValuesFrom:
    name = str(variables.fill(entry.get("name")))
    config_map = built.find("ConfigMap", "v1", name, namespace) if entry.get("kind") == "ConfigMap" else None
    text = dig(config_map, "data", str(entry.get("valuesKey") or VALUES_NAME))
    is_readable = text is not None and not _is_secret(text, built.config.scenarios.at)
    is_substituted = is_readable and not switched_off(config_map or {})
    return _ValuesFrom(entry, name, str(text) if is_readable else None, is_substituted)


def _is_secret(text: Any, scenarios_at: Path) -> bool:
    """Whether a ConfigMap's text is encrypted. One that also holds the scenarios is read even so, for `status`."""
    if not is_encrypted(text):
        return False
    values = dig(load_all(text, "an encrypted ConfigMap"), 0)
    return get_path(values, scenarios_at) is None


def _with_chart_values(built: BuiltOverlay, chart: ChartSource, inputs: list[_Input]) -> list[_Input]:
    """Put the chart's `valuesFiles` lowest, if git holds the chart and every layer above."""
    if not chart.values_files or any(isinstance(source.layer, Reference) for source in inputs):
        return inputs
    local = built.checkout.local_chart(chart)
    if local is None:
        return inputs
    values = load_values(local.files.text(VALUES_NAME), VALUES_NAME)
    return [_Input(values, is_substituted=False), *inputs]


def _needs_substitution(inputs: list[_Input], targeted: list[_ValuesFrom]) -> bool:
    """Whether any values that postBuild reaches have a variable."""
    in_a_layer = any(source.is_substituted and has_variables(source.layer) for source in inputs)
    return in_a_layer or any(source.is_substituted and has_variables(source.text) for source in targeted)


def _stacked(inputs: list[_Input], *, escapes: bool) -> list[Layer]:
    """Merge neighbouring values. With `escapes`, protect those that postBuild does not reach in the base."""
    stack: list[Layer] = []
    for source in inputs:
        if isinstance(source.layer, Reference):
            stack.append(source.layer)
            continue
        values = escape(source.layer) if escapes and not source.is_substituted else source.layer
        if stack and isinstance(stack[-1], dict):
            stack[-1] = merge(stack[-1], values)
        else:
            stack.append(values)
    return stack


def _split(stack: list[Layer], *, substituted: bool, escapes: bool) -> Layers:
    """Find the top layer: the highest values with only Secrets above them, or else new ones above all."""
    secrets: list[Reference] = []
    for index in reversed(range(len(stack))):
        layer = stack[index]
        if isinstance(layer, dict):
            return Layers(stack[:index], layer, secrets, substituted, escapes)
        if layer.entry.get("kind") == "ConfigMap":
            break  # one that git lacks might hold scenarios too, so the retry's must come after it
        secrets.insert(0, layer)
    return Layers(stack, {}, [], substituted, escapes)


def _with_target(layers: Layers, source: _ValuesFrom) -> Layers:
    """Apply an entry that has a `targetPath`: to the top layer if git holds its text, or else above that."""
    if source.text is None:
        return replace(layers, above=[*layers.above, Reference(source.entry)])
    value = source.text if source.entry.get("literal") else _parsed(source.text)
    target = target_of(source.entry)
    # A list on the way comes along whole, since lists do not merge.
    outer = _up_to_a_list(target)
    changed = set_path(get_path(layers.merged, outer), target[len(outer) :], value)
    return replace(layers, top=set_path(layers.top, outer, changed), targets=(*layers.targets, target))


def _up_to_a_list(path: Path) -> Path:
    """The part of a path before its first index."""
    for length, step in enumerate(path):
        if isinstance(step, int):
            return path[:length]
    return path


def _parsed(text: str) -> Any:
    """Read a text as `--set` would, or as `--set-string` if it is in quotes."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if is_quoted:
        return parse_value(text.strip("'\""), as_text=True)
    return parse_value(text, as_text=False)
