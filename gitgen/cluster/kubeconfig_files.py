"""Merging kubeconfig files as kubectl does.

The `kubernetes` package lets the last file choose the context, and so can pick another cluster than kubectl shows.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

Kubeconfig = dict[str, Any]
_PATH_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def merged(files: Sequence[Path]) -> Kubeconfig:
    """One kubeconfig, in which the first file to set the current context or to use a name wins."""
    result: Kubeconfig = {"clusters": [], "users": [], "contexts": []}
    for file in files:
        config = yaml.safe_load(file.read_bytes()) or {}
        if config.get("current-context"):
            result.setdefault("current-context", config["current-context"])
        for kind in ("cluster", "user", "context"):
            result[f"{kind}s"] += _new_entries(kind, config, result, file.absolute().parent)
    return result


def _new_entries(kind: str, config: Kubeconfig, earlier: Kubeconfig, folder: Path) -> list[dict[str, Any]]:
    """A file's clusters, users or contexts, without those whose names an earlier file has taken."""
    taken = {entry["name"] for entry in earlier[f"{kind}s"]}
    entries = []
    for entry in config.get(f"{kind}s") or ():
        if entry["name"] not in taken:
            settings = _with_absolute_paths(entry.get(kind) or {}, folder)
            entries.append({"name": entry["name"], kind: settings})
    return entries


def _with_absolute_paths(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A cluster or a user whose paths no longer depend on the file that it came from."""
    paths = {key: str(folder / settings[key]) for key in _PATH_KEYS if settings.get(key)}
    plugin = settings.get("exec")
    # A bare command is looked for on PATH.
    if plugin and os.sep in plugin["command"]:
        return {**settings, **paths, "exec": {**plugin, "command": str(folder / plugin["command"])}}
    return {**settings, **paths}


def proxy_of(config: Kubeconfig, context: str | None) -> str | None:
    """The `proxy-url` of a context's cluster, or of the current context's."""
    contexts = {entry["name"]: entry["context"] for entry in config["contexts"]}
    clusters = {entry["name"]: entry["cluster"] for entry in config["clusters"]}
    chosen = contexts[context or config["current-context"]]
    return clusters[chosen["cluster"]].get("proxy-url") or None
