"""gitgen never decrypts, and never copies ciphertext. The files here are really encrypted."""

import base64

import pytest
import yaml

from gitgen.core.refusals import RefusalKind
from tests.support import charts, flux
from tests.support.engines import as_cluster
from tests.support.golden import golden
from tests.support.layouts import (
    BASE,
    NAME_REFERENCE,
    OWN,
    PARENT,
    SECRET,
    SYNC,
    TWO,
    argo_files,
    beside,
    config_map,
    from_map,
    plainest,
    ran,
    seen_values,
    template,
)
from tests.support.processes import run
from tests.support.repos import to_yaml
from tests.support.samples import (
    CONFIG,
    URL,
    chart,
    config,
    entries,
    flux_sync,
    git_source,
    helm_release,
    job_template,
    jobs,
    kustomization,
    manifest,
    source,
)
from tests.support.sops import Sops, decrypted_copy

pytestmark = pytest.mark.usefixtures("renderers")
PLAIN = {"db": {"password": "hunter2", "port": 5432}}
RUNNING = jobs(a="error", b="running")
ARGO_RUNNING = jobs(options={"argo": True}, a="error", b="running")
VERDICTS = {"a": "failed/error", "b": "running"}
SHARES = "it shares no object with another release"


@pytest.fixture(scope="module")
def sops(tmp_path_factory):
    return Sops(tmp_path_factory.mktemp("sops"))


def retried(repo, *flags):
    """What was not checked of a retry, whose commit has been found to hold neither ciphertext nor what that hides."""
    (made,) = repo.gitgen("retry", "-o", "json", *flags).json["retries"]
    assert made["scenarios"] == ["a"]
    assert not any(text in repo.git("show") for text in ("ENC[", "hunter2"))
    repo.gitgen("verify")
    return {each["check"]: each["reason"] for each in made["notChecked"]}


def decrypted(repo, sops):
    return decrypted_copy(repo.root, repo.root.parent / "decrypted", sops.key)


def flux_gives(repo, sops):
    """By release, the values that Flux gives Helm. It decrypts before it builds."""
    # `flux build` would mask the Secrets.
    built = list(yaml.safe_load_all(run("kustomize", "build", decrypted(repo, sops) / "lab/apps")))
    secrets = {
        item["metadata"]["name"]: item.get("stringData")
        or {key: base64.b64decode(value).decode() for key, value in item["data"].items()}
        for item in built
        if item["kind"] == "Secret"
    }
    releases = (item for item in built if item["kind"] == "HelmRelease")
    return {release["metadata"]["name"]: flux.values_of(release, built, secrets) for release in releases}


def a_secret(sops):
    secret = manifest("v1", "Secret", "keys", "stress", stringData={"values.yaml": to_yaml(PLAIN)})
    return {
        **beside(values=TWO, valuesFrom=[SECRET]),
        "lab/apps/keys.yaml": sops.encrypt(secret, "^stringData$"),
        PARENT: kustomization("soak.yaml", "keys.yaml"),
    }


def a_secret_in_the_releases_file(sops):
    secret = manifest("v1", "Secret", "keys", "stress", stringData={"values.yaml": to_yaml(PLAIN)})
    return {BASE: sops.encrypt(beside(secret, values=TWO, valuesFrom=[SECRET])[BASE], "^stringData$")}


def a_config_map(sops):
    return {
        **beside(values=TWO, valuesFrom=[from_map("keys")]),
        "lab/apps/keys.yaml": sops.encrypt(config_map("keys", PLAIN), "^data$"),
        PARENT: kustomization("soak.yaml", "keys.yaml"),
    }


def a_generated_secret(sops, **options):
    generator = {"name": "keys", "namespace": "stress", "files": ["values.yaml=keys.enc.yaml"]}
    return {
        **beside(values=TWO, valuesFrom=[SECRET]),
        "lab/apps/keys.enc.yaml": sops.encrypt(PLAIN),
        "lab/apps/names.yaml": {"nameReference": [{**NAME_REFERENCE["nameReference"][0], "kind": "Secret"}]},
        PARENT: kustomization("soak.yaml", secretGenerator=[generator], configurations=["names.yaml"], **options),
    }


def a_generated_secret_with_a_prefix(sops):
    return a_generated_secret(sops, namePrefix="p-")


@pytest.mark.parametrize(
    "layout",
    [a_secret, a_secret_in_the_releases_file, a_config_map, a_generated_secret, a_generated_secret_with_a_prefix],
)
def test_under_flux_the_retry_refers_to_encrypted_values_as_the_base_does(make, sops, layout):
    name = "p-soak" if layout is a_generated_secret_with_a_prefix else "soak"
    repo = make(plainest(layout(sops)), jobs(name, a="error", b="running"))
    assert "keys" in retried(repo)[SHARES]
    assert flux_gives(repo, sops) == {name: {**PLAIN, **TWO}, f"{name}-retry1": {**PLAIN, "scenarios": entries("a")}}


