"""The values that helm-controller gives to Helm."""

from copy import deepcopy

import yaml


class SetNumber(int):
    """A whole number that Helm gets as from `--set`. From a file it would get a float."""


def set_flags(values, prefix=""):
    """The flags that give Helm each such number in these values."""
    for key, value in values.items():
        if isinstance(value, SetNumber):
            yield f"--set={prefix}{key}={value}"
        elif isinstance(value, dict):
            yield from set_flags(value, f"{prefix}{key}.")


def merged(low, high):
    if not (isinstance(low, dict) and isinstance(high, dict)):
        return high
    return {**low, **{key: merged(low.get(key), value) for key, value in high.items()}}


def values_of(release, built, secrets=None):
    """In Flux's order. Written apart from gitgen's own code, so that one checks the other."""
    data = {d["metadata"]["name"]: d.get("data", {}) for d in built if d["kind"] == "ConfigMap"} | (secrets or {})
    values = {}
    inline = deepcopy(release["spec"].get("values", {}))
    for source in release["spec"].get("valuesFrom", []):
        text = data[source["name"]][source.get("valuesKey", "values.yaml")]
        if "targetPath" not in source:
            values = merged(values, yaml.safe_load(text))
            continue
        # helm-controller sets the path in place, so a map that only the inline values have changes there too.
        holder = values = merged(values, inline)
        *parents, last = source["targetPath"].split(".")
        for key in parents:
            holder = holder.setdefault(key, {})
        holder[last] = SetNumber(text) if text.isdecimal() else text
    return merged(values, inline)
