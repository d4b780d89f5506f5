"""What an Argo CD sync would do to running Jobs, as a render shows it, and how a retry is kept from that."""

import pytest
import yaml

from gitgen.core.refusals import RefusalKind
from tests.support.argo_samples import FORCED, HOOK, IGNORING, RESPECT, WAVE, annotated_chart, plain_job
from tests.support.charts import thing, under_argo
from tests.support.golden import worded
from tests.support.layouts import BASE, TWO
from tests.support.plain_files import new_file
from tests.support.samples import (
    CONFIG,
    STRESS,
    application,
    config,
    entries,
    git_source,
    job,
    jobs,
    manifest,
)

pytestmark = pytest.mark.usefixtures("renderers")
RETRY = "lab/apps/soak-retry1.yaml"
ONE_FAILED = jobs(options={"argo": True}, a="error", b="running")
ONE_GONE = jobs(options={"argo": True}, a="error")
QUEUED = {"scenarios": entries("a", "b", queue="tests")}
RESPECTING = {"automated": {"prune": True}, "syncOptions": [RESPECT]}


def stress(values, narrow="/charts/stress", **spec):
    base = application(narrow=narrow, sources=[git_source(valuesObject=values)], **spec)
    return {**under_argo(STRESS), BASE: base, CONFIG: config()}


def own(chart, narrow="/charts/own", values=TWO, **spec):
    base = application(narrow=narrow, sources=[git_source(path="charts/own", valuesObject=values)], **spec)
    return {**under_argo(chart), BASE: base, CONFIG: config()}


def diagnoses(repo, level):
    checks = repo.gitgen("doctor", "-o", "json", code=None).json["checks"]
    return [f"{check['detail']}\n{check['fix']}" for check in checks if check["level"] == level and check["fix"]]


def ignoring(**rule):
    return {"ignoreDifferences": [{"group": "batch", "kind": "Job", **rule}], "syncPolicy": RESPECTING}


# Kueue


@pytest.mark.parametrize(
    ("spec", "is_safe"),
    [
        ({}, False),
        ({"ignoreDifferences": [IGNORING]}, False),
        ({"syncPolicy": RESPECTING}, False),
        (ignoring(jsonPointers=["/spec/suspend"]), True),
        (ignoring(jsonPointers=["/spec"], group="*", kind="*"), True),
        (ignoring(jqPathExpressions=[".spec.suspend"]), True),
        (ignoring(managedFieldsManagers=["kueue"]), True),
        (ignoring(jsonPointers=["/spec/sus"]), False),
        (ignoring(jsonPointers=["/spec/suspend"], kind="CronJob"), False),
        (ignoring(jsonPointers=["/spec/suspend"], name="a-soak-1"), False),
        (ignoring(jsonPointers=["/spec/suspend"], namespace="other"), False),
    ],
)
def test_a_commit_whose_sync_would_suspend_what_kueue_admitted_is_refused(plain, spec, is_safe):
    ops = plain(stress(QUEUED, narrow=None, **spec), ONE_FAILED)
    if is_safe:
        assert ops.proof()["scenarios"] == ["a"]
    else:
        ops.refusal(RefusalKind.RESTARTS)


def test_cancel_is_refused_too_and_so_is_a_rule_that_only_git_has(make):
    repo = make(stress(QUEUED, narrow=None), ONE_FAILED)
    worded("argo/suspends", repo.refuses("cancel", "soak", "a", "--reason", "x", kind=RefusalKind.RESTARTS))
    in_the_cluster = repo.yaml(BASE)
    repo.commit(stress(QUEUED, narrow=None, **ignoring(jsonPointers=["/spec/suspend"])))
    repo.see(ONE_FAILED, in_the_cluster)
    repo.refuses("retry", kind=RefusalKind.RESTARTS)


def test_doctor_says_what_a_queued_base_lacks_though_no_commit_syncs_it(make):
    repo = make(stress(QUEUED), ONE_FAILED)
    (problem,) = diagnoses(repo, "problem")
    worded("argo/doctor-on-kueue", problem)
    repo.commit(stress(QUEUED, **ignoring(jsonPointers=["/spec/suspend"])))
    assert diagnoses(repo, "problem") == []


