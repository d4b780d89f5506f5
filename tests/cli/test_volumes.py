"""`finish` keeps the retries' PersistentVolumeClaims, unless it is told to delete them."""

import pytest
import yaml

from gitgen import api
from gitgen.core.errors import Unavailable
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import helm
from tests.support import charts, samples
from tests.support.charts import RELEASE
from tests.support.golden import golden
from tests.support.layouts import BASE, OWN, PARENT, SECRET, SYNC
from tests.support.samples import CONFIG, config, helm_release
from tests.support.volumes import RESULTS, SPEC, chart_with, claim

pytestmark = pytest.mark.usefixtures("renderers")
both_engines = pytest.mark.parametrize("engine", ["flux", "argo"])
FOLDER = "lab/apps/soak-retry1"
RECORD = f"{FOLDER}/retry.yaml"
MANIFEST = {"flux": f"{FOLDER}/helmrelease.yaml", "argo": f"{FOLDER}.yaml"}
EMPTIED = {"flux": f"{FOLDER}-emptied/helmrelease.yaml", "argo": f"{FOLDER}-emptied.yaml"}
INSTANCE = "app.kubernetes.io/instance"
OWN_CLAIM = "soak-retry1-results"
DELETE = "kubectl -n stress delete pvc"
KEPT = {"retry": "soak-retry1", "kept": [OWN_CLAIM], "deleteWith": [f"{DELETE} {OWN_CLAIM}"]}
BY_LABEL = f"{DELETE} -l helm.toolkit.fluxcd.io/name=soak-retry1,helm.toolkit.fluxcd.io/namespace=stress"
WITH_A_SECRET = {BASE: helm_release(path=OWN, valuesFrom=[SECRET])}


@pytest.fixture
def retried(make):
    """A repository in which a has failed and its retry has passed."""

    def retried(engine, *templates, by="values", files=None, options=(), release=None):
        under = charts.under_argo if engine == "argo" else charts.under_flux
        settings = {CONFIG: config({"scenarios": {"by": by}, **(release or {})})}
        repo = make({**under(chart_with(*templates)), **settings, **(files or {})})

        def job(scenario, how, release, **times):
            return samples.job(scenario, how, release, argo=engine == "argo", name=f"{scenario}-{release}", **times)

        repo.job = job
        repo.base = job("a", "error", "soak") + job("b", "pass", "soak")
        repo.see(repo.base)
        repo.retry(*options)
        repo.see(repo.base, job("a", "pass", "soak-retry1", start=200, end=300))
        return repo

    return retried


@pytest.fixture
def lose_helm(monkeypatch):
    def missing():
        raise Unavailable("helm is not installed")

    return lambda: monkeypatch.setattr(helm, "program", missing)


def finished(repo, *options):
    """Finish the run, and give what its record says of the retries' claims."""
    repo.gitgen("finish", "soak", *options)
    return repo.yaml(repo.git("ls-files", "*-finish.yaml").split()[-1]).get("volumes", [])


def take_the_mark_off(repo, engine):
    manifest = repo.yaml(MANIFEST[engine])
    if engine == "flux":
        del manifest["spec"]["postRenderers"]
    else:
        manifest["spec"]["sources"].pop()
    repo.commit({MANIFEST[engine]: manifest})


def as_an_earlier_release_wrote_it(repo, engine):
    take_the_mark_off(repo, engine)
    record = {key: value for key, value in repo.yaml(RECORD).items() if not key.startswith("volumes")}
    repo.commit({RECORD: record, **dict.fromkeys(repo.git("ls-files", f"{FOLDER}/volumes").split())})


def next_run(repo, **endings):
    """Show the cluster in a later run, whose jobs ended so."""
    later = [repo.job(scenario, how, "soak", start=1000, end=1100) for scenario, how in endings.items()]
    for job, pod in later:
        job["metadata"]["uid"] = pod["metadata"]["ownerReferences"][0]["uid"] = f"next-{job['metadata']['uid']}"
    repo.see(*later)


# Keeping


@both_engines
@pytest.mark.parametrize("by", ["values", "workload"])
def test_finish_keeps_and_names_the_retrys_claim_and_says_nothing_of_the_one_it_shares(retried, engine, by):
    shared = [claim("shared")] if (engine, by) != ("argo", "values") else []
    repo = retried(engine, RESULTS, *shared, by=by)
    record = repo.yaml(RECORD)
    assert record["volumes"] == [{"name": OWN_CLAIM, "namespace": "stress", "fate": "marked"}]
    assert "differences" not in record
    assert finished(repo) == [KEPT]
    assert f"{DELETE} {OWN_CLAIM}" in repo.git("log", "-1")
    assert not repo.git("ls-files", f"{FOLDER}/volumes", f"{FOLDER}-emptied*", MANIFEST[engine])


