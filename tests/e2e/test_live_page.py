"""The served page in a real browser: it updates in place, tells its age, and promises only what `watch` will do."""

import re
import socket
import weakref
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection

import pytest

from gitgen.commands.report import report
from gitgen.views.report.server import ReportServer
from gitgen.workspace.environments import Scope
from tests.support import samples
from tests.support.asking import ask
from tests.support.browser import Browser
from tests.support.processes import free_port, until
from tests.support.samples import entries, jobs, said
from tests.support.watching import watching
from tests.support.web import Proxy

NAMES = [f"soak-{number}" for number in range(40)]
INTERVAL = 600
ASK_NOW = "document.dispatchEvent(new Event('visibilitychange'))"
WRONG_CLOCK = "{ const now = Date.now; Date.now = () => now() + %d * 86400e3; }"
# All that a reader would be sorry to lose.
PLACE = """({
  isTheSamePage: window.isTheSamePage,
  typed: [document.activeElement.value, document.activeElement.selectionStart],
  open: all("details[open]").map((each) => each.dataset.key),
  grid: Math.round(box(one(".grid")).top),
  scrolled: one(".grid .scroll").scrollTop > 0,
})"""


@pytest.fixture
def browser(tmp_path):
    with Browser(tmp_path) as browser:
        yield browser


@pytest.fixture
def server():
    with closing(ReportServer("127.0.0.1:0", 1, INTERVAL)) as server:
        yield server


def pages(repo, age=0):
    (page,) = report(Scope(repo.root, snapshot=repo.cluster_flags[1]))
    read_at = datetime.now(UTC) - timedelta(seconds=age)
    return [replace(page, timeline=replace(page.timeline, read_at=read_at))]


def shows(browser, selector, wanted):
    """Wait for a text that matches, without waiting for the page's timer."""

    def is_there():
        browser.value(ASK_NOW)
        texts = browser.texts(selector)
        assert any(re.search(wanted, text) for text in texts), texts
        return True

    until(is_there, wanted)


def test_an_update_keeps_the_filter_the_open_rows_and_the_scroll_position(make, server, browser):
    def see(*failed):
        running = jobs(**{name: "running" for name in ("other", *NAMES) if name not in failed})
        repo.see(running, *(said(name, f"lost in {'x' * len(failed)}") for name in failed))
        server.pages = pages(repo)

    repo = make(samples.flux_files(entries("other", *NAMES)))
    see("soak-30")
    browser.visit(server.url)
    browser.value("window.isTheSamePage = true; all('[data-key$=\" soak-30\"] summary').forEach((one) => one.click())")
    browser.type("input", "soak-")
    browser.value("one('.grid').scrollIntoView(); one('.grid .scroll').scrollTop = 300")
    before = browser.value(PLACE)
    assert (before["open"], before["scrolled"]) == (["failure soak-30", "row soak-30"], True)

    see("soak-30", "soak-39", "other")
    browser.wait_for("texts('.row[open] pre')[0] === 'lost in xxx'")
    assert browser.value(PLACE) == before
    assert browser.texts(".row .name")[:3] == ["soak-30", "soak-39", "soak-0"]
    assert browser.texts("output") == ["40 of 41 match"]

    # What the updates have made is what a new reader gets.
    see()
    browser.wait_for("texts('.row .chip').every((chip) => chip.endsWith('running'))")
    updated = browser.texts(".report")
    browser.visit(f"{server.url}?q=soak-")
    assert browser.texts(".report") == updated


