"""A retry is pinned to the chart that was proven, in each layout, or says why it is not.

What an engine would run is worked out with `flux build` and Helm, not with gitgen's code.
"""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import engines, samples
from tests.support.golden import golden, lines_with
from tests.support.layouts import BASE, OWN, PARENT, SYNC, seen_values
from tests.support.new_files import new_yaml
from tests.support.pinning import BOOTSTRAP, CHART, GROWN_CHART, RETRY, SYSTEM, under_argo, under_flux
from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import Repo, to_yaml
from tests.support.samples import (
    CONFIG,
    application,
    config,
    flux_sync,
    git_source,
    helm_release,
    jobs,
    kustomization,
    manifest,
    source,
)
from tests.support.web import Files, Registry

pytestmark = pytest.mark.usefixtures("renderers")

FAILED = jobs(a="error", b="running")
FAILED_UNDER_ARGO = jobs(options={"argo": True}, a="error", b="running")
KEY = {"secretRef": {"name": "key"}}


@pytest.fixture
def url(tmp_path):
    """That of the remote which `published` pushes to."""
    return f"file://{tmp_path}/remote.git"


@pytest.fixture
def published(make, tmp_path):
    def published(files, *objects):
        is_argo = "root.yaml" in files
        repo = make(files, FAILED_UNDER_ARGO if is_argo else FAILED, *objects)
        repo.publish(tmp_path / "remote.git")
        return repo

    return published


def push(repo, files):
    repo.commit(files)
    repo.git("push", "-q")
    return repo.head


def retry(repo, *flags):
    (made,) = repo.gitgen("retry", "-o", "json", *flags).json["retries"]
    return made


def pin_of(repo):
    return retry(repo, "--dry-run")["pin"]


def at(commit):
    return {"kind": "commit", "revision": commit}


def main_source(proof):
    spec = new_yaml(proof, f"{RETRY}.yaml")["spec"]
    return spec.get("source") or spec["sources"][0]


# A chart in this repository


@pytest.mark.parametrize(
    ("files", "runs", "kind"),
    [
        (under_flux, engines.under_flux, "commit"),
        (lambda url: under_flux(url, verify=KEY), engines.under_flux, "copy"),
        (under_argo, engines.under_argo, "copy"),
        (lambda url: under_argo(url, recurse=True), engines.under_argo, "none"),
    ],
    ids=["flux", "flux, with signatures", "argo", "argo, under a parent that recurses"],
)
def test_a_later_default_scenario_misses_a_pinned_retry_and_an_edit_reaches_it(published, url, files, runs, kind):
    need("flux")
    repo = published(files(url))
    before = set(repo.git("ls-files").split())
    made = retry(repo)
    assert (made["pin"]["kind"], made["pin"]) == (kind, repo.yaml(f"{RETRY}/retry.yaml")["pin"])
    repo.commit({f"{RETRY}/values.yaml": repo.text(f"{RETRY}/values.yaml") + "reviewed: true\n"})
    repo.gitgen("verify")

    repo.commit(GROWN_CHART)
    objects = runs(repo)["soak-retry1"]
    assert engines.names(objects) == ["a-soak-retry1-1", *(["new-soak-retry1-1"] if kind == "none" else [])]
    assert seen_values(objects[0]) == {"reviewed": True}

    options = {"argo": runs is engines.under_argo}
    repo.see(jobs(options=options, a="error", b="pass", new="pass"), jobs("soak-retry1", options, a="pass"))
    repo.gitgen("finish", "soak")
    left = {path for path in repo.git("ls-files", RETRY).split() if path not in before}
    assert left <= {f"{RETRY}/retry.yaml", f"{RETRY}/kustomization.yaml"}


def test_no_unrelated_commit_changes_the_plan_whether_it_is_pushed_or_not(published, url):
    repo = published(under_flux(url))
    last_change = push(repo, {"charts/own/README.md": "About"})
    first = retry(repo, "--dry-run")
    push(repo, {"README.md": "Unrelated"})
    repo.commit({"NOTES.md": "Unrelated, and not pushed"})
    assert first["pin"] == at(last_change)
    assert retry(repo, "--dry-run") == first


