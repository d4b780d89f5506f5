"""`gitgen try` runs copies beside the suite, and changes nothing about the run."""

import pytest

from gitgen.api import Scope, try_
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import golden, lines_with, worded
from tests.support.layouts import ARGO, TWO, argo_files, beside, flux_runs, plainest, seen_values
from tests.support.programs import need
from tests.support.repos import Repo
from tests.support.samples import CONFIG, USUAL, chart, config, entries, job_template, jobs, manifest, said
from tests.support.trials import copies_of, counts, trials

pytestmark = pytest.mark.usefixtures("renderers")
TAGS = "/image.tag=1.9,1.10"


def tried(repo, *arguments):
    (result,) = repo.gitgen("try", "soak", *arguments, "-o", "json").json["changes"]
    return result


def test_a_trial_is_one_commit_whose_copies_run_only_what_was_asked(make):
    need("flux")
    repo = make(plainest(beside(values={**TWO, "image": {"tag": 1.8}})), jobs(a="pass", b="running"))
    before = flux_runs(repo)
    start = repo.head
    tried(repo, "b", "--times", "2", "--each", TAGS, "--set", "memory=2Gi")
    assert repo.git("rev-parse", "HEAD~") == start

    after = flux_runs(repo)
    assert after.pop("soak") == before["soak"]
    assert {name: [seen_values(job)["image"]["tag"] for job in own] for name, own in after.items()} == {
        "soak-try1": [1.9],
        "soak-try1-2": [1.9],
        "soak-try1-3": ["1.10"],
        "soak-try1-4": ["1.10"],
    }
    assert repo.yaml("lab/apps/soak-try1-4/values.yaml")["scenarios"] == entries("b", memory="2Gi")
    verified = repo.gitgen("verify", "--against", start, "--strict", "-o", "json").json
    assert [one["name"] for one in verified["retries"]] == list(after)


def test_a_trial_changes_no_verdict_budget_number_or_gate_and_is_never_retried(make):
    repo = make(samples.flux_files(policy={"maxRetries": 1}), USUAL)

    def run_as_it_stands():
        return repo.status(), repo.gitgen("gate", "soak", "-o", "json", code=1).json

    before = run_as_it_stands()
    tried(repo, "a", "c", "--times", "2")
    repo.see(USUAL, jobs("soak-try1", a="pass", c="error"), jobs("soak-try1-2", a="pass", c="running"))
    assert run_as_it_stands() == before

    (retry,) = repo.gitgen("retry", "-o", "json").json["retries"]
    assert (retry["name"], retry["scenarios"]) == ("soak-retry1", ["a"])


def test_status_counts_each_variant_and_finish_keeps_the_result(repo):
    tried(repo, "a", "--times", "5", "--each", TAGS)
    golden("trials/commit.txt", repo.git("log", "-1", "--format=%B").partition("Gitgen-")[0])
    assert counts(repo) == [(0, 0, 5), (0, 0, 5)]

    names = copies_of("soak-try1", 10)
    good = [jobs(name, a="pass") for name in names[:5]]
    lost = [said("a", f"{number} messages lost", name) for number, name in enumerate(names[5:9])]
    repo.see(USUAL, *good, *lost, jobs(names[9], a="running"))
    assert counts(repo) == [(5, 0, 0), (0, 4, 1)]
    repo.gitgen("finish", "soak")
    assert counts(repo) == [(5, 0, 0), (0, 4, 1)], "a trial that runs is left alone"

    repo.see(USUAL, *good, *lost, jobs(names[9], a="oom"))
    (trial,) = trials(repo)
    assert trial["firstFailing"] == "/image.tag=1.10"
    assert [(error["cause"], error["count"]) for error in trial["variants"][1]["errors"]] == [("error", 4), ("oom", 1)]
    golden("trials/status.txt", "Trial" + repo.gitgen("status").out.partition("Trial")[2])

    before = repo.head
    repo.gitgen("finish", "soak")
    golden("trials/finish.txt", repo.git("log", "-1", "--format=%B").partition("Gitgen-")[0])
    assert not list((repo.root / "lab/apps").glob("soak-try*"))
    assert repo.yaml("lab/apps/kustomization.yaml")["resources"] == ["soak.yaml"]
    repo.gitgen("verify", "--against", before, "--strict")
    assert repo.gitgen("finish", "soak", "-o", "json").json["changes"] == []
    assert tried(repo, "a")["name"] == "soak-try2"


