"""Each way by which a secret gets into a workload without git showing it. None may get back into git."""

import json

import pytest

from gitgen.checks import live_release, what_ran
from gitgen.cluster.container_logs import LogName
from gitgen.cluster.live import LiveCluster
from gitgen.core.redaction import WITHHELD
from gitgen.core.text import redact
from tests.support import samples
from tests.support.golden import golden
from tests.support.kubernetes import write_kubeconfig
from tests.support.layouts import OWN, SECRET, SYNC, TWO, argo_files, beside, plainest, ran
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, chart, config, entries, flux_sync, git_source, job_template, jobs
from tests.support.web import Web

pytestmark = pytest.mark.usefixtures("renderers")
LIVE = "s3cr3tv4lu3"
ENV = "env: [{name: DSN, value: {{ .dsn | default $.Values.dsn | quote }} }]"


def chart_with(container="", pod="", metadata=""):
    text = job_template().replace("image: busybox}]", f"image: busybox, {container} }}]\n      {pod}")
    text = text.replace("    spec:\n      restartPolicy", f"      {metadata}\n    spec:\n      restartPolicy")
    return chart(text.replace("  annotations: {values: {{ toJson $.Values | quote }}}\n", ""), values={"dsn": "none"})


def with_live_secret(repo, how="error"):
    repo.see(ran(repo, {**TWO, "dsn": LIVE}, path=OWN, a=how, b="running"))
    return repo


def retried_without_the_secret(repo, *flags):
    """The record of a retry, once neither it, its commit, nor a snapshot has been found to hold the secret."""
    assert LIVE not in repo.gitgen("snapshot").out
    said = repo.gitgen("retry", "-o", "json", *flags)
    assert LIVE not in said.out + said.err + repo.git("log", "-p", "--all")
    return repo.yaml("lab/apps/soak-retry1/retry.yaml")


def doubt_about(claim, retry):
    (reason,) = (unchecked["reason"] for unchecked in retry["notChecked"] if unchecked["check"] == claim)
    return reason


PATCH = to_yaml([{"op": "replace", "path": "/spec/template/spec/containers/0/env/0/value", "value": "${BROKER}"}])


@pytest.mark.parametrize(
    "spec",
    [
        {"values": {**TWO, "dsn": "${BROKER}"}},
        {"values": {**TWO, "dsn": "${BROKER:=localhost}"}},
        {"values": TWO, "postRenderers": [{"kustomize": {"patches": [{"target": {"kind": "Job"}, "patch": PATCH}]}}]},
    ],
    ids=["a variable", "one with a default", "one in a post-renderer"],
)
@pytest.mark.parametrize(
    "sync", [None, flux_sync(postBuild={"substituteFrom": [SECRET]})], ids=["from another repository", "from here"]
)
def test_a_variable_that_flux_fills_from_a_secret_stays_out(make, spec, sync):
    repo = with_live_secret(make(plainest({**chart_with(ENV), **beside(**spec), SYNC: sync})))
    doubt = doubt_about(what_ran.CLAIM, retried_without_the_secret(repo))
    assert "env[DSN].value" in doubt
    assert "postBuild" in doubt
    assert repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]["install"]["disableTakeOwnership"]


@pytest.mark.parametrize(
    ("flags", "rules", "source"),
    [(["--set", "dsn=other"], [], "--set"), ([], [{"when": {"cause": "error"}, "set": {"dsn": "other"}}], "rule")],
)
def test_a_secrets_value_stays_out_when_the_retry_changes_it_too(make, flags, rules, source):
    files = {**chart_with(ENV), **beside(values=TWO, valuesFrom=[SECRET]), CONFIG: config(policy={"rules": rules})}
    repo = with_live_secret(make(plainest(files)))
    (difference,) = retried_without_the_secret(repo, *flags)["differences"]
    assert (difference["from"], difference["to"], difference["source"]) == (WITHHELD, "other", source)
    assert f"dsn: {WITHHELD} -> other" in repo.git("log", "-1")


def test_a_secrets_value_stays_out_whatever_field_it_lands_in(make):
    probe = "livenessProbe: {httpGet: {port: 1, httpHeaders: [{name: X, value: {{ $.Values.dsn }} }]} }"
    args = "args: [{{ if ne $.Values.dsn `none` }}-d, {{ $.Values.dsn }},{{ end }} run]"
    everywhere = chart_with(
        container=f"{probe}, {args}",
        pod="volumes: [{name: v, csi: {driver: d, volumeAttributes: {name: {{ $.Values.dsn }} } } }]",
        metadata="annotations: {dsn: {{ $.Values.dsn }}, image: {{ $.Values.dsn }} }",
    )
    repo = with_live_secret(make(plainest({**everywhere, **beside(values=TWO, valuesFrom=[SECRET])})))
    doubt = doubt_about(what_ran.CLAIM, retried_without_the_secret(repo))
    assert "annotations.dsn" in doubt
    assert "annotations.image" in doubt
    assert "volumes[v].csi.volumeAttributes.name" in doubt
    assert "httpHeaders[X].value" in doubt
    assert "containers[test].args" in doubt


