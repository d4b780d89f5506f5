"""A run that `start` commits really begins, under Flux and under real Argo CD. Where it would not, `start` says so."""

import pytest

from gitgen.core.refusals import RefusalKind
from tests.support import charts, pinning
from tests.support.charts import RELEASE, job
from tests.support.flux.objects import Name
from tests.support.layouts import BASE, OWN, TWO
from tests.support.merges import BY_RUN, FIXED, TEMPLATE, template, under_argo, version
from tests.support.processes import until
from tests.support.repos import to_yaml
from tests.support.samples import application, at, chart, git_source, helm_release

PRE_DELETE = job(f"{RELEASE}-tidy", metadata="annotations: {helm.sh/hook: pre-delete}")
under_flux = pytest.mark.xdist_group("flux")


def has_jobs(kubelet, *names):
    until(lambda: kubelet.cluster.jobs(kubelet.namespace).keys() == set(names), f"exactly {names}")


def run_passes(kubelet, number):
    names = [f"soak-a-{number}", f"soak-b-{number}"]
    has_jobs(kubelet, *names)
    kubelet.play(dict.fromkeys(names, "pass"))


def no_new_run(repo, *flags):
    return repo.refuses("start", "soak", "--push", *flags, kind=RefusalKind.NO_NEW_RUN)


@pytest.fixture
def deployed(applied_by_flux, kubelet):
    """A repository that Flux has applied, whose HelmRelease ends with this text. Its `apply` does that again."""

    def deployed(files, text="", **chart_spec):
        base = helm_release(
            namespace=kubelet.namespace,
            path=OWN,
            template={"sourceRef": pinning.SYSTEM, **chart_spec},
            uninstall={"disableHooks": True},  # no kubelet ends a hook's pod once the test is over
        )
        return applied_by_flux({BASE: to_yaml(base) + text, **files})

    return deployed


VALUES = """\
  values:
    run: &run 01
    seed: *run
    scenarios:
      - name: a
        size: &usual small
        flags: [x, w, z]
      - {name: b, size: *usual}
"""
PROMOTED = """\
  values:
    run: &run 2
    seed: *run
    scenarios:
      - name: a
        size: large
        flags: [x, z]
        owner: me
      - {name: b, size: &usual small}
"""


@under_flux
def test_a_run_begins_with_what_the_retry_changed_and_what_a_person_wrote(deployed, kubelet):
    args = '[{{ .size }}, {{ .flags | default list | join "" | quote }}, {{ $.Values.seed | quote }}]'
    repo = deployed(chart(template("-{{ $.Values.run }}", args=args), PRE_DELETE), VALUES)
    kubelet.play({"soak-a-1": "error", "soak-b-1": "pass"})
    repo.retry("--set", "size=large", "--set", "flags=[x, z]")
    repo.apply()
    kubelet.play({"soak-retry1-a-1": "pass"})
    repo.gitgen("finish", "soak")
    repo.edit(BASE, "z]\n", "z]\n        owner: me\n")
    (change,) = repo.gitgen("start", "soak", "--promote", "-o", "json").json["changes"]
    assert (change["notChecked"], repo.text(BASE).endswith(PROMOTED)) == ([], True)
    repo.apply()
    has_jobs(kubelet, "soak-a-2", "soak-b-2")
    args = [kubelet.pod(name)["spec"]["containers"][0]["args"] for name in ("soak-a-2", "soak-b-2")]
    assert args == [["large", "xz", "2"], ["small", "", "2"]]


