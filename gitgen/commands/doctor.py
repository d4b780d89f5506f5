"""`gitgen doctor`."""

from collections.abc import Iterator
from functools import partial

from gitgen.assess.release_records import records_of
from gitgen.core.errors import GitgenError, Refused, Unreachable, UsageError
from gitgen.discovery.diagnose_base import diagnose_base, diagnose_next_run
from gitgen.discovery.diagnose_cluster import diagnose_cluster
from gitgen.discovery.diagnose_rules import diagnose_rules
from gitgen.discovery.diagnose_setup import diagnose_environment, diagnose_notifications, diagnose_tools
from gitgen.discovery.diagnosis import Diagnosis, Level
from gitgen.picking.release import Release
from gitgen.publish.forge_setup import diagnose_forge
from gitgen.runs.next_run import check_fresh, check_settings
from gitgen.runs.run_number import raise_run_number
from gitgen.workspace.environments import Scope, Target
from gitgen.workspace.releases import RUNS_JUDGED
from gitgen.workspace.retry_names import retry_names
from gitgen.workspace.workspace import Workspace


def doctor(scope: Scope) -> list[Diagnosis]:
    """Check the tools, the access to the cluster and the forge, and the settings of each base."""
    workspace = Workspace(scope)
    diagnoses = [*diagnose_tools(), *diagnose_notifications()]
    targets = workspace.targets()
    environments = {target.environment.file: target.environment for target in targets}.values()
    for environment in environments:
        diagnoses += diagnose_environment(environment)
    for forge in dict.fromkeys(environment.config.forge for environment in environments):
        diagnoses += diagnose_forge(workspace.repo, forge)
    for target in targets:
        workspace.warn_of_uncommitted(target)
        diagnoses += _diagnose_release(workspace, target)
    return diagnoses


def _diagnose_release(workspace: Workspace, target: Target) -> Iterator[Diagnosis]:
    """Diagnose one release. An error ends that as one more problem, so the other releases still get their turn."""
    subject = target.config.manifest  # until the release's name is known
    try:
        commit = workspace.repo.head()
        release = workspace.releases.get(target, commit)
        subject = f"{target.environment.name}/{release.name}"
        store = workspace.releases.records(target.config.folder, commit, RUNS_JUDGED)
        next_attempt = records_of(store, release).last_attempt + 1
        names = retry_names(release, partial(workspace.releases.other_releases, target, commit))
        yield from diagnose_base(release, subject, names, next_attempt)
        yield from diagnose_rules(release, subject)
        yield diagnose_next_run(_obstacle_to_start(release), subject)
        yield from diagnose_cluster(workspace, target, subject)
    except Unreachable as error:
        yield Diagnosis(Level.PROBLEM, "cluster", str(error))
    except GitgenError as error:
        yield Diagnosis(Level.PROBLEM, subject, str(error))


def _obstacle_to_start(release: Release) -> GitgenError | None:
    """Take the steps by which `start` makes a new run, without committing, and give the error that stops them."""
    try:
        check_settings(release)
        next_run = raise_run_number(release, may_add=True)
        check_fresh(release, next_run.release)
    except (UsageError, Refused) as error:
        return error
    return None
