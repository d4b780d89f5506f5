"""A pass that needed a person's change is a no, and one that needed the policy's is a yes."""

import pytest

from tests.support import samples
from tests.support.gates import asked, found, kinds_in
from tests.support.golden import worded
from tests.support.layouts import BASE, ran
from tests.support.samples import entries, jobs

pytestmark = pytest.mark.usefixtures("renderers")
GROW = {"rules": [{"when": {"cause": "oom"}, "grow": [{"path": "memory", "max": "8Gi"}]}]}
QUICK = "--no-render"


def details(repo):
    return "\n".join(f"{finding['scenario']}: {finding['detail']}" for finding in asked(repo)["findings"])


def test_a_change_counts_by_who_made_it_and_for_as_long_as_it_is_carried(make):
    names = ("grown", "edited", "carried", "undone", "wide", "later")
    base = jobs(grown="oom", **dict.fromkeys(names[1:], "error"))
    release = {"retryValues": {"defaults": {"backoffLimit": 1}}}
    scenarios = [{"name": name, "memory": "3Gi" if name == "edited" else "1Gi"} for name in names]
    repo = make(samples.flux_files(scenarios, release, policy=GROW), base)

    repo.retry(QUICK, "--skip=wide,later", "--set-for=carried:memory=2Gi", "--set-for=undone:memory=2Gi")
    repo.edit("lab/apps/soak-retry1/values.yaml", "3Gi", "4Gi")
    seen = [base, jobs("soak-retry1", grown="pass", edited="pass", carried="error", undone="error")]
    repo.see(*seen)
    repo.retry(QUICK, "--skip=wide,later", "--set-for=undone:memory=1Gi")
    seen.append(jobs("soak-retry2", carried="pass", undone="pass"))
    repo.see(*seen)
    assert found(repo, "--strict", "--allow=failed") == {"edited": "changed", "carried": "changed"}

    # What is set for one retry's whole release reaches the scenarios of the next.
    repo.retry(QUICK, "--only=wide", "--set=/defaults.env.LEVEL=low")
    seen.append(jobs("soak-retry3", wide="pass"))
    repo.see(*seen)
    repo.retry(QUICK)
    repo.see(*seen, jobs("soak-retry4", later="pass"))
    answer = asked(repo)
    assert kinds_in(answer["findings"]) == dict.fromkeys(("edited", "carried", "wide", "later"), "changed")
    worded("gate/retries-were-not-rendered", *(unchecked["detail"] for unchecked in answer["notChecked"]))
    worded("gate/changed-by-a-person", details(repo))
    repo.gitgen("finish", "soak")
    assert asked(repo, "--run", "last") == answer


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [(BASE, "memory: 1Gi", "memory: 2Gi"), ("charts/stress/values.yaml", '"1.37"', '"1.38"')],
    ids=["values", "chart"],
)
def test_a_retry_that_took_in_a_commit_to_the_base_is_changed(make, request, file, old, new):
    values = {"scenarios": entries("a", memory="1Gi")}
    repo = make(samples.flux_files(values["scenarios"]))
    base = ran(repo, values, a="error")
    repo.see(base)
    repo.edit(file, old, new)
    repo.retry()
    repo.see(base, jobs("soak-retry1", a="pass"))
    assert found(repo) == {"a": "changed"}
    assert asked(repo)["notChecked"] == []
    worded(f"gate/changed-in-the-base-s-{request.node.callspec.id}", details(repo))


def test_a_shallow_clone_does_not_take_an_edited_retry_for_an_unchanged_one(make, tmp_path):
    base = jobs(a="error")
    repo = make(samples.flux_files(entries("a", memory="1Gi")), base)
    repo.retry(QUICK)
    repo.edit("lab/apps/soak-retry1/values.yaml", "1Gi", "4Gi")
    repo.see(base, jobs("soak-retry1", a="pass"))
    repo.publish(tmp_path / "remote.git")
    assert found(repo.clone(tmp_path / "before", "--depth=1")) == {"a": "changed"}
    repo.gitgen("finish", "soak", "--push")
    assert found(repo.clone(tmp_path / "after", "--depth=1"), "--run", "last") == {"a": "changed"}