def test_the_hash_that_flux_gives_a_decrypted_secret_is_no_difference(make, sops):
    repo = make(plainest(a_generated_secret(sops)))
    built = yaml.safe_load_all(run("kustomize", "build", decrypted(repo, sops) / "lab/apps"))
    repo.see(RUNNING, next(item for item in built if item["kind"] == "HelmRelease"))
    repo.diagnosis("HelmRelease", "ok")


def naming_the_secret_at(sops, kind, path, base):
    """A generated Secret whose name kustomize also writes into this field."""
    files = a_generated_secret(sops)
    fields = [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}, {"kind": kind, "path": path}]
    names = {"nameReference": [{"kind": "Secret", "version": "v1", "fieldSpecs": fields}]}
    return plainest({**files, "lab/apps/names.yaml": names, BASE: base})


def built_by_flux(repo, sops, kind, folder="lab/apps"):
    built = yaml.safe_load_all(run("kustomize", "build", decrypted(repo, sops) / folder))
    return {item["metadata"]["name"]: item for item in built if item["kind"] == kind}


def test_a_retry_reaches_its_cluster_by_the_generated_secret_that_the_base_uses(make, sops):
    base = helm_release(path=OWN, values=TWO, kubeConfig={"secretRef": {"name": "keys"}})
    repo = make(naming_the_secret_at(sops, "HelmRelease", "spec/kubeConfig/secretRef/name", base), RUNNING)
    retried(repo)
    releases = built_by_flux(repo, sops, "HelmRelease")
    assert releases["soak-retry1"]["spec"]["kubeConfig"] == releases["soak"]["spec"]["kubeConfig"]
    assert releases["soak"]["spec"]["kubeConfig"]["secretRef"]["name"] != "keys"


def test_the_source_of_a_retry_logs_in_by_the_generated_secret_that_the_bases_does(make, sops, tmp_path):
    base = beside(source(secretRef={"name": "keys"}, ref={"branch": "main"}), values=TWO)[BASE]
    repo = make(naming_the_secret_at(sops, "GitRepository", "spec/secretRef/name", base), RUNNING)
    repo.publish(tmp_path / "remote.git")
    retried(repo)
    sources = built_by_flux(repo, sops, "GitRepository")
    assert sources["soak-retry1"]["spec"]["secretRef"] == sources["ops"]["spec"]["secretRef"] != {"name": "keys"}


@pytest.mark.parametrize("is_encrypted", [True, False])
def test_a_source_whose_secret_another_folder_generates_is_not_copied(make, sops, tmp_path, is_encrypted):
    names = {
        "kind": "Secret",
        "version": "v1",
        "fieldSpecs": [{"kind": "GitRepository", "path": "spec/secretRef/name"}],
    }
    generator = {"name": "keys", "namespace": "stress", "files": ["keys.yaml"]}
    sources = {
        "sources/ops.yaml": source(secretRef={"name": "keys"}, ref={"branch": "main"}),
        "sources/keys.yaml": sops.encrypt(PLAIN) if is_encrypted else PLAIN,
        "sources/names.yaml": {"nameReference": [names]},
        "sources/kustomization.yaml": kustomization(
            "ops.yaml", secretGenerator=[generator], configurations=["names.yaml"]
        ),
    }
    repo = make(plainest({**sources, BASE: helm_release(path=OWN, values=TWO)}), RUNNING)
    repo.publish(tmp_path / "remote.git")
    retried(repo)
    assert built_by_flux(repo, sops, "GitRepository") == {}
    assert repo.yaml("lab/apps/soak-retry1/retry.yaml")["pin"]["kind"] != "commit"


def test_values_that_hold_the_name_of_a_generated_secret_are_refused_until_it_has_no_hash(make, sops):
    base = helm_release(path=OWN, values={**TWO, "secretName": "keys"})
    repo = make(naming_the_secret_at(sops, "HelmRelease", "spec/values/secretName", base), RUNNING)
    golden("engines/encrypted-generated-name.txt", repo.refuses("retry", kind=RefusalKind.ENCRYPTED))
    repo.commit({PARENT: {**repo.yaml(PARENT), "generatorOptions": {"disableNameSuffixHash": True}}})
    retried(repo)
    assert flux_gives(repo, sops)["soak-retry1"]["secretName"] == "keys"


