"""An ApplicationSet's Application is read from the cluster. A retry copies only what git holds of it."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support.golden import golden
from tests.support.layouts import TWO
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, STRESS, URL, application, config, git_source, jobs, manifest

pytestmark = pytest.mark.usefixtures("renderers")
LIVE = "s3cr3tv4lu3"
RELEASE = {"manifest": "set.yaml", "name": "soak", "overlay": "apps"}
CLUSTERS = {"clusters": {}}


def parameter(value):
    return {"parameters": [{"name": "dsn", "value": value}]}


@pytest.fixture
def suite(make):
    return lambda *arguments, **options: make(*files_and_objects(*arguments, **options))


def files_and_objects(generator, written, made, files=None, policy=None, **live):
    """`written` is the template's `helm`, and `made` that of the Application in the cluster."""
    template = application("{{name}}", source=git_source(**{"valueFiles": ["/two.yaml"], **written}))
    spec = {"generators": [generator], "template": {"metadata": template["metadata"], "spec": template["spec"]}}
    held = {
        **STRESS,
        "charts/stress/values.schema.json": "{}",
        "two.yaml": TWO,
        "eu.yaml": {"dsn": "db-eu"},
        CONFIG: config(RELEASE, policy=policy or {}),
        "lab/set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "suites", "argocd", spec=spec),
    }
    generated = application(source=git_source(**{"valueFiles": ["/two.yaml"], **made}), **live)
    return {**held, **(files or {})}, generated, jobs(options={"argo": True}, a="error", b="pass")


def from_git(key, path):
    return {"git": {"repoURL": URL, "revision": "main", key: [{"path": path}]}}


@pytest.mark.parametrize(
    ("generator", "written", "made"),
    [
        (CLUSTERS, parameter("db-eu"), parameter("db-eu")),
        ({"list": {"elements": [{"zone": "eu"}]}}, parameter("db-{{zone}}"), parameter("db-eu")),
        (from_git("files", "zones/*/zone.json"), parameter("{{ .db.host }}"), parameter("db-eu")),
        (from_git("directories", "zones/*"), parameter("db-{{path.basename}}"), parameter("db-eu")),
        (CLUSTERS, parameter('{{ .values.dsn | default "db-eu" }}'), parameter("db-eu")),
        (
            {"git": {**from_git("directories", "zones/*")["git"], "values": {"zone": "-{{path.basename}}"}}},
            parameter("db{{values.zone}}"),
            parameter("db-eu"),
        ),
        (
            CLUSTERS,
            {"valueFiles": ["/two.yaml", "/{{metadata.labels.zone}}.yaml", "/{{name}}.yaml"]},
            {"valueFiles": ["/two.yaml", "/eu.yaml", f"/{LIVE}.yaml"], "ignoreMissingValueFiles": True},
        ),
        (
            {"matrix": {"generators": [CLUSTERS, {"list": {"elements": [{"zone": "eu"}]}}]}},
            {"values": "{{- if .zone }}\ndsn: db-{{ .zone }}\n{{- end }}\nsize: 5\n"},
            {"values": "dsn: db-eu\nsize: 5\n"},
        ),
    ],
    ids=["template", "list", "generator's file", "folder", "default", "generator's value", "values file", "block"],
)
def test_what_git_holds_is_copied(suite, generator, written, made, tmp_path):
    repo = suite(
        generator,
        written,
        made,
        {"zones/eu/zone.json": '{"db": {"host": "db-eu"}}' if "files" in str(generator) else "{}"},
    )
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert repo.retry("--snapshot", tmp_path / "kept.json") == ["a"]
    assert repo.yaml("lab/apps/soak-retry1/values.yaml")["dsn"] == "db-eu"
    assert LIVE not in (tmp_path / "kept.json").read_text()


