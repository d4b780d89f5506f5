"""`init` and `retry` on charts that were not made for gitgen."""

import pytest

from gitgen.checks import live_release
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import helm
from tests.support import charts, engines
from tests.support.charts import RELEASE, each, job, thing
from tests.support.engines import names
from tests.support.golden import golden, worded
from tests.support.layouts import BASE
from tests.support.samples import chart, config, entries, helm_release

CONFIG = "gitgen/default/gitgen.yaml"
RETRY1 = "lab/apps/soak-retry1"
BY_WORKLOAD = {"by": "workload"}
MEMORY = "spec.template.spec.containers[0].resources.limits.memory"
both_engines = pytest.mark.parametrize("engine", ["flux", "argo"])


@pytest.fixture
def start(make, renderers):
    """A repository on which `init` has run. `play` makes its cluster, and gives what the engine runs."""

    def start(files, engine="flux", more=None):
        repo = make({**getattr(charts, f"under_{engine}")(files), **(more or {})})
        repo.init = repo.gitgen("init")
        repo.commit({})
        endings = {}

        def play(**new):
            endings.update({name.replace("_", "-"): how for name, how in new.items()})
            deployed = getattr(engines, f"under_{engine}")(repo)
            repo.see(engines.as_cluster(deployed, endings, argo=engine == "argo"))
            return deployed

        repo.play = play
        return repo

    return start


def made(repo, *flags):
    (result,) = repo.gitgen("retry", "-o", "json", *flags).json["retries"]
    assert {each["check"] for each in result["notChecked"]} <= {live_release.CHECK.claim}
    return result["scenarios"], {(each["source"], str(each["to"])) for each in result["differences"]}


def picked(repo):
    """The `scenarios` that `init` has written for the one release."""
    (release,) = repo.yaml(CONFIG)["releases"]
    return release["scenarios"]


def line_about_picking(repo):
    (line,) = (line for line in repo.init.out.splitlines() if line.startswith("soak: "))
    return line + "\n"


def container(objects):
    (item,) = (item for item in objects if item["kind"] == "Job")
    return item["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("files", "failed", "scenario", "again"),
    [
        (charts.UNLABELLED, "soak_beta", "beta", "soak-retry1-beta"),
        (charts.BY_POSITION, "soak_2", "gamma", "soak-retry1-0"),
        (charts.SWITCHES, "soak_write", "write", "soak-retry1-write"),
    ],
    ids=["unlabelled", "by position", "switches"],
)
def test_by_values_needs_no_label(start, files, failed, scenario, again):
    repo = start(files)
    golden("init-picks-by-values.txt", line_about_picking(repo))
    repo.play(**{failed: "error"})
    assert made(repo) == ([scenario], set())
    assert names(repo.play(**{again: "pass"})["soak-retry1"]) == [again]
    assert sorted(repo.verdicts().values()) == ["passed", "running", "running"]
    assert repo.verdicts()[scenario] == "passed"
    repo.gitgen("verify")


def test_the_renders_that_learn_an_entrys_workloads_do_not_grow_with_the_entries(start, monkeypatch):
    repo = start({**charts.BY_POSITION, "charts/own/values.yaml": {"tests": entries(*(f"t{n}" for n in range(60)))}})
    repo.play(soak_41="error")
    calls = []
    template = helm.template
    monkeypatch.setattr(helm, "template", lambda *arguments: calls.append(1) or template(*arguments))
    assert repo.verdicts()["t41"] == "failed/error"
    assert len(calls) <= 5


def test_verify_fails_an_edit_that_moves_jobs_named_by_position(start):
    repo = start(charts.BY_POSITION)
    repo.play(soak_1="error", soak_2="error")
    repo.retry()
    repo.commit({f"{RETRY1}/values.yaml": {"tests": entries("gamma", "beta")}})
    (finding,) = repo.findings()
    assert finding["kind"] == RefusalKind.WRONG_SCENARIOS
    worded("charts/jobs-moved-by-an-edit", finding["problem"])


