"""Each relation that the failed workload had, its retry has too. Real Helm and kustomize say what would be deployed."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, engines, flux, samples
from tests.support.charts import RELEASE, each, job, server, thing
from tests.support.golden import golden
from tests.support.layouts import BASE, OWN, PARENT, SECRET
from tests.support.new_files import new_yaml
from tests.support.related import (
    ACCOUNT,
    AS_ACCOUNT,
    ASKS_FOR_KEY,
    FIXED_NAME,
    INDEXED,
    KEYED_SECRET,
    ON_BIG_NODES,
    OWN_NAME,
    RBAC,
    binding,
    other,
    patched,
    policy,
    service,
    suite_of,
    suite_of_a_map,
)
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, chart, config, entries, helm_release, kustomization, manifest

pytestmark = pytest.mark.usefixtures("renderers")
LOST = RefusalKind.LOST_RELATION
CLAIM = "it has every relation that the failed workloads had"
BY = {"values": {"path": "tests"}, "workload": {"by": "workload"}}
TESTS = {"tests": entries("a", "b")}
every_way = pytest.mark.parametrize(("engine", "by"), [("flux", "values"), ("flux", "workload"), ("argo", "workload")])
both_ways = pytest.mark.parametrize("by", BY)
both_engines = pytest.mark.parametrize("engine", ["flux", "argo"])


class Suite:
    """A repository whose base is deployed, and whose Jobs run unless they are said to have ended."""

    def __init__(self, repo, engine):
        self.repo = repo
        self.engine = engine
        self.endings = {}

    def deployed(self):
        return getattr(engines, f"under_{self.engine}")(self.repo)

    def play(self, endings):
        self.endings |= endings
        self.repo.see(engines.as_cluster(self.deployed(), self.endings, argo=self.engine == "argo"))

    def retry(self, *flags, name="soak-retry1"):
        """Commit a retry that is whole and shows no difference, and give its objects by kind and name."""
        (self.result,) = self.repo.gitgen("retry", "-o", "json", *flags).json["retries"]
        assert (CLAIM in self.result["checks"], self.result["differences"]) == (True, [])
        return {f"{item['kind']} {item['metadata']['name']}": item for item in self.deployed()[name]}

    def refuses(self, kind=LOST):
        return self.repo.refuses("retry", kind=kind)

    def notes(self):
        return self.repo.yaml("lab/apps/soak-retry1/retry.yaml").get("notes", [])


@pytest.fixture
def suite(make):
    def suite(*templates, engine="flux", by="values", failed="soak-a", values=TESTS, spec=None, more=None, **settings):
        files = getattr(charts, f"under_{engine}")(chart(*templates, values=values))
        if spec:
            files[BASE] = helm_release(path=OWN, **spec)
        release = {"scenarios": {**BY[by], **settings.pop("scenarios", {})}, **settings}
        made = Suite(make({**files, CONFIG: config(release), **(more or {})}), engine)
        made.play({failed: "error"})
        return made

    return suite


def pod_of(item):
    return item["spec"]["template"]["spec"]


def only_job(objects):
    (item,) = (item for item in objects.values() if item["kind"] == "Job")
    return item


# What it names exists, with the key that it asks for.


@both_ways
def test_a_secret_whose_key_follows_the_release_is_copied_for_each_retry(suite, by):
    soak = suite(suite_of(container=ASKS_FOR_KEY), KEYED_SECRET, by=by)
    for name in ("soak-retry1", "soak-retry2"):
        objects = soak.retry(name=name)
        asked = pod_of(only_job(objects))["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]
        assert asked["key"] in objects[f"Secret {asked['name']}"]["stringData"]
        assert asked["name"] != "creds"
        soak.repo.gitgen("verify", "--against", "HEAD~")
        soak.play({f"{name}-a": "error"})


@pytest.mark.parametrize(
    "asks",
    [
        suite_of(container=ASKS_FOR_KEY),
        suite_of(args=f"[/creds/{RELEASE}-key]", pod="volumes: [{name: c, secret: {secretName: creds}}]"),
    ],
    ids=["by its key", "by its file"],
)
def test_under_argo_cd_such_a_secret_is_refused_since_none_is_committed(suite, asks):
    refusal = suite(asks, KEYED_SECRET, engine="argo", by="workload").refuses()
    golden("relations/key.txt", refusal)


def test_a_random_secret_that_a_shared_server_reads_is_not_copied(suite):
    secret = KEYED_SECRET.replace(": s ", ": {{ randAlpha 9 }} ")
    database = server("db").replace("image: redis", "image: redis, envFrom: [{secretRef: {name: creds}}]")
    suite(suite_of(container=ASKS_FOR_KEY), secret, database).refuses()


@pytest.mark.parametrize(("text", "copies"), [(f"{RELEASE}-db:6379", ["ConfigMap hosts-retry1"]), (RELEASE, [])])
def test_a_config_map_with_a_fixed_name_is_shared_unless_it_names_what_the_retry_has_its_own_of(suite, text, copies):
    jobs = suite_of(container="envFrom: [{configMapRef: {name: hosts}}]")
    database = server(f"{RELEASE}-db") + service(f"{RELEASE}-db", f"server: {RELEASE}-db")
    objects = suite(jobs, database, thing("ConfigMap", "hosts", f'data: {{db: "{text}"}}')).retry()
    assert [title for title in objects if title.startswith("ConfigMap")] == copies


def test_under_argo_cd_every_kind_of_reference_to_a_secret_leads_to_the_bases(suite):
    volume = f"volumes: [{{name: v, csi: {{driver: d, nodePublishSecretRef: {{name: {RELEASE}-key }} }} }}]"
    soak = suite(suite_of(pod=volume), thing("Secret", f"{RELEASE}-key"), engine="argo", by="workload")
    soak.repo.gitgen("doctor")
    assert pod_of(only_job(soak.retry()))["volumes"][0]["csi"]["nodePublishSecretRef"] == {"name": "soak-key"}
    soak.repo.gitgen("verify")


def test_a_secret_from_elsewhere_that_is_named_after_the_release_is_not_checked_or_else_refused(suite):
    soak = suite(suite_of(container=f"envFrom: [{{secretRef: {{name: {RELEASE}-token }} }}]"))
    (result,) = soak.repo.gitgen("retry", "--dry-run", "-o", "json").json["retries"]
    (unchecked,) = (each for each in result["notChecked"] if each["check"] == CLAIM)
    golden("relations/unseen.txt", unchecked["reason"] + "\n")
    token = manifest("v1", "Secret", "soak-token", "stress")
    soak.repo.commit({"lab/apps/token.yaml": token, PARENT: kustomization("soak.yaml", "token.yaml")})
    soak.refuses()


def test_a_secret_that_an_operator_makes_for_the_retry_counts_as_there(suite):
    certificate = other("cert-manager.io/v1", "Certificate", RELEASE, f"spec: {{secretName: {RELEASE}-tls }}")
    jobs = suite_of(container=f"envFrom: [{{secretRef: {{name: {RELEASE}-tls }} }}]")
    assert "Certificate soak-retry1" in suite(jobs, certificate, by="workload").retry()


def test_a_reviewer_who_breaks_a_relation_fails_verify(suite):
    soak = suite(AS_ACCOUNT, ACCOUNT, binding("readers"))
    soak.retry()
    file = "lab/apps/soak-retry1/helmrelease.yaml"
    edited = soak.repo.yaml(file)
    (copy,) = edited["spec"]["postRenderers"][0]["kustomize"]["patches"]
    copy["patch"] += "- {op: remove, path: /subjects}\n"
    soak.repo.commit({file: edited})
    (retry,) = soak.repo.gitgen("verify", "-o", "json", code=1).json["retries"]
    assert {finding["kind"] for finding in retry["findings"]} == {LOST}


# What selected it, or granted it a role, does so for the retry.


@every_way
def test_a_binding_and_a_policy_with_fixed_names_are_copied(suite, engine, by):
    role = other(f"{RBAC}/v1", "Role", "reader", "rules: [{resources: [pods], verbs: [get]}]")
    soak = suite(AS_ACCOUNT, ACCOUNT, role, binding("readers"), policy("no-egress"), engine=engine, by=by)
    objects = soak.retry()
    assert objects["RoleBinding readers-retry1"]["subjects"][0]["name"] == "soak-retry1"
    assert objects["RoleBinding readers-retry1"]["roleRef"]["name"] == "reader"
    assert objects["NetworkPolicy no-egress-retry1"]["spec"]["podSelector"]["matchLabels"] == {"release": "soak-retry1"}
    assert len(objects) == 4
    golden("relations/notes.txt", "\n".join(soak.notes()) + "\n")
    soak.repo.gitgen("verify")


def test_a_role_that_names_the_releases_own_objects_is_copied_with_its_binding(suite):
    rules = f"rules: [{{resources: [configmaps], verbs: [get], resourceNames: [{RELEASE}-state] }}]"
    role = other(f"{RBAC}/v1", "Role", "reader", rules)
    objects = suite(AS_ACCOUNT, ACCOUNT, role, binding(RELEASE), thing("ConfigMap", f"{RELEASE}-state")).retry()
    assert objects["RoleBinding soak-retry1"]["roleRef"]["name"] == "reader-retry1"
    assert objects["Role reader-retry1"]["rules"][0]["resourceNames"] == ["soak-retry1-state"]


def test_a_role_that_names_a_job_which_is_renamed_is_refused(suite):
    role = other(f"{RBAC}/v1", "Role", "reader", "rules: [{resources: [jobs], verbs: [get], resourceNames: [a]}]")
    jobs = suite_of(FIXED_NAME, pod=f"serviceAccountName: {RELEASE}")
    suite(jobs, ACCOUNT, role, binding(RELEASE), by="workload", failed="a").refuses()


@pytest.mark.parametrize("beside", [policy("outside", "release: soak"), binding("outside")], ids=["policy", "binding"])
def test_what_the_overlay_has_beside_the_chart_for_the_base_alone_is_refused(suite, beside):
    more = {"lab/apps/more.yaml": beside.replace(RELEASE, "soak"), PARENT: kustomization("soak.yaml", "more.yaml")}
    suite(AS_ACCOUNT, ACCOUNT, more=more).refuses()


def test_a_shared_server_whose_policy_admits_only_the_base_is_refused(suite):
    admits = f"ingress: [{{from: [{{podSelector: {{matchLabels: {{release: {RELEASE} }} }} }}] }}]"
    soak = suite(suite_of(args="[db]"), server("db"), service("db", "server: db"), policy("db", "server: db", admits))
    soak.refuses(RefusalKind.SELECTOR)


def test_a_service_of_the_retrys_own_in_front_of_a_shared_server_is_refused(suite):
    database = server("db").replace("server: db", f"release: {RELEASE}, server: db")
    front = service(f"{RELEASE}-db", f"release: {RELEASE}, server: db")
    suite(suite_of(args=f"[{RELEASE}-db]"), database, front).refuses()


def test_a_binding_that_only_a_hook_makes_is_refused_by_workload(suite):
    hook = binding(RELEASE).replace("metadata:", "metadata:\n  annotations: {helm.sh/hook: pre-install}")
    golden("relations/hook.txt", suite(AS_ACCOUNT, ACCOUNT, hook, by="workload").refuses())


def test_a_policy_that_retry_values_switch_off_is_a_note_and_one_of_another_scenario_is_refused(suite):
    switched = each("if .Values.closed", policy(RELEASE))
    soak = suite(suite_of(), switched, values={**TESTS, "closed": True}, retryValues={"closed": False})
    assert list(soak.retry()) == ["Job soak-retry1-a"]
    golden("relations/switched-off.txt", "\n".join(soak.notes()) + "\n")
    soak.repo.git("reset", "-q", "--hard", "HEAD~")
    of_b = each("range .Values.tests", each('if eq .name "b"', policy(OWN_NAME)))
    soak.repo.commit({"charts/own/templates/1.yaml": of_b})
    soak.refuses()


def test_an_entry_that_makes_only_a_policy_is_kept(suite):
    loop = 'range .Values.tests }}{{ if ne .name "guard"'
    jobs = suite_of(loop=loop) + "{{ end }}"
    guard = each("range .Values.tests", each('if eq .name "guard"', policy(OWN_NAME)))
    objects = suite(jobs, guard, values={"tests": entries("a", "b", "guard")}).retry()
    assert objects.keys() == {"Job soak-retry1-a", "NetworkPolicy soak-retry1-guard"}


# A Job that is renamed, or whose sibling is left out.


@both_engines
def test_a_headless_service_follows_its_renamed_job_and_that_of_another_job_is_left_out(suite, engine):
    jobs = suite_of(FIXED_NAME, pod=f"subdomain: {OWN_NAME}", spec=INDEXED)
    services = each("range .Values.tests", service(OWN_NAME, "job-name: {{ .name }}"))
    objects = suite(jobs, services, engine=engine, by="workload", failed="a").retry()
    assert objects.keys() == {"Job a-retry1", "Service soak-retry1-a"}
    assert objects["Service soak-retry1-a"]["spec"]["selector"] == {"job-name": "a-retry1"}


def test_a_headless_service_with_a_fixed_name_cannot_follow_a_renamed_job(suite):
    jobs = suite_of(FIXED_NAME, pod="subdomain: peers", spec=INDEXED)
    suite(jobs, service("peers", "job-name: a"), by="workload", failed="a").refuses(RefusalKind.SHARED_OBJECT)


@pytest.mark.parametrize("args", ["[--master={{ .name }}-0.peers]", "[kubectl, logs, job, {{ .name }}]"])
def test_a_job_that_spells_out_its_own_fixed_name_as_a_job_or_a_host_is_refused(suite, args):
    jobs = suite_of(FIXED_NAME, args, pod="subdomain: peers", spec=INDEXED)
    golden("relations/renamed.txt", suite(jobs, by="workload", failed="a").refuses())


def test_a_word_that_happens_to_be_a_jobs_fixed_name_is_no_relation(suite):
    assert list(suite(suite_of(FIXED_NAME, "[a, b, a-1.json]"), by="workload", failed="a").retry()) == ["Job a-retry1"]


@every_way
def test_a_job_that_waits_for_a_sibling_is_refused_until_they_run_together(suite, engine, by):
    soak = suite(suite_of(args=f'["kubectl wait job/{RELEASE}-b"]'), engine=engine, by=by)
    soak.play({"soak-b": "pass"})
    refusal = soak.refuses()
    if by == "values":
        golden("relations/sibling.txt", refusal)
    pair = ["a", "b"] if by == "values" else ["soak-a", "soak-b"]
    assert f"[[{', '.join(pair)}]]" in refusal
    soak.repo.commit({CONFIG: config({"scenarios": {**BY[by], "together": [pair]}})})
    soak.repo.gitgen("doctor")
    assert soak.retry().keys() == {"Job soak-retry1-a", "Job soak-retry1-b"}


@every_way
def test_a_client_whose_server_job_is_left_out_is_refused(suite, engine, by):
    front = service(f"{RELEASE}-server", f"release: {RELEASE}, test: b")
    refusal = suite(suite_of(args=f'["http://{RELEASE}-server:80"]'), front, engine=engine, by=by).refuses()
    assert "together: [[" in refusal


def test_a_client_may_use_the_bases_server_job_only_while_that_runs(suite):
    soak = suite(suite_of(FIXED_NAME, '["http://server"]'), service("server", "test: b"), by="workload", failed="a")
    soak.play({"b": "pass"})
    soak.refuses()
    soak.play({"b": "running"})
    assert list(soak.retry()) == ["Job a-retry1"]
    golden("relations/borrowed.txt", "\n".join(soak.notes()) + "\n")


def test_a_config_map_that_lists_every_job_holds_no_retry_up(suite):
    listing = thing("ConfigMap", RELEASE, f"data: {{a: {RELEASE}-a, b: {RELEASE}-b }}")
    soak = suite(suite_of(container=f"envFrom: [{{configMapRef: {{name: {RELEASE} }} }}]"), listing, by="workload")
    soak.retry()
    golden("relations/listed.txt", "\n".join(soak.notes()) + "\n")


# The base's patches.

ADDS_AN_ARGUMENT = "- {op: add, path: /spec/template/spec/containers/0/args/-, value: -v}"


@both_ways
@pytest.mark.parametrize(
    "target", [{"labelSelector": "release=soak"}, {"name": "soak-a"}, {"name": "soak-.*"}], ids=str
)
def test_a_patch_that_the_base_aims_at_its_own_jobs_reaches_the_retrys_once(suite, by, target):
    patches = ({"target": {"kind": "Job", **target}, "patch": text} for text in (ON_BIG_NODES, ADDS_AN_ARGUMENT))
    soak = suite(suite_of(), by=by, spec=patched(*patches))
    pod = pod_of(only_job(soak.retry()))
    assert (pod["nodeSelector"], pod["containers"][0]["args"]) == ({"size": "big"}, ["-v"])


def test_a_patch_that_deletes_an_object_of_the_base_deletes_the_retrys_and_verify_misses_it_if_it_goes(suite):
    delete = to_yaml({"$patch": "delete", **manifest("v1", "Any", "any", None)})
    spec = patched({"target": {"name": "soak-extra"}, "patch": delete})
    soak = suite(suite_of(), thing("ConfigMap", f"{RELEASE}-extra"), spec=spec)
    assert list(soak.retry()) == ["Job soak-retry1-a"]
    soak.repo.edit("lab/apps/soak-retry1/helmrelease.yaml", "name: soak-retry1-extra", "name: nothing")
    (retry,) = soak.repo.gitgen("verify", "-o", "json", code=1).json["retries"]
    assert {finding["kind"] for finding in retry["findings"]} == {LOST}


def test_by_workload_a_change_may_build_on_what_a_patch_of_the_base_added(suite):
    spec = patched({"target": {"labelSelector": "release=soak"}, "patch": ON_BIG_NODES})
    soak = suite(suite_of(FIXED_NAME), by="workload", failed="a", spec=spec)
    soak.repo.retry("--set", "spec.template.spec.nodeSelector.size=huge")
    assert pod_of(soak.deployed()["soak-retry1"][0])["nodeSelector"] == {"size": "huge"}


# Values that gitgen cannot see.


def with_the_secret(soak, monkeypatch, values):
    """The retry's objects as Flux makes them, with these values in the base's Secret."""
    secrets = {SECRET["name"]: {"values.yaml": to_yaml(values)}}
    monkeypatch.setattr(flux, "values_of", lambda *given, real=flux.values_of: real(*given, secrets))
    return sorted(f"{item['kind']} {item['metadata']['name']}" for item in soak.deployed()["soak-retry1"])


def with_unseen_values(suite, *templates, **options):
    soak = suite(*templates, **options)
    own = soak.repo.yaml(BASE)["spec"].get("values", {})
    soak.repo.commit({BASE: helm_release(path=OWN, values=own, valuesFrom=[SECRET])})
    return soak


def test_by_workload_an_object_that_only_an_unseen_value_makes_is_kept_unless_it_is_a_job_or_the_bases(
    suite, monkeypatch
):
    hidden = each("if .Values.token", thing("Secret", f"{RELEASE}-token") + thing("Secret", "fixed") + job(RELEASE))
    jobs = suite_of(container=f"envFrom: [{{secretRef: {{name: {RELEASE}-token }} }}]")
    soak = with_unseen_values(suite, jobs, hidden, by="workload")
    (result,) = soak.repo.gitgen("retry", "-o", "json").json["retries"]
    assert CLAIM in [each["check"] for each in result["notChecked"]]
    assert with_the_secret(soak, monkeypatch, {"token": "t"}) == ["Job soak-retry1-a", "Secret soak-retry1-token"]


@pytest.mark.parametrize(("label", "flags"), [("scenario", []), ("scenario", ["--no-render"]), (False, [])])
def test_a_secret_that_adds_to_a_healthy_entry_of_a_map_does_not_run_it_again(suite, monkeypatch, label, flags):
    jobs = suite_of_a_map()
    spec = {"values": {"tests": {"a": {"x": 1}, "b": {"x": 1}}}}
    soak = with_unseen_values(suite, jobs, values={}, spec=spec, scenarios={"label": label})
    assert soak.repo.retry(*flags) == ["a"]
    assert with_the_secret(soak, monkeypatch, {"tests": {"b": {"token": "t"}}}) == ["Job soak-retry1-a"]
    soak.repo.gitgen("verify")


def test_a_retry_whose_values_are_all_seen_gets_no_patch(plain):
    files = {**charts.under_flux(chart(suite_of(), values=TESTS)), CONFIG: config({"scenarios": BY["values"]})}
    proof = plain(files, samples.job("a", "error")).proof()
    assert "postRenderers" not in new_yaml(proof, "lab/apps/soak-retry1/helmrelease.yaml")["spec"]


# Long names.


@pytest.mark.parametrize(("engine", "by"), [(engine, by) for engine in ("flux", "argo") for by in BY])
def test_names_that_are_cut_before_the_retrys_number_do_not_collide(suite, engine, by):
    stem = "x" * 52
    name = f'{{{{ printf "%s{stem}-%s" .name $.Release.Name | trunc 63 }}}}'
    soak = suite(suite_of(name, "[{{ .name }}]"), engine=engine, by=by, failed=f"a{stem}-soak")
    for _ in range(2):
        before = soak.deployed()
        assert len(soak.repo.retry()) == 1
        (objects,) = (objects for release, objects in soak.deployed().items() if release not in before)
        (again,) = engines.names(objects)
        assert again not in soak.endings
        soak.endings[again] = "error"
        soak.play({})
