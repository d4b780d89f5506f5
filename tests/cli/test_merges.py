"""What `verify` says that any pull request's merge would do to jobs."""

from dataclasses import dataclass

import pytest

from gitgen import api
from gitgen.core.refusals import RefusalKind
from tests.support import charts, samples
from tests.support.calls import calls
from tests.support.golden import golden
from tests.support.layouts import BASE, PARENT, SECRET, SYNC
from tests.support.merges import (
    ABC,
    BY_REVISION,
    BY_RUN,
    FIXED,
    FORCED,
    TEMPLATE,
    argo_base,
    effects_in,
    flux_base,
    template,
    under_argo,
    under_flux,
    version,
    with_scenarios,
)
from tests.support.samples import CONFIG, USUAL, config, flux_sync, jobs, kustomization, manifest

pytestmark = pytest.mark.usefixtures("renderers")
README = {"README.md": "Hello"}
MORE_VALUES = {**ABC, "unused": 1}
NEW_IMAGE = {TEMPLATE: FIXED.replace("busybox", "alpine")}
ALL_RESTART = {"soak restarts a b c"}
EACH_REVISION = {"template": {"reconcileStrategy": "Revision"}}
EXPIRING = FIXED.replace("backoffLimit: 0", "ttlSecondsAfterFinished: 60")
ENDED = jobs(a="error", b="pass", c="pass")
FINALIZER = {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}


def hook(event):
    return charts.job("migrate", metadata=f"annotations: {{helm.sh/hook: {event}}}")


@dataclass
class Said:
    """What `verify --strict` said of the merge."""

    passes: bool
    effects: set
    unchecked: int
    notes: int


def verified(repo):
    ran = repo.gitgen("verify", "--strict", "--against", "main", "-o", "json", code=None)
    assert ran.code in (0, 1), ran.err
    releases = ran.json["merge"]
    assert releases
    unchecked = sum(len(release["notChecked"]) for release in releases)
    return Said(ran.code == 0, effects_in(releases), unchecked, sum(len(release["notes"]) for release in releases))


def branch(repo):
    repo.git("checkout", "-q", "-f", "-B", "pr", "main")


def proposed(repo, files):
    branch(repo)
    repo.commit(files)
    return verified(repo)


def on_main(repo, files):
    repo.git("checkout", "-q", "main")
    repo.commit(files)


def merge(repo):
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-edit", "pr")


