"""The report as JUnit XML: a suite for each release, and a case for each scenario."""

from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from gitgen.core.model import State
from gitgen.core.quarantines import ListedQuarantine
from gitgen.core.text import printable
from gitgen.views.gate import answer
from gitgen.views.report.page import Page
from gitgen.views.report.rows import Row
from gitgen.views.wording import verdict

# The element that a case holds, by its state. A pass has none, and any other state is skipped.
_ELEMENTS: dict[State | None, str | None] = {
    State.PASSED: None,
    State.FAILED: "failure",
    State.STUCK: "error",
    State.MISSING: "error",
}


def render(pages: Sequence[Page]) -> str:
    root = ElementTree.Element("testsuites")
    root.extend([_suite(page) for page in pages])
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _element_of(row: Row, quarantine: ListedQuarantine | None) -> str | None:
    if quarantine:
        return "skipped"  # a failure would stop the pipeline that the gate lets through
    state = State.FAILED if row.cancelled_failure else row.state
    return _ELEMENTS.get(state, "skipped")


def _suite(page: Page) -> ElementTree.Element:
    report = page.report
    title = printable(f"{report.environment}/{report.name}")
    quarantined = {quarantine.scenario: quarantine for quarantine in report.gate.quarantined}
    counts = Counter(_element_of(row, quarantined.get(row.name)) for row in report.scenarios)
    suite = ElementTree.Element(
        "testsuite",
        name=title,
        tests=str(len(report.scenarios)),
        failures=str(counts["failure"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
    )
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="gate", value=answer(report.gate))
    for row in report.scenarios:
        suite.append(_case(row, title, page.explanations[row.name].reason, quarantined.get(row.name)))
    return suite


def _case(row: Row, suite: str, reason: str, quarantine: ListedQuarantine | None) -> ElementTree.Element:
    case = ElementTree.Element("testcase", name=printable(row.name), classname=suite)
    if row.last.seconds is not None:
        case.set("time", f"{row.last.seconds:.0f}")
    if row.cancelled_failure:
        reason = f"{verdict(row.cancelled_failure)}, and then cancelled: {reason}"
    message = f"{verdict(row)}, in quarantine {quarantine.detail}" if quarantine else verdict(row)
    if element := _element_of(row, quarantine):
        ElementTree.SubElement(case, element, message=message).text = printable(reason)
    if len(row.attempts) > 1:
        lines = [f"attempt {cell.attempt}: {verdict(cell)}" for cell in row.attempts]
        ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
    return case