@pytest.mark.parametrize(
    ("files", "options", "rules"),
    [
        (stress(TWO), {}, None),
        (stress(QUEUED), {}, [IGNORING]),
        (stress(TWO), {"render": False}, [IGNORING]),
        (stress(TWO) | {CONFIG: config({"retryValues": {"defaults": {"queue": "retries"}}})}, {}, [IGNORING]),
        (stress(QUEUED, **ignoring(jsonPointers=["/spec/suspend"])), {}, [IGNORING]),
        (stress(QUEUED, ignoreDifferences=[{"kind": "Secret"}]), {}, [{"kind": "Secret"}, IGNORING]),
    ],
    ids=["no queue", "a queue", "no render", "a queue for retries", "the base's rule", "another rule"],
)
def test_a_retry_that_may_be_queued_leaves_suspend_to_the_cluster(plain, files, options, rules):
    spec = new_file(plain(files, ONE_FAILED).proof(**options), RETRY)["spec"]
    assert spec.get("ignoreDifferences") == rules
    assert spec["syncPolicy"]["syncOptions"].count(RESPECT) == bool(rules)


def test_verify_notes_a_queue_that_a_reviewer_gave_to_a_retry(make):
    repo = make(stress(TWO), ONE_FAILED)
    repo.retry()
    assert RESPECT not in repo.gitgen("verify").out
    repo.commit({"lab/apps/soak-retry1/values.yaml": {"scenarios": entries("a", queue="tests")}})
    verified = repo.gitgen("verify")
    assert RESPECT in verified.out + verified.err


# Replace and Force


def test_force_is_seen_however_the_chart_spells_it(plain):
    spelled = annotated_chart('{{ print "argocd.argoproj.io/sync" "-options" }}: {{ print "Force=" true }}')
    plain(own(spelled, narrow=None), ONE_GONE).refusal(RefusalKind.RESTARTS)


def test_force_that_reaches_no_workload_refuses_nothing(plain):
    settings = manifest("v1", "ConfigMap", "settings-{{ .Release.Name }}", None, metadata={"annotations": FORCED})
    switched_off = annotated_chart(f"{{{{ if $.Values.force }}}}{yaml.safe_dump(FORCED).strip()}{{{{ end }}}}")
    files = own(switched_off | {"charts/own/templates/settings.yaml": settings}, narrow=None)
    assert plain(files, ONE_GONE).proof()["scenarios"] == ["a"]


def test_with_no_render_the_guard_says_that_it_has_not_checked(plain):
    forced = annotated_chart(yaml.safe_dump(FORCED).strip())
    first, *_ = plain(own(forced, narrow=None), ONE_GONE).proof(render=False)["notChecked"]
    worded("argo/no-render", f"{first['check']}: {first['reason']}")
    assert first["check"] in plain(own(forced), ONE_GONE).proof(render=False)["checks"]


def test_cancel_says_that_it_has_not_checked_a_chart_that_does_not_render(make):
    repo = make(own(annotated_chart('{{ fail "broken" }}'), narrow=None), ONE_FAILED)
    worded("argo/cancel-with-no-render", repo.gitgen("cancel", "soak", "a", "--reason", "x").err)


# Hooks and waves


def test_a_commit_that_would_rerun_a_scenario_which_is_a_hook_is_refused(plain):
    settings = {"charts/own/templates/settings.yaml": thing("ConfigMap", "{{ .Release.Name }}")}
    ops = plain(own(annotated_chart(f"{HOOK}: Sync") | settings, narrow=None), ONE_GONE)
    worded("argo/reruns-hooks", str(ops.refusal(RefusalKind.RESTARTS)))
    ops.see(ONE_FAILED)
    assert ops.proof()["scenarios"] == ["a"]