def test_an_encrypted_variable_is_not_taken_for_its_value(make, sops):
    variables = manifest("v1", "ConfigMap", "v", "flux-system", data={"DSN": "hunter2"})
    files = {
        **beside(values={**TWO, "dsn": "${DSN}"}),
        "lab/apps/v.yaml": sops.encrypt(variables, "^data$"),
        PARENT: kustomization("soak.yaml", "v.yaml"),
        SYNC: flux_sync(postBuild={"substituteFrom": [from_map("v")]}),
    }
    assert "DSN" in retried(make(plainest(files), RUNNING))[SHARES]


def argo_gives(root, source):
    """The values that Argo CD with helm-secrets gives Helm, for a chart in the repository."""
    helm, values = source["helm"], {}
    for entry in helm.get("valueFiles", ()):
        path = entry.rpartition("://")[2].rpartition("?")[2]
        file = root / path.partition("/")[2] if path[0] in "$/" else root / source["path"] / path
        for each in sorted(file.parent.glob(file.name)):
            values = flux.merged(values, yaml.safe_load(each.read_text()))
    return flux.merged(values, helm.get("valuesObject") or yaml.safe_load(helm.get("values", "{}")))


@pytest.mark.parametrize(
    ("entry", "revision"),
    [
        ("secrets://secrets.yaml", "main"),
        ("secrets://secrets.yaml", "v1.0"),
        ("secrets+age-import:///keys/age.txt?secrets.yaml", "main"),
        ("secrets.yaml", "main"),
        ("secret*.yaml", "main"),
        ("$keys/charts/own/secrets.yaml", "main"),
    ],
)
def test_under_argo_cd_the_retry_refers_to_an_encrypted_file_and_each_layer_still_wins(make, sops, entry, revision):
    below = {**TWO, "db": {"password": "changeme", "host": "below"}}
    source = git_source(
        path="charts/own", revision=revision, valueFiles=["/below.yaml", entry], valuesObject={"db": {"port": 1}}
    )
    ref = [{"repoURL": URL, "targetRevision": "main", "ref": "keys"}] if entry.startswith("$") else []
    needs_it = chart(job_template(), '{{ $_ := required "a password" .Values.db.password }}')
    files = {**needs_it, "below.yaml": below, "charts/own/secrets.yaml": sops.encrypt(PLAIN)}
    repo = make(argo_files({"sources": [source, *ref]}, **files), ARGO_RUNNING)
    repo.git("tag", "v1.0")
    assert repo.verdicts() == VERDICTS
    assert "secrets.yaml" in retried(repo)[SHARES]

    spec, root = repo.yaml("lab/apps/soak-retry1.yaml")["spec"], decrypted(repo, sops)
    own, *refs = spec.get("sources") or [spec["source"]]
    (job,) = template(root, "charts/own", "soak-retry1", argo_gives(root, own))
    assert seen_values(job) == {"db": {"password": "hunter2", "host": "below", "port": 1}}
    assert argo_gives(root, own)["db"] == argo_gives(root, source)["db"]
    assert refs == ref


def with_secrets(make, sops, secrets, files, **helm):
    """An Application with an encrypted file, whose Jobs in the cluster hold what that hides."""
    source = git_source(path="charts/own", valueFiles=["secrets://secrets.yaml"], valuesObject=TWO, **helm)
    repo = make(argo_files({"source": source}, **files, **{"charts/own/secrets.yaml": sops.encrypt(secrets)}))
    repo.see(ran(repo, {**TWO, **secrets}, path=OWN, a="error", b="running"))
    return repo


def test_a_decrypted_value_in_the_workload_that_failed_is_named_and_stays_out(make, sops):
    files = chart(job_template().replace("image: busybox", "image: busybox, args: [{{ $.Values.db.password }}]"))
    repo = with_secrets(make, sops, PLAIN, files)
    assert "args[0]" in retried(repo)["it was compared with the workloads that failed"]
    assert repo.yaml("lab/apps/soak-retry1/values.yaml") == {"scenarios": entries("a")}


def test_nothing_replaces_an_encrypted_list_in_order_to_change_one_item(make, sops):
    parameters = [{"name": "users[0].host", "value": "db"}]
    repo = with_secrets(make, sops, {"users": [PLAIN["db"]]}, {}, parameters=parameters)
    repo.refuses("retry", "--set", "/users[0].port=1", kind=RefusalKind.ENCRYPTED)
    retried(repo)
    assert "users" not in repo.yaml("lab/apps/soak-retry1/values.yaml")
    assert repo.yaml("lab/apps/soak-retry1.yaml")["spec"]["sources"][0]["helm"]["parameters"] == parameters


def test_an_encrypted_file_parameter_stays_a_file_parameter(make, sops):
    parameters = [{"name": "tls.key", "path": "secrets://key.yaml"}]
    source = git_source(path="charts/own", valuesObject=TWO, fileParameters=parameters)
    repo = make(argo_files({"source": source}, **{"charts/own/key.yaml": sops.encrypt(PLAIN)}), ARGO_RUNNING)
    assert "tls.key" in retried(repo)[SHARES]
    assert repo.yaml("lab/apps/soak-retry1.yaml")["spec"]["sources"][0]["helm"]["fileParameters"] == parameters


