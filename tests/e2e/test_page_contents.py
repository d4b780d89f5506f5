"""What the page says of a run, read in a real browser."""

import json
import re

import pytest

from tests.support import samples
from tests.support.browser import DESKTOP, PHONE, Browser
from tests.support.samples import entries, jobs, said

TONIGHT = {"run": 2, "start": 86400, "end": 86500}
CALM = [f"calm-{number}" for number in range(12)]
NAMES = ["cancelled", "retried", "lost-a", "lost-b", "refused", *CALM]
# The words that lie on two lines, and whether the page is wider than the window.
MISFITS = """
all("details").forEach((each) => { each.open = true; });
const broken = [];
const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (walker.nextNode()) {
  for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
    const range = new Range();
    range.setStart(walker.currentNode, word.index);
    range.setEnd(walker.currentNode, word.index + word[0].length);
    if (word[0].length < 20 && range.getClientRects().length > 1) broken.push(word[0]);
  }
}
[broken, one("html").scrollWidth > one("html").clientWidth]
"""
# For a scenario's cells in the grid of runs, the label that stands above each.
LABELS_ABOVE = """
const labels = all(".runs .run span");
const middle = (each) => box(each).left + box(each).width / 2;
const above = (cell) => labels.find((label) => box(label).left < middle(cell) && middle(cell) < box(label).right);
all(".mark", one(".standing")).map((cell) => above(cell)?.textContent)
"""
COLOURS = "all('%s').map((each) => `${each.textContent} ${getComputedStyle(each).color}`)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


def page_of(repo, *flags):
    return repo.gitgen("report", "-o", "html", *flags).out


def exited(name, message, code):
    made, pod = said(name, message, **TONIGHT)
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = code
    return [made, pod]


@pytest.fixture
def second_night(make):
    """All passed last night. Tonight one failure is being retried, one was cancelled, and three are new."""
    repo = make(samples.flux_files(entries(*NAMES), values={"run": 1}), jobs(**dict.fromkeys(NAMES, "pass")))
    repo.gitgen("start", "soak", "--no-render")
    base = jobs(options=TONIGHT, cancelled="error", retried="error", **dict.fromkeys(CALM, "pass"))
    base += exited("lost-a", "3 messages lost", 1) + exited("lost-b", "7 messages lost", 2)
    base += exited("refused", "dial tcp: connection refused", 1)
    repo.see(base)
    repo.gitgen("cancel", "soak", "cancelled", "--reason", "known <b>bug</b>")
    repo.retry("--no-render", "--only", "retried")
    repo.see(base, jobs("soak-retry1", {"start": 86600}, retried="running"))
    return repo


def test_the_page_tells_of_a_cancel_and_of_each_failure_and_labels_its_grids(second_night, browser):
    repo = second_night
    (report,) = repo.gitgen("report", "-o", "json").json["releases"]
    page = page_of(repo)
    browser.show(page)

    author, seconds = repo.git("log", "-1", "--format=%an%n%ad", "--date=unix", "HEAD^").splitlines()
    assert browser.texts(".cancels h3") == ["1 \N{MULTIPLICATION SIGN} known <b>bug</b>"]
    who, when = re.fullmatch("Cancelled by (.*), at (.*)", browser.texts(".cancels h3 + p")[0]).groups()
    assert author in who
    assert browser.value(f"Date.parse({json.dumps(when)})") == int(seconds) * 1000

    assert f"5 of {len(NAMES)}" in browser.texts(".figures dd")[0]
    assert set(browser.texts(".standing .name")) == set(NAMES) - set(CALM)
    assert f"{len(CALM)} scenarios that never failed" in browser.texts(".runs p")[0]

    assert "test exited with 1, test exited with 2" in browser.texts(".failures h3 + p")[0]
    browser.value("one('.failure summary').click()")
    assert "Container: test" in browser.texts(".failure .why p span")

    assert browser.texts(".columns span") == ["Scenario", "Verdict, and attempts", "Run time"]
    assert browser.texts(".runs .legend span") == ["✓ passed", "✕ failed"]
    assert set(browser.value(COLOURS % ".standing .mark")) == set(browser.value(COLOURS % ".runs .legend .mark"))
    assert set(browser.value(COLOURS % ".lane i")) == set(browser.value(COLOURS % ".legend:has(+ .lanes) .mark"))
    for width in (DESKTOP, PHONE, 320):
        browser.show(page, width)
        assert browser.value(LABELS_ABOVE) == [trend["run"] for trend in reversed(report["trends"])]
        assert browser.value(MISFITS) == [[], False]

    check_the_filter(browser, page, signature=report["failures"][0]["signature"])


