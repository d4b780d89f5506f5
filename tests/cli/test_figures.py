"""The tests' own figures, from their pods through `finish` to the gate, the report and Prometheus."""

import json

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support import samples
from tests.support.gates import APP, asked, found, ran
from tests.support.golden import lines_with, worded
from tests.support.repos import FIXTURES, files_in
from tests.support.samples import entries, jobs

RPS = {"rps": {"better": "higher", "tolerance": "20%"}}
DAY = 86400


def night(number, scenario, rps, how="pass", release="soak", **options):
    times = {"run": number, "start": number * DAY, "end": number * DAY + 100, **options}
    return ran(scenario, how, f"{APP}:v{number}", release, message=json.dumps({"rps": rps}), **times)


def compared(answer):
    return {each["scenario"]: (each["state"], each["value"], each["baseline"]) for each in answer["figures"]}


def metrics_of(repo):
    """The samples about figures, by metric and by the labels that tell them apart."""
    samples_by_key = {}
    for family in text_string_to_metric_families(repo.gitgen("report", "-o", "prometheus").out):
        for sample in family.samples:
            if "figure" in sample.labels:
                samples_by_key[sample.name, sample.labels["scenario"], sample.labels.get("since")] = sample.value
    return samples_by_key


def test_a_slower_night_is_a_no_wherever_it_is_read_and_is_not_retried(make, tmp_path):
    repo = make(samples.flux_files(entries("a", "b"), values={"run": 1}, policy={"figures": RPS}))
    for number, rps in enumerate((200, 100, 100), 1):
        objects = [*night(number, "a", rps), *night(number, "b", rps)]
        repo.see(objects)
        repo.gitgen("finish", "soak")
        repo.gitgen("start", "soak", "--no-render")

    # Only the attempt that passed counts, and of that only the pod that did.
    base = [*night(4, "a", 40), *night(4, "b", 1, "error")]
    repo.see(base)
    repo.retry("--no-render")
    later = {"start": 4 * DAY + 200, "end": 4 * DAY + 300}
    job, pod = night(4, "b", 95, release="soak-retry1", **later)
    _, replaced = night(4, "b", 0, "error", "soak-retry1", **later)
    replaced["metadata"] |= {"name": "replaced", "uid": "replaced"}
    repo.see(base, [job, pod, replaced])
    live = asked(repo)
    assert compared(live) == {"a": ("regressed", 40, 100), "b": ("declining", 95, 100)}
    assert [(each["scenario"], each["kind"]) for each in live["findings"]] == [("a", "regressed")]
    assert (repo.verdicts(), repo.retry("--no-render")) == ({"a": "passed", "b": "passed"}, [])
    worded("figures/gate", lines_with(repo.gitgen("gate", "soak", code=1).out, "rps", "FIGURE"))
    assert metrics_of(repo) == {
        ("gitgen_figure", "a", None): 40,
        ("gitgen_figure", "b", None): 95,
        ("gitgen_figure_baseline", "a", None): 100,
        ("gitgen_figure_baseline", "b", None): 100,
        ("gitgen_figure_change_ratio", "a", "baseline"): -0.6,
        ("gitgen_figure_change_ratio", "b", "baseline"): -0.05,
        ("gitgen_figure_change_ratio", "a", "oldest"): -0.8,
        ("gitgen_figure_change_ratio", "b", "oldest"): -0.525,
        ("gitgen_figure_regressed", "a", None): 1,
        ("gitgen_figure_regressed", "b", None): 0,
    }

    # A pod that goes before `finish` takes its figure with it. One that goes afterwards does not.
    repo.see(base, [job])
    assert (compared(asked(repo))["b"], found(repo)["b"]) == (("pod-gone", None, 100), "regressed")
    repo.see(base, [job, pod, replaced])
    repo.gitgen("finish", "soak")
    repo.see([item for item in (*base, job) if item["kind"] == "Job"])
    assert asked(repo)["figures"] == live["figures"]

    repo.git("remote", "add", "origin", repo.root.as_uri())
    shallow = repo.clone(tmp_path / "shallow", "--depth=1")
    assert asked(shallow, "--run", "last")["figures"] == live["figures"]
    assert f"{APP}:v2@" in shallow.gitgen("report", "--run", "last", "-o", "html").out
    third_run = sorted({event["run"] for event in repo.gitgen("history", "-o", "json").json["events"]})[2]
    third = asked(shallow, "--run", third_run)
    assert (third["passed"], compared(third)["a"]) == (True, ("too-few-runs", 100, None))
    assert [entry for entry in third["notChecked"] if entry["detail"].startswith("rps")]


def test_a_run_that_the_first_release_recorded_counts_towards_the_baseline(make):
    files = files_in(FIXTURES / "formats/1/repo")
    (config,) = (path for path in files if path.startswith("staging/") and path.count("/") == 1)
    settings = yaml.safe_load(files.pop(config))
    settings["policy"]["figures"] = {"runTime": {"better": "lower", "tolerance": "50%"}}
    repo = make({**samples.STRESS, **files, "staging/gitgen.yaml": settings})
    base = repo.yaml("staging/apps/soak.yaml")
    names = [entry["name"] for entry in base["spec"]["values"]["scenarios"]]

    for number, seconds in ((2, 6), (3, 8), (4, 20)):
        start = (400 + number) * DAY  # after the recorded run
        options = {"run": number, "start": start, "end": start + seconds, "namespace": base["metadata"]["namespace"]}
        repo.see(jobs(options=options, **dict.fromkeys(names, "pass")))
        if number < 4:
            repo.gitgen("finish", "soak", "--trust-cluster")
            repo.gitgen("start", "soak", "--no-render", "--trust-cluster")
    comparisons = compared(asked(repo))
    # There `send` took 4 seconds, `receive` passed on its second retry in 5, and `throttle` failed.
    assert comparisons["send"] == comparisons["receive"] == ("regressed", 20, 6)
    assert comparisons["throttle"] == ("too-few-runs", 20, None)
