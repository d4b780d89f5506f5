"""What cannot be made safe is refused, with the file, the danger and the remedy."""

import re
import secrets

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support.git_faults import retries
from tests.support.golden import golden
from tests.support.layouts import (
    BASE,
    OWN,
    PARENT,
    SYNC,
    TWO,
    argo_files,
    beside,
    config_map,
    from_map,
    overlay,
    plainest,
)
from tests.support.samples import (
    CONFIG,
    STRESS,
    application,
    chart,
    config,
    flux_sync,
    git_source,
    helm_release,
    job_template,
    jobs,
    kustomization,
    source,
)

pytestmark = pytest.mark.usefixtures("renderers")
REVISION = {"reconcileStrategy": "Revision"}
SHARED = "{{- if not .Values.quiet }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: common}\n"
SHARED += "data: {count: n{{ len .Values.scenarios }} }\n{{- end }}"


def patched(patch):
    return {PARENT: kustomization("soak.yaml", patches=[{"patch": patch, "target": {"kind": "HelmRelease"}}])}


def selecting(api_version, kind, spec):
    return chart(
        job_template(),
        f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {{{{ .Release.Name }}}}\nspec: {spec}",
    )


FLUX = {
    "Revision": (beside(template=REVISION, values=TWO), RefusalKind.RESTARTS),
    "Revision on another release": (
        {
            BASE: (helm_release(path=OWN, values=TWO), helm_release("other", path=OWN, template=REVISION, values=TWO)),
            CONFIG: {
                "version": 1,
                "releases": [{"manifest": "apps/soak.yaml", "name": name} for name in ("soak", "other")],
            },
        },
        RefusalKind.RESTARTS,
    ),
    "a patch that restores the list": (
        {
            **overlay(),
            PARENT: kustomization(
                "../../base", namespace="stress", patches=[{"path": "patch.yaml", "target": {"kind": "HelmRelease"}}]
            ),
        },
        RefusalKind.OVERRIDDEN,
    ),
    "a patch that restores the name": (
        patched("- {op: add, path: /spec/releaseName, value: soak}"),
        RefusalKind.OVERRIDDEN,
    ),
    "a patch that drops the values": (
        patched("- {op: add, path: /spec/valuesFrom, value: []}"),
        RefusalKind.OVERRIDDEN,
    ),
    "a patch that adds drift correction": (
        patched("- {op: add, path: /spec/driftDetection, value: {mode: enabled}}"),
        RefusalKind.OVERRIDDEN,
    ),
    "a patch that suspends": (patched("- {op: add, path: /spec/suspend, value: true}"), RefusalKind.OVERRIDDEN),
    "a Secret aimed at the whole list": (
        beside(
            config_map("v", TWO), valuesFrom=[from_map("v"), {"kind": "Secret", "name": "s", "targetPath": "scenarios"}]
        ),
        RefusalKind.CANNOT_WRITE,
    ),
    "a patch that cannot apply": (patched("- {op: add, path: /spec/values/x, value: 1}"), RefusalKind.OVERRIDDEN),
    "the Kustomization's own patch": (
        {
            SYNC: flux_sync(
                patches=[
                    {
                        "patch": "- {op: add, path: /spec/values, value: {scenarios: [{name: a}, {name: b}]}}",
                        "target": {"kind": "HelmRelease"},
                    }
                ]
            )
        },
        RefusalKind.OVERRIDDEN,
    ),
    "a folder that two clusters share": (
        {f"{name}/kustomization.yaml": kustomization("../lab/apps") for name in ("eu", "us")} | {SYNC: None},
        RefusalKind.NOT_APPLIED,
    ),
    "a pinned source": ({"source.yaml": source(namespace="flux-system", ref={"tag": "v1"})}, RefusalKind.NOT_APPLIED),
    "a suspended Kustomization": ({SYNC: flux_sync(suspend=True)}, RefusalKind.NOT_APPLIED),
    "a stray file": ({PARENT: None, "lab/apps/notes.yaml": "just: notes"}, RefusalKind.NOT_APPLIED),
    "a chart that ignores the values": (chart(job_template('range list "a" "b"', ".")), RefusalKind.WRONG_SCENARIOS),
    "a fixed-name object whose content differs": (chart(job_template(), SHARED), RefusalKind.SHARED_OBJECT),
    "a Job without the release's name": (chart(job_template(suffix="")), RefusalKind.SHARED_OBJECT),
    "a disruption budget": (
        selecting("policy/v1", "PodDisruptionBudget", "{selector: {matchLabels: {app: stress}}}"),
        RefusalKind.SELECTOR,
    ),
    "an expression": (
        selecting(
            "policy/v1", "PodDisruptionBudget", "{selector: {matchExpressions: [{key: release, operator: Exists}]}}"
        ),
        RefusalKind.SELECTOR,
    ),
    "chaos": (
        selecting("chaos-mesh.org/v1alpha1", "PodChaos", "{selector: {labelSelectors: {app: stress}}}"),
        RefusalKind.SELECTOR,
    ),
    "a name that no stem can fit": (
        chart(job_template(suffix=f"-{'x' * 56}-{{{{ $.Release.Name }}}}")),
        RefusalKind.INVALID,
    ),
    "values too large for a ConfigMap": (beside(values={**TWO, "blob": "x" * 2**20}), RefusalKind.TOO_LARGE),
    "a release too large for Helm": (
        {"charts/own/blob": "".join(secrets.token_hex(2**19) for _ in range(2))},
        RefusalKind.TOO_LARGE,
    ),
}