@both_engines
def test_what_a_retry_adds_and_what_finish_prints(retried, engine):
    repo = retried(engine, RESULTS)
    if engine == "flux":
        golden("volumes/flux-mark.yaml", yaml.safe_dump(repo.yaml(MANIFEST[engine])["spec"]["postRenderers"]))
    else:
        golden("volumes/argo-claims.yaml", repo.text(f"{FOLDER}/volumes/claims.yaml"))
    golden("volumes/kept.txt", "".join(repo.gitgen("finish", "soak").out.splitlines(keepends=True)[3:]))


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_the_pull_request_names_the_claim_and_the_command(retried, forge):
    repo = retried("flux", RESULTS, files={CONFIG: config(forge={"type": forge.kind})})
    repo.publish(forge)
    repo.gitgen("finish", "soak", "--pr")
    (pull,) = forge.pulls()
    assert f"{DELETE} {OWN_CLAIM}" in pull["body"]


@both_engines
def test_a_chart_without_claims_gets_no_noise_and_finishes_without_helm(retried, engine, lose_helm):
    repo = retried(engine)
    assert not repo.git("log", "-1", "--format=", "-i", "-G", "volume|claim", "--name-only")
    lose_helm()
    assert finished(repo) == []


@both_engines
def test_a_claim_that_the_chart_marks_itself_is_named_too(retried, engine):
    repo = retried(engine, claim(f"{RELEASE}-results", "{helm.sh/resource-policy: keep}"))
    assert not repo.git("ls-files", f"{FOLDER}/volumes")
    assert finished(repo) == [KEPT]


def test_the_mark_joins_the_sync_options_that_a_claim_has(retried):
    repo = retried("argo", claim(f"{RELEASE}-results", "{argocd.argoproj.io/sync-options: Prune=false}"))
    annotations = repo.yaml(f"{FOLDER}/volumes/claims.yaml")["metadata"]["annotations"]
    assert annotations == {"argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}
    assert finished(repo, "--delete-volumes") == [KEPT]


def stateful_set(name, more=""):
    templates = f"volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {SPEC} }}]"
    server = charts.server(name).replace("Deployment", "StatefulSet")
    return server.replace("spec: {selector", f"spec: {{replicas: 2, {templates}, {more} selector")


def test_claims_that_kubernetes_makes_are_named_with_what_becomes_of_them(retried):
    scratch = stateful_set(f"{RELEASE}-cache", "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},")
    ephemeral = f"volumes: [{{name: tmp, ephemeral: {{volumeClaimTemplate: {{spec: {SPEC} }} }} }}], containers"
    web = charts.server(f"{RELEASE}-web").replace("containers", ephemeral)
    repo = retried("flux", stateful_set(f"{RELEASE}-db"), scratch, web)
    golden("volumes/made-by-kubernetes.txt", repo.gitgen("finish", "soak", "--delete-volumes", "--dry-run").err)
    (volumes,) = finished(repo)
    assert volumes["kept"] == ["data-soak-retry1-db-0", "data-soak-retry1-db-1"]
    assert volumes["deleted"] == ["soak-retry1-web-*-tmp", "data-soak-retry1-cache-0", "data-soak-retry1-cache-1"]


@both_engines
def test_a_claim_that_is_a_hook_is_kept_and_no_commit_can_delete_it(retried, engine):
    gone_by_now = claim(f"{RELEASE}-tmp", "{helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}")
    repo = retried(engine, claim(f"{RELEASE}-results", "{helm.sh/hook: pre-install}"), gone_by_now)
    assert finished(repo, "--delete-volumes") == [KEPT]


@pytest.mark.parametrize(
    "template",
    [charts.each("if .Values.token", RESULTS), "{{ with .Values.extra }}{{ toYaml . }}{{ end }}"],
    ids=["by a switch", "as a whole"],
)
def test_under_flux_a_claim_that_only_a_secret_brings_about_is_kept(retried, template):
    repo = retried("flux", template, files=WITH_A_SECRET)
    assert finished(repo) == [{"retry": "soak-retry1", "deleteWith": [BY_LABEL]}]


def test_under_flux_a_claim_with_a_random_name_is_kept(retried):
    repo = retried("flux", claim(f"{RELEASE}-{{{{ randAlphaNum 9 | lower }}}}"))
    assert finished(repo) == [{"retry": "soak-retry1", "kept": ["soak-retry1*"], "deleteWith": [BY_LABEL]}]


def test_under_flux_a_retry_that_was_never_rendered_keeps_its_claims(retried, lose_helm):
    lose_helm()
    repo = retried("flux", RESULTS, options=["--no-render"])
    assert finished(repo) == [{"retry": "soak-retry1", "deleteWith": [BY_LABEL]}]


@both_engines
def test_without_helm_the_record_names_the_claims(retried, engine, lose_helm):
    repo = retried(engine, RESULTS)
    lose_helm()
    assert finished(repo) == [KEPT]


def test_a_later_retry_is_warned_of_a_kept_claim_whose_name_it_wants(retried):
    named_by_a_value = claim("{{ .Values.claim | default .Release.Name }}")
    repo = retried("flux", named_by_a_value, release={"retryValues": {"claim": "for-retries"}})
    command = f"{DELETE} for-retries"
    assert command not in str(repo.yaml(RECORD)["notes"])
    assert finished(repo, "--delete-volumes")[0]["kept"] == ["for-retries"]
    next_run(repo, a="error", b="pass")
    repo.retry()
    assert command in str(repo.yaml("lab/apps/soak-retry2/retry.yaml")["notes"])


# Refusing


@both_engines
def test_a_retry_of_an_earlier_release_is_removed_only_with_delete_volumes(retried, engine):
    repo = retried(engine, RESULTS)
    as_an_earlier_release_wrote_it(repo, engine)
    golden("volumes/earlier-release.txt", repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES))
    assert finished(repo, "--delete-volumes") == [{"retry": "soak-retry1", "deleted": [OWN_CLAIM]}]


