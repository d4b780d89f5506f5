"""Every view says the same of each verdict, each attempt and each next step, and what it says is true."""

import html
import json
import re
from collections import Counter
from xml.etree import ElementTree

from prometheus_client.parser import text_string_to_metric_families

from gitgen.core.model import tally, verdict_text
from gitgen.core.text import markdown
from tests.support.search.cluster import SCENARIOS
from tests.support.search.views import by_name

CANCEL_REASON = "its disk is broken"
# The state that gitgen should give a Job of the model.
TRUE_STATES = {"running": "running", "pass": "passed", "error": "failed", "gone": "failed", "suspended": "cancelled"}


def check(views, cluster, *, restarting, stopped):
    """Compare the views of the applied branch with each other, and with the cluster that they were made from.

    `stopped` are the scenarios that a person has cancelled or reverted in this run.
    """
    (report,) = json.loads(views.reports["json"])["releases"]
    rows = by_name(report["scenarios"])
    for name in SCENARIOS:
        status = views.status[name]
        why = views.why[name]
        _check_a_pass_is_true(status, cluster)
        _check_verdict_and_step(status, why, rows[name])
        _check_cancel_reason(status, why, views.reports)
        _check_junit(views.reports["junit"], status, rows[name])
        _check_markdown(views.reports["markdown"], why, rows[name])
        _check_page(views.reports["html"], why, rows[name])
        # Once the next run is committed, the verdicts are about that run, and the attempts about this one.
        if views.run and not restarting:
            _check_attempts(status, why, rows[name], cluster, was_stopped=name in stopped)
            _check_history(views.history, status, rows[name], cluster)
    _check_prometheus(views.reports["prometheus"], views.status.values())
    _check_next_retry(views.retry, views.status.values())
    _check_strays(views, cluster)
    _check_notifications(views)


def _verdict(fields):
    return verdict_text(fields["state"], fields["cause"])


def _by_number(attempts):
    return {attempt["attempt"]: attempt for attempt in attempts}


def _chain(row):
    return " → ".join(_verdict(cell) for cell in row["attempts"])


def _was_replaced(name, cluster):
    """Whether a person has made one of the scenario's Jobs again, so that one attempt has had two endings."""
    return any(job.by_a_person for job in cluster.ever if job.scenario == name)


# The verdict and the next step.


def _check_a_pass_is_true(status, cluster):
    if status["state"] != "passed":
        return
    name = status["name"]
    passes = [job for job in cluster.jobs_of_this_run(name) if job.how == "pass"]
    assert passes, f"{name} never passed"
    present = cluster.present(name)
    if present and not cluster.is_afresh:
        assert present[-1].start <= passes[-1].start, f"{name} has a newer Job"


def _check_verdict_and_step(status, why, row):
    assert _verdict(status) == _verdict(why) == _verdict(row), (status, why, row)
    assert status["reason"].startswith(why["reason"]), (status, why)
    assert status["needsPerson"] == why["needsPerson"], (status, why)
    assert status["step"] == why["step"], (status, why)
    assert status["retry"] == (status["step"] == "retry"), status


def _check_cancel_reason(status, why, reports):
    if CANCEL_REASON in status["reason"]:
        texts = {"why": why["reason"], **reports}
        del texts["prometheus"]  # it holds only numbers
        silent = [view for view, text in texts.items() if CANCEL_REASON not in text]
        assert not silent, f"the cancel's reason is in status, and not in {silent}"


# How each attempt ended.


def _check_attempts(status, why, row, cluster, *, was_stopped):
    """For the attempt that decides, the report gives the verdict, and `why` how the job itself ended."""
    told = _by_number(why["attempts"])
    cells = _by_number(row["attempts"])
    assert told.keys() == cells.keys(), (why, row)
    assert _verdict(cells[status["attempt"]]) == _verdict(status), (status, row)
    for number, attempt in told.items():
        hides_the_end = cells[number]["state"] in ("cancelled", "missing")
        assert hides_the_end or _verdict(attempt) == _verdict(cells[number]), f"why says {attempt}, the report {row}"
    if _was_replaced(status["name"], cluster):
        return
    for job in cluster.jobs_of_this_run(status["name"]):
        if job in cluster.jobs and job.attempt in told:
            said = told[job.attempt]["state"]
            # A cancel does not hide a pass.
            is_cancelled = said == "cancelled" and job.attempt == status["attempt"] and job.how != "pass"
            # A deleted pod shows no failure, so the person's word stands after a later attempt too.
            stays_cancelled = said == "cancelled" and job.how == "gone" and was_stopped
            assert is_cancelled or stays_cancelled or said == TRUE_STATES[job.how], f"why says {said} of {job}"


