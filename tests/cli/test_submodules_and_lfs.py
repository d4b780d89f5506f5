"""A chart that git only points to, in whole or in part."""

import shutil

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, engines, pointers
from tests.support.golden import worded
from tests.support.layouts import BASE
from tests.support.pinning import GROWN_CHART, RETRY, under_argo, under_flux
from tests.support.pointers import ARCHIVE, add_submodule, below, commit_to_lfs, move_submodule, outside
from tests.support.samples import CONFIG, chart, jobs

pytestmark = pytest.mark.usefixtures("renderers")
SUBCHART = charts.thing("ConfigMap", f"{charts.RELEASE}-sub")


def failed(files):
    return jobs(options={"argo": files[BASE]["kind"] == "Application"}, a="error", b="running")


def retry(repo, *flags):
    (made,) = repo.gitgen("retry", "-o", "json", *flags).json["retries"]
    return made


@pytest.fixture
def url(tmp_path):
    return str(tmp_path / "ops.git")


@pytest.fixture
def with_submodule(make, tmp_path):
    """A published repository of these files, in which a folder is a submodule. Its own repository is `inner`."""

    def with_submodule(files, folder):
        inner = make(below(folder, files), name="inner")
        inner.publish(tmp_path / "inner.git")
        repo = make(outside(folder, files), failed(files))
        repo.publish(tmp_path / "ops.git")
        add_submodule(repo, "../inner.git", folder)
        repo.git("push", "-q")
        repo.inner = inner
        return repo

    return with_submodule


@pytest.fixture
def with_lfs(make, tmp_path):
    """A published repository of these files, whose chart has a subchart's archive in Git LFS."""

    def with_lfs(files, pattern="*.tgz"):
        repo = make(files, failed(files))
        commit_to_lfs(repo, {ARCHIVE: pointers.packaged_subchart(SUBCHART)}, pattern)
        repo.publish(tmp_path / "ops.git")
        return repo

    with pointers.lfs_installed():
        yield with_lfs


# Submodules


@pytest.mark.parametrize("folder", ["charts", "charts/own", "charts/own/charts/sub"])
@pytest.mark.parametrize("engine", ["flux", "argo"])
def test_a_retry_has_a_copy_of_a_chart_that_comes_from_a_submodule(with_submodule, url, engine, folder):
    files = under_flux(url, recurseSubmodules=True) if engine == "flux" else under_argo(url)
    files |= {f"charts/own/{path}": content for path, content in chart(SUBCHART, name="sub").items()}
    repo = with_submodule(files, folder)
    assert retry(repo, "--push")["pin"]["kind"] == "copy"
    objects = (engines.under_flux if engine == "flux" else engines.under_argo)(repo)["soak-retry1"]
    assert engines.names(objects) + engines.names(objects, "ConfigMap") == ["a-soak-retry1-1", "soak-retry1-sub"]
    repo.gitgen("verify", "--against", "HEAD~", "--strict")


def test_a_clone_without_the_submodule_fetches_it_and_stays_as_it_was(with_submodule, url, tmp_path):
    files = under_argo(url)
    files["charts/own/big.yaml"] = {"size": "big"}
    files[BASE]["spec"]["sources"][0]["helm"] = {"valueFiles": ["big.yaml"]}
    del files[CONFIG]
    clone = with_submodule(files, "charts").clone(tmp_path / "ci", "--depth=1")
    clone.gitgen("init")
    clone.commit({})
    assert retry(clone)["scenarios"] == ["a"]
    assert clone.yaml(f"{RETRY}/values.yaml")["size"] == "big"
    assert list((clone.root / "charts").iterdir()) == []


def test_the_chart_is_read_at_the_commit_that_git_points_to(with_submodule, url):
    repo = with_submodule(under_argo(url), "charts")
    repo.write(GROWN_CHART)
    repo.git("-C", "charts", "commit", "-qam", "Not yet pointed to")
    assert repo.verdicts().keys() == {"a", "b"}


def test_verify_sees_what_moving_the_submodule_would_add(with_submodule, url):
    repo = with_submodule(under_argo(url), "charts")
    move_submodule(repo, "charts", repo.inner, below("charts", GROWN_CHART))
    (preview,) = repo.gitgen("verify", "--against", "origin/main", "-o", "json").json["merge"]
    assert [(effect["kind"], effect["scenarios"]) for effect in preview["effects"]] == [("adds", ["new"])]
    assert BASE in repo.refuses("retry", "--push", kind=RefusalKind.UNPUSHED)