def test_the_commit_is_the_merge_and_not_one_of_a_branch_that_may_be_squashed(published, url):
    repo = published(under_flux(url))
    repo.git("checkout", "-q", "-b", "topic")
    repo.commit({"charts/own/README.md": "About"})
    repo.git("push", "-q", "-u", "origin", "topic")
    assert pin_of(repo)["kind"] == "copy"
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    merge = repo.head
    push(repo, {"README.md": "Unrelated"})
    assert pin_of(repo) == at(merge)


@pytest.mark.parametrize("path", ["lab/soak.values", "charts/inner/values.yaml", "charts/.sourceignore"])
def test_the_commit_holds_all_that_the_chart_is_made_from(published, url, path):
    dependency = {"name": "inner", "version": "0.1.0", "repository": "file://../inner"}
    files = under_flux(url, template={"valuesFiles": ["charts/own/values.yaml", "lab/soak.values"]})
    files["charts/own/Chart.yaml"] = {**files["charts/own/Chart.yaml"], "dependencies": [dependency]}
    repo = published({**files, **samples.chart(name="inner"), "lab/soak.values": {"x": 1}})
    last_change = push(repo, {path: "x: 2\n"})
    push(repo, {"README.md": "Unrelated"})
    assert pin_of(repo) == at(last_change)


def test_a_shallow_clone_makes_the_same_retry_and_verifies_it_with_its_own_settings(published, url, tmp_path):
    repo = published(under_flux(url))
    push(repo, {"README.md": "Unrelated"})
    planned = retry(repo, "--dry-run")
    made = retry(repo.clone(tmp_path / "pushes", "--depth=1"), "--push")
    assert (made["pin"], made["message"]) == (planned["pin"], planned["message"])

    verifies = repo.clone(tmp_path / "verifies", "--depth=1")
    # As with a CI job's token, only the clone's own settings lead to the remote.
    verifies.git("config", "remote.origin.url", "ci:remote.git")
    verifies.git("config", f"url.file://{tmp_path}/.insteadOf", "ci:")
    verifies.gitgen("verify")


@pytest.mark.parametrize("files", [under_flux, lambda url: under_argo(url, pinByCommit=True)], ids=["flux", "argo"])
def test_a_later_retry_gets_the_bases_chart_and_not_the_pin_of_the_one_before(published, url, files):
    repo = published(files(url))
    first = retry(repo, "--push")
    newer = push(repo, {"charts/own/README.md": "About"})
    options = {"argo": files is not under_flux}
    repo.see(jobs(options=options, a="error", b="running"), jobs("soak-retry1", options, a="error"))
    second = retry(repo)
    assert (first["pin"]["kind"], second["pin"], second["differences"]) == ("commit", at(newer), first["differences"])
    assert "chart" not in repo.yaml("lab/apps/soak-retry2/retry.yaml")


def test_verify_finds_a_pin_that_someone_took_out(published, url):
    repo = published(under_flux(url))
    retry(repo)
    unpinned = repo.yaml(f"{RETRY}/helmrelease.yaml")
    unpinned["spec"]["chart"]["spec"]["sourceRef"] = SYSTEM
    repo.commit({f"{RETRY}/helmrelease.yaml": unpinned})
    (verified,) = repo.gitgen("verify", "-o", "json", code=1).json["retries"]
    assert [(each["kind"], each["file"]) for each in verified["findings"]] == [
        (RefusalKind.OVERRIDDEN, f"{RETRY}/helmrelease.yaml")
    ]