@under_flux
def test_a_suspension_is_foreseen_and_one_that_comes_later_is_no_dead_end(deployed, flux, cluster, kubelet):
    def suspend(name, value):
        cluster.call("PATCH", name.path, {"spec": {"suspend": value}})

    repo = deployed(chart(BY_RUN), "  values: {run: 1, scenarios: [{name: a}, {name: b}]}\n")
    release = Name("HelmRelease", kubelet.namespace, "soak")
    run_passes(kubelet, 1)
    for name in (release, flux.sync):
        suspend(name, True)
        assert f"{name.kind} {name.namespace}/{name.name}" in no_new_run(repo)
        suspend(name, None)
    repo.edit(BASE, "  values:", "  suspend: true\n  values:")
    assert BASE in repo.refuses("start", "soak", kind=RefusalKind.NO_NEW_RUN)
    repo.git("reset", "-q", "--hard", "HEAD~")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", at(0))  # which the reflog takes for the time of the push
        repo.gitgen("start", "soak", "--push")
    suspend(release, True)
    repo.apply()
    assert set(repo.verdicts().values()) == {"stuck/not-applied"}
    no_new_run(repo, "--again")
    repo.gitgen("finish", "soak", "--push")
    assert repo.yaml(repo.git("ls-files", "*-finish.yaml"))["outcome"] == "passed"
    suspend(release, None)
    repo.apply()
    has_jobs(kubelet, "soak-a-2", "soak-b-2")
    repo.refuses("start", "soak", "--push", "--again", kind=RefusalKind.NOT_ENDED)


@under_flux
def test_flux_goes_on_with_the_chart_and_the_values_files_that_it_has_built(deployed, kubelet):
    repo = deployed({**chart(FIXED), "lab/values.yaml": {"run": 1, **TWO}}, valuesFiles=["lab/values.yaml"])
    kubelet.play({"soak-a": "pass", "soak-b": "pass"})
    built = repo.head
    repo.commit({TEMPLATE: BY_RUN})
    repo.apply()
    assert built[:7] in no_new_run(repo)

    # Without a render it is committed, and Flux does as was foreseen.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", at(0))
        repo.gitgen("start", "soak", "--no-render", "--push")
    repo.apply()
    has_jobs(kubelet, "soak-a", "soak-b")
    assert built[:7] in no_new_run(repo, "--again")
    repo.commit(version("0.2.0"))
    repo.apply()
    run_passes(kubelet, 2)

    repo.gitgen("start", "soak")
    repo.apply()
    has_jobs(kubelet, "soak-a-3", "soak-b-3")


@under_flux
def test_jobs_that_helm_keeps_are_foreseen_and_do_not_hide_the_next_run(deployed, kubelet):
    kept = template("-{{ $.Values.run }}", "helm.sh/resource-policy: keep")
    repo = deployed(chart(kept), "  values: {run: 1, scenarios: [{name: a}, {name: b}]}\n")
    run_passes(kubelet, 1)
    assert "soak-a-1" in no_new_run(repo)
    repo.gitgen("start", "soak", "--no-render", "--push")
    repo.apply()
    has_jobs(kubelet, "soak-a-1", "soak-b-1", "soak-a-2", "soak-b-2")
    kubelet.play({"soak-a-2": "error", "soak-b-2": "pass"})
    assert repo.verdicts() == {"a": "failed/error", "b": "passed"}
    repo.gitgen("finish", "soak")
    assert repo.yaml(repo.git("ls-files", "*-finish.yaml"))["outcome"] == "failed"


@pytest.mark.xdist_group("argo")
def test_argo_cd_begins_a_run_whose_number_and_new_value_are_parameters(make, argo, gitea, cluster, kubelet):
    project = gitea.project()
    source = git_source(project.url, "charts/own", valuesObject={**TWO, "tag": "1.9"}, parameters="PARAMETERS")
    base = to_yaml(application(namespace=kubelet.namespace, narrow=None, source=source))
    base = base.replace("PARAMETERS", '[{value: "1", name: run}, {name: tag, value: v1}]')
    tagged = template("-{{ $.Values.run }}", args="[{{ $.Values.tag | quote }}, {{ $.Values.day | quote }}]")
    repo = make({**under_argo(tagged, PRE_DELETE), **charts.under_argo({}, project.url), BASE: base})
    repo.publish(project)
    repo.use(cluster)
    cluster.apply(repo.text("root.yaml"))
    run_passes(kubelet, 1)
    repo.gitgen("start", "soak", "--set", "tag=1.10", "--set", "day=20260105", "--push")
    added_line = next(line for line in repo.text(BASE).splitlines(keepends=True) if "day:" in line)
    assert repo.text(BASE).replace(added_line, "") == base.replace('"1"', '"2"').replace("v1}", '"1.10"}')
    has_jobs(kubelet, "soak-a-2", "soak-b-2")
    assert kubelet.pod("soak-a-2")["spec"]["containers"][0]["args"] == ["1.10", "20260105"]