def test_a_hook_that_is_no_scenario_refuses_no_commit(plain):
    setup = {"charts/own/templates/setup.yaml": plain_job("setup-{{ .Release.Name }}", {HOOK: "PreSync"})}
    assert plain(own(annotated_chart("a: b") | setup, narrow=None), ONE_GONE).proof()["scenarios"] == ["a"]


def test_a_retry_of_hooks_alone_is_refused_since_it_would_never_start(plain):
    plain(own(annotated_chart(f"{HOOK}: Sync")), ONE_FAILED).refusal(RefusalKind.NOT_APPLIED)


@pytest.mark.parametrize(
    ("policy", "is_a_problem"),
    [
        ({"automated": {}}, True),
        ({"automated": {}, "retry": {"limit": 2}}, True),
        ({"automated": {}, "retry": {"limit": -1}}, True),
        ({"automated": {}, "retry": {"limit": 0}}, False),
        ({"automated": {}, "retry": {}}, False),
        ({}, False),
    ],
)
def test_doctor_finds_the_hook_jobs_that_a_repeated_sync_runs_again(make, policy, is_a_problem):
    repo = make(own(annotated_chart("helm.sh/hook: post-install"), syncPolicy=policy), ONE_FAILED)
    problems = diagnoses(repo, "problem")
    assert len(problems) == is_a_problem
    if problems:
        worded("argo/doctor-on-hooks", problems[0])


def test_a_retry_with_no_hook_may_still_repeat_a_sync_that_failed(plain):
    assert "retry" not in new_file(plain(stress(TWO), ONE_FAILED).proof(), RETRY)["spec"]["syncPolicy"]


@pytest.mark.parametrize(
    ("annotations", "waves"),
    [
        ([{HOOK: "PostSync", WAVE: "-5"}, {WAVE: "3"}, {HOOK: "PreSync", WAVE: "9"}], ["2", "1", "0"]),
        ([{"helm.sh/hook": "post-install", "helm.sh/hook-weight": n} for n in ("10", "9", "9")], ["1", "0", "0"]),
        ([{HOOK: "PreSync", "helm.sh/hook": "post-install"}, {}, {WAVE: "soon"}], ["0", "1", "1"]),
        ([{WAVE: "5"}, {}, {WAVE: "-1"}], ["5", None, "-1"]),
        ([{HOOK: "PostSync"}] * 3, [None] * 3),
    ],
    ids=["phases", "weights", "both kinds of hook", "waves alone", "one step"],
)
def test_a_retry_by_workload_keeps_the_order_of_its_hooks_as_waves(make, annotations, waves):
    suite = tuple(plain_job(name, each) for name, each in zip("abc", annotations, strict=True))
    base = application(narrow="/suite", sources=[git_source(path="suite")])
    files = under_argo({"suite/jobs.yaml": suite}) | {BASE: base, CONFIG: config({"scenarios": {"by": "workload"}})}
    repo = make(files, *(job(name, "error", argo=True, name=name) for name in "abc"))
    repo.retry()
    committed = [item["metadata"] for item in yaml.safe_load_all(repo.text("lab/apps/soak-retry1/manifests.yaml"))]
    assert {item["name"]: item["annotations"].get(WAVE) for item in committed} == dict(zip("abc", waves, strict=True))
    assert not any("hook" in key for item in committed for key in item["annotations"])
    # A failed wave fails the sync, and a repeated sync would bring back a Job that someone has deleted.
    assert ("retry" in repo.yaml(RETRY)["spec"]["syncPolicy"]) == any(waves)


# A repository that is not registered


def test_doctor_does_not_claim_to_know_that_the_repository_is_registered(make):
    repo = make(stress(TWO), ONE_FAILED)
    (doubt,) = [text for text in diagnoses(repo, "not checked") if BASE in text]
    worded("argo/doctor-on-registration", doubt)
    repo.commit(stress(TWO, narrow=None))
    assert not [text for text in diagnoses(repo, "not checked") if BASE in text]
    (advice,) = diagnoses(repo, "problem")
    worded("argo/doctor-on-any-commit", advice)