@pytest.mark.parametrize("forge", ["github"], indirect=True)
@pytest.mark.parametrize("kind", ["commit", "copy", "none"])
def test_the_dry_run_and_the_pull_request_say_what_pins_a_retry_or_why_nothing_does(make, forge, kind):
    files = under_argo(recurse=kind != "copy")
    files[CONFIG] = config({"pinByCommit": kind == "commit"}, forge={"type": forge.kind})
    repo = make(files, FAILED_UNDER_ARGO)
    repo.publish(forge)
    printed, _, diff = repo.gitgen("retry", "--dry-run").out.partition("\n--- ")
    copies = [line for line in diff.splitlines() if line.startswith("copy ")]
    repo.gitgen("retry", "--pr")
    push(repo, {"README.md": "Unrelated"})
    assert retry(repo, "--pr")["action"] == "unchanged"
    _marker, _, body = forge.pulls()[0]["body"].partition("-->")
    opening = lines_with(body, "Pinned", "pinned", "pins")
    said = "\n".join([printed, *copies, opening])
    golden(f"pinning/{kind}.txt", said.replace(repo.git("rev-parse", "HEAD~"), "COMMIT"))


# Flux's sources


def patch_for(kind, path, value):
    return {"target": {"kind": kind}, "patch": to_yaml([{"op": "add", "path": path, "value": value}])}


def test_a_copy_of_the_source_stays_beside_its_secret_under_a_name_that_no_other_namespace_has(published, url):
    kept = {**KEY, "ignore": "*.md\n", "include": [{"repository": {"name": "docs"}}]}
    repo = published(under_flux(url, sparseCheckout=["charts", "lab", "later"], suspend=False, **kept))
    commit = repo.head
    push(repo, {"later/README.md": "Flux fails a sparse checkout of a folder that the commit lacks."})
    proof = retry(repo, "--dry-run")
    copy = new_yaml(proof, f"{RETRY}/source.yaml")
    assert (copy["metadata"]["namespace"], copy["metadata"]["name"]) == ("flux-system", "stress-soak-retry1")
    assert copy["spec"] == {
        **kept,
        "url": url,
        "interval": "24h",
        "ref": {"branch": "main", "commit": commit},
        "sparseCheckout": ["charts", "lab"],
    }
    reference = new_yaml(proof, f"{RETRY}/helmrelease.yaml")["spec"]["chart"]["spec"]["sourceRef"]
    assert reference == {**SYSTEM, "name": "stress-soak-retry1"}


def test_a_copy_of_the_source_has_what_its_own_folder_patches_in(published, url):
    patch = patch_for("GitRepository", "/spec/provider", "azure")
    repo = published(
        {**under_flux(url), "lab/flux-system/kustomization.yaml": kustomization("gotk-sync.yaml", patches=[patch])}
    )
    assert new_yaml(retry(repo, "--dry-run"), f"{RETRY}/source.yaml")["spec"]["provider"] == "azure"


BACK_TO_MAIN = patch_for("GitRepository", "/spec/ref", {"branch": "main"})
SAME_CHART = patch_for("HelmRelease", "/spec/chart/spec", {"chart": OWN, "sourceRef": SYSTEM})
# Each is what the source has, the files that differ, and the pin that is left.
NO_COMMIT = {
    "the overlay moves the source": (KEY, {PARENT: kustomization("soak.yaml", namespace="stress")}, "copy"),
    "a tenant's account": (KEY, {SYNC: flux_sync(sourceRef=SYSTEM, serviceAccountName="tenant")}, "copy"),
    "an unknown Kustomization": (KEY, {SYNC: None}, "copy"),
    "a patch for every source": ({}, {PARENT: kustomization("soak.yaml", patches=[BACK_TO_MAIN])}, "copy"),
    "a source of the retry's name": ({}, {"other.yaml": source(name="soak-retry1")}, "copy"),
    "a patch for every chart": ({}, {PARENT: kustomization("soak.yaml", patches=[SAME_CHART])}, "none"),
    "an included chart": ({"include": [{"repository": {"name": "x"}, "toPath": "charts/own/charts"}]}, {}, "none"),
    "a variable": ({"secretRef": {"name": "${KEY}"}}, {}, "none"),
    "ciphertext": ({"ignore": "ENC[AES256_GCM,data:x,type:str]"}, {}, "none"),
    "a source that git lacks": ({}, {BOOTSTRAP: None}, "none"),
    "a copy that is ignored": ({"verify": KEY, "ignore": "/lab/**/templates/"}, {}, "none"),
    "a copy that is ruled out": ({"verify": KEY}, {CONFIG: config({"pinByCommit": True})}, "none"),
}


