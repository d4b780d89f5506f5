"""What is no relation holds no retry up, and the search for relations grows no faster than the suite."""

import sys

import pytest

from gitgen.core.refusals import RefusalKind
from gitgen.manifests.relations.mentions import FreeText
from tests.support import charts, samples
from tests.support.charts import RELEASE, each, job, thing
from tests.support.layouts import PARENT
from tests.support.related import (
    ACCOUNT,
    AS_ACCOUNT,
    ASKS_FOR_KEY,
    FIXED_NAME,
    INDEXED,
    KEYED_SECRET,
    OWN_NAME,
    binding,
    other,
    policy,
    service,
    suite_of,
)
from tests.support.samples import CONFIG, chart, config, entries, kustomization

pytestmark = pytest.mark.usefixtures("renderers")
LOST = RefusalKind.LOST_RELATION
CLAIM = "it has every relation that the failed workloads had"
BY_VALUES = {"path": "tests"}
BY_WORKLOAD = {"by": "workload"}


@pytest.fixture
def suite(plain):
    def suite(*templates, by=BY_VALUES, tests=("a", "b"), endings=None, beside=None):
        files = charts.under_flux(chart(*templates, values={"tests": entries(*tests)}))
        if beside:
            files |= {"lab/apps/more.yaml": beside, PARENT: kustomization("soak.yaml", "more.yaml")}
        endings = endings or {"soak-a": "error", "soak-b": "pass"}
        jobs = [samples.job(name.removeprefix("soak-"), how, name=name) for name, how in endings.items()]
        return plain({**files, CONFIG: config({"scenarios": by})}, *jobs)

    return suite


def for_each_test(template):
    return each("range .Values.tests", template)


def is_whole(soak):
    return CLAIM in soak.proof()["checks"]


@pytest.mark.parametrize(
    ("image", "args", "jobs"),
    [
        ("tools", "wait --for=condition=complete job/seed", ["seed"]),
        ("tools", "wait jobs.batch/seed.v1.", ["seed.v1"]),
        ("tools", "kubectl logs job seed", ["seed"]),
        ("bitnami/kubectl", "logs job seed", ["seed"]),
        ("k8s-wait-for", "job seed", ["seed"]),
        ("tools", "get pods -l batch.kubernetes.io/job-name=seed", ["seed"]),
        ("tools", "curl $API/apis/batch/v1/namespaces/$NS/jobs/seed/status", ["seed"]),
        ("tools", "echo starting job seed", []),
        ("tools", "train --job seed --job-name=seed", []),
        ("tools", "curl http://gateway/metrics/job/seed", []),
        ("tools", "sh jobs/seed/run.sh", []),
    ],
)
def test_only_what_a_client_of_kubernetes_would_take_for_a_job_names_one(image, args, jobs):
    pod = {"kind": "Pod", "spec": {"containers": [{"image": image, "args": args.split()}]}}
    assert FreeText(pod).jobs == jobs


def test_a_job_that_is_renamed_may_print_its_name(suite):
    jobs = suite_of(FIXED_NAME, '["echo starting job {{ .name }}"]')
    assert is_whole(suite(jobs, by=BY_WORKLOAD, endings={"a": "error", "b": "pass"}))


def test_a_word_that_happens_to_be_the_bases_name_leads_to_its_service_only_as_an_address(suite):
    front = service(RELEASE, f"release: {RELEASE}")
    assert is_whole(suite(suite_of(args="[--mode, soak]"), front))
    suite(suite_of(args='["http://soak"]'), front).refusal(LOST)


def test_a_name_that_a_cron_job_has_too_names_it_only_with_its_kind(suite):
    nightly = other("batch/v1", "CronJob", f"{RELEASE}-app", "spec: {schedule: 0 3 * * *}")
    assert is_whole(suite(suite_of(args=f"[--app, {RELEASE}-app]"), nightly, by=BY_WORKLOAD))
    suite(suite_of(args=f"[--from=cronjob/{RELEASE}-app]"), nightly, by=BY_WORKLOAD).refusal(LOST)


def test_a_client_may_use_the_bases_server_jobs_while_any_of_them_runs(suite):
    servers = [job(name).replace("labels: {", "labels: {role: server, ") for name in ("one", "two")]
    templates = (suite_of(args="[http://server]"), service("server", "role: server"), *servers)
    endings = {"soak-a": "error", "soak-b": "pass", "one": "pass", "two": "running"}
    assert is_whole(suite(*templates, by=BY_WORKLOAD, endings=endings))


