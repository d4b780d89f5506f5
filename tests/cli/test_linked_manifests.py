"""An Application that is a symbolic link is one release, in the folder that is applied."""

import os

import pytest

from gitgen.config.loading import load_environment
from gitgen.core.refusals import RefusalKind
from tests.support import charts, engines
from tests.support.layouts import BASE, TWO
from tests.support.samples import CONFIG, application, chart, config, git_source, job_template, jobs

pytestmark = pytest.mark.usefixtures("renderers")
TARGET = "suites/soak.yaml"
RUN_BY_RUN = job_template(suffix="-{{ $.Release.Name }}-{{ $.Values.run }}")


def link(repo, path, target):
    (repo.root / path).parent.mkdir(parents=True, exist_ok=True)
    (repo.root / path).symlink_to(os.path.relpath(target, os.path.dirname(path)))
    repo.commit({})


@pytest.fixture
def suite(make):
    def suite(changes=None):
        files = charts.under_argo(chart(RUN_BY_RUN, values=TWO))
        files[TARGET] = files.pop(BASE)
        files[TARGET]["spec"]["sources"][0]["helm"] = {"valuesObject": {"run": 1}}
        files |= changes or {}
        return make({path: content for path, content in files.items() if content})

    return suite


def found_by_init(repo):
    """The folder that each release's retries go to. A second `init` must find nothing new."""
    repo.gitgen("init")
    repo.commit({})
    assert (repo.gitgen("init").err, repo.git("status", "--porcelain")) == ("", "")
    environments = [load_environment(repo.root, file) for file in repo.git("ls-files", "*gitgen.yaml").split()]
    return [release.folder for environment in environments for release in environment.config.releases]


def parent_of(folder, **more):
    return application(folder.replace("/", "-"), "argocd", None, source=git_source(path=folder) | more)


@pytest.mark.parametrize(
    ("parents", "expected"),
    [
        ([parent_of("lab/apps")], ["lab/apps"]),
        ([], ["lab/apps"]),
        ([parent_of("suites")], ["suites"]),
        ([parent_of(".", directory={"recurse": True})], ["suites"]),
        ([parent_of("lab/apps"), parent_of("suites")], ["lab/apps", "suites"]),
    ],
    ids=["the link's folder", "nothing in git", "the file's folder", "one parent for both", "a parent for each"],
)
def test_init_finds_it_once_for_each_parent_that_applies_it(suite, parents, expected):
    repo = suite({"root.yaml": tuple(parents)})
    link(repo, BASE, TARGET)
    assert sorted(found_by_init(repo)) == expected


@pytest.mark.parametrize("by_hand", [False, True], ids=["as init writes it", "gitgen.yaml names the link"])
def test_a_retry_goes_beside_the_link_and_start_edits_the_file_behind_it(suite, by_hand):
    repo = suite({CONFIG: config()} if by_hand else {})
    link(repo, BASE, TARGET)
    assert found_by_init(repo) == ["lab/apps"]
    repo.see(jobs(options={"argo": True}, a="error", b="pass"))
    assert repo.retry() == ["a"]
    assert engines.names(engines.under_argo(repo)["soak-retry1"]) == ["a-soak-retry1-1"]

    repo.see(jobs(options={"argo": True}, a="error", b="pass"), jobs("soak-retry1", {"argo": True}, a="pass"))
    repo.gitgen("finish", "soak")
    repo.gitgen("start", "soak")
    assert (repo.root / BASE).is_symlink()
    assert engines.names(engines.under_argo(repo)["soak"]) == ["a-soak-2", "b-soak-2"]


def test_a_push_from_another_checkout_does_not_put_a_file_in_the_place_of_a_link(pushed):
    listing = "lab/apps/kustomization.yaml"
    pushed.git("mv", listing, "lab/apps/listing.txt")
    link(pushed, listing, "lab/apps/listing.txt")
    pushed.git("push", "-q")
    pushed.git("switch", "-q", "--detach")
    assert listing in pushed.refuses("retry", "--push", kind=RefusalKind.BUSY)