@pytest.mark.parametrize(("spec", "changes", "kind"), NO_COMMIT.values(), ids=NO_COMMIT)
def test_where_flux_cannot_be_given_a_commit_the_retry_is_still_made_and_says_why(published, url, spec, changes, kind):
    files = {**under_flux(url, **spec), **changes}
    proof = retry(published({path: content for path, content in files.items() if content}), "--dry-run")
    assert (proof["pin"]["kind"], bool(proof["pin"]["reason"])) == (kind, True)
    assert f"{RETRY}/source.yaml" not in proof["files"]
    assert (f"{RETRY}/chart/Chart.yaml" in proof["files"]) == (kind == "copy")


def test_a_fix_whose_source_the_overlay_moves_is_refused(published, url):
    repo = published({**under_flux(url, **KEY), PARENT: kustomization("soak.yaml", namespace="stress")})
    repo.refuses("retry", "--chart", "main", kind=RefusalKind.OVERRIDDEN)


def test_a_copy_of_a_chart_has_what_its_values_files_add_up_to(plain):
    files = under_flux(template={"valuesFiles": ["charts/own/values.yaml", "lab/soak.values"]})
    proof = plain({**files, "lab/soak.values": {"x": 1}}, FAILED).proof()
    chart = new_yaml(proof, f"{RETRY}/helmrelease.yaml")["spec"]["chart"]["spec"]
    assert chart == {"chart": f"./{RETRY}/chart", "sourceRef": SYSTEM, "valuesFiles": [f"./{RETRY}/chart/values.yaml"]}
    assert new_yaml(proof, f"{RETRY}/chart/values.yaml").keys() == {"scenarios", "x"}


# Argo CD's copies