@pytest.mark.parametrize("days_wrong", [-2, 2])
def test_the_page_tells_its_age_by_the_servers_clock_and_warns_once_it_is_stale(repo, server, browser, days_wrong):
    browser.call("Page.addScriptToEvaluateOnNewDocument", source=WRONG_CLOCK % days_wrong)
    browser.visit(server.url)
    server.pages = pages(repo)
    shows(browser, ".freshness", r"^The cluster was last read \d+s ago")

    server.pages = pages(repo, age=3.5 * 3600)
    shows(browser, ".stale .freshness", "no news of the cluster.* 3h ago")
    server.pages = pages(repo)
    shows(browser, "body:not(.stale) .freshness", r"\d+s ago")

    server.close()
    browser.value("scrollTo(0, 1e6)")
    shows(browser, ".stale .freshness", "the server does not answer.* ago")
    assert browser.value("[scrollY > 0, box(one('.freshness')).top, document.title.split(':')[0]]") == [
        True,
        0,
        "Stale",
    ]
    assert len(browser.texts(".row")) == 3

    with closing(ReportServer(f"127.0.0.1:{server.server_port}", 1, INTERVAL)) as restarted:
        restarted.pages = pages(repo)
        shows(browser, "body:not(.stale) .freshness", r"\d+s ago")


def test_a_page_that_has_not_changed_is_not_sent_again(repo, server):
    server.pages = pages(repo)
    known = {"If-None-Match": ask("GET", server.url).headers["ETag"]}
    assert ask("GET", server.url, headers=known).status == 304
    server.pages = pages(repo)
    assert ask("GET", server.url, headers=known).status == 200


def test_a_reader_who_will_wait_is_answered_with_the_next_news(repo, server):
    server.pages = pages(repo)
    known = {"If-None-Match": ask("GET", server.url).headers["ETag"]}
    assert ask("GET", server.url, headers={**known, "Prefer": "wait=1"}).status == 304

    with closing(HTTPConnection("127.0.0.1", server.server_port, timeout=20)) as patient:
        patient.request("GET", "/", headers={**known, "Prefer": "wait=600"})
        assert ask("GET", server.url, headers=known).status == 304
        server.pages = pages(repo)
        assert patient.getresponse().status == 200


def test_a_page_that_was_served_is_freed_as_soon_as_it_is_replaced(repo, server):
    server.pages = pages(repo)
    served = weakref.ref(server.pages[0])
    assert "<html" in server.answer("/").text
    server.pages = ()
    assert served() is None


def test_a_hundred_clients_at_once_are_all_let_in(server):
    server.shutdown()  # so that each of them has to wait in the queue
    server.socket.setblocking(False)
    accepted = 0
    with ExitStack() as sockets:
        with suppress(TimeoutError):  # one that the queue has no room for never connects
            for _ in range(100):
                sockets.enter_context(socket.create_connection(("127.0.0.1", server.server_port), timeout=20))
        with suppress(BlockingIOError):
            while sockets.enter_context(server.socket.accept()[0]):
                accepted += 1
    assert accepted == 100


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_the_next_step_is_what_watch_will_do_and_a_lost_cluster_is_told(
    live, cluster, kubelet, forge, browser, tmp_path
):
    repo = live(entries("a", "b"), forge={"type": "gitea"})
    repo.publish(forge)
    kubelet.play({"a-soak-1": "error", "b-soak-1": "running"})
    port = free_port()
    serve = ("--serve", f"127.0.0.1:{port}", "--interval=1s", "--forever")

    with Proxy(cluster) as proxy:
        repo.use(cluster.write_kubeconfig(tmp_path / "kubeconfig", url=proxy.origin))
        with watching(repo, tmp_path, *serve) as watch:
            watch.says("; can be retried, but watch only follows")
            browser.visit(f"http://127.0.0.1:{port}/")
            shows(browser, "body:not(.stale) .failure .fate", "^can be retried, but watch only follows$")
            proxy.fault = lambda request: (403, {})
            shows(browser, ".stale .freshness", "watch cannot look at soak in lab.* ago")
            proxy.fault = lambda request: None
            shows(browser, "body:not(.stale) .freshness", "ago")

    repo.use(cluster)
    with watching(repo, tmp_path, *serve, "--pr", "--settle=1h") as watch:
        shows(browser, ".failure .fate", "^will be proposed for a retry$")
        repo.clone(tmp_path / "other").retry("--pr")
        shows(browser, ".failure .fate", "^waits for review$")
        forge.close(1)
        shows(browser, ".failure .fate", "^was declined$")
        watch.says("; held: ")
        assert "will be" not in watch.said().rpartition("a attempt 0")[2]
