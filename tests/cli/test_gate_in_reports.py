"""Every report opens with the gate's answer, and counts a failure that was cancelled."""

from xml.etree import ElementTree

from tests.support import samples
from tests.support.gates import asked, ran
from tests.support.golden import golden


def test_a_failure_that_was_cancelled_is_still_a_failure_in_every_format(make):
    base = [ran("good", "pass"), ran("known", "error"), ran("retried", "oom"), ran("stopped", "running")]
    repo = make(samples.flux_files(samples.entries("good", "known", "retried", "stopped")), *base)
    repo.retry("--no-render", "--only=retried")
    repo.see(*base, ran("retried", "running", release="soak-retry1", start=200))
    repo.gitgen("cancel", "soak", "known", "retried", "stopped", "--reason", "bug <b>12</b>")

    for source in ([], ["--run", "last"]):
        (report,) = repo.gitgen("report", "-o", "json", "--max-error-rate=0%", *source, code=1).json["releases"]
        assert {"schema": 1, **report["gate"]} == asked(repo, *source)
        for rate in (report["firstAttempt"], report["final"]):
            assert (rate["failed"], rate["ended"], rate["byCause"]) == (2, 3, {"error": 1, "oom": 1})

        (suite,) = ElementTree.fromstring(repo.gitgen("report", "-o", "junit", *source).out)
        assert (suite.get("failures"), suite.get("skipped")) == ("2", "1")
        assert {case.get("name") for case in suite.findall("testcase[failure]")} == {"known", "retried"}
        assert suite.find("properties/property").attrib == {"name": "gate", "value": "no (3 cancelled)"}

    metrics = repo.gitgen("report", "-o", "prometheus").out
    assert 'gitgen_gate_passed{environment="lab",release="soak"} 0.0' in metrics
    assert 'gitgen_gate_findings{environment="lab",kind="cancelled",release="soak"} 3.0' in metrics

    opening, _, _ = repo.gitgen("report").out.partition("\nRun ")
    golden("gate.md", opening)
    header, _, _ = repo.gitgen("report", "-o", "html").out.partition("</header>")
    assert "<h2>Gate: no (3 cancelled)</h2>" in header
    assert "bug &lt;b&gt;12" in header
