"""`gitgen init`."""

import logging
import posixpath
from collections.abc import Sequence
from functools import partial
from textwrap import indent

from gitgen.config import loading
from gitgen.config.schema import Config, Environment
from gitgen.core.errors import UsageError
from gitgen.discovery.choose import Choice
from gitgen.discovery.environment_names import by_environment
from gitgen.discovery.new_config import NewConfig, WrittenConfig, release_entries
from gitgen.discovery.survey import survey
from gitgen.manifests import helm
from gitgen.system.yaml_write import dump
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
# With no gitgen.yaml to name a context, the cluster is the one that the options or the kubeconfig give.
_NO_ENVIRONMENT = Environment("", "", Config(1, ()))


def init(scope: Scope, *, dry_run: bool = False) -> list[WrittenConfig]:
    """Find the releases that run scenarios, and write a gitgen.yaml for each cluster. It commits nothing."""
    helm.program()  # without Helm, fail once and not for each release
    workspace = Workspace(scope)
    root = workspace.repo.root
    checkout = workspace.releases.checkout(None, workspace.repo.head())
    existing = [loading.load_environment(root, file) for file in workspace.environments.files]
    listed = [config for environment in existing for config in environment.config.releases]
    choices = survey(checkout, listed, partial(workspace.clusters.source, _NO_ENVIRONMENT))
    if not choices and not existing:
        raise UsageError(
            "found no committed HelmRelease or Application that renders Jobs. "
            "Mend what any warning above names, or write gitgen.yaml yourself: see docs/configuration.md."
        )
    written = []
    for name, members in by_environment(choices, scope.env).items():
        if files := [environment.file for environment in existing if environment.name == name]:
            _ask_to_add(members, files[0])
            continue
        config = NewConfig(checkout, name, members)
        if not dry_run:
            config.write(root)
        written.append(config.describe())
    return written


def _ask_to_add(choices: Sequence[Choice], file: str) -> None:
    """Show what a person should add to a gitgen.yaml that exists."""
    entries = dump(release_entries(choices, posixpath.dirname(file) or "."))
    log.warning("%s exists, and gitgen does not edit it. Add this under `releases`:\n%s", file, indent(entries, "  "))
