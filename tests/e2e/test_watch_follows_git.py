"""`watch` and the remote: it outlasts an outage, and takes up a changed gitgen.yaml."""

import pytest

from tests.support import samples
from tests.support.asking import ask
from tests.support.processes import free_port, until
from tests.support.samples import CONFIG, entries
from tests.support.watching import watching

QUICK = ("--settle=1s", "--interval=1s", "--timeout=3m")
HOLD_ALL = {"rules": [{"when": {"cause": "error"}, "retry": False}]}


@pytest.fixture
def page():
    """Reads what `watch` serves when it is given `page.flags`."""
    address = f"127.0.0.1:{free_port()}"

    def page(path="/"):
        answer = ask("GET", f"http://{address}{path}", retries=False)
        assert answer.status == 200
        return answer.data.decode()

    page.flags = ("--serve", address)
    return page


def push(clone, files):
    clone.git("pull", "-q", "--ff-only")
    clone.commit(files)
    clone.git("push", "-q")


def test_a_follower_goes_on_from_the_last_fetched_commit_while_the_remote_is_away(live, kubelet, page, tmp_path):
    repo = live(entries("a", "b"), branch="main")
    remote = repo.publish(tmp_path / "remote.git")
    kubelet.play({"a-soak-1": "running", "b-soak-1": "error"})
    repo.clone(tmp_path / "other").retry("--push")
    repo.git("fetch", "-q")
    remote.rename(tmp_path / "away.git")
    with watching(repo, tmp_path, *page.flags, *QUICK) as watch:
        watch.says("going on from the commit")
        watch.says("b attempt 1")
        kubelet.play({"a-soak-1": "pass"})
        until(lambda: "1 passed" in page() and "could not fetch" in page(), "the page to follow, and to warn")
        assert page("/healthz")
        (tmp_path / "away.git").rename(remote)
        until(lambda: "could not fetch" not in page(), "the warning to go")


def test_it_takes_up_the_branchs_gitgen_yaml_and_keeps_the_last_good_one(live, cluster, kubelet, page, tmp_path):
    repo = live(entries("a", "b"), policy=HOLD_ALL)
    repo.publish(tmp_path / "remote.git")
    other = repo.clone(tmp_path / "other")
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})
    values = {"scenarios": entries("c")}
    cluster.helm_install("burst", repo.root / "charts/stress", kubelet.namespace, values)
    burst = {
        "lab/apps/burst.yaml": samples.helm_release("burst", kubelet.namespace, values=values),
        "lab/apps/kustomization.yaml": samples.kustomization("soak.yaml", "burst.yaml"),
    }
    both = [{"manifest": "apps/soak.yaml"}, {"manifest": "apps/burst.yaml"}]

    def refuses(config, words):
        push(other, {CONFIG: config})
        watch.says(words)
        until(lambda: "last good one" in page() and page("/healthz"), "the page to say so")

    with watching(repo, tmp_path, "--push", "--forever", *page.flags, *QUICK) as watch:
        watch.says("1 failed, 1 running")
        refuses("releases: [broken", "not valid YAML")
        refuses(samples.config(releases=both), "apps/burst.yaml")
        refuses(samples.config(templates={"body": "../.env"}), "changes templates")
        assert "Pushed" not in watch.said()

        push(other, {**burst, CONFIG: samples.config(releases=both, policy=HOLD_ALL)})
        watch.says("burst: c attempt 0")
        until(lambda: "last good one" not in page() and 'release="burst"' in page("/metrics"), "both releases")

        push(other, {CONFIG: samples.config()})
        watch.says("Pushed")
        until(lambda: 'release="burst"' not in page("/metrics") and page("/healthz"), "one release")
    assert [one["name"] for one in repo.yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"]] == ["a"]


def test_the_checkouts_own_changes_to_gitgen_yaml_are_not_dropped(live, kubelet, tmp_path):
    repo = live(entries("a", "b"))
    repo.publish(tmp_path / "remote.git")
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})
    push(repo.clone(tmp_path / "other"), {CONFIG: samples.config(policy={"maxRetries": 5})})
    repo.commit({CONFIG: samples.config(policy=HOLD_ALL)})
    with watching(repo, tmp_path, "--push", "--interval=1s", "--timeout=1s", "-o", "json") as watch:
        assert watch.wait(90) == 1
    assert "changes of its own" in watch.said()
    assert '"act": "reload"' in watch.said()
    assert "soak-retry1" not in repo.git("ls-tree", "-r", "origin/main")
