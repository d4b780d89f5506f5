"""The HTML report in a real browser, at the widths of a phone and of a desktop."""

from tests.support import browser, samples
from tests.support.golden import worded
from tests.support.samples import entries, jobs, said
from tests.support.timeline import timed

LONG = [f"{'x' * 62}{end}" for end in "12"]
PROBE = """(win) => {
  const all = (selector) => [...win.document.querySelectorAll(selector)];
  const one = (selector) => win.document.querySelector(selector);
  const box = (each) => each.getBoundingClientRect();
  const shown = () => all(".row:not([hidden]) .name").map((each) => each.textContent);
  const found = {fromUrl: shown(), count: one("output").textContent};
  one("select").value = "passed";
  one("select").dispatchEvent(new win.Event("input", {bubbles: true}));
  Object.assign(found, {passed: shown().sort(), url: win.location.search});
  const [failure, retry] = all(".lane").find((lane) => lane.children.length > 1).children;
  found.barsApart = box(failure).bottom <= box(retry).top;
  found.cutNames = all(".lanes > span, .name").filter((each) => each.scrollWidth > each.clientWidth + 1).length;
  found.visibleBefore = all(".failures .why").filter((each) => each.checkVisibility()).length;
  win.dispatchEvent(new win.Event("beforeprint"));
  found.printed = all(".failures .why").filter((each) => each.checkVisibility()).length;
  found.tooWide = one("html").scrollWidth > one("html").clientWidth;
  found.offScreen = all(".chip").filter((each) => box(each).right > win.innerWidth).length;
  found.loads = all("[src], link:not([href^=data])").length + win.performance.getEntriesByType("resource").length;
  found.panels = all("h2").map((each) => each.textContent);
  found.fates = all(".failure .fate").map((each) => each.textContent).sort();
  found.text = one(".failures pre").textContent;
  return found;
}"""


def test_the_page_leads_with_failures_fits_filters_prints_and_makes_no_request(make, tmp_path):
    failing = [*LONG, "c", "d", "e"]
    links = {"logs": "https://logs.example.com/{{ pod }}"}
    repo = make(samples.flux_files(entries("a", "b", "killed", *failing), links=links))
    repo.git("remote", "add", "origin", "https://me:secret@git.example.com/team/ops.git")
    base = [*timed("a", "error", 0, 0, 1, [2], 3), *jobs(b="pass", killed="gone")]
    repo.see(base)
    repo.retry("--no-render")
    failures = [item for name in failing for item in said(name, "<img src=x> 3 messages lost")]
    repo.see(base, failures, timed("a", "pass", 4, 4, 5, [6], 90000, "soak-retry1"))
    page = repo.gitgen("report", "-o", "html").out
    assert f'href="https://git.example.com/team/ops/commit/{repo.head}"' in page
    assert 'href="https://logs.example.com/c-soak-1-x"' in page
    for found in browser.ask(tmp_path, page, PROBE, (390, 1280), "?state=failed"):
        assert (set(found["fromUrl"]), found["count"]) == ({*failing, "killed"}, "6 of 8 match")
        assert (found["passed"], found["url"]) == (["a", "b"], "?state=passed")
        assert (found["tooWide"], found["offScreen"], found["cutNames"], found["barsApart"]) == (False, 0, 0, True)
        assert (found["visibleBefore"], found["printed"], found["loads"]) == (0, 6, 0)
        # Nothing was sampled, so there is no panel of resources.
        worded("report/panels-of-the-page", "\n".join(found["panels"]))
        assert found["fates"] == [*["can be retried"] * 5, "needs a person"]
        assert found["text"] == "<img src=x> 3 messages lost"
