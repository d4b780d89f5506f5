"""`gitgen gate` says yes only where a run shows the build to be good."""

import re

import pytest

from gitgen import api
from tests.support import samples
from tests.support.gates import APP, asked, digest, found, kinds_in, ran
from tests.support.golden import golden
from tests.support.shapes import as_group

V1 = f"{APP}:v1"
V2 = f"{APP}:v2"
BASE = "lab/apps/soak.yaml"
LATER = {"start": 200, "end": 300}


def suite(make, names, *objects, **settings):
    return make(samples.flux_files(samples.entries(*names, memory="1Gi"), values={"run": 1}, **settings), *objects)


def retry(repo, *flags):
    return repo.retry("--no-render", *flags)


def finished(repo, *left, flags=()):
    """The answer, which must be the same before `finish`, after it with only these objects left, and from git alone."""
    before = asked(repo, *flags)
    repo.gitgen("finish", "soak")
    repo.see(*left)
    assert asked(repo, *flags) == before
    assert asked(repo, "--run", "last", *flags) == before
    return before


def test_each_scenario_that_does_not_show_a_good_build_is_a_finding(make):
    names = ["good", "broken", "known", "late", "flaky", "mended"]
    base = [ran("good", "pass"), *(ran(name, "error") for name in ("broken", "known", "flaky", "mended"))]
    repo = suite(make, names, *base, ran("late", "running"))
    repo.gitgen("cancel", "soak", "known", "late", "--reason", "bug 12")
    retry(repo, "--skip=broken", "--set-for=mended:memory=2Gi")
    assert found(repo) == {
        "broken": "failed",
        **dict.fromkeys(("known", "late"), "cancelled"),
        **dict.fromkeys(("flaky", "mended"), "unfinished"),
    }

    base.append(ran("late", "oom"))
    repo.see(*base, *(ran(name, "pass", release="soak-retry1", **LATER) for name in ("flaky", "mended")))
    answer = finished(repo, *base, flags=["--strict"])
    expected = {"broken": "failed", "known": "cancelled", "late": "cancelled", "mended": "changed"}
    assert kinds_in(answer["findings"]) == {**expected, "flaky": "flaky"}
    assert list(answer)[:2] == ["schema", "release"]
    assert (answer["images"], answer["quarantined"]) == ([f"{V1}@{digest(V1)}"], [])
    assert found(repo) == expected

    text = repo.gitgen("gate", "soak", "--allow", "cancelled", code=1).out
    golden("gate.txt", text.replace(answer["run"], "RUN"))
    waiving = api.gate(api.Scope(repo.root, "soak"), run=answer["run"], allow=["failed", "cancelled", "changed"])
    assert waiving.passed
    assert {finding.scenario: finding.kind for finding in waiving.waived} == expected


def test_seeing_nothing_is_a_no_that_cannot_be_waived(make):
    everything = f"--allow={','.join(api.FindingKind)}"
    repo = suite(make, "ab")
    assert found(repo, everything) == found(repo, everything, "--run", "last") == {None: "unfinished"}

    here = [samples.namespace("ours"), ran("a", "pass"), ran("b", "pass")]
    repo.see(*here)
    last_night = finished(repo, samples.namespace("ours"))
    assert last_night["passed"]
    for elsewhere in ([], [samples.namespace("theirs")]):
        repo.see(*elsewhere)
        assert found(repo, everything) == {None: "unfinished"}

    repo.see(*here)
    repo.gitgen("start", "soak", "--no-render")
    for flags in ([], ["--run", "last"]):
        answer = asked(repo, everything, *flags)
        assert (answer["passed"], answer["run"], answer["images"]) == (False, None, [])
        assert {"schema": 1, **repo.gitgen("report", "-o", "json", *flags).json["releases"][0]["gate"]} == answer
    assert asked(repo, "--run", last_night["run"]) == last_night


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_last_night_does_not_answer_for_a_start_that_waits_for_review(make, forge):
    repo = make(samples.flux_files(samples.entries("a"), values={"run": 1}, forge={"type": "github"}), ran("a", "pass"))
    repo.publish(forge)
    repo.gitgen("start", "soak", "--no-render", "--pr")
    assert found(repo) == {None: "unfinished"}
    forge.close(1)
    assert found(repo) == {}


def test_a_suite_with_no_scenarios_is_a_no(make):
    repo = suite(make, "a", ran("a", "pass"))
    repo.commit({BASE: samples.helm_release(values={"scenarios": []})})
    assert found(repo, "--allow=unfinished") == {None: "unfinished"}


def test_a_failure_counts_although_its_scenario_was_taken_out_of_the_values(make):
    tonight = {"start": 1000, "end": 1100}
    good = ran("good", "pass", **tonight)
    base = [good, ran("retried", "error", **tonight), ran("unrecorded", "error", **tonight)]
    repo = suite(make, ["good", "retried"], *base[:2])
    retry(repo)
    repo.commit({BASE: samples.helm_release(values={"scenarios": samples.entries("good")})})
    repo.see(*base, ran("from-last-night", "error"))
    answer = finished(repo, good)
    assert kinds_in(answer["findings"]) == {"retried": "failed", "unrecorded": "failed"}