def test_doctor_tries_a_retry_and_so_sees_a_switch_that_is_not_configured(start):
    repo = start(charts.SWITCHES)
    labelled = {
        p: t.replace(
            "metadata:\n  name: {{ $.Release.Name }}-",
            "metadata:\n  labels: {scenario: NAME}\n  name: {{ $.Release.Name }}-",
            1,
        ).replace("NAME", t.split(".")[3])
        for p, t in charts.SWITCHES.items()
        if "templates" in p
    }
    repo.commit({**labelled, CONFIG: config({"manifest": f"../../{BASE}", "scenarios": {"path": "tests"}})})
    repo.diagnosis(".Values.tests.scan.enabled", "problem", code=1)


@pytest.mark.parametrize(("failed", "servers"), [("load", ["soak-retry1-db"]), ("lint", [])])
def test_an_entry_with_no_workload_is_no_scenario_and_is_kept_only_if_needed(start, failed, servers):
    repo = start(charts.WITH_SERVERS)
    repo.play(**{"soak-load": "pass", "soak-lint": "pass", f"soak-{failed}": "error"})
    assert repo.verdicts().keys() == {"load", "lint"}
    assert made(repo) == ([failed], set())
    assert names(repo.play(**{f"soak-retry1-{failed}": "pass"})["soak-retry1"], "Deployment") == servers
    repo.gitgen("status", "--check")
    repo.gitgen("verify")


def test_a_labelled_entry_of_a_kind_that_gitgen_cannot_judge_stays_missing(make, renderers):
    label = "labels: {scenario: {{ .name }} }"
    other = "\n---\n{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: r, labels: {scenario: gamma}}}\n"
    jobs = each(
        'range .Values.tests }}{{ if lt .name "b"', job(f"{RELEASE}-{{{{ .name }}}}", metadata=label) + "{{ end }}"
    )
    repo = make(
        {
            **charts.under_flux(chart(jobs, other, values=charts.ABC)),
            "lab/gitgen.yaml": config({"scenarios": {"path": "tests"}}),
        }
    )
    repo.see(engines.as_cluster(engines.under_flux(repo), {"soak-alpha": "pass"}, argo=False))
    assert repo.verdicts() == {"alpha": "passed", "gamma": "missing"}


def test_flux_shares_an_object_with_a_fixed_name_unless_its_content_would_differ(start):
    repo = start(
        {
            **charts.SHARING,
            "charts/own/templates/1.yaml": thing("ConfigMap", "scripts", "data: {a: {{ .Values.x | quote }} }"),
        }
    )
    assert picked(repo) == {"path": "tests", "label": False}
    repo.play(soak_beta="error")
    assert "ConfigMap scripts" in repo.refuses("retry", "--set", "/x=2", kind=RefusalKind.SHARED_OBJECT)
    repo.retry()
    assert [item["metadata"]["name"] for item in repo.play()["soak-retry1"]] == ["soak-retry1-beta"]


def test_argo_cd_picks_by_workload_where_flux_would_share(start):
    assert picked(start(charts.SHARING, "argo")) == BY_WORKLOAD


