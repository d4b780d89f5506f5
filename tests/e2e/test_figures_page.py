"""The page's plots of figures, in a real browser, and their metrics in a real Prometheus."""

from msgspec.structs import replace

from gitgen.views.report import html
from gitgen.views.report.figure_plots import MOST_PLOTS
from gitgen.views.report.page import page_of
from gitgen.views.report.server import ReportServer
from tests.support import browser
from tests.support.figures import HIGHER, START, runs, scenario, workload
from tests.support.processes import free_port, until
from tests.support.programs import need
from tests.support.prometheus import Prometheus
from tests.support.repos import ROOT

ODD = '<b title="x">rps'
PROBE = """(win) => {
  const all = (selector, within = win.document) => [...within.querySelectorAll(selector)];
  const box = (each) => each.getBoundingClientRect();
  all(".compared details").forEach((each) => { each.open = true; });
  const [worst] = all(".compared figure");
  worst.scrollIntoView();
  const band = box(worst.querySelector(".area"));
  const columns = all(".dots i", worst);
  const heightOf = (column) => box(column).top + parseFloat(win.getComputedStyle(column, "::after").top);
  const under = (column) => win.document.elementFromPoint(box(column).left + box(column).width / 2, heightOf(column));
  return {
    caption: worst.querySelector("figcaption").textContent,
    inBand: columns.map((column) => band.top < heightOf(column) && heightOf(column) < band.bottom),
    hover: columns.map((column) => under(column).title),
    plots: all(".compared figure").length,
    rows: all(".compared tbody tr").map((row) => row.cells[0].textContent),
    names: all(".compared h3").map((each) => each.textContent),
    tooWide: win.document.documentElement.scrollWidth > win.document.documentElement.clientWidth,
  };
}"""


def test_a_regression_lies_outside_its_band_and_each_run_shows_its_image(tmp_path):
    def night(value, *images):
        values = {f"<i>{number}": 100 for number in range(MOST_PLOTS)} | {"slow": value}
        own = {name: replace(workload(**{ODD: rps}), images=images) for name, rps in values.items()}
        return [scenario(one, name=name) for name, one in own.items()]

    *earlier, last = runs(
        {ODD: HIGHER}, night(100), night(110, "app:2"), night(90, "app:3"), night(40, "app:4", "db:1")
    )
    page = html.render([page_of(last, earlier, made=START)])
    for found in browser.ask(tmp_path, page, PROBE, (390, 1280)):
        assert (found["caption"], found["inBand"]) == ("slow regressed", [True, True, True, False])
        assert found["hover"] == [
            "100 in run night-01\nIts image was not recorded.",
            "110 in run night-02\napp:2",
            "90 in run night-03\napp:3",
            "40 in run night-04\napp:4\ndb:1",
        ]
        assert (found["plots"], found["rows"], found["names"]) == (MOST_PLOTS, [f"<i>{MOST_PLOTS - 1}"], [ODD])
        assert not found["tooWide"]


def test_prometheus_learns_what_regressed_and_nothing_of_what_was_not_checked(tmp_path):
    need("prometheus")
    usual = [scenario(workload(**{ODD: 100}))]
    tonight = [scenario(workload(**{ODD: 40})), scenario(workload(**{ODD: 1}), name="new")]
    *earlier, last = runs({ODD: HIGHER}, usual, usual, usual, tonight)
    port = free_port()
    server = ReportServer(f"127.0.0.1:{port}", 1, 30)
    try:
        server.pages = [page_of(last, earlier, made=START)]
        with Prometheus(tmp_path, port, ROOT / "docs/examples/alerts.rules") as prometheus:
            until(lambda: prometheus.query("gitgen_figure_regressed"), "a scrape")
            (series,) = prometheus.query("gitgen_figure_regressed")
    finally:
        server.close()
    assert (series["metric"]["scenario"], series["metric"]["figure"], series["value"][1]) == ("a", ODD, "1")
