"""An engine that checks signatures stops at a commit that it rejects, so gitgen pushes no such commit."""

import pytest

from gitgen.cluster.engine import Unread
from gitgen.cluster.snapshots import Snapshot
from gitgen.core.refusals import RefusalKind
from tests.support import signing
from tests.support.git_faults import hook, retries
from tests.support.golden import lines_with, worded
from tests.support.layouts import BASE, SYNC
from tests.support.pinning import BOOTSTRAP, under_argo, under_flux
from tests.support.samples import CONFIG, URL, application, config, flux_sync, git_source, jobs, kustomization, manifest
from tests.support.samples import source as git_repository
from tests.support.signing import sign_with, sign_with_ssh

pytestmark = pytest.mark.usefixtures("renderers")
VERIFY = {"secretRef": {"name": "keys"}}
UNSIGNED = RefusalKind.UNSIGNED


@pytest.fixture(scope="module")
def keys():
    with signing.openpgp_keys("trusted", "stranger") as made:
        yield made


@pytest.fixture
def published(make, tmp_path):
    def published(files, *objects, remote=None):
        is_argo = files[BASE]["kind"] == "Application"
        repo = make(files, jobs(options={"argo": is_argo}, a="error", b="pass"), *objects)
        repo.publish(remote or tmp_path / "ops.git")
        return repo

    return published


def project(name="default", key="0123456789ABCDEF"):
    return manifest("argoproj.io/v1alpha1", "AppProject", name, "argocd", spec={"signatureKeys": [{"keyID": key}]})


def flux_system(**spec):
    return git_repository(name="flux-system", namespace="flux-system", **spec)


def other_source(**spec):
    return {**under_flux(), "prod/source.yaml": git_repository(name="prod", **{"verify": VERIFY, **spec})}


def other_application(**where):
    other = application("web", project="prod", source=git_source(**where))
    return {**under_argo(), "prod/web.yaml": other, "prod/project.yaml": project("prod")}


PATCH = {"target": {"kind": "GitRepository"}, "patch": "- {op: add, path: /spec/verify, value: {secretRef: {name: k}}}"}
APPLIED_BY_APPS = {"labels": {f"kustomize.toolkit.fluxcd.io/{key}": "flux-system" for key in ("name", "namespace")}}
ASKS = {
    "the source": (under_flux(verify=VERIFY),),
    "the source, as older versions spell it": (under_flux(verify={**VERIFY, "mode": "head"}),),
    "a patch for the source": (
        {**under_flux(), "lab/flux-system/kustomization.yaml": kustomization("gotk-sync.yaml", patches=[PATCH])},
    ),
    "another cluster's source": (other_source(ref={"branch": "main"}),),
    "the live source": (under_flux(), flux_system(verify=VERIFY)),
    "the live source of a live Kustomization": (
        {path: content for path, content in under_flux().items() if path not in (SYNC, BOOTSTRAP)},
        manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "soak", "stress", metadata=APPLIED_BY_APPS),
        flux_sync(name="flux-system"),
        git_repository(namespace="flux-system", verify=VERIFY),
    ),
    "the project": ({**under_argo(), "project.yaml": project()},),
    "another Application's project": (other_application(),),
    "the live project": (under_argo(), project()),
}
ASKS_NOTHING = {
    "a source that verifies tags": (other_source(ref={"tag": "v1"}, verify={**VERIFY, "mode": "TagAndHEAD"}),),
    "a source of another branch": (other_source(ref={"branch": "prod"}),),
    "a source of another repository": (other_source(ref={"branch": "main"}, url=f"{URL}-other"),),
    "a live source that verifies no commit": (under_flux(), flux_system(verify={**VERIFY, "mode": "Tag"})),
    "a project of another branch": (other_application(revision="prod"),),
    "a project that nothing uses": ({**under_argo(), "project.yaml": project("prod")}, project("prod")),
}


@pytest.mark.parametrize("asker", ASKS)
def test_an_unsigned_commit_is_not_pushed_whoever_asks_for_signatures(published, asker):
    repo = published(*ASKS[asker])
    repo.refuses("cancel", "soak", "a", "--reason", "known", "--push", kind=UNSIGNED)
    assert repo.git("rev-parse", "origin/main") == repo.head


@pytest.mark.parametrize("bystander", ASKS_NOTHING)
def test_what_the_commit_does_not_reach_holds_nothing_up(published, bystander):
    ran = published(*ASKS_NOTHING[bystander]).gitgen("cancel", "soak", "a", "--reason", "known", "--push")
    assert ran.err == ""


