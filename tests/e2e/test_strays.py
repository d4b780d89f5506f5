"""A retry that real Helm has upgraded to run more than its record lists."""

from tests.support.processes import until
from tests.support.samples import entries
from tests.support.watching import watching
from tests.support.web import Web


def test_watch_tells_a_person_once_and_goes_on_until_the_stray_has_ended(live, kubelet, tmp_path, monkeypatch):
    repo = live(entries("a", "b"))
    kubelet.play({"a-soak-1": "error", "b-soak-1": "pass"})
    repo.retry()
    repo.install("soak-retry1", {"scenarios": entries("a", "newcomer")})
    kubelet.play({"a-soak-retry1-1": "pass", "newcomer-soak-retry1-1": "running"})
    with Web() as chat:
        chat.answer = lambda request: (200, {})
        monkeypatch.setenv("GITGEN_NOTIFY", chat.origin.replace("http://", "json://"))
        with watching(repo, tmp_path, "--settle=1s", "--interval=1s", "--timeout=3m") as watch:
            until(lambda: chat.requests, "a message")
            assert watch.poll() is None
            kubelet.play({"newcomer-soak-retry1-1": "error"})
            assert watch.wait(60) == 0
    assert ["newcomer" in request.body["message"] for request in chat.requests] == [True, False]