@both_engines
def test_a_sweep_with_fixed_names_goes_from_init_to_finish(start, engine):
    repo = start(charts.SWEEP, engine)
    golden("init-picks-by-workload.txt", line_about_picking(repo))
    rule = {"when": {"cause": "oom"}, "grow": [{"path": MEMORY, "max": "2Gi"}]}
    repo.commit({CONFIG: {**repo.yaml(CONFIG), "policy": {"rules": [rule]}}})
    base = repo.play(sweep_fast_big="oom", sweep_fast_tiny="pass", sweep_slow_big="pass")["soak"]
    assert made(repo) == (["sweep-fast-big"], {("rule", "512Mi")})
    deployed = repo.play(sweep_fast_big_retry1="oom")
    first = deployed["soak-retry1"]
    assert (deployed["soak"], names(first), names(first, "ConfigMap")) == (
        base,
        ["sweep-fast-big-retry1"],
        ["soak-retry1-own"],
    )
    secret = container(first)["envFrom"][0]["secretRef"]["name"]
    assert (names(first, "Secret"), secret) == (([], "soak-key") if engine == "argo" else ([secret], "soak-retry1-key"))
    repo.gitgen("verify", "--against", "HEAD~")

    golden("set-outside-a-manifest.txt", repo.refuses("retry", "--set", "memory=1Gi", code=2))
    flags = ("--set", "/tag=2", "--set", "spec.template.spec.containers[0].args=[-v]")
    assert {source for source, _ in made(repo, *flags)[1]} == {"rule", "--set"}
    second = container(repo.play(sweep_fast_big_retry2="pass", sweep_slow_tiny="pass")["soak-retry2"])
    assert (second["image"], second["args"], second["resources"]["limits"]["memory"]) == ("busybox:2", ["-v"], "1Gi")
    repo.gitgen("status", "--check")
    assert repo.gitgen("report", "-o", "json").json["releases"][0]["firstAttempt"]["failed"] == 1

    repo.gitgen("finish", "soak")
    assert repo.play() == {"soak": base}
    told = repo.gitgen("history", "-o", "json").json["retries"]
    assert [(s["name"], s["outcome"]) for r in told for s in r["scenarios"]] == [
        ("sweep-fast-big", "failed"),
        ("sweep-fast-big", "passed"),
    ]


@pytest.mark.parametrize(
    ("files", "failed", "again"),
    [
        (charts.NAMED_SWEEP, "soak-slow-big", "soak-retry1-slow-big"),
        (charts.ONE_BY_ONE, "second", "second-retry1"),
        (charts.SINGLE, "only", "only-retry1"),
    ],
    ids=["a sweep", "one by one", "single"],
)
def test_other_shapes_are_picked_by_workload(start, files, failed, again):
    repo = start(files)
    repo.play(**{failed: "error"})
    assert made(repo) == ([failed], set())
    assert names(repo.play()["soak-retry1"]) == [again]
    assert repo.status()[failed]["state"] == "running"


@both_engines
def test_a_reviewers_edit_of_a_patch_is_kept_and_one_that_adds_a_job_fails_verify(start, engine):
    repo = start(charts.ONE_BY_ONE, engine)
    repo.play(second="error")
    repo.retry("--set", f"{MEMORY}=1Gi")
    file = f"{RETRY1}/{'helmrelease' if engine == 'flux' else 'kustomization'}.yaml"
    repo.edit(file, "1Gi", "3Gi")
    repo.gitgen("verify")
    assert repo.gitgen("history", "-o", "json").json["retries"][0]["scenarios"][0]["changes"][0]["to"] == "3Gi"
    if engine == "flux":
        edited = repo.yaml(file)
        keep, *_ = edited["spec"]["postRenderers"][0]["kustomize"]["patches"]
        keep["target"]["name"] = "second|soak-retry1-first"
        repo.commit({file: edited})
        (finding,) = repo.findings()
        assert finding["kind"] == RefusalKind.WRONG_SCENARIOS
    else:
        repo.commit({f"{RETRY1}/values.yaml": {"tag": 3}})
        (finding,) = repo.findings()
        assert finding["kind"] == RefusalKind.OVERRIDDEN
    worded(f"charts/an-unsafe-edit-under-{engine}", finding["problem"])
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.play(second_retry1="error")
    repo.retry()
    assert container(repo.play()["soak-retry2"])["resources"]["limits"]["memory"] == "3Gi"


def test_hooks_and_cron_jobs_do_not_run_again(start):
    hook = job("migrate", metadata="annotations: {helm.sh/hook: pre-install}")
    cron = f"{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: {RELEASE}-c }} }}"
    repo = start(chart(job("only"), hook, cron))
    repo.see(
        engines.as_cluster(
            {"soak": [i for i in engines.under_flux(repo)["soak"] if i["metadata"]["name"] == "only"]},
            {"only": "error"},
            argo=False,
        )
    )
    assert repo.retry() == ["only"]
    assert [item["metadata"]["name"] for item in engines.under_flux(repo)["soak-retry1"]] == ["only-retry1"]