@pytest.mark.parametrize("branch", ["main", "--detach"])
def test_each_command_refuses_and_so_does_its_dry_run(published, branch):
    repo = published({**under_flux(verify=VERIFY), BASE: with_a_run_number(under_flux()[BASE])})
    repo.git("switch", "-q", branch)
    for command in (["retry"], ["retry", "--dry-run"], ["finish", "soak"], ["start", "soak"]):
        worded("signatures/unsigned", repo.refuses(*command, "--push", kind=UNSIGNED))
    assert repo.git("ls-remote", "origin", "main").split()[0] == repo.head


def with_a_run_number(base):
    return {**base, "spec": {**base["spec"], "values": {"run": 1}}}


def test_a_local_commit_warns_and_is_pushed_only_once_it_is_signed(published, keys):
    repo = published(under_flux(verify=VERIFY))
    worded("signatures/local-commit", repo.gitgen("retry").err)
    sign_with(repo, keys[0])
    repo.refuses("retry", "--push", kind=UNSIGNED)
    repo.git("commit", "-q", "--amend", "--no-edit", "-S")
    assert (repo.retry("--push"), len(retries(repo))) == (["a"], 1)


def test_the_commit_that_was_made_counts_and_not_the_settings(published, keys):
    repo = published(under_flux(verify=VERIFY))
    sign_with(repo, keys[0])
    hook(repo, "post-commit", "git -c core.hooksPath=/dev/null commit -q --amend --no-edit --no-gpg-sign")
    repo.refuses("retry", "--push", kind=UNSIGNED)


def test_argo_cd_takes_only_openpgp_and_only_the_projects_keys(published, keys):
    trusted, stranger = keys
    repo = published({**under_argo(), "project.yaml": project(key=trusted.id)})
    sign_with_ssh(repo)
    worded("signatures/ssh-under-argo-cd", repo.refuses("retry", "--push", kind=UNSIGNED))
    sign_with(repo, stranger)
    worded("signatures/another-key", repo.refuses("retry", "--push", kind=UNSIGNED).replace(stranger.id, "KEY"))
    sign_with(repo, trusted)
    assert repo.gitgen("retry", "--push").err == ""
    assert len(retries(repo)) == 1


def test_flux_takes_ssh_in_some_versions_and_gitgen_says_so(published):
    repo = published(under_flux(verify=VERIFY))
    sign_with_ssh(repo)
    worded("signatures/ssh-under-flux", repo.gitgen("retry", "--push").err)
    assert len(retries(repo)) == 1


def test_doctor_goes_by_gits_settings_and_does_not_vouch_for_the_key(published, keys):
    repo = published(under_flux(verify=VERIFY))
    worded("signatures/doctor", repo.diagnosis("flux-system/flux-system", "problem", code=1))
    sign_with(repo, keys[0])
    repo.diagnosis("flux-system/flux-system", "not checked")


@pytest.mark.parametrize("files", [under_flux, under_argo])
def test_where_it_may_not_read_the_cluster_it_pushes_and_says_what_it_does_not_know(published, files, monkeypatch):
    monkeypatch.setattr(Snapshot, "engine_object", lambda *_: Unread.FORBIDDEN)
    repo = published(files())
    worded(f"signatures/forbidden-{files.__name__}", lines_with(repo.gitgen("retry", "--push").err, "signed"))
    assert len(retries(repo)) == 1


def test_a_snapshot_keeps_what_the_cluster_asks_for(published, tmp_path):
    repo = published(under_argo(), under_argo()[BASE], project())
    repo.gitgen("snapshot", tmp_path / "kept.json")
    repo.refuses("retry", "--push", "--snapshot", tmp_path / "kept.json", kind=UNSIGNED)


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_pull_request_warns_whoever_merges_and_is_not_merged_by_itself_unsigned(published, forge):
    settings = {"type": forge.kind}
    repo = published({**under_flux(verify=VERIFY), CONFIG: config(forge={**settings, "autoMerge": True})}, remote=forge)
    repo.refuses("retry", "--pr", kind=UNSIGNED)
    assert (forge.pulls(), repo.git("ls-remote", "origin", "gitgen/*")) == ([], "")

    repo.commit({CONFIG: config(forge=settings)})
    repo.git("push", "-q")
    repo.diagnosis("flux-system/flux-system", "note")
    assert repo.retry("--pr") == ["a"]
    worded("signatures/pull-request", lines_with(forge.pulls()[0]["body"], "**Warning:** the"))
