"""JUnit XML: a suite for each release, and a case for each scenario."""

from collections.abc import Sequence
from xml.etree import ElementTree

from gitgen.core.model import State
from gitgen.core.text import printable
from gitgen.views.page import Page, verdict

_TAGS = {State.PASSED: None, State.FAILED: "failure", State.STUCK: "error", State.MISSING: "error"}


def render(pages: Sequence[Page]) -> str:
    root = ElementTree.Element("testsuites")
    for page in pages:
        report = page.report
        title = printable(f"{report.environment}/{report.name}")
        tags = [_TAGS.get(row.state, "skipped") if row.state else "skipped" for row in report.scenarios]
        counts = {
            name: str(tags.count(tag))
            for name, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped"))
        }
        suite = ElementTree.SubElement(root, "testsuite", {"name": title, "tests": str(len(tags)), **counts})
        for row, tag in zip(report.scenarios, tags, strict=True):
            case = ElementTree.SubElement(suite, "testcase", name=printable(row.name), classname=title)
            if row.last.seconds is not None:
                case.set("time", f"{row.last.seconds:.0f}")
            if tag:
                why = page.explanations.get(row.name)
                ElementTree.SubElement(case, tag, message=verdict(row)).text = printable(why.reason) if why else None
            if len(row.attempts) > 1:
                ElementTree.SubElement(case, "system-out").text = "\n".join(
                    f"attempt {c.attempt}: {verdict(c)}" for c in row.attempts
                )
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