def test_under_argo_a_hook_that_no_good_sync_makes_is_no_scenario_and_no_part_of_a_retry(start):
    made = {
        "seed": 'helm.sh/hook: "pre-delete, post-install"',
        "smoke": "argocd.argoproj.io/hook: PostSync, helm.sh/hook: pre-rollback",
    }
    unmade = {
        "clean": "helm.sh/hook: pre-delete",
        "probe": "helm.sh/hook: test",
        "undo": "argocd.argoproj.io/hook: SyncFail",
        "skipped": "argocd.argoproj.io/hook: Skip, helm.sh/hook: post-install",
    }
    hooks = [job(name, metadata=f"annotations: {{{notes}}}") for name, notes in (made | unmade).items()]
    account = f"name: {RELEASE}-clean, annotations: {{helm.sh/hook: pre-delete}}"
    account = f"\n---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{{account} }} }}"
    repo = start(chart(job("only"), *hooks, account), "argo")
    synced = [item for item in engines.under_argo(repo)["soak"] if item["metadata"]["name"] not in unmade]
    repo.see(engines.as_cluster({"soak": synced}, {**dict.fromkeys(made, "pass"), "only": "error"}, argo=True))
    assert repo.verdicts() == {**dict.fromkeys(made, "passed"), "only": "failed/error"}
    assert repo.retry() == ["only"]
    assert [item["metadata"]["name"] for item in engines.under_argo(repo)["soak-retry1"]] == ["only-retry1"]


def test_a_random_name_is_refused_clearly(make, renderers):
    repo = make(charts.under_flux(chart(job("run-{{ randAlpha 6 | lower }}"))))
    repo.refuses("init", code=2, kind=RefusalKind.RANDOM_NAMES)
    repo.commit({"lab/gitgen.yaml": config({"scenarios": {"by": "workload"}})})
    repo.refuses("retry", kind=RefusalKind.RANDOM_NAMES)


def test_start_upgrades_a_chart_whose_names_follow_the_revision(start):
    repo = start(charts.BY_REVISION)
    repo.diagnosis("gitgen start", "ok")
    third = [{**i, "metadata": {"name": i["metadata"]["name"][:-1] + "3"}} for i in engines.under_flux(repo)["soak"]]
    repo.see(engines.as_cluster({"soak": third}, dict.fromkeys(names(third), "pass"), argo=False))
    repo.gitgen("status", "--check")
    repo.gitgen("start", "soak")
    assert repo.yaml(BASE)["spec"]["values"] == {"run": 2}


def test_init_finds_the_value_that_start_raises_and_doctor_says_where_there_is_none(start):
    repo = start(chart(job("only-{{ .Values.buildNumber }}"), values={"buildNumber": 7}))
    repo.play(only_7="pass")
    repo.gitgen("start", "soak")
    assert names(repo.play()["soak"]) == ["only-8"]
    repo.commit(charts.SINGLE | {"charts/own/values.yaml": {"buildNumber": 7}})
    assert "buildNumber" in repo.diagnosis("gitgen start", "note")


def test_doctor_shows_a_name_that_will_be_too_long_and_retry_name_mends_it(start):
    repo = start(
        chart(each("range .Values.tests", job(f"{RELEASE}-{{{{ .name }}}}")), values={"tests": entries("a", "b" * 58)})
    )
    settings = {"manifest": f"../../{BASE}", "scenarios": {"path": "tests", "label": False}}
    repo.commit({CONFIG: config(settings)})
    assert "retryName" in repo.gitgen("doctor", code=1).out
    repo.commit({CONFIG: config({**settings, "retryName": "r{{ n }}"})})
    repo.gitgen("doctor")