def check_the_filter(browser, page, signature):
    browser.show(page)
    assert browser.value("scrollY") == 0
    for typed, found in {
        "Connection REFUSED": ["refused"],
        signature: ["lost-a", "lost-b"],
        f"signature:{signature}": ["lost-a", "lost-b"],
        "known bug": ["cancelled"],
        "gitgen": [],  # which every failure's next step has
        "dial tcp": ["refused"],
    }.items():
        browser.type("input", typed)
        assert browser.texts(".row .name") == found, typed
    link = browser.value("location.search")
    for width in (DESKTOP, PHONE):
        browser.show(page, width, link)
        assert browser.texts(".row pre") == ["dial tcp: connection refused"]
        assert browser.value("const error = box(seen('.row pre')[0]); error.top > 0 && error.bottom < innerHeight")
        assert browser.value("scrollY") > 0


def test_failures_that_only_a_start_has_recorded_have_headings(make, browser):
    repo = make(samples.flux_files(values={"run": 1}), jobs(a="error", b="oom", c="pass"))
    repo.gitgen("start", "soak", "--no-render")
    browser.show(page_of(repo, "--run", "last"))
    assert [heading[4:] for heading in browser.texts(".failures h3")] == [
        "failed (error), with no evidence on record",
        "failed (oom), with no evidence on record",
    ]


def test_a_command_in_the_gates_answer_is_shown_as_code_and_a_persons_words_as_typed(make, browser):
    repo = make(samples.flux_files(values={"run": 1}), jobs(a="error", b="pass", c="pass"))
    repo.gitgen("cancel", "soak", "a", "--reason", "`send` is broken")
    browser.show(page_of(repo))
    assert browser.texts(".gate p")[0].endswith("`send` is broken")

    repo.gitgen("start", "soak", "--no-render")
    browser.show(page_of(repo))
    assert browser.texts(".gate code")[0].startswith("--run ")
    assert "`" not in browser.texts(".gate")[0]


def test_a_trial_is_in_the_reports_and_changes_nothing_else_in_them(repo, browser):
    def reports():
        (data,) = repo.gitgen("report", "-o", "json").json["releases"]
        return data.pop("trials"), data, repo.gitgen("report", "-o", "junit").out

    seen = jobs(a="pass", b="pass", c="pass")
    repo.see(seen)
    _, *without_a_trial = reports()
    repo.gitgen("try", "soak", "a", "--each", "memory=1Gi,2Gi", "--times", "2")
    copies = [*jobs("soak-try1", a="pass"), *jobs("soak-try1-2", a="pass")]
    repo.see(seen, copies, *(said("a", "<i>3</i> lost", release) for release in ("soak-try1-3", "soak-try1-4")))

    (trial,), *with_a_trial = reports()
    assert with_a_trial == without_a_trial
    assert [(variant["passed"], variant["failed"]) for variant in trial["variants"]] == [(2, 0), (0, 2)]
    (error,) = trial["variants"][1]["errors"]
    browser.show(page_of(repo), PHONE)
    assert browser.texts(".trial h3") == [f"{one['setting']}: {one['meaning']}" for one in trial["variants"]]
    assert browser.texts(".trial li") == [f"2 with error: <i>3</i> lost (signature {error['signature']})"]
    assert browser.value(MISFITS) == [[], False]
    markdown = repo.gitgen("report", "-o", "markdown").out
    assert all(text in markdown for text in (error["signature"], "passed 2 of 2", "failed 2 of 2"))
