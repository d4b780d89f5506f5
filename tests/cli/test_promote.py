"""`start --promote` keeps what a retry changed, and all that a person has written."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import lines_with, worded
from tests.support.layouts import BASE
from tests.support.repos import to_yaml
from tests.support.samples import helm_release, jobs

FAILED = jobs(a="oom", b="pass")
RETRY_VALUES = "lab/apps/soak-retry1/values.yaml"


def base(entry, other="{name: b}"):
    return f"{to_yaml(helm_release())}  values:\n    run: 1\n    scenarios:\n      - {entry}\n      - {other}\n"


def passed_in(number):
    return jobs(f"soak-retry{number}", {"start": 400, "end": 500}, a="pass")


@pytest.fixture
def retried(make, renderers):
    """A repository in which `a` has passed in a retry with these settings."""

    def retried(text, *settings, files=None):
        repo = make({**samples.flux_files(), BASE: text, **(files or {})}, FAILED)
        repo.retry(*(f"--set={setting}" for setting in settings))
        repo.see(FAILED, passed_in(1))
        return repo

    return retried


def promote(repo):
    repo.gitgen("finish", "soak")
    return repo.gitgen("start", "soak", "--promote").out


def entry_of(repo):
    return repo.yaml(BASE)["spec"]["values"]["scenarios"][0]


def test_what_a_person_has_since_changed_in_the_base_stays(retried):
    repo = retried(base("{name: a, memory: 1Gi, backoffLimit: 1, env: {OLD: x}}"), "memory=2Gi")
    repo.edit(BASE, "backoffLimit: 1, env: {OLD: x}", "backoffLimit: 2, env: {NEW: x}")
    repo.edit(BASE, "run: 1", "run: 1\n    image: {tag: v2}")
    worded("runs/only-the-retrys-change", lines_with(promote(repo), " -> "))
    assert entry_of(repo) == {"name": "a", "memory": "2Gi", "backoffLimit": 2, "env": {"NEW": "x"}}


def test_a_value_that_both_have_changed_is_a_conflict_until_they_agree(retried):
    repo = retried(base("{name: a, memory: 1Gi, backoffLimit: 1}"), "memory=2Gi", "backoffLimit=2")
    repo.edit(BASE, "1Gi", "4Gi")
    worded("runs/a-conflict", repo.refuses("start", "soak", "--promote", kind=RefusalKind.CONFLICT))
    repo.edit(BASE, "4Gi", "2Gi")
    promote(repo)
    assert entry_of(repo) == {"name": "a", "memory": "2Gi", "backoffLimit": 2}


def test_a_list_that_both_have_changed_is_a_conflict_since_its_items_may_have_moved(retried):
    repo = retried(base("{name: a, args: [-a, '1', -b, '1']}"), 'args[1]="2"')
    repo.edit(BASE, "-a, '1', -b", "-b, '1', -a")
    repo.refuses("start", "soak", "--promote", kind=RefusalKind.CONFLICT)


def test_the_changes_of_every_retry_on_the_way_and_a_reviewers_edit_are_promoted(retried):
    repo = retried(base("{name: a, memory: 1Gi, backoffLimit: 1, image: 'busybox:1'}"), "memory=2Gi")
    repo.edit(RETRY_VALUES, "backoffLimit: 1", "backoffLimit: 3")
    failed_again = jobs("soak-retry1", {"start": 200, "end": 300}, a="oom")
    repo.see(FAILED, failed_again)
    repo.retry("--set", "memory=3Gi")
    repo.see(FAILED, failed_again, passed_in(2))
    repo.edit(BASE, "busybox:1", "busybox:2")
    promote(repo)
    assert entry_of(repo) == {"name": "a", "memory": "3Gi", "backoffLimit": 3, "image": "busybox:2"}


@pytest.mark.parametrize(("since", "token"), [("backoffLimit: 1", "new"), ("backoffLimit: 2", "old")])
def test_a_value_that_the_record_hides_is_promoted_only_into_the_base_that_the_retry_knew(retried, since, token):
    repo = retried(base("{name: a, backoffLimit: 1, env: {TOKEN: old}}"), "env.TOKEN=new")
    repo.edit(BASE, "backoffLimit: 1", since)
    said = promote(repo)
    assert entry_of(repo)["env"] == {"TOKEN": token}
    worded(f"runs/a-hidden-value-is-{token}", lines_with(said, "romote"))


def test_an_aliased_value_and_a_shortened_list_are_promoted_for_that_scenario_alone(retried):
    text = base(
        "{name: a, memory: &small 1Gi, args: [-x, -y], env: &env {K: v}}", "{name: b, memory: *small, env: *env}"
    )
    repo = retried(text, "memory=2Gi", "args=[-y]")
    promote(repo)
    promoted = base("{name: a, memory: 2Gi, args: [-y], env: &env {K: v}}", "{name: b, memory: &small 1Gi, env: *env}")
    assert repo.text(BASE) == promoted.replace("run: 1", "run: 2")


def test_nothing_is_promoted_into_a_file_that_flux_would_not_read_again(retried):
    values = {"scenarios": samples.entries("a", "b", memory="1Gi")}
    release = helm_release(template={"valuesFiles": ["charts/stress/values.yaml", "lab/values.yaml"]})
    repo = retried(release, "memory=2Gi", files={"lab/values.yaml": values})
    worded("runs/values-files-are-not-promoted", lines_with(promote(repo), " -> "))
    assert repo.yaml("lab/values.yaml") == values
