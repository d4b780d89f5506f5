"""Repositories as people keep them, under a real Argo CD that checks signatures."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, pinning, pointers, signing
from tests.support.argocd import ArgoCD
from tests.support.golden import lines_with
from tests.support.layouts import BASE, TWO
from tests.support.processes import until
from tests.support.programs import need
from tests.support.samples import application, chart, git_source, manifest

pytestmark = pytest.mark.xdist_group("argo")


@pytest.fixture(scope="module")
def keys():
    with signing.openpgp_keys("trusted") as made:
        yield made


@pytest.fixture(scope="module")
def argo_servers(tmp_path_factory, cluster, keys):
    need("argocd", "redis-server")
    with signing.gnupg_home() as home:
        settings = signing.argo_cd_settings(tmp_path_factory.mktemp("signing"), home, keys[0])
        with ArgoCD(tmp_path_factory.mktemp("argo"), cluster, settings) as running:
            yield running


@pytest.fixture
def lfs():
    with pointers.lfs_installed():
        yield


def test_a_link_a_submodule_an_archive_in_lfs_and_generated_names_each_give_a_retry_that_runs(
    make, argo, gitea, cluster, kubelet, lfs
):
    project, library, namespace = gitea.project(), gitea.project(), kubelet.namespace
    make(pointers.below("charts", pinning.CHART), name="library").publish(library)
    labels = f"labels: {{scenario: {{{{ .name }}}}, release: {charts.RELEASE} }}"
    hooks = charts.each("range .Values.scenarios", charts.hook_with_generated_name("{{ .name }}-", labels))

    def app(name, path):
        once = {"automated": {"prune": True}, "retry": {}}
        return application(name, namespace, f"/{path}", sources=[git_source(project.url, path)], syncPolicy=once)

    parent = application("root", "argocd", None, source=git_source(project.url, "lab/apps"))
    repo = make(
        {
            **pinning.CHART,
            # Argo CD syncs by itself only an Application that has more than hooks.
            **chart(hooks, charts.thing("ConfigMap", charts.RELEASE), values=TWO, name="hooks"),
            "suites/linked.yaml": app("linked", "vendor/own"),
            "lab/apps/large.yaml": app("large", "charts/own"),
            "lab/apps/generated.yaml": app("generated", "charts/hooks"),
            **{path.replace("own", "nameless"): content for path, content in pinning.NAMELESS_CHART.items()},
            "lab/apps/nameless.yaml": app("nameless", "charts/nameless"),
            "root.yaml": parent,
        }
    )
    repo.publish(project)
    (repo.root / "lab/apps/linked.yaml").symlink_to("../../suites/linked.yaml")
    pointers.add_submodule(repo, f"../{library.url.rpartition('/')[2]}", "vendor")
    subchart = pointers.packaged_subchart(charts.thing("ConfigMap", f"{charts.RELEASE}-sub"))
    pointers.commit_to_lfs(repo, {pointers.ARCHIVE: subchart}, "/charts/**/*.tgz")
    (warning,) = lines_with(repo.gitgen("init").err, "warning").splitlines()
    assert ("nameless.yaml" in warning, "generateName" in warning) == (True, True)
    repo.commit({})
    repo.git("push", "-q")
    repo.use(cluster)
    argo.register(project.url, enableLfs="true")
    cluster.apply(parent)

    def generated(release):
        jobs = cluster.jobs(namespace).items()
        labelled = {name: job["metadata"]["labels"] for name, job in jobs}
        return {labels["scenario"]: name for name, labels in labelled.items() if labels.get("release") == release}

    def jobs_of(release):
        return {name for name in cluster.jobs(namespace) if f"-{release}-" in name}

    hooked = until(lambda: len(found := generated("generated")) == 2 and found, "the hooks")
    failing = [hooked["a"], "a-linked-1", "a-large-1"]
    healthy = [hooked["b"], "b-linked-1", "b-large-1"]
    kubelet.play(dict.fromkeys(healthy, "running") | dict.fromkeys(failing, "error"))

    until(lambda: "SyncFailed" in str(argo.application("nameless")["status"]["operationState"]), "the failed sync")
    made = repo.gitgen("retry", "--push", "-o", "json").json["retries"]
    assert {retry["name"]: (retry["scenarios"], retry["pin"]["kind"]) for retry in made} == {
        f"{name}-retry1": (["a"], "copy") for name in ("linked", "large", "generated")
    }
    for name in ("linked-retry1", "large-retry1"):
        assert until(lambda name=name: jobs_of(name), name) == {f"a-{name}-1"}
    until(lambda: cluster.kubectl("get", "configmap", "large-retry1-sub", "-n", namespace), "the subchart")
    assert until(lambda: generated("generated-retry1"), "the retried hook").keys() == {"a"}


def test_under_a_project_that_only_the_cluster_holds_only_a_signed_commit_is_pushed(
    make, argo, gitea, cluster, kubelet, keys
):
    project, namespace = gitea.project(), kubelet.namespace
    files = pinning.under_argo(project.url, namespace)
    for path in (BASE, "root.yaml"):
        files[path]["spec"]["project"] = namespace
    repo = make(files)
    signing.sign_with(repo, keys[0])
    repo.commit({})
    repo.publish(project)
    repo.use(cluster)
    argo.register(project.url)
    spec = {
        "sourceRepos": ["*"],
        "destinations": [{"server": "*", "namespace": "*"}],
        "signatureKeys": [{"keyID": keys[0].id}],
    }
    cluster.apply(manifest("argoproj.io/v1alpha1", "AppProject", namespace, "argocd", spec=spec), files["root.yaml"])
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})

    signing.sign_with(repo, None)
    repo.diagnosis("AppProject", "problem", code=1)
    repo.refuses("retry", "--push", kind=RefusalKind.UNSIGNED)
    signing.sign_with_ssh(repo)
    repo.refuses("retry", "--push", kind=RefusalKind.UNSIGNED)

    # What gitgen refused does stop Argo CD.
    repo.commit({"README.md": "Unsigned"})
    repo.git("push", "-q")
    until(lambda: repo.head in str(argo.application("root")["status"]["conditions"]), "the rejection")

    signing.sign_with(repo, keys[0])
    assert repo.retry("--push") == ["a"]
    until(lambda: "a-soak-retry1-1" in cluster.jobs(namespace), "the retry")
