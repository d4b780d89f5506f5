"""A retry's values files, and the `valuesFrom` that keeps them in the base's order among its Secrets."""

from dataclasses import dataclass

from gitgen.core.errors import Refused
from gitgen.core.paths import dig, format_path, get_path
from gitgen.core.record_paths import VALUES_NAME
from gitgen.core.refusals import RefusalKind
from gitgen.core.scenarios import without_scenarios
from gitgen.core.text import some
from gitgen.engines.flux.layers import Layers, Reference, target_of
from gitgen.engines.flux.layout import lower_values_name
from gitgen.engines.set_values import large_numbers, paths_in_the_retry
from gitgen.manifests.built_overlay import BuiltOverlay
from gitgen.manifests.model import Document, ResolvedRelease, RetrySpec
from gitgen.system.yaml_write import dump


@dataclass(frozen=True)
class RetryValues:
    """A retry's values."""

    config_map: str  # its name, before the overlay adds to it
    texts: dict[str, str]  # the files that it is generated from, by name
    values_from: list[Document]
    literals: list[str]  # the ConfigMap's other keys, each as `key=value`


def retry_values(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, layers: Layers) -> RetryValues:
    """Put the retry's values in the place of the base's top layer, and copy the lower ones without scenarios."""
    config_map = f"{retry.name}-values"
    own_entry = {"kind": "ConfigMap", "name": built.overlay.built_name(config_map)}
    about = f"The values of {retry.name}. An edit made before the merge takes effect."
    numbers = large_numbers(built, base, retry)
    if numbers:
        about += f" Edit {some([format_path(path) for path in numbers])} in kustomization.yaml too."
    texts = {VALUES_NAME: dump(retry.values, about)}
    values_from = []
    for layer in layers.below:
        if isinstance(layer, Reference):
            values_from += _entries_for(built, base, retry, layer)
        elif lower_values := without_scenarios(built.config.scenarios, layer):
            name = lower_values_name(len(texts))
            texts[name] = dump(lower_values, "These stay apart from values.yaml, because a Secret may override them.")
            values_from.append({**own_entry, "valuesKey": name})
    values_from.append(own_entry)
    literals = []
    for count, (path, number) in enumerate(numbers.items(), 1):
        literals.append(f"number-{count}={number}")
        values_from.append({**own_entry, "valuesKey": f"number-{count}", "targetPath": format_path(path)})
    for reference in layers.above:
        values_from += _entries_for(built, base, retry, reference)
    return RetryValues(config_map, texts, values_from, literals)


def _entries_for(built: BuiltOverlay, base: ResolvedRelease, retry: RetrySpec, reference: Reference) -> list[Document]:
    """The retry's entries for one of the base's.

    A `targetPath` within a scenario follows that scenario, or goes if the retry does not hold it.
    """
    entry = reference.entry
    scenarios = built.config.scenarios
    target = target_of(entry)
    depth = len(scenarios.at)
    touches_scenarios = bool(target) and target[:depth] == scenarios.at[: len(target)]
    if not touches_scenarios:
        return [entry]

    aimed_at = get_path(base.values, target[: depth + 1]) if len(target) > depth else None
    if aimed_at is None or dig(aimed_at, "copies") or dig(aimed_at, "matrix"):
        raise Refused(
            f'{base.file}: the targetPath "{entry["targetPath"]}" would put scenarios into the retry that gitgen '
            "cannot see.",
            RefusalKind.CANNOT_WRITE,
            remedy="Between runs, put the scenarios in git, and aim the Secret at a value outside them.",
        )

    return [{**entry, "targetPath": format_path(path)} for path in paths_in_the_retry(scenarios, base, retry, target)]