def test_the_image_is_held_against_every_scenario_that_runs_its_repository(make):
    meshed = ran("b", "pass", "app:v2")
    meshed[1]["spec"]["containers"] = [{"name": "proxy", "image": "mesh/proxy:1"}, *meshed[1]["spec"]["containers"]]
    base = [ran("a", "pass", "app:v2"), meshed, ran("old", "pass", "app:v1"), ran("load", "pass", "example.com/k6")]
    repo = suite(make, ["a", "b", "old", "load"], *base)
    answer = finished(repo, *(job for job, _ in base), flags=["--image=app:v2"])
    assert [image.partition("@")[0] for image in answer["images"]] == [
        "docker.io/library/app:v1",
        "docker.io/library/app:v2",
        "example.com/k6:latest",
    ]
    assert kinds_in(answer["findings"]) == {"old": "other-image"}
    assert found(repo, "--image", digest("app:v2")) == {"old": "other-image"}
    assert found(repo, "--image", f"mirror.example.com/app@{digest('app:v2')}", "--image=docker.io/app:v1") == {}
    assert found(repo, "--image=mesh/proxy:1") == {None: "other-image"}

    # An earlier release wrote no images.
    (summary,) = repo.git("ls-files", "*-summary.yaml").split()
    repo.commit({summary: re.sub(r", images: \[[^]]*\]", "", repo.text(summary))})
    older = asked(repo, "--run", "last")
    assert (older["passed"], older["images"], len(older["notChecked"])) == (True, [], 1)
    assert found(repo, "--run", "last", "--image=app:v2") == {None: "other-image"}


def test_a_sidecar_that_was_added_to_a_bare_pod_is_not_what_was_tested(make, renderers):
    job, pod = ran("a", "pass")
    pod["spec"]["initContainers"] = [{"name": "proxy", "image": "mesh/proxy:1", "restartPolicy": "Always"}]
    answer = asked(suite(make, "a", as_group([job, pod])))
    assert (answer["passed"], answer["images"]) == (True, [f"{V1}@{digest(V1)}"])


def test_a_job_whose_pod_is_gone_shows_its_tag_and_no_digest(make):
    repo = suite(make, "ab", ran("a", "pass"), ran("b", "pass")[0])
    assert found(repo, "--image", V1) == {}
    assert found(repo, "--image", f"{APP}@{digest(V1)}") == {"b": "other-image"}


def test_strict_holds_neither_a_disruption_nor_a_rule_s_image_against_a_pass(make):
    base = [ran("drained", "killed"), ran("ruled", "oom"), ran("flaky", "error")]
    base[0][1]["status"]["conditions"] = [samples.condition("DisruptionTarget", "EvictionByEvictionAPI")]
    rules = [{"when": {"cause": "oom"}, "set": {"image": V2}}]
    repo = suite(make, ["drained", "ruled", "flaky"], *base, policy={"rules": rules})
    retry(repo)
    again = {"release": "soak-retry1", **LATER}
    repo.see(*base, ran("drained", "pass", **again), ran("ruled", "pass", V2, **again), ran("flaky", "pass", **again))
    assert found(repo, "--strict") == {"flaky": "flaky"}
    assert found(repo, "--image", V1) == {"ruled": "other-image"}


def test_strict_knows_of_a_failure_whose_job_had_expired_by_the_time_of_its_retry(make):
    good = ran("good", "pass")
    repo = suite(make, ["good", "cancelled", "expired"], good, ran("cancelled", "error"), ran("expired", "error"))
    repo.gitgen("cancel", "soak", "cancelled", "--reason", "bug 12")
    repo.see(good)
    retry(repo, "soak", "--only", "cancelled,expired", "--force")
    repo.see(good, *(ran(name, "pass", release="soak-retry1", **LATER) for name in ("cancelled", "expired")))
    assert [repo.status()[name]["earlier"] for name in ("cancelled", "expired")] == [["error"], ["error"]]
    answer = finished(repo, good, flags=["--strict"])
    assert kinds_in(answer["findings"]) == {"cancelled": "flaky", "expired": "flaky"}


def test_a_tag_that_moved_is_another_image(make):
    base = [ran("a", "error"), ran("b", "pass"), ran("c", "error")]
    repo = suite(make, "abc", *base)
    retry(repo)
    again = {"release": "soak-retry1", **LATER}
    repo.see(*base, ran("a", "pass", build="mended", **again), ran("c", "pass", V2, **again))
    answer = finished(repo, base[1], flags=["--image", V1, "--image", V2])
    assert kinds_in(answer["findings"]) == {"a": "changed", "c": "changed", None: "other-image"}


@pytest.mark.parametrize("flag", ["--image=", f"--image={APP}:", "--image=app@sha256:abc", "--allow=all", "--run=9"])
def test_a_mistaken_option_is_an_error_and_no_answer(make, flag):
    assert suite(make, "a", ran("a", "pass")).refuses("gate", "soak", flag, code=2)
