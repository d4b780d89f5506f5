"""A run whose times are known."""

from tests.support import samples
from tests.support.samples import at, condition, job


def timed(name, how, created, admitted, scheduled, starts, end, release="soak", message=None, run=1):
    """A Job with a pod for each of `starts`. Times are in seconds."""
    made, pod = job(name, how, release, start=created, end=end, run=run)
    made["status"]["startTime"] = at(admitted)
    made["spec"]["parallelism"] = len(starts)
    pods = []
    for index, start in enumerate(starts):
        status = samples.pod_status(pod, how, at(start), at(end), message) | {
            "conditions": [condition("PodScheduled", when=scheduled)]
        }
        pods.append(
            {
                **pod,
                "metadata": {**pod["metadata"], "name": f"{name}{release}{index}", "uid": f"{name}{release}{index}"},
                "status": status,
            }
        )
    return [made, *pods]


# a: 0-1000, passes, with two workers. b: 10-400, OOM, then 500-700, passes. c: 20-100, fails, then 500-600, fails.
# d: 400-900, passes.
BASE = [
    *timed("a", "pass", 0, 0, 2, [5, 50], 1000, message='{"rps": 30, "note": "text"}'),
    *timed("b", "oom", 0, 10, 14, [20], 400),
    *timed("c", "error", 0, 20, 26, [30], 100),
    *timed("d", "pass", 0, 400, 408, [410], 900, message='{"rps": 10}'),
]


RETRY = [
    *timed("b", "pass", 500, 500, 501, [503], 700, "soak-retry1"),
    *timed("c", "error", 500, 500, 503, [507], 600, "soak-retry1"),
]


def play_runs(make, story):
    """A letter for each run: P passes, F fails, ~ passes on a plain retry, and + on one with more memory."""
    repo = make(samples.flux_files(samples.entries(*story), values={"run": 1}))
    count = max(map(len, story.values()))
    for index in range(count):
        now = {name: letters[index] for name, letters in story.items() if index < len(letters)}
        if index and len(now) < len(story):
            values = {"scenarios": samples.entries(*now), "run": index + 1}
            repo.commit({"lab/apps/soak.yaml": samples.helm_release(values=values)})
        times = {"run": index + 1, "start": index * 86400, "end": index * 86400 + 100}
        base = samples.jobs(options=times, **{name: "pass" if how == "P" else "error" for name, how in now.items()})
        repo.see(base)
        if again := [name for name, how in now.items() if how in "~+"]:
            flags = [f"--set-for={name}:memory=2Gi" for name in again if now[name] == "+"]
            (made,) = repo.gitgen("retry", "--no-render", "-o", "json", f"--only={','.join(again)}", *flags).json[
                "retries"
            ]
            later = {**times, "start": times["end"] + 10, "end": times["end"] + 900}
            repo.see(base, samples.jobs(made["name"], later, **dict.fromkeys(again, "pass")))
        if index < count - 1:
            repo.gitgen("start", "soak", "--no-render")
    return repo