def chaos(target):
    spec = f"spec: {{externalTargets: [{target}], selector: {{labelSelectors: {{release: {RELEASE} }} }} }}"
    return other("chaos-mesh.org/v1alpha1", "NetworkChaos", OWN_NAME, spec)


@pytest.mark.parametrize(
    "template",
    [chaos("bus"), chaos(OWN_NAME), policy(OWN_NAME), binding(OWN_NAME)],
    ids=["equal chaos", "other chaos", "equal policy", "equal binding"],
)
def test_what_each_scenario_makes_for_the_whole_release_is_needed_only_once(suite, template):
    assert is_whole(suite(AS_ACCOUNT, ACCOUNT, for_each_test(template)))


def test_another_scenarios_policy_is_needed_if_it_differs(suite):
    rules = 'policyTypes: [{{ eq .name "a" | ternary "Ingress" "Egress" }}]'
    suite(suite_of(), for_each_test(policy(OWN_NAME, rules=rules))).refusal(LOST)


@pytest.mark.parametrize(("home", "admitted"), [("stress", "prod"), ("prod", "stress")])
def test_a_policys_peers_are_in_the_namespace_that_it_names(suite, home, admitted):
    where = {"matchLabels": {"kubernetes.io/metadata.name": admitted}}
    peer = {"namespaceSelector": where, "podSelector": {"matchLabels": {"release": "soak"}}}
    spec = {"podSelector": {"matchLabels": {"app": "db"}}, "ingress": [{"from": [peer]}]}
    soak = suite(suite_of(), beside=samples.manifest("networking.k8s.io/v1", "NetworkPolicy", "db", home, spec=spec))
    if admitted == "stress":
        soak.refusal(LOST)
    else:
        assert is_whole(soak)


def test_a_binding_may_name_an_account_as_a_user(suite):
    as_user = binding("readers").replace("ServiceAccount, name: ", "User, name: system:serviceaccount:stress:")
    proof = suite(AS_ACCOUNT, ACCOUNT, as_user).proof()
    assert "readers-retry1" in proof["diff"]


@pytest.mark.parametrize(("by", "scenario"), [(BY_VALUES, "a"), (BY_WORKLOAD, "soak-a")], ids=["values", "workload"])
def test_a_workload_of_a_kind_that_kustomize_does_not_know_uses_the_copy_of_a_secret(plain, by, scenario):
    version = "jobset.x-k8s.io/v1alpha2"
    pod = f"{{spec: {{containers: [{{name: test, image: busybox, {ASKS_FOR_KEY} }}] }} }}"
    spec = f"spec: {{replicatedJobs: [{{name: all, template: {{spec: {{template: {pod} }} }} }}] }}"
    job_set = other(version, "JobSet", OWN_NAME, "  labels: {scenario: {{ .name }} }\n" + spec)
    files = charts.under_flux(chart(for_each_test(job_set), KEYED_SECRET, values={"tests": entries("a")}))
    failed_job, _pod = samples.job("a", "error", name="soak-a")
    failed = {**failed_job, "apiVersion": version, "kind": "JobSet", "spec": {}}
    proof = plain({**files, CONFIG: config({"scenarios": by})}, failed).proof(only=[scenario])
    assert CLAIM in proof["checks"]


def steps_in_relations(soak):
    """Count the calls that the code for relations makes during a proof."""
    count = 0

    def on_call(frame, event, _argument):
        nonlocal count
        caller = frame.f_back if event == "call" else frame
        count += caller is not None and any(part in caller.f_code.co_filename for part in ("/relations/", "/sharing"))

    sys.setprofile(on_call)
    try:
        assert is_whole(soak)
    finally:
        sys.setprofile(None)
    return count


def test_three_times_the_failures_are_about_three_times_the_work(suite):
    reads = "envFrom: [{configMapRef: {name: {{ .name }} }}]"
    pod = f"serviceAccountName: {OWN_NAME}\n      subdomain: {OWN_NAME}"
    parts = (
        thing("ConfigMap", FIXED_NAME),
        thing("ServiceAccount", OWN_NAME, ""),
        binding(OWN_NAME).replace(f"name: {RELEASE} ", f"name: {OWN_NAME} "),
        service(OWN_NAME, f"job-name: {OWN_NAME}"),
    )
    templates = (suite_of(container=reads, pod=pod, spec=INDEXED), for_each_test("".join(parts)))
    steps = []
    for count in (6, 18):
        names = [f"t{number}" for number in range(count)]
        soak = suite(*templates, tests=names, endings={f"soak-{name}": "error" for name in names})
        steps.append(steps_in_relations(soak))
    assert steps[1] < 3.1 * steps[0]
