"""The fixtures of the tests that start servers."""

import pytest

from tests.support import pinning, samples
from tests.support.layouts import SYNC


@pytest.fixture
def applied_by_flux(make, flux, gitea, cluster):
    """A repository on Gitea that Flux has applied. Its `apply` pushes, and has Flux apply it again."""

    def applied_by_flux(files):
        project = gitea.project()
        repo = make({**pinning.under_flux(project.url), **files})
        repo.publish(project)
        repo.use(cluster)

        def apply():
            repo.git("push", "-q")
            flux.reconcile(repo, SYNC, project.url)

        repo.apply = apply
        apply()
        return repo

    return applied_by_flux


@pytest.fixture
def ops(repo, forge):
    """The usual repository, on a forge that its gitgen.yaml names."""
    repo.commit({samples.CONFIG: samples.config(forge={"type": forge.kind})})
    repo.publish(forge)
    return repo