def test_a_disruption_and_a_copy_that_is_gone_count_for_neither_side(repo):
    tried(repo, "a", "--times", "3")
    applied = samples.helm_release("soak-try1-3") | {"status": {"history": [{"version": 1, "status": "deployed"}]}}
    applied["metadata"]["labels"] = {"gitgen/retry-of": "soak", "gitgen/retry": "try1-3"}
    repo.see(USUAL, jobs("soak-try1", a="pass"), jobs("soak-try1-2", a="disrupted"), applied)
    ((variant,),) = [trial["variants"] for trial in trials(repo)]
    assert (variant["passed"], variant["failed"], variant["underWay"], variant["notCounted"]) == (1, 0, 0, 2)


def test_a_running_trial_holds_up_neither_finish_nor_start_and_outlasts_both(make):
    need("flux")
    ended = jobs(a="error", b="pass")
    template = job_template(suffix="-{{ $.Release.Name }}-{{ $.Values.run }}")
    repo = make(plainest({**chart(template), **beside(values={**TWO, "run": 1})}), ended)
    tried(repo, "a")
    repo.see(ended, jobs("soak-try1", a="running"))
    running = flux_runs(repo)["soak-try1"]
    repo.gitgen("finish", "soak")
    assert tried(repo, "b")["name"] == "soak-try2"
    repo.gitgen("start", "soak", "--set", "tonight=new")
    assert flux_runs(repo)["soak-try1"] == running
    assert counts(repo) == [(0, 0, 1), (0, 0, 1)]


def test_the_same_question_is_not_asked_again_until_it_has_its_answer(repo):
    tried(repo, "a")
    assert repo.gitgen("try", "soak", "a", "-o", "json").json["changes"] == []
    repo.see(USUAL, jobs("soak-try1", a="pass"))
    assert tried(repo, "a")["name"] == "soak-try2"


def test_a_number_is_not_given_twice(repo):
    tried(repo, "a")
    repo.git("revert", "--no-edit", "HEAD")
    assert tried(repo, "a", "--dry-run")["name"] == "soak-try2"
    repo.see(USUAL, jobs("soak-try2", a="running"))
    repo.refuses("try", "soak", "a", kind=RefusalKind.BEHIND)


def test_a_scenario_that_has_never_run_can_be_tried_with_its_partners(make):
    scenarios = {"together": [["new", "c"]]}
    repo = make(samples.flux_files(entries("a", "b", "c", "new"), {"scenarios": scenarios}), USUAL)
    result = try_(Scope(repo.root, "soak", snapshot=repo.cluster_flags[1]), ["ne*"], dry_run=True)
    assert (result.name, result.scenarios) == ("soak-try1", ("c", "new"))


@pytest.mark.parametrize("argo", [False, True], ids=["flux", "argo"])
def test_copies_of_a_workload_with_a_fixed_name_get_names_of_their_own(make, argo):
    files = argo_files(next(iter(ARGO.values()))[0]) if argo else plainest({})
    files |= chart(job_template(suffix="")) | {CONFIG: config({"scenarios": {"by": "workload"}})}
    base = [samples.job(name, "running", name=name, argo=argo) for name in "ab"]
    repo = make(files, *base)
    tried(repo, "a", "--times", "2")
    names = [repo.yaml(f"lab/apps/{copy}/trial.yaml")["workloads"] for copy in copies_of("soak-try1", 2)]
    assert names == [{"a-try1": "a"}, {"a-try1-2": "a"}]
    passed = samples.job("a", "pass", "soak-try1", name="a-try1", argo=argo)
    repo.see(*base, passed, samples.job("a", "error", "soak-try1-2", name="a-try1-2", argo=argo))
    assert counts(repo) == [(1, 1, 0)]