@pytest.mark.parametrize(
    "arguments",
    ["[]", "[{{ $.Values.db.password | b64enc }}]", "[{{ if eq $.Values.db.password `hunter2` }}a{{ end }}]"],
)
def test_a_retry_by_workload_commits_no_stand_in_for_an_encrypted_value(make, sops, arguments):
    password = "{{ $.Values.db.password | b64enc }}"
    secret = charts.thing("Secret", "keys", f"data: {{password: {password} }}")
    files = charts.under_argo(chart(charts.job("a", arguments), secret))
    files[BASE]["spec"]["sources"][0]["helm"] = {"valueFiles": ["secrets://secrets.yaml"]}
    files |= {CONFIG: config({"scenarios": {"by": "workload"}}), "charts/own/secrets.yaml": sops.encrypt(PLAIN)}
    repo = make(files)
    repo.see(as_cluster({"soak": template(repo.root, OWN, "soak", PLAIN)}, {"a": "error"}, argo=True))
    if arguments == "[]":
        assert "secrets.yaml" in retried(repo)[SHARES]
    else:
        repo.refuses("retry", kind=RefusalKind.ENCRYPTED)


def inline(sops, only="^password$"):
    return plainest({BASE: sops.encrypt(helm_release(path=OWN, values={**TWO, **PLAIN, "run": 1}), only)}), RUNNING


def all_inline_values(sops):
    return inline(sops, "^values$")


def a_patch(sops):
    patch = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "soak", "stress", spec={"values": PLAIN})
    files = {
        "lab/apps/patch.yaml": sops.encrypt(patch, "^values$"),
        PARENT: kustomization("soak.yaml", patches=[{"path": "patch.yaml"}]),
    }
    return plainest(files), RUNNING


def a_values_file(sops, only="^password$"):
    source = git_source(path="charts/own", valueFiles=["secrets://all.yaml"])
    return argo_files({"source": source}, **{"charts/own/all.yaml": sops.encrypt({**TWO, **PLAIN}, only)}), ARGO_RUNNING


def a_whole_values_file(sops):
    return a_values_file(sops, None)


@pytest.mark.parametrize("layout", [inline, all_inline_values, a_patch, a_values_file, a_whole_values_file])
def test_encrypted_values_among_those_to_copy_are_refused_and_status_and_why_still_work(make, sops, layout):
    files, objects = layout(sops)
    repo = make(files, objects)
    assert repo.verdicts() == VERDICTS
    assert [each["name"] for each in repo.gitgen("why", "soak", "-o", "json").json["scenarios"]] == ["a", "b"]
    for flags in ([], ["--no-render"], ["--set", "/db.password=other"]):
        message = repo.refuses("retry", *flags, kind=RefusalKind.ENCRYPTED)
        assert "valuesFrom" in message or "secrets://" in message
    assert "SOPS" in repo.gitgen("doctor", code=1).out
    repo.gitgen("finish", "soak")
    assert "ENC[" not in repo.git("show") + repo.gitgen("snapshot").out


def test_a_scenario_whose_name_is_encrypted_and_whose_job_is_gone_has_not_passed(plain, sops):
    suite = plain(all_inline_values(sops)[0], jobs(a="pass"))
    assert suite.verdicts() == {"a": "passed", "encrypted-1": "missing"}


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
def test_scenarios_in_an_encrypted_object_are_judged_from_the_cluster_and_not_retried(make, sops, kind):
    data = {"stringData" if kind == "Secret" else "data": {"values.yaml": to_yaml({**TWO, **PLAIN})}}
    files = {
        **beside(valuesFrom=[{"kind": kind, "name": "keys"}]),
        "lab/apps/keys.yaml": sops.encrypt(manifest("v1", kind, "keys", "stress", **data), "^(data|stringData)$"),
        PARENT: kustomization("soak.yaml", "keys.yaml"),
    }
    repo = make(plainest(files), RUNNING)
    assert repo.verdicts() == VERDICTS
    golden("engines/encrypted-scenario-names.txt", repo.gitgen("why", "soak").err)
    repo.refuses("retry", kind=RefusalKind.ENCRYPTED)


def test_start_does_not_edit_an_encrypted_file(make, sops):
    files = inline(sops)[0] | chart(job_template(suffix="-{{ $.Release.Name }}-{{ $.Values.run }}"))
    repo = make(files, jobs(a="pass", b="pass"))
    repo.refuses("start", "soak", kind=RefusalKind.ENCRYPTED)