def generating(rules):
    spec = {"generators": [{"git": {"repoURL": samples.URL, **rules}}]}
    return {"set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "suites", "argocd", spec=spec)}


NO_COPY = {
    "an unknown parent": {"root.yaml": None},
    "ciphertext": {"charts/own/keys.yaml": "key: ENC[AES256_GCM,data:x,type:str]"},
    "a parent with a plugin": {
        "root.yaml": application("root", "argocd", None, source={**git_source(path="lab/apps"), "plugin": {}})
    },
    "a generator that would deploy its folder": generating({"directories": [{"path": "lab/apps/*/*"}]}),
    "a generator that would deploy its file": generating({"files": [{"path": "lab/**/Chart.yaml"}]}),
    "a large chart": {"charts/own/data.txt": "x" * 2**20},
}


@pytest.mark.parametrize("changes", NO_COPY.values(), ids=NO_COPY)
def test_where_a_copy_is_not_safe_an_argo_cd_retry_follows_the_branch(plain, changes):
    proof = plain({**under_argo(), **changes}, FAILED_UNDER_ARGO).proof()
    assert (proof["pin"]["kind"], main_source(proof)["path"]) == ("none", "charts/own")


def test_a_copy_has_the_charts_archives_and_leaves_its_overrides_to_the_source(plain):
    more = {"charts/own/data.bin": b"\xff\xfe\xfd", "charts/own/.argocd-source.yaml": {"helm": {"skipCrds": True}}}
    proof = plain({**under_argo(), **more}, FAILED_UNDER_ARGO).proof()
    copied = {path.removeprefix(f"{RETRY}/chart/") for path in proof["files"] if "/chart/" in path}
    assert copied == {"Chart.yaml", "values.yaml", "templates/0.yaml", "data.bin"}
    assert main_source(proof)["helm"]["skipCrds"] is True


# A chart in another repository, or at a tag


def elsewhere(engine, url, charts_url, revision):
    """A repository without the chart, which it reads from another at a branch or a tag."""
    if engine == "flux":
        ref = {"tag" if revision.startswith("v") else "branch": revision}
        base = source(url=charts_url, ref=ref), helm_release(path=OWN)
        files = {**under_flux(url), BASE: base}
    else:
        files = under_argo(url)
        files[BASE]["spec"]["sources"] = [git_source(charts_url, "charts/own", revision)]
    return {path: content for path, content in files.items() if path not in CHART}


@pytest.mark.parametrize("engine", ["flux", "argo"])
@pytest.mark.parametrize("revision", ["main", "v1"])
def test_a_chart_in_another_repository_is_pinned_to_a_commit_and_keeps_its_values_file(
    published, url, tmp_path, engine, revision
):
    charts = Repo(tmp_path / "charts", CHART)
    charts.git("tag", "v1")
    commit = charts.head
    charts.commit({"README.md": "Unrelated"})
    repo = published(elsewhere(engine, url, f"file://{charts.root}", revision))
    assert retry(repo)["pin"] == at(commit)
    if engine == "flux":
        assert repo.yaml(f"{RETRY}/source.yaml")["spec"]["ref"]["commit"] == commit
    else:
        chart, values = repo.yaml(f"{RETRY}.yaml")["spec"]["sources"]
        assert (chart["targetRevision"], values["targetRevision"]) == (commit, "main")
        assert chart["helm"]["valueFiles"] == [f"$values/{RETRY}/values.yaml"]


def test_a_tag_that_no_branch_holds_is_not_pinned_since_flux_fetches_only_branches(published, url, tmp_path):
    charts = Repo(tmp_path / "charts", CHART)
    charts.git("checkout", "-q", "--detach")
    charts.commit({"README.md": "Only the tag has this."})
    charts.git("tag", "v1")
    charts.git("checkout", "-q", "main")
    assert pin_of(published(elsewhere("flux", url, f"file://{charts.root}", "v1")))["kind"] == "none"


def test_a_tag_of_this_repository_is_pinned_to_its_commit(published, url):
    files = under_argo(url)
    files[BASE]["spec"]["sources"][0]["targetRevision"] = "v1"
    repo = published(files)
    repo.git("tag", "v1")
    commit = repo.head
    push(repo, GROWN_CHART)
    proof = retry(repo, "--dry-run")
    assert (proof["pin"], main_source(proof)["targetRevision"]) == (at(commit), commit)


@pytest.mark.parametrize("ref", [{"tag": "v1"}, {"branch": "charts"}], ids=str)
def test_a_clone_of_one_branch_pins_another_revision_as_a_full_clone_does(published, url, tmp_path, ref):
    repo = published({**under_flux(url), BASE: (source(url=url, ref=ref), helm_release(path=OWN))})
    commit = repo.head
    repo.git("push", "-q", "origin", "main:charts", "main:refs/tags/v1")
    push(repo, GROWN_CHART)
    assert pin_of(repo.clone(tmp_path / "shallow", "--depth=1")) == at(commit)


# A packaged chart


@pytest.fixture(scope="module")
def index(tmp_path_factory, renderers):
    folder = tmp_path_factory.mktemp("pinning")
    charts = Repo(folder / "charts", CHART)
    charts.edit("charts/own/Chart.yaml", "own", "stress")
    for version in ("0.1.0", "0.1.1"):
        run("helm", "package", charts.root / OWN, "--version", version, "-d", folder / "index")
    run("helm", "repo", "index", folder / "index")
    return folder / "index"


def synced(files, *revisions):
    return {**files[BASE], "status": {"history": [{"revisions": list(revisions)}]}}


@pytest.mark.parametrize(
    ("wanted", "revisions", "version"),
    [("0.1.x", ["f" * 40, "0.1.0"], "0.1.0"), ("0.1", ["f" * 40, "0.1.0"], "0.1.0"), ("0.1.x", [], "0.1.1")],
    ids=["as synced", "a short version", "as the range gives"],
)
def test_a_range_in_a_later_source_is_pinned_to_the_version_of_that_source(plain, index, wanted, revisions, version):
    files = under_argo()
    with Files(index) as server:
        files[BASE]["spec"]["sources"] = [
            {"repoURL": samples.URL, "targetRevision": "main", "ref": "values"},
            {"repoURL": server.origin, "chart": "stress", "targetRevision": wanted},
        ]
        proof = plain(files, FAILED_UNDER_ARGO, synced(files, *revisions)).proof()
    assert (proof["pin"], main_source(proof)["targetRevision"]) == ({"kind": "version", "revision": version}, version)


def test_an_oci_tag_under_argo_cd_is_pinned_to_the_digest_that_was_synced(plain):
    digest = "sha256:" + "0123abcd" * 8
    files = under_argo()
    chart = {"repoURL": "oci://127.0.0.1:1/own", "path": ".", "targetRevision": "latest"}
    files[BASE]["spec"]["sources"] = [{**chart, "helm": {"valuesObject": {"scenarios": samples.entries("a", "b")}}}]
    proof = plain(files, FAILED_UNDER_ARGO, synced(files, digest)).proof(render=False)
    assert (proof["pin"], main_source(proof)["targetRevision"]) == ({"kind": "digest", "revision": digest}, digest)


def deployed(version, **more):
    status = {"history": [{"version": 1, "status": "deployed", "chartVersion": version, **more}]}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "soak", "stress", status=status)