def test_a_retry_that_is_too_large_is_split_in_one_commit(start, monkeypatch):
    monkeypatch.setattr("gitgen.engines.flux.retry.CONFIG_MAP_LIMIT", 5000)
    repo = start(
        {**charts.UNLABELLED, "charts/own/values.yaml": {"tests": entries("alpha", "beta", "gamma", pad="x" * 1200)}}
    )
    repo.play(soak_alpha="error", soak_beta="error", soak_gamma="error")
    before = repo.head
    assert repo.retry() == ["alpha", "beta", "gamma"]
    assert (
        repo.git("log", "--format=%s", f"{before}..") == "Retry 3 of 3 scenarios in soak as soak-retry1 and soak-retry2"
    )
    assert repo.retry() == []
    deployed = repo.play(soak_retry1_alpha="pass")
    assert names(deployed["soak-retry1"] + deployed["soak-retry2"]) == [
        "soak-retry1-alpha",
        "soak-retry2-beta",
        "soak-retry2-gamma",
    ]
    assert repo.verdicts() == {"alpha": "passed", "beta": "running", "gamma": "running"}
    repo.gitgen("verify", "--against", before)


def test_one_chart_that_cannot_be_read_does_not_stop_init(start):
    broken = {
        **chart(job("x"), values="a: [", name="broken"),
        "other/app.yaml": helm_release("x", path="./charts/broken"),
    }
    repo = start(charts.SINGLE, more=broken)
    assert "other/app.yaml" in repo.init.err
    assert len(repo.yaml(CONFIG)["releases"]) == 1


def test_values_with_a_stray_indent_and_a_kustomization_with_a_tab_are_read_as_the_tools_read_them(start):
    more = {
        "charts/own/values.yaml": "# Tests\n tests:\n   - name: alpha\n   - name: beta\ntag: 2\n",
        "lab/apps/kustomization.yaml": "resources:\t# ours\n  - soak.yaml\t# the base\n",
    }
    repo = start(charts.UNLABELLED, more=more)
    worded("charts/a-stray-indent", repo.init.err)
    repo.play(soak_beta="error")
    assert made(repo) == (["beta"], set())
    assert repo.text("lab/apps/kustomization.yaml").endswith("# the base\n  - soak-retry1\n")


def test_a_list_that_holds_a_labels_value_by_chance_is_not_taken_for_the_scenarios(start):
    jobs = (job(f"{RELEASE}-{name}", metadata="labels: {app: shop}") for name in ("one", "two"))
    repo = start(chart(*jobs, values={"owners": ["shop"]}))
    assert picked(repo) == BY_WORKLOAD
    repo.play()
    assert repo.verdicts().keys() == {"soak-one", "soak-two"}


def test_a_committed_render_has_the_api_versions_of_a_real_cluster(start):
    version = '{{ ternary "batch/v1" "batch/v1beta1" (.Capabilities.APIVersions.Has "batch/v1/Job") }}'
    repo = start(chart(job("only").replace("batch/v1", version), charts.server(f"{RELEASE}-db")), "argo")
    repo.play(only="error")
    assert "Deployment soak-retry1-db" in repo.gitgen("retry").err
    assert "apiVersion: batch/v1\n" in repo.text(f"{RETRY1}/manifests.yaml")


@pytest.mark.parametrize("loop", ["range sortAlpha .Values.tests", "range reverse .Values.tests"])
@pytest.mark.parametrize("name", ["{{ . }}", "{{ sha1sum . | trunc 6 }}"])
def test_no_order_of_a_charts_loop_makes_a_healthy_job_pass_for_the_failed_one(start, loop, name):
    body = job(f"{RELEASE}-{name}", "[{{ . }}]")
    repo = start(chart(each(loop, body), values={"tests": ["write", "read", "scan"]}))
    (failed,) = (i["metadata"]["name"] for i in repo.play()["soak"] if container([i])["args"] == ["read"])
    repo.play(**{failed: "error"})
    repo.retry()
    assert container(repo.play()["soak-retry1"])["args"] == ["read"]


def test_a_retry_by_workload_leaves_out_what_may_be_another_job(start):
    other = f"{{apiVersion: example.com/v1, kind: TestRun, metadata: {{name: {RELEASE}-load }} }}"
    repo = start(chart(job("only"), other))
    repo.play(only="error")
    assert "TestRun soak-retry1-load" in repo.gitgen("retry").err
    assert [item["kind"] for item in repo.play()["soak-retry1"]] == ["Job"]