def test_a_retry_of_an_earlier_release_that_may_have_claims_is_not_removed_unseen(retried, lose_helm):
    repo = retried("flux", charts.each("if .Values.token", RESULTS), files=WITH_A_SECRET)
    as_an_earlier_release_wrote_it(repo, "flux")
    repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES)
    lose_helm()
    repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES)


def test_a_retry_of_an_earlier_release_finishes_if_its_values_make_no_claim(retried):
    repo = retried("flux", charts.each("if .Values.persistence", RESULTS))
    as_an_earlier_release_wrote_it(repo, "flux")
    assert finished(repo) == []


@both_engines
def test_a_mark_that_a_reviewer_took_off_is_missed_with_or_without_helm(retried, engine, lose_helm):
    repo = retried(engine, RESULTS)
    take_the_mark_off(repo, engine)
    repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES)
    lose_helm()
    repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES)


@pytest.mark.parametrize(
    ("template", "options"),
    [(RESULTS, ["--no-render"]), (claim(f"{RELEASE}-{{{{ randAlphaNum 9 | lower }}}}"), [])],
    ids=["not rendered", "random name"],
)
def test_under_argo_a_claim_that_could_not_be_copied_is_not_lost(retried, template, options):
    repo = retried("argo", template, options=options)
    repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES)


def test_a_stateful_sets_claim_is_not_left_to_an_argo_cd_that_tracks_by_label(retried):
    by_instance = stateful_set(f"{RELEASE}-db").replace(f"server: {RELEASE}-db", f"{INSTANCE}: {RELEASE}")
    repo = retried("argo", by_instance)
    repo.gitgen("finish", "soak", "--dry-run")
    objects = repo.base + repo.job("a", "pass", "soak-retry1", start=200, end=300)
    for job in (item for item in objects if item["kind"] == "Job"):
        application, _, _ = job["metadata"].pop("annotations")["argocd.argoproj.io/tracking-id"].partition(":")
        job["metadata"]["labels"][INSTANCE] = application
    repo.see(objects)
    repo.refuses("finish", "soak", kind=RefusalKind.VOLUMES)


def test_an_unmarked_claim_that_the_base_has_taken_over_is_never_deleted(retried):
    repo = retried("flux", claim("{{ .Values.claim | default .Release.Name }}"), options=["--set", "/claim=big"])
    as_an_earlier_release_wrote_it(repo, "flux")
    repo.commit({BASE: helm_release(path=OWN, values={"claim": "big"})})
    repo.refuses("finish", "soak", "--delete-volumes", kind=RefusalKind.SHARED_OBJECT)


def test_verify_notices_an_edit_that_misses_the_copy_of_a_claim_or_takes_its_mark_off(retried):
    repo = retried("argo", RESULTS)
    values = f"{FOLDER}/values.yaml"
    repo.commit({values: {**repo.yaml(values), "size": "2Gi"}})
    (retry,) = repo.gitgen("verify", "-o", "json", code=1).json["retries"]
    assert [finding["kind"] for finding in retry["findings"]] == [RefusalKind.OVERRIDDEN]
    repo.edit(f"{FOLDER}/volumes/claims.yaml", "1Gi", "2Gi")
    warnings = set(repo.gitgen("verify").err.splitlines())
    take_the_mark_off(repo, "argo")
    (new_warning,) = set(repo.gitgen("verify").err.splitlines()) - warnings
    assert OWN_CLAIM in new_warning