@pytest.mark.parametrize(
    ("written", "made"),
    [
        (parameter("{{metadata.annotations.dsn}}"), parameter(LIVE)),
        (parameter("db-{{metadata.annotations.dsn}}"), parameter(f"db-{LIVE}")),
        ({"valuesObject": {"dsn": "{{dsn}}"}}, {"valuesObject": {"dsn": LIVE}}),
        ({"values": "dsn: {{dsn}}"}, {"values": to_yaml({"dsn": LIVE})}),
        ({}, parameter(LIVE)),
    ],
    ids=["a parameter", "part of one", "valuesObject", "values", "an edit in the cluster"],
)
def test_what_only_the_cluster_holds_is_refused_by_name_until_the_user_lists_it(suite, written, made, tmp_path):
    repo = suite(CLUSTERS, written, made)
    message = repo.refuses("retry", kind=RefusalKind.NOT_IN_GIT)
    assert 'copyFromCluster: ["dsn"]' in message
    assert "copyFromCluster" in repo.gitgen("doctor", code=1).out
    assert repo.verdicts() == {"a": "failed/error", "b": "passed"}
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert LIVE not in message + (tmp_path / "kept.json").read_text()
    assert repo.verdicts("--snapshot", tmp_path / "kept.json") == repo.verdicts()

    repo.commit({CONFIG: config({**RELEASE, "copyFromCluster": ["dsn"]})})
    stale = repo.refuses("retry", "--snapshot", tmp_path / "kept.json", kind=RefusalKind.NOT_IN_GIT)
    golden("engines/value-only-in-the-cluster.txt", stale)
    assert repo.retry() == ["a"]
    assert LIVE in repo.yaml("lab/apps/soak-retry1/values.yaml")["dsn"]


def test_other_fields_that_a_retry_would_copy_count_too(plain):
    destination = {"server": f"https://{LIVE}", "namespace": "stress"}
    refusal = plain(*files_and_objects(CLUSTERS, {}, {}, destination=destination)).refusal(RefusalKind.NOT_IN_GIT)
    assert 'copyFromCluster: ["destination.server"]' in str(refusal)


def test_a_rules_change_does_not_quote_what_only_the_cluster_holds(suite):
    values = {"scenarios": [{"name": "a", "dsn": LIVE}, {"name": "b"}]}
    repo = suite(CLUSTERS, {}, {"valuesObject": values}, policy={"rules": [{"when": {}, "set": {"dsn": "other"}}]})
    assert LIVE not in repo.gitgen("report", "-o", "html").out
    assert "scenarios[0].dsn" in repo.refuses("start", "soak", "--promote", kind=RefusalKind.NOT_IN_GIT)


def test_verify_fails_the_second_start_of_one_run_number(suite):
    repo = suite(CLUSTERS, {}, {}, {"two.yaml": {**TWO, "run": 1}})
    repo.git("checkout", "-q", "-b", "first")
    repo.gitgen("start", "soak")
    repo.git("checkout", "-q", "-b", "second", "main")
    _, generated, _ = files_and_objects(CLUSTERS, {}, {})
    repo.see(generated, jobs(options={"argo": True, "run": 2, "start": 100, "end": 200}, a="error", b="pass"))
    repo.gitgen("start", "soak")

    repo.gitgen("verify", "--against", "main")
    assert "this would start nothing" in " ".join(repo.gitgen("verify", "--against", "first", code=1).out.split())


def test_a_key_that_only_the_cluster_holds_counts_too(suite):
    repo = suite(
        CLUSTERS, {"valuesObject": {"tokens": {"{{token}}": "all"}}}, {"valuesObject": {"tokens": {LIVE: "all"}}}
    )
    repo.refuses("retry", kind=RefusalKind.NOT_IN_GIT)
    assert LIVE not in repo.gitgen("snapshot").out


def test_a_snapshot_that_lacks_the_charts_repository_says_so(suite, tmp_path):
    repo = suite(CLUSTERS, {}, {"url": f"https://{LIVE}.example.com/ops.git"})
    repo.gitgen("snapshot", tmp_path / "kept.json")
    assert "repoURL" in repo.refuses("status", "--snapshot", tmp_path / "kept.json", code=2)