CHAOS = """{{- if .Values.chaos }}
apiVersion: chaos-mesh.org/v1alpha1
kind: PodChaos
metadata: {name: "{{ .Release.Name }}"}
spec: {action: pod-kill, mode: one, selector: {labelSelectors: {tried: "yes"}}}
{{- end }}
"""
MARKED = job_template().replace("{app: stress,", "{tried: {{ $.Values.tried | quote }}, app: stress,")


@pytest.mark.parametrize("order", ["true,false", "false,true"])
def test_the_proof_covers_the_copies_against_each_other(make, order):
    repo = make(plainest(chart(MARKED, CHAOS, values="tried: 'no'")), jobs(a="pass", b="running"))
    arguments = ("try", "soak", "a", "--set", "/tried='yes'")
    repo.refuses(*arguments, "--each", f"/chaos={order}", kind=RefusalKind.SELECTOR)
    repo.gitgen(*arguments, "--set", "/chaos=true", "--dry-run")


def priority_class(**more):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", "high", None, value=1000, **more)


def test_a_trial_may_not_preempt_even_with_the_priority_that_its_scenario_has(make):
    scenarios = [*entries("a", priorityClassName="high"), *entries("b")]
    repo = make(samples.flux_files(scenarios, policy={"allowPreemption": True}), jobs(a="pass", b="pass"))
    repo.refuses("try", "soak", "a", kind=RefusalKind.PREEMPTS)  # the class cannot be read
    repo.see(jobs(a="pass", b="pass"), priority_class())
    repo.refuses("try", "soak", "b", "--set", "priorityClassName=high", kind=RefusalKind.PREEMPTS)
    tried(repo, "b", "--dry-run")
    repo.see(jobs(a="pass", b="pass"), priority_class(preemptionPolicy="Never"))
    tried(repo, "a", "--dry-run")


def test_too_many_copies_are_refused_before_anything_is_read(tmp_path):
    repo = Repo(tmp_path / "ops", {})
    refusal = repo.refuses("try", "soak", "a", "--times", "17", "--each", "x=1,2,3", kind=RefusalKind.TOO_LARGE)
    golden("trials/too-many.txt", refusal)


def test_bad_options_are_explained(repo):
    bad = [
        ("a", "--times", "0"),
        ("a", "--each", "memory"),
        ("a", "--each", "memory=1Gi,,2Gi"),
        ("a", "--each", "memory=1Gi,1Gi"),
        ("a", "--each", "memory=1Gi", "--each", "cpu=1"),
        ("a", "--each", "memory=1Gi,2Gi", "--set", "memory=3Gi"),
        ("a", "--each", "env.PASSWORD=one,two"),
        ("a", "--set", "name=z"),
        ("aa",),
    ]
    golden("trials/bad-options.txt", "".join(repo.refuses("try", "soak", *words, code=2) for words in bad))


def test_a_trial_gives_no_advice_on_retrying_what_failed_in_the_base(make):
    repo = make(samples.flux_files(policy={"logLines": 5}), jobs(a="oom", b="running", c="pass"))
    done = repo.gitgen("try", "soak", "a", "--each", "memory=512Mi,1Gi")
    assert done.err == ""
    assert "Note" not in done.out
    worded("trials/memory-and-no-cpu", lines_with(done.out, "It asks for"))


def test_a_warning_names_a_scenario_once_however_many_variants_have_it(make):
    reads_only_the_name = job_template().replace("toJson $.Values", ".name")
    repo = make(plainest(chart(reads_only_the_name)), jobs(a="pass", b="running"))
    done = repo.gitgen("try", "soak", "a", "--each", "size=1,2", "--set", "misspelt=1")
    assert [line.split(": ")[1] for line in done.err.splitlines() if "misspelt" in line] == ["a"]