# Each is what the branch holds, what the pull request changes, and the effects.
CASES = {
    "flux: any value, with the revision in the names": (
        under_flux(BY_REVISION),
        {BASE: flux_base(MORE_VALUES)},
        ALL_RESTART,
    ),
    "flux: a new version, with the revision in the names": (under_flux(BY_REVISION), version("0.2.0"), ALL_RESTART),
    "flux: a post-renderer": (under_flux(BY_REVISION), {BASE: flux_base(postRenderers=[{}])}, ALL_RESTART),
    "flux: a setting that is no upgrade": (under_flux(BY_REVISION), {BASE: flux_base(interval="1h")}, set()),
    "flux: a README under Revision": (under_flux(BY_REVISION, **EACH_REVISION), README, ALL_RESTART),
    "flux: a README under Revision, with the version in each pod": (
        under_flux(template(args="[{{ $.Chart.Version }}]"), **EACH_REVISION),
        README,
        {"soak rejected a b c"},
    ),
    "flux: random names": (under_flux(template("-{{ randNumeric 9 }}")), version("0.2.0"), ALL_RESTART),
    "flux: one scenario for another": (
        under_flux(FIXED),
        {BASE: flux_base(with_scenarios(*"abd"))},
        {"soak adds d", "soak stops c"},
    ),
    "flux: a changed Job under its old name": (
        under_flux(FIXED),
        {BASE: flux_base(with_scenarios(*"abc", b="big"))},
        {"soak rejected b"},
    ),
    "flux: a field that may change": (
        under_flux(FIXED),
        {TEMPLATE: FIXED.replace("backoffLimit: 0", "backoffLimit: 1"), **version("0.2.0")},
        {"soak edits a b c"},
    ),
    "flux: new values go to the old chart": (under_flux(FIXED), {**NEW_IMAGE, BASE: flux_base(MORE_VALUES)}, set()),
    "flux: valuesFiles wait for a version": (
        {**under_flux(BY_REVISION, template={"valuesFiles": ["more.yaml"]}), "more.yaml": {"x": 1}},
        {"more.yaml": {"x": 2}},
        set(),
    ),
    "flux: hooks": (under_flux(FIXED, hook("pre-upgrade")), version("0.2.0"), {"soak restarts migrate"}),
    "flux: a hook of the install": (under_flux(FIXED, hook("pre-install")), version("0.2.0"), set()),
    "flux: Jobs that expire": (under_flux(EXPIRING), version("0.2.0"), {"soak revives a b c"}),
    "flux: another storage": (under_flux(FIXED), {BASE: flux_base(storageNamespace="elsewhere")}, ALL_RESTART),
    "flux: suspended": (under_flux(BY_REVISION, suspend=True), version("0.2.0"), set()),
    "flux: left out of the build": (under_flux(FIXED), {PARENT: kustomization()}, {"soak stops a b c"}),
    "flux: its Kustomization removed": (under_flux(FIXED), {SYNC: None}, {"soak stops a b c"}),
    "flux: removed, and not pruned": (
        {**under_flux(FIXED), SYNC: flux_sync(prune=False)},
        {PARENT: kustomization()},
        set(),
    ),
    "flux: renamed": (
        under_flux(FIXED),
        {BASE: flux_base(name="soap"), CONFIG: config({"name": "soap"})},
        {"soak stops a b c", "soap adds a b c"},
    ),
    "flux: by workload": (
        {**under_flux(BY_REVISION), CONFIG: config({"scenarios": {"by": "workload"}})},
        version("0.2.0"),
        {"soak restarts soak-a-1 soak-b-1 soak-c-1"},
    ),
    "flux: with no label": (
        {**under_flux(FIXED), CONFIG: config({"scenarios": {"label": False}})},
        {BASE: flux_base(with_scenarios(*"abcd"))},
        {"soak adds d"},
    ),
    "argo: a value that changes no Job": (
        under_argo(BY_REVISION, hook("post-install")),
        {BASE: argo_base(MORE_VALUES)},
        set(),
    ),
    "argo: a template, with no new version": (under_argo(FIXED), NEW_IMAGE, {"soak rejected a b c"}),
    "argo: forced": (
        under_argo(template(annotation=FORCED)),
        {BASE: argo_base(with_scenarios(*"abcd"))},
        {"soak restarts a b c", "soak adds d"},
    ),
    "argo: a sync runs the hooks": (
        under_argo(FIXED, hook("post-install")),
        {BASE: argo_base(with_scenarios(*"ab"))},
        {"soak restarts migrate", "soak stops c"},
    ),
    "argo: no pruning": (
        under_argo(FIXED, syncPolicy={"automated": {}}),
        {BASE: argo_base(with_scenarios(*"ab"), syncPolicy={"automated": {}})},
        set(),
    ),
    "argo: synced by hand": (under_argo(FIXED, syncPolicy={}), NEW_IMAGE, set()),
    "argo: removed with its finalizer": (
        {**under_argo(FIXED), BASE: {**argo_base(), "metadata": {**argo_base()["metadata"], **FINALIZER}}},
        {BASE: None, CONFIG: None},
        {"soak stops a b c"},
    ),
    "argo: removed without it": (under_argo(FIXED), {BASE: None, CONFIG: None}, set()),
    "gitgen.yaml removed": (under_flux(BY_REVISION), {**version("0.2.0"), CONFIG: None}, ALL_RESTART),
    "gitgen.yaml pointed elsewhere": (
        {**under_flux(BY_REVISION), "lab/other/idle.yaml": flux_base(name="idle", suspend=True)},
        {**version("0.2.0"), CONFIG: config({"manifest": "other/idle.yaml"})},
        ALL_RESTART,
    ),
    "gitgen.yaml edited alone": ({**under_flux(FIXED), CONFIG: config({"name": "soak"})}, {CONFIG: config()}, set()),
    "the manifest moved": (
        under_flux(BY_REVISION),
        {
            BASE: None,
            "lab/apps/moved.yaml": flux_base(),
            PARENT: kustomization("moved.yaml"),
            CONFIG: config({"manifest": "apps/moved.yaml"}),
        },
        set(),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_says_what_the_engine_would_do(make, case):
    files, edits, effects = CASES[case]
    said = proposed(make(files), edits)
    assert (said.effects, said.unchecked, said.passes) == (effects, 0, not effects)


def test_an_edit_of_a_template_waits_for_a_version_and_then_git_cannot_tell_what_runs(make):
    repo = make(under_flux(FIXED))
    assert proposed(repo, NEW_IMAGE) == Said(passes=True, effects=set(), unchecked=0, notes=1)
    merge(repo)
    said = proposed(repo, version("0.2.0"))
    assert (said.passes, said.unchecked) == (False, 1)
    merge(repo)
    assert proposed(repo, version("0.3.0")).passes


def test_it_is_a_warning_and_with_strict_a_finding_in_every_form(make, monkeypatch):
    repo = make(under_flux(BY_REVISION))
    proposed(repo, {BASE: flux_base(with_scenarios(*"abd"))})
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    golden("verify-merge.txt", repo.gitgen("verify").out + "\n" + repo.gitgen("verify", "--strict", code=1).out)
    (release,) = repo.gitgen("verify", "-o", "json").json["merge"]
    assert (len(release["warnings"]), release["findings"]) == (3, [])

    scope = api.Scope(repo.root)
    assert api.verify(scope) == []
    assert api.verify_merge(scope).passed
    (soak,) = api.verify(scope, strict=True)
    assert [(finding.kind, finding.file) for finding in soak.findings] == [(RefusalKind.RESTARTS, BASE)] * 3


def test_the_changes_are_laid_over_the_newest_commit_of_the_branch(make):
    repo = make(under_flux(FIXED))
    assert proposed(repo, {BASE: flux_base(with_scenarios("first", *"abc"))}).effects == {"soak adds first"}
    on_main(repo, {BASE: flux_base(with_scenarios(*"abcd")), TEMPLATE: BY_REVISION, **version("0.2.0")})
    repo.git("checkout", "-q", "pr")
    assert verified(repo).effects == {"soak adds first", "soak restarts a b c d"}

    on_main(repo, {BASE: flux_base(with_scenarios("other", *"abcd"))})
    repo.git("checkout", "-q", "pr")
    assert verified(repo) == Said(passes=False, effects=set(), unchecked=1, notes=0)


def test_what_cannot_be_seen_is_not_checked_and_fails_strict(make):
    def secret(text):
        return manifest("v1", "Secret", "keys", "stress", data={"values.yaml": f"ENC[AES256_GCM,data:{text}]"})

    repo = make({**under_flux(FIXED, valuesFrom=[SECRET]), "secrets/keys.yaml": secret("old")})
    assert proposed(repo, README) == Said(passes=True, effects=set(), unchecked=0, notes=0)
    for edits in (
        {"secrets/keys.yaml": secret("new")},
        {BASE: flux_base(MORE_VALUES, valuesFrom=[SECRET])},
        {TEMPLATE: "{{ fail }", **version("0.2.0")},
        {PARENT: kustomization("soak.yaml", "absent.yaml")},
    ):
        said = proposed(repo, edits)
        assert (said.passes, said.effects, said.unchecked) == (False, set(), 1), edits
        repo.gitgen("verify", "--against", "main")

    on_main(repo, {BASE: flux_base(suspend=True)})
    assert proposed(repo, {BASE: flux_base()}).unchecked == 1


def test_a_change_to_another_source_of_an_application_is_not_checked(make):
    base = argo_base()
    base["spec"]["sources"].append(samples.git_source(path="extras"))
    repo = make({**under_argo(FIXED), BASE: base, "extras/map.yaml": manifest("v1", "ConfigMap", "one", "stress")})
    assert proposed(repo, README).passes
    said = proposed(repo, {"extras/map.yaml": manifest("v1", "ConfigMap", "two", "stress")})
    assert (said.passes, said.unchecked) == (False, 1)


def test_with_no_branch_to_compare_with_nothing_is_checked_and_strict_fails(make):
    repo = make(under_flux(FIXED))
    (whole,) = repo.gitgen("verify", "-o", "json").json["merge"]
    assert (len(whole["notChecked"]), whole["warnings"]) == (1, [])
    (whole,) = repo.gitgen("verify", "--strict", "-o", "json", code=1).json["merge"]
    assert len(whole["findings"]) == 1


def test_a_broken_gitgen_yaml_is_an_error_that_hides_no_warning(make):
    repo = make(under_flux(BY_REVISION))
    branch(repo)
    repo.commit({**version("0.2.0"), CONFIG: "releases: ["})
    assert "a, b, c" in repo.gitgen("verify", "--against", "main", code=2).err


def test_an_unrelated_pull_request_renders_nothing(repo):
    def programs():
        proposed(repo, README)
        counted = calls(repo, "verify", "--strict", "--against", "main")
        assert counted.pop("git")
        return list(counted.elements())

    assert programs() == []
    repo.git("checkout", "-q", "main")
    repo.retry()
    # One build shows the retries, on both sides.
    assert programs() == ["kustomize"]


@pytest.mark.parametrize("engine", ["flux", "argo"])
def test_gitgens_own_pull_requests_pass_for_what_they_are_meant_to_do(make, engine):
    under, base = (under_flux, flux_base) if engine == "flux" else (under_argo, argo_base)
    files = under(BY_RUN, values={**ABC, "run": 1})
    options = {"argo": engine == "argo"}
    ended = jobs(options=options, a="error", b="pass", c="pass")
    repo = make(files, ended)

    def own(*command):
        branch(repo)
        repo.gitgen(*command)
        said = verified(repo)
        assert (said.passes, said.unchecked) == (True, 0)
        return said.effects

    def with_a_new_scenario():
        """The effects that have no excuse, once the pull request also adds a scenario to the base."""
        values = repo.yaml(BASE)["spec"].get("values") or repo.yaml(BASE)["spec"]["sources"][0]["helm"]["valuesObject"]
        repo.commit({BASE: base({**values, **with_scenarios(*"abcd")})})
        said = verified(repo)
        repo.git("reset", "-q", "--hard", "HEAD~")
        assert not said.passes
        return {effect for effect in said.effects if "(" not in effect}

    assert own("retry") == {"soak-retry1 adds a (retry)"}
    assert with_a_new_scenario() == {"soak adds d"}
    merge(repo)
    repo.see(ended, jobs("soak-retry1", options, a="error"))
    assert own("cancel", "soak", "a", "--reason", "Known") == set()
    assert own("start", "soak") == {"soak restarts a b c (start)"}
    assert with_a_new_scenario() == {"soak adds d"}
    assert own("finish", "soak") == {"soak-retry1 stops a (finish)"}
    assert with_a_new_scenario() == {"soak adds d"}
    merge(repo)

    branch(repo)
    repo.git("revert", "--no-edit", "HEAD")
    said = verified(repo)
    assert (said.passes, said.effects) == (False, {"soak-retry1 adds a"})


def test_a_start_by_workload_passes_though_every_name_changes(make):
    files = {**under_flux(BY_RUN), CONFIG: config({"scenarios": {"by": "workload"}})}
    repo = make(files, *(samples.job(name, "pass", name=f"soak-{name}-1") for name in "abc"))
    branch(repo)
    repo.gitgen("start", "soak")
    said = verified(repo)
    assert (said.passes, len(said.effects)) == (True, 2)


@pytest.mark.parametrize(("number_on_main", "passes"), [(1, True), (2, False)])
def test_a_start_fails_once_a_person_has_raised_the_number_by_hand(make, number_on_main, passes):
    repo = make(under_flux(BY_RUN, values={**ABC, "run": 1}), ENDED)
    branch(repo)
    repo.gitgen("start", "soak")
    on_main(repo, {**README, BASE: flux_base({**ABC, "run": number_on_main})})
    repo.git("checkout", "-q", "pr")
    ran = repo.gitgen("verify", "--against", "main", code=0 if passes else 1)
    assert ("this would start nothing" in " ".join(ran.out.split())) is not passes


def test_a_merged_retry_is_protected_as_the_base_is(make):
    repo = make(under_flux(BY_REVISION), USUAL)
    repo.retry()
    said = proposed(repo, {"lab/apps/soak-retry1/values.yaml": with_scenarios("a", a="big")})
    assert said.effects == {"soak-retry1 restarts a"}
    branch(repo)
    repo.git("revert", "--no-edit", "HEAD")
    said = verified(repo)
    assert (said.passes, said.effects) == (False, {"soak-retry1 stops a"})


def test_between_runs_the_base_may_change_until_a_merge_has_begun_another_run(make):
    repo = make(under_flux(BY_REVISION), USUAL)
    repo.gitgen("finish", "soak")
    assert not proposed(repo, version("0.2.0")).passes, "b still ran when the run was finished"

    repo.git("checkout", "-q", "main")
    repo.see(ENDED)
    repo.gitgen("finish", "soak")
    repo.commit(README)
    said = proposed(repo, version("0.2.0"))
    assert (said.passes, said.effects) == (True, {"soak restarts a b c (finished)"})
    merge(repo)
    said = proposed(repo, version("0.3.0"))
    assert (said.passes, said.effects) == (False, ALL_RESTART)


def test_a_generated_base_is_never_checked_and_fails_strict_only_if_the_merge_could_reach_it(make):
    application = argo_base()
    spec = {"generators": [{"clusters": {}}], "template": {key: application[key] for key in ("metadata", "spec")}}
    files = {
        **under_argo(FIXED),
        CONFIG: config({"manifest": "set.yaml", "name": "soak", "overlay": "apps"}),
        "lab/set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "suites", "argocd", spec=spec),
    }
    del files[BASE]
    repo = make(files, application, jobs(options={"argo": True}, a="error", b="pass", c="pass"))
    assert proposed(repo, README) == Said(passes=True, effects=set(), unchecked=1, notes=0)
    assert proposed(repo, NEW_IMAGE) == Said(passes=False, effects=set(), unchecked=1, notes=0)
    branch(repo)
    repo.retry()
    assert verified(repo) == Said(passes=True, effects={"soak-retry1 adds a (retry)"}, unchecked=1, notes=0)