def parent(**options):
    return {"parent.yaml": application("root", "argocd", None, source=git_source(path="lab/apps") | options)}


INLINE = {"source": git_source(path="charts/own", valuesObject=TWO)}
ARGO = {
    "a glob that takes in the retry": (
        argo_files({"source": git_source(path="charts/own", valueFiles=["/v/1.yaml", "/lab/apps/*/values.yaml"])}),
        RefusalKind.RESTARTS,
    ),
    "the commit as a value": (
        argo_files(INLINE)
        | {
            BASE: application(
                narrow=None,
                source=git_source(
                    path="charts/own", valuesObject=TWO, parameters=[{"name": "x", "value": "$ARGOCD_APP_REVISION"}]
                ),
            )
        },
        RefusalKind.RESTARTS,
    ),
    "random Job names": (
        argo_files(INLINE)
        | chart(job_template(suffix="-{{ randAlpha 9 | lower }}"))
        | {BASE: application(narrow=None, **INLINE)},
        RefusalKind.RESTARTS,
    ),
    "a parent that includes other files": (
        argo_files(INLINE) | parent(directory={"include": "soak.yaml"}),
        RefusalKind.NOT_APPLIED,
    ),
    "an overlay inside a chart": (
        argo_files(INLINE)
        | {
            CONFIG: config({"manifest": "../charts/own/apps/soak.yaml"}),
            "charts/own/apps/soak.yaml": application(**INLINE),
        },
        {RefusalKind.RESTARTS, RefusalKind.NOT_APPLIED},
    ),
    "a parent on a tag": (argo_files(INLINE) | parent(targetRevision="v1.2.3"), RefusalKind.NOT_APPLIED),
}


def assert_wording(name, said):
    """Compare a refusal with its golden file, apart from what depends on chance or on kustomize's version."""
    message = re.sub(r"about [\d,]+ bytes", "about N bytes", str(said))
    message = re.sub(r"(kustomize cannot build \S+) .*", r"\1 ...", message)
    golden(f"refusals/{re.sub('[^a-z]+', '-', name.lower())}.txt", message.removeprefix("refused: ").strip() + "\n")


@pytest.mark.parametrize("case", FLUX)
def test_flux_refusal(plain, case):
    files, kind = FLUX[case]
    assert_wording(case, plain(plainest(files), jobs(a="error", b="running")).refusal(kind, "soak"))


