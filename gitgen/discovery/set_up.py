"""Planning the workflows and the watchers, and proving that a commit of them leaves running jobs alone."""

import logging
import posixpath
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gitgen.checks import others_unchanged, synced_jobs
from gitgen.config.schema import Environment
from gitgen.core.errors import GitgenError, Refused
from gitgen.core.refusals import RefusalKind
from gitgen.core.text import one_line
from gitgen.core.urls import ForgePlace
from gitgen.discovery.new_files import NewFiles
from gitgen.discovery.new_watcher import NewWatcher
from gitgen.discovery.new_workflows import add_workflows, guard_workflows
from gitgen.discovery.unattended import LeftToDo, LoadedEnvironment, Unattended, image_steps
from gitgen.engines.protocol import Risk
from gitgen.manifests.model import Document
from gitgen.picking.release import Release, load
from gitgen.system.tree import Tree
from gitgen.workspace.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SetUp:
    """What makes gitgen run unattended in the chosen environments."""

    workspace: Workspace
    wanted: Unattended
    chosen: Sequence[Environment]
    every: Sequence[Environment]  # those that `init` is about to write are among them
    forge_of: Callable[[Environment], ForgePlace]

    def add_to(self, files: NewFiles) -> LeftToDo:
        """Plan the files, and say what is left for a person."""
        wanted = self.wanted
        watchers = [NewWatcher(loaded, wanted.tagged_image) for loaded in self._loaded]
        parts = [watcher.add_to(files) for watcher in watchers if wanted.watcher]
        if wanted.ci:
            unwatched = [watcher.loaded for watcher in watchers if not files.read(watcher.layout.manifest)]
            parts.append(add_workflows(wanted.ci, wanted, unwatched, files, is_one_of_several=len(self.every) > 1))
            guard_workflows(wanted.ci, self._loaded[0], files)
        if files.to_write:
            parts.append(self._check_jobs_are_left_alone(files))
        steps = image_steps(wanted, files)
        notes = []
        for part in parts:
            steps += part.steps
            notes += part.notes
        return LeftToDo(list(dict.fromkeys(steps)), list(dict.fromkeys(notes)))

    @cached_property
    def _tree(self) -> Tree:
        return self.workspace.repo.working_tree()

    @cached_property
    def _loaded(self) -> list[LoadedEnvironment]:
        return [
            LoadedEnvironment(
                environment=environment,
                releases=self._releases_of(environment),
                selector=self._selector(environment),
                forge=self.forge_of(environment),
            )
            for environment in self.chosen
        ]

    def _releases_of(self, environment: Environment) -> list[Release]:
        def find_generated(namespace: str, name: str) -> Document | None:
            return self.workspace.clusters.source(environment).generated_release(namespace, name)

        checkout = self.workspace.releases.checkout(environment, self._tree)
        return [load(checkout, config, find_generated, run_kustomize=True) for config in environment.config.releases]

    def _selector(self, environment: Environment) -> str | None:
        """What --env takes for it. One at the root is named after its clone's folder, so its name will not do."""
        folder = posixpath.dirname(environment.file)
        if not folder:
            return "/" if len(self.every) > 1 else None
        namesakes = Counter(other.name for other in self.every)[environment.name]
        return environment.name if namesakes == 1 else folder

    def _check_jobs_are_left_alone(self, files: NewFiles) -> LeftToDo:
        """Refuse files whose commit would restart a release of any environment."""
        own = [release for loaded in self._loaded for release in loaded.releases]
        everyone = list(own)
        notes = []
        for environment in self.every:
            if environment in self.chosen:
                continue
            try:
                everyone += self._releases_of(environment)
            except GitgenError as error:
                notes.append(f"whether the commit leaves {environment.name} alone: {one_line(error.problem)}")

        findings = list(others_unchanged.restarted_by_any_commit(own[0], everyone, {}))
        reached = others_unchanged.on_its_branch(own[0], everyone)
        synced = synced_jobs.examine(own[0], reached, {}, {}, render=True)
        findings += synced.findings
        for release in reached:
            findings += others_unchanged.altered(release, release.after(files.to_write, run_kustomize=True))
        for release in own:
            findings += others_unchanged.random_workloads(release)
        if findings:
            problem = f"committing these files would restart jobs, so none was written. {findings[0]}"
            raise Refused(problem, RefusalKind.RESTARTS)
        for release in own:
            for finding in release.risks(Risk.REVIVES_ON_COMMIT):
                log.warning("%s", finding)
        if synced.unrendered:
            notes.append(f"whether the commit leaves every job alone: {synced.doubt}")
        return LeftToDo(notes=notes)