def test_a_retry_does_not_share_a_helm_chart_whose_version_someone_may_raise(plain, index):
    with Files(index) as server:
        template = {"chart": "stress", "version": "0.1.0", "sourceRef": {"kind": "HelmRepository", "name": "ops"}}
        shared = manifest("source.toolkit.fluxcd.io/v1", "HelmChart", "own", "stress", spec=template)
        release = helm_release(chartRef={"kind": "HelmChart", "name": "own"})
        proof = plain(
            {**under_flux(), BASE: (source("HelmRepository", url=server.origin), shared, release)}, FAILED
        ).proof()
    assert proof["pin"] == {"kind": "version", "revision": "0.1.0"}
    assert new_yaml(proof, f"{RETRY}/helmrelease.yaml")["spec"]["chart"]["spec"]["version"] == "0.1.0"


@pytest.mark.parametrize("knows_digest", [True, False])
def test_a_retry_does_not_share_an_oci_repository_whose_tag_someone_may_raise(plain, index, knows_digest):
    with Registry((index / "stress-0.1.0.tgz").read_bytes()) as registry:
        digest = registry.top["digest"]
        oci = source(
            "OCIRepository", url=registry.origin.replace("http", "oci") + "/stress", insecure=True, ref={"tag": "0.1.0"}
        )
        release = helm_release(chartRef={"kind": "OCIRepository", "name": "ops"})
        live = [deployed("0.1.0+0123456789ab", ociDigest=digest)] if knows_digest else []
        proof = plain({**under_flux(), BASE: (oci, release)}, FAILED, live).proof()
    assert new_yaml(proof, f"{RETRY}/source.yaml")["spec"]["ref"] == (
        {"digest": digest} if knows_digest else {"tag": "0.1.0"}
    )


def test_a_pinned_version_is_not_inherited_and_one_that_a_reviewer_chose_is(make, index):
    with Files(index) as server:
        template = {"chart": "stress", "version": "0.1.x", "sourceRef": {"kind": "HelmRepository", "name": "ops"}}
        base = source("HelmRepository", url=server.origin), helm_release(template=template)
        repo = make({**under_flux(), BASE: base}, FAILED, deployed("0.1.0"))
        assert retry(repo)["pin"]["revision"] == "0.1.0"
        repo.see(FAILED, jobs("soak-retry1", a="error"), deployed("0.1.1"))
        assert pin_of(repo)["revision"] == "0.1.1"

        repo.edit(f"{RETRY}/helmrelease.yaml", "0.1.0", "0.1.1")
        repo.see(FAILED, jobs("soak-retry1", a="error"), deployed("0.1.0"))
        assert pin_of(repo)["revision"] == "0.1.1"