@pytest.mark.parametrize("case", ARGO)
def test_argo_cd_refusal(plain, case):
    files, kind = ARGO[case]
    assert_wording(case, plain(files, jobs(options={"argo": True}, a="error", b="running")).refusal(kind, "soak"))


def test_retry_values_get_past_a_shared_object(plain):
    files = plainest({**chart(job_template(), SHARED), CONFIG: config({"retryValues": {"quiet": True}})})
    assert plain(files, jobs(a="error", b="running")).proof()["scenarios"] == ["a"]


def test_revision_stops_every_commit_unless_the_base_is_suspended(make):
    repo = make(plainest(beside(template=REVISION, values=TWO)), jobs(a="error", b="pass"))
    for command in (("retry", "--no-render"), ("cancel", "soak", "a", "--reason", "x"), ("finish", "soak")):
        assert "Revision" in repo.refuses(*command, kind=RefusalKind.RESTARTS)
    repo.commit(beside(template=REVISION, values=TWO, suspend=True))
    assert repo.retry() == ["a"]
    assert "suspend" not in repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]


def test_a_commit_that_would_bring_back_a_missing_job_warns_of_it(make):
    repo = make(
        argo_files(INLINE) | {BASE: application(narrow=None, **INLINE)}, jobs(options={"argo": True}, a="error")
    )
    assert_wording("a missing job that would come back", repo.gitgen("retry").err)


def test_revision_in_another_environment_stops_a_commit_to_its_branch(make):
    prod = {"prod/gitgen.yaml": config(), "prod/apps/soak.yaml": helm_release(path=OWN, template=REVISION, values=TWO)}
    repo = make(plainest(prod), jobs(a="error", b="running"))
    assert "prod/apps/soak.yaml" in repo.refuses("retry", "--env", "lab", kind=RefusalKind.RESTARTS)
    repo.write({"prod/gitgen.yaml": config(branch="production")})
    assert repo.retry("--env", "lab") == ["a"]


def test_revision_is_seen_through_another_url_and_from_a_topic_branch(make, tmp_path):
    alias = source(url=f"file://{tmp_path}/ops/.git", ref={"branch": "main"})
    files = plainest(
        beside(alias, template=REVISION, values=TWO)
        | {"source.yaml": source(namespace="flux-system", ref={"branch": "main"})}
    )
    repo = make(files, jobs(a="error", b="running"))
    assert "Revision" in repo.refuses("retry", kind=RefusalKind.RESTARTS)
    repo.commit(
        beside(source(ref={"branch": "stress"}), template=REVISION, values=TWO) | {SYNC: None, "source.yaml": None}
    )
    repo.git("branch", "stress")
    assert repo.retry("--dry-run") == ["a"]
    repo.git("checkout", "-q", "-b", "topic")
    assert "Revision" in repo.refuses("retry", kind=RefusalKind.RESTARTS)


def test_a_sync_that_would_replace_running_jobs_is_refused(plain):
    forced = job_template().replace(
        "annotations: {", "annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true', "
    )
    files = argo_files(INLINE) | chart(forced) | {BASE: application(narrow=None, **INLINE)}
    ops = plain(files, jobs(options={"argo": True}, a="error"))
    assert_wording("a sync that replaces jobs", ops.refusal(RefusalKind.RESTARTS))
    ops.see(jobs(options={"argo": True}, a="error", b="running"))
    assert ops.proof()["scenarios"] == ["a"]


def test_only_a_retry_that_no_render_has_checked_forbids_helm_to_take_over_an_object(make):
    for name, flags in (("checked", ()), ("unchecked", ("--no-render",))):
        repo = make(plainest({}), jobs(a="error", b="running"), name=name)
        repo.retry(*flags)
        spec = repo.yaml("lab/apps/soak-retry1/helmrelease.yaml")["spec"]
        for action in ("install", "upgrade"):
            assert spec[action].get("disableTakeOwnership", False) == bool(flags)


