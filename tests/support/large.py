"""Repositories that have grown: many releases, and many runs. The benchmark times them, and tests count in them."""

import re
import subprocess
import uuid
from datetime import timedelta

from tests.support import samples
from tests.support.repos import Repo, files_in


def many_releases(folder, count):
    """In one namespace, each with nine scenarios, of which two have failed."""
    releases = [f"suite{n}x" for n in range(count)]
    names = [f"s{n}" for n in range(9)]
    values = {"scenarios": samples.entries(*names)}
    files = {f"lab/apps/{name}.yaml": samples.helm_release(name, values=values) for name in releases}
    files["lab/apps/kustomization.yaml"] = samples.kustomization(*(f"{name}.yaml" for name in releases))
    files[samples.CONFIG] = {"version": 1, "releases": [{"manifest": f"apps/{name}.yaml"} for name in releases]}
    repo = Repo(folder, {**samples.STRESS, **files})
    endings = dict.fromkeys(names, "running") | {"s1": "error", "s2": "oom"}
    repo.see(*(samples.jobs(name, **endings) for name in releases))
    return repo


def import_commits(repo, commits, times=None):
    """Each is a map of paths to texts, and may have its time in `times`. One process makes them all."""
    stream = []
    for index, files in enumerate(commits):
        seconds = int(times[index].timestamp()) if times else 1_700_000_000 + index
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.com> {seconds} +0000\ndata 5\nEdit\n")
        stream += [] if index else [f"from {repo.head}\n"]
        stream += [f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.root, input="".join(stream).encode(), check=True)
    repo.git("reset", "-q", "--hard")
    repo.git("repack", "-adfq")


def add_finished_runs(repo, scratch, names, runs):
    """One real run, with a retry, a finish and a start, is repeated on each of the days before the samples' epoch."""
    once = Repo(scratch, samples.flux_files(samples.entries(*names)))
    failed = dict.fromkeys(names[::20], "error")
    base = samples.jobs(**dict.fromkeys(names, "pass") | failed)
    once.see(base)
    once.retry()
    once.see(base, samples.jobs("soak-retry1", {"start": 200, "end": 300}, **dict.fromkeys(failed, "pass")))
    once.gitgen("finish", "soak")
    once.gitgen("start", "soak", "--no-render")
    real = once.yaml("lab/apps/soak-retry1/retry.yaml")["run"]
    records = {path: data.decode() for path, data in files_in(scratch / "lab/apps", "lab/apps").items()}

    def day(number):
        return samples.EPOCH - timedelta(days=runs + 1 - number)

    def commits(number):
        def dated(text):
            text = text.replace(real, f"{day(number):%Y%m%d}{real[8:]}")
            text = re.sub(r"(?m)(soak-retry|^attempt: |^afterAttempt: |^  - attempt: )1\b", rf"\g<1>{number}", text)
            return re.sub(r"\b[0-9a-f]{32}\b", lambda uid: str(uuid.uuid5(uuid.UUID(uid[0]), str(number))), text)

        for part in ("soak-retry1/", "-runs/"):
            yield {dated(path): dated(text) for path, text in records.items() if part in path}

    numbers = range(1, runs + 1)
    times = [day(number) + timedelta(hours=hour) for number in numbers for hour in (1, 2)]
    import_commits(repo, [files for number in numbers for files in commits(number)], times)
