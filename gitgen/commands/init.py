"""`gitgen init`."""

import logging
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from textwrap import indent

from gitgen.config import loading
from gitgen.config.schema import Config, Environment
from gitgen.core.errors import UsageError
from gitgen.discovery.choose import Choice
from gitgen.discovery.environment_names import by_environment
from gitgen.discovery.new_config import NewConfig, WrittenConfig, release_entries
from gitgen.discovery.new_files import NewFile, NewFiles
from gitgen.discovery.set_up import SetUp
from gitgen.discovery.survey import survey
from gitgen.discovery.unattended import LeftToDo, Unattended
from gitgen.ledger.remotes import Remote
from gitgen.manifests import helm
from gitgen.publish.forge_setup import RemoteForge
from gitgen.system.yaml_write import dump
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)
# With no gitgen.yaml to name a context, the cluster is the one that the options or the kubeconfig give.
_NO_ENVIRONMENT = Environment("", "", Config(1, ()))


@dataclass(frozen=True)
class Initialised:
    """What `init` wrote or would write, and what is left."""

    configs: list[WrittenConfig]
    files: list[NewFile]  # all the others
    left: LeftToDo


def init(scope: Scope, wanted: Unattended, *, dry_run: bool = False) -> Initialised:
    """Write a gitgen.yaml for each cluster whose releases run scenarios, and what is wanted to run gitgen unattended.

    It commits nothing, and writes nothing unless it can write all.
    """
    helm.program()  # without Helm, fail once and not for each release
    workspace = Workspace(scope)
    root = workspace.repo.root
    existing = [loading.load_environment(root, file) for file in workspace.environments.files]
    forge = RemoteForge(Remote.of(workspace.repo).url, wanted.forge or wanted.ci) if wanted.is_wanted else None
    configs = list(_new_configs(workspace, existing, forge.type_to_write if forge else None))
    files = NewFiles(root)
    for config in configs:
        config.add_to(files)

    left = LeftToDo()
    if forge:
        new = [config.as_environment(root) for config in configs]
        chosen = _chosen(workspace, new)
        set_up = SetUp(workspace=workspace, wanted=wanted, chosen=chosen, every=[*existing, *new], forge_of=forge.place)
        left = set_up.add_to(files)
        left.steps += _steps_to_name_the_forge(chosen, forge)
    if not dry_run:
        files.write()
    return Initialised([config.describe() for config in configs], list(files.outcomes.values()), left)


def _new_configs(workspace: Workspace, existing: Sequence[Environment], forge_type: str | None) -> Iterator[NewConfig]:
    """Find the releases that no gitgen.yaml lists, and make one for each of their environments that has none."""
    checkout = workspace.releases.checkout(None, workspace.repo.head())
    listed = [config for environment in existing for config in environment.config.releases]
    choices = survey(checkout, listed, partial(workspace.clusters.source, _NO_ENVIRONMENT))
    if not choices and not existing:
        raise UsageError(
            "found no committed HelmRelease or Application that renders Jobs. "
            "Mend what any warning above names, or write gitgen.yaml yourself: see docs/configuration.md."
        )
    for name, members in by_environment(choices, workspace.scope.env).items():
        if namesakes := [environment.file for environment in existing if environment.name == name]:
            _ask_to_add(members, namesakes[0])
        else:
            yield NewConfig(checkout, name, members, forge_type)


def _chosen(workspace: Workspace, new: list[Environment]) -> list[Environment]:
    """The environments that are meant. A new one has the name that --env gave, if that was given."""
    is_named = bool(new and workspace.scope.env)
    if is_named or not workspace.environments.files:
        return new
    return [*workspace.environments.chosen, *new]


def _steps_to_name_the_forge(environments: Sequence[Environment], forge: RemoteForge) -> Iterator[str]:
    for environment in environments:
        config = environment.config.forge
        if forge.type_to_write and not (config and config.type):
            yield f"Add `forge: {{type: {forge.type_to_write}}}` to {environment.file}, which gitgen does not edit."


def _ask_to_add(choices: Sequence[Choice], file: str) -> None:
    """Show what a person should add to a gitgen.yaml that exists."""
    entries = dump(release_entries(choices, posixpath.dirname(file) or "."))
    log.warning("%s exists, and gitgen does not edit it. Add this under `releases`:\n%s", file, indent(entries, "  "))