def test_under_argo_cd_the_commit_that_last_moved_the_submodule_can_pin_it(with_submodule, url):
    repo = with_submodule(under_argo(url, pinByCommit=True), "charts")
    moved = repo.head
    repo.commit({"README.md": "Unrelated"})
    repo.git("push", "-q")
    assert retry(repo)["pin"] == {"kind": "commit", "revision": moved}


def test_under_flux_no_commit_can_choose_a_chart_in_a_submodule(with_submodule, url):
    repo = with_submodule(under_flux(url, recurseSubmodules=True), "charts")
    worded("pointers/chart-option", repo.refuses("retry", "--chart", "HEAD", kind=RefusalKind.CANNOT_WRITE))


def test_a_source_that_clones_no_submodule_is_named_as_the_cause(with_submodule, url):
    repo = with_submodule(under_flux(url), "charts")
    worded("pointers/no-recurse-submodules", repo.refuses("retry", code=2))
    repo.diagnosis("recurseSubmodules", "problem", code=1)


def test_a_submodule_that_cannot_be_had_is_named_as_the_cause(with_submodule, url, tmp_path):
    clone = with_submodule(under_argo(url), "charts").clone(tmp_path / "ci")
    shutil.rmtree(tmp_path / "inner.git")
    problem, *_, remedy = clone.refuses("retry", code=2).splitlines()
    worded("pointers/unreachable-submodule", f"{problem.partition(': cannot fetch')[0]}\n{remedy}")


@pytest.mark.parametrize(("under", "folder"), [(under_argo, "theme"), (under_flux, "charts/own/theme")])
def test_a_submodule_that_the_release_does_not_use_is_never_fetched(with_submodule, url, tmp_path, under, folder):
    clone = with_submodule({**under(url), f"{folder}/site.css": "a {}"}, folder).clone(tmp_path / "ci")
    shutil.rmtree(tmp_path / "inner.git")
    assert retry(clone)["scenarios"] == ["a"]


def test_nothing_is_committed_into_a_submodule(with_submodule, url):
    repo = with_submodule(under_argo(url), "lab/apps")
    for command in (["retry"], ["cancel", "soak", "a", "--reason", "known"]):
        worded("pointers/overlay-in-a-submodule", repo.refuses(*command, code=2))


# Git LFS


@pytest.mark.parametrize("pattern", ["*.tgz", "/charts/**/*.tgz"])
def test_a_copy_keeps_an_archive_in_lfs_wherever_the_repository_tracks_them(with_lfs, url, tmp_path, pattern):
    repo = with_lfs(under_argo(url), pattern)
    assert retry(repo, "--push")["pin"]["kind"] == "copy"
    copy = f"{RETRY}/chart/charts/sub-0.1.0.tgz"
    assert repo.git("rev-parse", f"HEAD:{copy}") == repo.git("rev-parse", f"HEAD:{ARCHIVE}")
    assert repo.git("status", "--porcelain") == ""
    objects = engines.under_argo(repo.clone(tmp_path / "engine"))["soak-retry1"]
    assert engines.names(objects, "ConfigMap") == ["soak-retry1-sub"]


def test_a_clone_that_has_only_the_pointer_fetches_the_archive(with_lfs, url, tmp_path, monkeypatch):
    repo = with_lfs(under_argo(url))
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    clone = repo.clone(tmp_path / "ci")
    assert retry(clone)["scenarios"] == ["a"]
    clone.gitgen("verify", "--against", "HEAD~", "--strict")


def test_an_archive_that_lfs_cannot_give_is_named_as_the_cause(with_lfs, url, tmp_path):
    repo = with_lfs(under_argo(url))
    shutil.rmtree(repo.root / ".git/lfs/objects")
    shutil.rmtree(tmp_path / "ops.git/lfs/objects")
    problem, *_, remedy = repo.refuses("retry", code=2).splitlines()
    worded("pointers/unreachable-lfs", f"{problem.partition(' fetched: ')[0]} fetched\n{remedy}")


def test_flux_is_named_as_the_cause_since_it_fetches_nothing_from_lfs(with_lfs, url):
    worded("pointers/lfs-under-flux", with_lfs(under_flux(url)).refuses("retry", code=2))


def test_a_picture_in_lfs_needs_no_lfs(make, url):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5\n"
    files = {**under_flux(url), "charts/own/logo.png": pointer}
    assert retry(make(files, failed(files)))["scenarios"] == ["a"]