def test_a_value_that_an_argo_cd_plugin_filled_in_is_named_and_stays_out(make):
    source = git_source(path="charts/own", valuesObject={**TWO, "dsn": "<path:vault/data/soak#dsn>"})
    repo = with_live_secret(make(argo_files({"source": source}, **chart_with(ENV))))
    (difference,) = retried_without_the_secret(repo)["differences"]
    assert (difference["from"], difference["source"]) == (WITHHELD, "unexplained")


def test_a_number_that_is_no_count_stays_out_of_git_and_of_what_a_rule_grows(make):
    rule = {"when": {"cause": "oom"}, "grow": [{"path": "dsn", "default": 10, "max": 10**9}]}
    files = {
        **chart_with(ENV, "securityContext: {runAsUser: {{ $.Values.dsn }} }"),
        CONFIG: config(policy={"rules": [rule]}),
    }
    repo = make(plainest({**files, **beside(values={**TWO, "dsn": 10})}))
    repo.see(ran(repo, {**TWO, "dsn": 135791}, path=OWN, a="oom"))
    assert "135791" not in repo.gitgen("snapshot").out
    repo.retry()
    assert "135791" not in repo.git("log", "-p")
    assert repo.yaml("lab/apps/soak-retry1/values.yaml")["scenarios"] == entries("a", dsn=20)


def test_a_live_releases_settings_are_named_and_stay_out(make):
    live = samples.helm_release(path=OWN, values=TWO, serviceAccountName=LIVE, timeout="5m")
    repo = make(plainest({}), jobs(a="error"), live)
    (note,) = retried_without_the_secret(repo)["notes"]
    assert f"serviceAccountName set to {WITHHELD}" in note
    assert "timeout set to 5m" in note


def test_a_snapshot_that_hides_a_live_setting_does_not_pass_for_a_check_of_it(make, tmp_path):
    base = argo_files({"source": git_source(path="charts/own", valuesObject=TWO)})
    live = samples.application(
        source=git_source(
            path="charts/own", valuesObject=TWO, parameters=[{"name": "a", "value": "v$ARGOCD_APP_REVISION"}]
        )
    )
    repo = make(base, jobs(options={"argo": True}, a="error"), live)
    repo.gitgen("snapshot", tmp_path / "kept.json")
    made = repo.gitgen("retry", "--snapshot", tmp_path / "kept.json", "-o", "json").json["retries"][0]
    golden("hidden-live-setting.txt", doubt_about(live_release.CHECK.claim, made) + "\n")


def test_an_engines_error_reaches_the_terminal_and_only_its_reason_reaches_git(make):
    repo = make(samples.flux_files(entries("a"), policy={"stuckAfter": "1s"}), jobs(a="error"))
    repo.retry()
    retry = repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")
    error = samples.condition("Ready", "InstallFailed", f"at '/dsn': '{LIVE}' does not match pattern", "False")
    repo.see(jobs(a="error"), {**retry, "status": {"conditions": [error]}}, takenAt="2100-01-01T00:00:00Z")
    assert LIVE in repo.status()["a"]["reason"]
    assert LIVE in repo.gitgen("why", "soak").out
    assert LIVE not in repo.gitgen("snapshot").out + repo.gitgen("report", "-o", "html").out
    repo.retry("soak", "--only", "a", "--force")
    assert "InstallFailed" in repo.git("log", "-1")
    assert LIVE not in repo.git("log", "-p")


def test_finish_does_not_commit_an_engines_error(make):
    repo = make(samples.flux_files(entries("a", "b"), policy={"stuckAfter": "1s"}), jobs(a="error", b="pass"))
    repo.retry()
    retry = repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")
    error = samples.condition("Ready", "InstallFailed", f"'{LIVE}' does not match pattern", "False")
    repo.see(jobs(a="error", b="pass"), {**retry, "status": {"conditions": [error]}}, takenAt="2100-01-01T00:00:00Z")
    repo.gitgen("finish", "soak")
    assert "InstallFailed" in repo.git("log", "-1")
    assert LIVE not in repo.git("log", "-p")