# Deleting


@both_engines
@pytest.mark.parametrize("by", ["values", "workload"])
def test_an_emptied_retry_is_no_retry_and_goes_with_the_next_runs_finish(retried, engine, by):
    repo = retried(engine, RESULTS, by=by)
    before = repo.head
    assert finished(repo, "--delete-volumes") == [{"retry": "soak-retry1", "deleted": [OWN_CLAIM], "emptied": True}]
    assert repo.yaml(EMPTIED[engine])["metadata"]["name"] == "soak-retry1"
    assert not repo.git("ls-files", MANIFEST[engine])
    repo.gitgen("verify", "--strict", "--against", before)
    repo.see(repo.base)
    assert set(repo.verdicts().values()) == {"passed"}

    repo.gitgen("finish", "soak")
    assert repo.git("ls-files", EMPTIED[engine])
    next_run(repo, a="pass", b="pass")
    repo.gitgen("finish", "soak")
    left = set(repo.git("ls-files", f"{FOLDER}*").split())
    assert left - {f"{FOLDER}/kustomization.yaml"} == {RECORD}
    if engine == "flux":
        assert repo.yaml(PARENT)["resources"] == ["soak.yaml"]


CLEAN_UP = charts.job(f"{RELEASE}-clean-up", metadata="annotations: {helm.sh/hook: pre-delete}")
LASTING = charts.thing("ConfigMap", f"{RELEASE}-key", "  annotations: {helm.sh/resource-policy: keep}")


@pytest.mark.parametrize(("engine", "other"), [("flux", CLEAN_UP), ("argo", LASTING)], ids=["hook", "lasting"])
def test_where_emptying_would_do_more_or_less_than_a_removal_the_claim_is_not_deleted(retried, engine, other):
    assert finished(retried(engine, RESULTS, other), "--delete-volumes") == [KEPT]


def test_under_a_parent_that_prunes_nothing_even_an_unmarked_claim_needs_emptying(retried):
    repo = retried("flux", RESULTS, files={SYNC: samples.flux_sync(prune=False)})
    as_an_earlier_release_wrote_it(repo, "flux")
    assert finished(repo, "--delete-volumes") == [{"retry": "soak-retry1", "deleted": [OWN_CLAIM], "emptied": True}]


def test_a_retry_that_a_patch_would_give_its_jobs_back_is_not_emptied(retried):
    repo = retried("flux", RESULTS)
    undo = {
        "target": {"labelSelector": "gitgen/retry,!gitgen/retry-of"},
        "patch": "- {op: remove, path: /spec/postRenderers}",
    }
    repo.commit({PARENT: {**repo.yaml(PARENT), "patches": [undo]}})
    assert finished(repo, "--delete-volumes") == [KEPT]


def test_a_claim_that_an_upgrade_would_rename_is_not_said_to_be_deleted(retried):
    repo = retried("flux", claim(f"{RELEASE}-{{{{ .Release.Revision }}}}"))
    (volumes,) = finished(repo, "--delete-volumes")
    assert (volumes["kept"], volumes.get("deleted")) == (["soak-retry1-1"], None)


def test_a_marked_claim_that_the_base_has_taken_over_is_left_alone(retried):
    taken = claim("{{ .Values.claim | default .Release.Name }}")
    repo = retried("flux", RESULTS, taken, options=["--set", "/claim=soak-retry1-big"])
    repo.commit({BASE: helm_release(path=OWN, values={"claim": "soak-retry1-big"})})
    assert finished(repo, "--delete-volumes") == [KEPT]


def test_a_suspended_retrys_claim_is_not_said_to_be_deleted(retried):
    repo = retried("flux", RESULTS)
    manifest = repo.yaml(MANIFEST["flux"])
    repo.commit({MANIFEST["flux"]: {**manifest, "spec": {**manifest["spec"], "suspend": True}}})
    assert finished(repo, "--delete-volumes") == [KEPT]


def test_without_helm_the_api_says_what_it_did_not_delete_and_so_does_a_second_finish(retried, lose_helm):
    repo = retried("flux", RESULTS)
    lose_helm()
    scope = api.Scope(repo.root, "soak", snapshot=repo.cluster_flags[1])
    golden("volumes/not-deleted.txt", "\n".join(api.finish(scope, delete_volumes=True).message.splitlines()[2:-5]))
    again = api.finish(scope, delete_volumes=True)
    assert again.action is api.Action.NOTHING
    assert again.message.splitlines()[-1] == f"{DELETE} {OWN_CLAIM}"
