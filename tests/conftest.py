"""The fixtures that every test may use."""

import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gitgen.ledger import repository
from gitgen.system import process
from gitgen.system.process import NOTIFY_VARIABLE, TOKEN_VARIABLES
from tests.support import forges, samples, timeline
from tests.support.argocd import ArgoCD
from tests.support.flux import Flux
from tests.support.git_faults import git_wrapper
from tests.support.gitea import Gitea
from tests.support.kubelet import Kubelet
from tests.support.kubernetes import Cluster
from tests.support.plain_files import PlainFiles
from tests.support.processes import Servers
from tests.support.programs import need
from tests.support.repeated_reads import RepeatedReads
from tests.support.repeated_renders import RepeatedRenders
from tests.support.repos import Repo

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

GIT_CONFIG = """
[user]
name = Tester
email = tester@example.com
[core]
fsync = none
[gc]
auto = 0
[maintenance]
auto = false
[pack]
threads = 1
"""
# Variables that would tell gitgen or git about the user's own CI job, identity or cluster.
USERS_PREFIXES = ("GITHUB_", "CI_", "GIT_A", "GIT_C", "KUBERNETES_")


def pytest_collection_finish():
    """Keep the garbage collector from walking every imported module again and again."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show the logs of a failed test's servers, since a CI machine does not keep its files."""
    report = yield
    if report.failed:
        in_use = {fixture for fixture in item.funcargs.values() if isinstance(fixture, Servers)}
        for servers in in_use:
            report.sections.extend(servers.last_words().items())
    return report


@pytest.fixture(scope="session", autouse=True)
def apart_from_the_user(tmp_path_factory):
    """Give git, Helm and kubectl a home of their own, and hide the user's tokens."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text(GIT_CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(USERS_PREFIXES) or name in (*TOKEN_VARIABLES, NOTIFY_VARIABLE):
                patch.delenv(name)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("GIT_TEMPLATE_DIR", "")
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        for name in ("KUBECONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"):
            patch.setenv(name, str(home / name.lower()))
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_programs(tmp_path_factory, worker_id):
    """Spare the programs that tests start the work that proves nothing."""
    own_folder = tmp_path_factory.getbasetemp()
    renders = (own_folder if worker_id == "master" else own_folder.parent) / "renders"
    renders.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        # Helm, kustomize and flux each run for a moment, and collecting garbage is a third of that.
        patch.setenv("GOGC", "off")
        patch.setenv("GOMEMLIMIT", "1GiB")
        patch.setenv("GOMAXPROCS", "1")
        patch.setattr(Servers, "go_settings", {"GOGC": "400"})
        # Without bytecode, each gitgen that is spawned first compiles itself.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        patch.setattr(process, "run", RepeatedRenders(process.run, renders))
        yield


@pytest.fixture(autouse=True)
def objects_are_read_once():
    """Spare each test's later commands the git calls whose answers cannot have changed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repository, "run_git", RepeatedReads(repository.run_git))
        yield


@pytest.fixture(scope="session")
def renderers():
    need("helm", "kustomize")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, renderers):
    need("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "openssl")
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    need("gitea")
    with Gitea(tmp_path_factory.mktemp("gitea")) as running:
        yield running


@pytest.fixture(scope="session")
def flux(tmp_path_factory, cluster):
    need("flux")
    with Flux(tmp_path_factory.mktemp("flux"), cluster) as running:
        yield running


@pytest.fixture(scope="module")
def argo_servers(tmp_path_factory, cluster):
    need("argocd", "redis-server")
    with ArgoCD(tmp_path_factory.mktemp("argo"), cluster) as running:
        yield running


@pytest.fixture
def argo(argo_servers):
    yield argo_servers
    argo_servers.clear()


@pytest.fixture
def kubelet(cluster):
    return Kubelet(cluster, cluster.namespace())


@pytest.fixture
def make(tmp_path):
    """A repository with these files, whose commands read these objects as the cluster."""

    def make(files, *objects, name="ops"):
        repo = Repo(tmp_path / name, files)
        repo.see(*objects)
        return repo

    return make


@pytest.fixture
def plain(tmp_path):
    """As `make`, but several times quicker: with no git, for verdicts and for the plan and proof of a first retry."""

    def plain(files, *objects):
        return PlainFiles(Path(tempfile.mkdtemp(dir=tmp_path)), files, *objects)

    return plain


@pytest.fixture
def repo(make, renderers):
    """Scenarios a, b and c under Flux. One failed, one runs and one passed."""
    return make(samples.flux_files(), samples.USUAL)


@pytest.fixture
def live(make, cluster, kubelet):
    """A Flux repository whose base real Helm has installed, in the kubelet's namespace."""

    def live(scenarios, values=None, files=None, **settings):
        values = {"scenarios": scenarios, **(values or {})}
        base = samples.helm_release(namespace=kubelet.namespace, values=values)
        repo = make({**samples.flux_files(**settings), "lab/apps/soak.yaml": base, **(files or {})})
        repo.use(cluster)
        repo.install = lambda name, values=None: cluster.helm_install(
            name, repo.root / "charts/stress", kubelet.namespace, values or repo.yaml(f"lab/apps/{name}/values.yaml")
        )
        repo.install("soak", values)
        return repo

    return live


@pytest.fixture(params=["gitea", "github", "gitlab"])
def forge(request, tmp_path, monkeypatch):
    """A project on real Gitea, or on a stand-in for GitHub or GitLab."""
    if request.param == "gitea":
        project = request.getfixturevalue("gitea").project()
    else:
        project = {"github": forges.GitHub, "gitlab": forges.GitLab}[request.param](tmp_path)
        request.addfinalizer(project.__exit__)
        # A later stand-in may get the same port.
        (tmp_path / "gitconfig").write_text(GIT_CONFIG)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv(project.variable, project.token)
    return project


@pytest.fixture
def wrapped_git(tmp_path):
    return git_wrapper(tmp_path)


@pytest.fixture
def pushed(repo, tmp_path):
    repo.publish(tmp_path / "remote.git")
    return repo


@pytest.fixture
def known(make, renderers):
    rules = [{"when": {"cause": "oom"}, "grow": [{"path": "memory", "max": "8Gi"}]}]
    repo = make(samples.flux_files(samples.entries(*"abcd", memory="1Gi"), policy={"rules": rules}), timeline.BASE)
    repo.git("remote", "add", "origin", "https://me:secret@git.example.com/team/ops.git")
    repo.retry()
    repo.see(timeline.BASE, timeline.RETRY)
    return repo