@pytest.mark.parametrize(("flags", "log_lines", "kept"), [([], 0, False), (["--logs"], 0, True), ([], 5, True)])
def test_a_snapshot_holds_a_jobs_text_only_when_asked_and_its_figures_always(make, flags, log_lines, kept):
    objects = samples.said("a", f"lost {LIVE}") + samples.said("b", json.dumps({"sent": 5, "to": LIVE}), how="pass")
    repo = make(samples.flux_files(entries("a", "b"), policy={"logLines": log_lines}), objects)
    file = repo.root.parent / "kept.json"
    repo.gitgen("snapshot", file, *flags)
    assert [text in file.read_text() for text in (f"lost {LIVE}", LIVE)] == [kept, kept]
    assert repo.gitgen("report", "--snapshot", file, "-o", "json").json["releases"][0]["figures"]["sent"]["p50"] == 5
    live, kept = (repo.gitgen("why", "soak", "-o", "json", *flags).json for flags in ([], ["--snapshot", file]))
    assert live["groups"][0]["signature"] == kept["groups"][0]["signature"] is not None


def test_the_message_of_another_controller_stays_out(make):
    kind = {"apiVersion": "example.com/v1", "kind": "Bench", "passed": "Done", "failed": "Broken"}
    metadata = samples.job("a", "gone")[0]["metadata"]
    status = {"message": LIVE, "conditions": [samples.condition("Broken", "BadInput", f"cannot parse {LIVE}")]}
    bench = {"apiVersion": "example.com/v1", "kind": "Bench", "metadata": metadata, "status": status}
    repo = make(samples.flux_files(entries("a"), {"kinds": [kind]}), bench)
    repo.gitgen("finish", "soak")
    assert "BadInput" in repo.git("log", "-1")
    assert LIVE not in repo.git("log", "-p") + repo.gitgen("snapshot").out


@pytest.mark.parametrize(("component", "is_quoted"), [("job-controller", True), ("kyverno-admission", False)])
def test_an_event_is_quoted_only_if_kubernetes_wrote_it(make, tmp_path, component, is_quoted):
    (job,) = samples.job("a", "gone")
    job["status"] = {"startTime": samples.at(0)}
    about = {"kind": "Job", "name": job["metadata"]["name"], "uid": job["metadata"]["uid"]}
    said = {"reason": "FailedCreate", "message": f"over the quota of {LIVE}", "source": {"component": component}}
    repo = make(
        samples.flux_files(entries("a")),
        job,
        samples.manifest("v1", "Event", "e", "stress", involvedObject=about, **said),
    )
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert repo.verdicts() == repo.verdicts("--snapshot", tmp_path / "kept.json") == {"a": "stuck/quota"}
    repo.gitgen("finish", "soak")
    assert [LIVE in text for text in (repo.git("show"), (tmp_path / "kept.json").read_text())] == [is_quoted] * 2


def test_a_long_log_is_never_cut_between_a_secret_and_its_name(tmp_path):
    with Web() as server:
        server.answer = lambda request: (200, f"first\npassword={'x' * 2**16}{LIVE}\nlast\n".encode())
        cluster = LiveCluster(write_kubeconfig(tmp_path / "config", {"server": server.origin}, {}), None, engines=())
        assert redact(cluster.log(LogName("stress", "pod", "test"))) == "password=[redacted]\nlast\n"


def test_no_value_name_or_reason_can_switch_off_ci(make):
    orders = ["[skip ci]", "[CI SKIP]", "[no ci]", "[skip actions]", "[ci-skip]", "***NO_CI***"]
    repo = make(samples.flux_files(), samples.USUAL)
    repo.retry("--set", f"env.NOTE=see {' '.join(orders)}")
    repo.gitgen("cancel", "soak", "b", "--reason", " ".join(orders))
    messages = [repo.git("log", "-1", commit) for commit in ("HEAD~", "HEAD")]
    values = to_yaml(repo.yaml("lab/apps/soak-retry1/values.yaml"))
    for order in orders:
        assert order in " ".join(values.split())
        for message in messages:
            assert order not in message
            assert order in message.replace("\u200b", "")


def test_a_scenarios_name_cannot_switch_off_ci(make):
    repo = make(samples.flux_files(entries("a", "[skip ci]")), jobs(a="error"))
    repo.gitgen("cancel", "soak", "[skip ci]", "--reason", "enough")
    assert "[skip ci]" not in repo.git("log", "-1")
    assert "[skip ci]" in repo.git("log", "-1").replace("\u200b", "")


def test_with_log_lines_a_jobs_text_reaches_the_record_without_its_credentials(make):
    said = samples.said("a", f"error: 3 lost\nSECRET_KEY_BASE={LIVE}\npassword=x&y {LIVE}")
    repo = make(samples.flux_files(entries("a"), policy={"logLines": 5}), said)
    assert "3 lost" in retried_without_the_secret(repo)["scenarios"][0]["message"]