def test_values_that_are_too_large_to_copy_into_an_application_are_split_or_refused(make):
    def pinned(name, size):
        values = {"scenarios": [{"name": each, "data": "x" * size} for each in "ab"]}
        files = argo_files({"source": git_source(path="charts/own", revision="v1.0.0", valuesObject=values)})
        repo = make(files, jobs(options={"argo": True}, a="error", b="error"), name=name)
        repo.git("tag", "v1.0.0")
        return repo

    halves = pinned("halves", 150 * 1024)
    assert halves.retry() == ["a", "b"]
    assert all(150 < len(halves.text(f"lab/apps/soak-retry{n}.yaml")) / 1024 < 230 for n in (1, 2))
    message = pinned("whole", 231 * 1024).refuses("retry", kind=RefusalKind.TOO_LARGE)
    assert_wording("values too large for an Application", message)


@pytest.mark.parametrize("prune", [False, True])
def test_start_needs_argo_cd_to_prune_the_old_runs_jobs(make, prune):
    base = application(source=git_source(valuesObject=TWO), syncPolicy={"automated": {"prune": prune}})
    repo = make({**STRESS, CONFIG: config(), BASE: base}, jobs(options={"argo": True}, a="pass", b="pass"))
    if prune:
        assert repo.gitgen("start", "soak", "-o", "json").json["changes"][0]["name"] == "soak-start2"
    else:
        assert_wording("a start without pruning", repo.refuses("start", "soak", kind=RefusalKind.NO_NEW_RUN))


def test_a_refusal_and_a_finding_of_verify_lead_to_the_entry_of_the_check_that_failed(make):
    repo = make(plainest(chart(job_template(), SHARED)), jobs(a="error", b="running"))
    repo.refuses("retry", kind=RefusalKind.SHARED_OBJECT)
    repo.retry("--no-render")
    assert f"docs/refusals.md#{RefusalKind.SHARED_OBJECT}" in repo.gitgen("verify", code=1).out


@pytest.mark.parametrize("engine", ["flux", "argo"])
def test_a_branch_that_has_moved_on_since_the_checkout_is_still_the_one_that_is_applied(make, tmp_path, engine):
    def staged(name, restarts):
        url = str(tmp_path / f"{name}.git")
        given = [{"name": "commit", "value": "$ARGOCD_APP_REVISION"}] * restarts
        argo = application(
            narrow=None, source=git_source(url, "charts/own", "staging", valuesObject=TWO, parameters=given)
        )
        flux = beside(source(url=url, ref={"branch": "staging"}), template=REVISION if restarts else None, values=TWO)
        files = plainest({SYNC: None, **(flux if engine == "flux" else {BASE: argo})})
        repo = make(files, jobs(options={"argo": engine == "argo"}, a="error", b="running"), name=name)
        repo.publish(tmp_path / f"{name}.git")
        repo.git("switch", "-qc", "staging")
        for text in ("checked out", "pushed since"):
            repo.commit({"README.md": text})
        repo.git("push", "-q", "origin", "staging")
        repo.git("switch", "-q", "--detach", "HEAD~")
        return repo

    unsafe, safe = staged("unsafe", True), staged("safe", False)
    cause = "Revision" if engine == "flux" else "$ARGOCD_APP_REVISION"
    assert cause in unsafe.refuses("retry", kind=RefusalKind.RESTARTS)
    unsafe.git("switch", "-qc", "topic")
    assert cause in unsafe.refuses("retry", kind=RefusalKind.RESTARTS)
    assert safe.retry("--push") == ["a"]
    assert [len(retries(safe, f"origin/{branch}")) for branch in ("main", "staging")] == [0, 1]
    safe.git("switch", "-qc", "topic")
    assert "`branch`" in safe.refuses("retry", "--push", code=2)