def _check_history(retries, status, row, cluster):
    """`history` reads git alone, so it may say unknown. It knows nothing of a Job that a person made again."""
    name = status["name"]
    if _was_replaced(name, cluster):
        return
    cells = _by_number(row["attempts"])
    followed = []
    for retry in retries:
        past = by_name(retry["scenarios"]).get(name)
        if past is None:
            continue
        followed.append(cells[past["follows"]])
        cell = cells[retry["attempt"]]
        said = verdict_text(past["outcome"], past["outcomeCause"])
        # A failure whose Job has since expired is held as missing, and it failed all the same.
        has_expired = past["outcome"] == "failed" and cell["state"] == "missing"
        # Git's last word on a cancelled attempt is the cancel, until a later record holds its pass.
        has_passed_since = past["outcome"] == "cancelled" and cell["state"] == "passed"
        # So it is with one that was stuck or cancelled when it was retried, and that has gone on since.
        has_gone_on = past["outcome"] in ("stuck", "cancelled") and not cell["decides"]
        is_outdated = has_expired or has_passed_since or has_gone_on
        assert is_outdated or said in ("unknown", _verdict(cell)), f"history says {said} of {cell}"
    earlier = [cell["cause"] or cell["state"] or "unknown" for cell in followed]
    assert status["earlier"] == earlier, (status, row)


# The other formats of the report.


def _check_junit(text, status, row):
    case = ElementTree.fromstring(text).find(f"testsuite/testcase[@name='{status['name']}']")
    messages = [element.get("message") for element in case if element.get("message")]
    messages = [message.partition(", in quarantine")[0] for message in messages]
    assert messages == ([] if status["state"] == "passed" else [_verdict(status)]), text
    if len(row["attempts"]) > 1:
        lines = [f"attempt {cell['attempt']}: {_verdict(cell)}" for cell in row["attempts"]]
        assert case.findtext("system-out").splitlines() == lines, text


def _check_markdown(text, why, row):
    name = why["name"]
    lines = [line for line in text.splitlines() if line.startswith(f"| {name} |")]
    if why["needsPerson"]:
        assert f"| {name} | {markdown(why['reason'])} | {markdown(why['next'])} |" in lines, text
    if len(row["attempts"]) > 1 or row["attempts"][0]["state"] not in ("passed", "running"):
        start = f"| {name} | {_verdict(why)}"
        assert any(line.startswith(start) and line.endswith(f"| {_chain(row)} |") for line in lines), text


def _check_page(text, why, row):
    (part,) = re.findall(rf'(?s)<details class="row" data-name="{why["name"]} .*?</details>', text)
    words = html.unescape(re.sub("<[^>]*>", "", re.sub("</?code>", "`", part)))
    heading, _, details = words.partition("\n")
    assert _verdict(why) in heading, words
    assert len(row["attempts"]) == 1 or _chain(row) in heading, words
    assert f"Next: {why['next']}" in details, words
    for attempt in why["attempts"]:
        assert re.search(rf"Attempt {attempt['attempt']} \S+ {re.escape(_verdict(attempt))}", details), words


def _check_prometheus(text, statuses):
    samples = {family.name: family.samples for family in text_string_to_metric_families(text)}
    counted = {sample.labels["state"]: sample.value for sample in samples["gitgen_scenarios"] if sample.value}
    assert counted == Counter(status["state"] for status in statuses), text
    (needing_a_person,) = samples["gitgen_scenarios_needing_person"]
    assert needing_a_person.value == sum(status["needsPerson"] for status in statuses), text


# What is written to others.


def _check_next_retry(messages, statuses):
    """The commit and the pull request hold what `status` says would be retried, for the reasons that it gives."""
    retried = [status for status in statuses if status["retry"]]
    in_it = messages.retry.record.scenarios if messages else []
    assert sorted(scenario.name for scenario in in_it) == sorted(status["name"] for status in retried)
    if messages is None:
        return
    commit = messages.commit(plan_hash="")
    body = messages.body(60_000)
    for status in statuses:
        name = status["name"]
        reason = status["reason"]
        if status["retry"]:
            assert f"- {name}: {status['cause']} ({reason})" in commit, commit
            (line,) = [line for line in body.splitlines() if f"-->**{name}**" in line]
            assert f": {status['cause']}, {reason}" in line, body
            earlier, _, _ = line.partition("Earlier attempts: ")[2].partition(".")
            assert earlier == ", ".join(status["earlier"]), body
        elif status["needsPerson"]:
            assert f"- **{name}** ({status['state']}): " in body, body


def _is_about_a_stray(notice):
    return notice.key.startswith("stray ")


def _check_strays(views, cluster):
    """People are told of each stray that `status` lists. In the model, only a person can make one."""
    replaced = {(job.scenario, job.attempt) for job in cluster.ever if job.by_a_person}
    for stray in views.strays:
        assert (stray["scenario"], stray["attempt"]) in replaced, stray
    told = [notice.scenario for notice in views.needing_a_person if _is_about_a_stray(notice)]
    assert told == [stray["scenario"] for stray in views.strays if views.run], views.needing_a_person


def _check_notifications(views):
    notices = [notice for notice in views.needing_a_person if not _is_about_a_stray(notice)]
    # Before the base is deployed, every scenario is missing, and nobody is told.
    expected = {name for name, why in views.why.items() if why["needsPerson"] and views.run}
    assert {notice.scenario for notice in notices} == expected, notices
    for notice in notices:
        why = views.why[notice.scenario]
        assert notice.next == why["next"], (notice, why)
        assert notice.reason.startswith(f"{why['state']}, "), (notice, why)
    assert views.end_notice.reason == tally(status["state"] for status in views.status.values()), views.end_notice
