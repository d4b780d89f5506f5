"""Two clones, a remote and a cluster, and all that people and programs can do to them."""

import os
import subprocess
from enum import Enum
from unittest.mock import patch

from tests.support import samples
from tests.support.repos import Repo
from tests.support.search import agreement, views
from tests.support.search.cluster import SCENARIOS, SimulatedCluster, another_cluster, declared, declared_beside
from tests.support.search.promises import MAX_RETRIES, Promises
from tests.support.search.trials import Trials

# The search hides Helm and kustomize from the other commands, and `verify` cannot do without them.
PATH_WITH_RENDERERS = os.environ["PATH"]
DRAFT = "lab/draft.txt"


class Where(Enum):
    """When a command runs, and what its kubeconfig leads to."""

    HERE = "the right cluster"
    LATER = "the right cluster, hours later"
    ELSEWHERE = "another cluster, hours later"
    UNREADABLE = "another cluster, whose namespace may not be read, hours later"


class World:
    """Every action holds gitgen to its promises. `who` is the number of a clone."""

    def __init__(self, folder):
        self.cluster = SimulatedCluster()
        self.trials = Trials(self.cluster.tick)
        self._promises = Promises(self.cluster)
        self._set_gits_clock()
        files = samples.flux_files(samples.entries(*SCENARIOS), values={"run": 1}, policy={"maxRetries": MAX_RETRIES})
        # The forge's own checkout, which is always at the applied branch.
        self._forge = Repo(folder / "forge", files)
        self._remote = self._forge.publish(folder / "remote.git")
        self._clones = [self._forge.clone(folder / name) for name in ("one", "two")]
        for clone in self._clones:
            clone.write({DRAFT: "not yet added"})
        self._tip = self._remote_tip()
        self._notes = set()
        self._agreed_on = None
        self.wanted = declared(self._forge)
        self.cluster.apply(self.wanted)

    @property
    def retries(self):
        return [name for name in self.wanted if name != "soak"]

    @property
    def is_out_of_sync(self):
        return self.wanted != self.cluster.releases or self.trials.wanted != self.trials.applied

    # The cluster.

    def engine_applies(self):
        self.cluster.apply(self.wanted)
        self.trials.apply()

    def a_trial_ends(self, how):
        self.cluster.end(self.trials.running[0], how)

    def job_ends(self, scenario, attempt, how):
        self.cluster.end(self.cluster.job(scenario, attempt), how)

    def job_expires(self, scenario, attempt):
        self.cluster.jobs.remove(self.cluster.job(scenario, attempt))

    def a_person_replaces_a_job(self, scenario, attempt):
        job = self.cluster.replace(self.cluster.job(scenario, attempt))
        self._promises.replaced(job)

    # gitgen.

    def retry(self, *flags, who=0, push=True, where=Where.HERE):
        self._commit(["retry", "soak", "--no-render", *flags], who, push, where)

    def cancel(self, scenario, *, who=0, push=True, where=Where.HERE):
        self._commit(["cancel", "soak", scenario, "--reason", agreement.CANCEL_REASON], who, push, where)

    def quarantine(self, scenario, *, who=0):
        """Push a quarantine that outlasts the search. Every Job of the model that fails by itself has one error."""
        self._commit(["quarantine", "soak", scenario, "--for", "99d", "--reason", "known"], who, True, Where.HERE)
        assert list(self._forge.root.glob(f"lab/apps/soak-runs/quarantine-{scenario}-*"))
        self._promises.quarantined.add(scenario)

    def try_(self, scenario, *, who=0, push=True, where=Where.HERE):
        self._commit(["try", "soak", scenario, "--no-render"], who, push, where)

    def finish(self, *, who=0, push=True, where=Where.HERE):
        self._commit(["finish", "soak"], who, push, where)

    def start(self, *, who=0, push=True, where=Where.HERE):
        self._commit(["start", "soak", "--no-render"], who, push, where)

    def status(self, *, who=0, where=Where.HERE):
        clone = self._clones[who]
        self._show(clone, where)
        offered = [name for name, scenario in clone.status().items() if scenario["retry"]]
        assert where is not Where.ELSEWHERE or not offered, f"another cluster's failures would be retried: {offered}"

    def _commit(self, words, who, push, where):
        """Run a command that may commit, and judge what it did."""
        clone = self._clones[who]
        stops_before = _stops_in(clone)
        self._show(clone, where)
        if push:
            words = [*words, "--push"]
        ran = clone.gitgen(*words, code=None)
        assert ran.code in (0, 2, 3), ran.err
        assert stops_before <= _stops_in(clone), "a cancel, a finish or a start is lost"
        assert (clone.root / DRAFT).exists(), "a person's file is lost"
        records = records_in(clone)
        new_records = set(filter(self._promises.is_new, records))
        for text in new_records:
            assert where is not Where.ELSEWHERE, f"this is a record of another cluster:\n{text}"
            self._promises.committed(
                text, words, declared_run=declared(clone)["soak"].run, beside=records - new_records
            )
        self._judge_landing(protected=self.cluster.running)

    def _show(self, repo, where):
        """Have the next command in this repository read that cluster."""
        if where is not Where.HERE:
            self.cluster.tick(7200)
        self._set_gits_clock()
        if where is Where.UNREADABLE:
            objects = []
        elif where is Where.ELSEWHERE:
            # Until a record names the cluster, nothing tells two clusters with the same suite apart.
            is_named = any("\ncluster: here\n" in text for text in records_in(repo) & records_in(self._forge))
            objects = another_cluster(has_the_suite=is_named)
        else:
            objects = [*self.cluster.objects(), *(job.objects() for job in self.trials.jobs)]
        repo.see(*objects, takenAt=samples.at(self.cluster.clock))

    def views_agree(self):
        """Look at the applied branch through every view, unless nothing has changed since the last look."""
        state = (self._tip, repr(self.cluster.jobs), repr(self.trials.jobs))
        if state != self._agreed_on:
            self._agreed_on = state
            self._show(self._forge, Where.HERE)
            seen = views.look(self._forge)
            is_unapplied = self.wanted["soak"] != self.cluster.releases["soak"]
            # A run that has expired with no record looks like one that has yet to begin.
            has_left_no_trace = not self.cluster.base_jobs and self._promises.is_of_an_earlier_run(seen.run)
            restarting = is_unapplied or has_left_no_trace
            agreement.check(seen, self.cluster, restarting=restarting, stopped=self._promises.stopped)
            self.trials.check_counts(seen.trials)

    def strays(self):
        """What `status` says that the retries run beyond their records."""
        self._show(self._forge, Where.HERE)
        (status,) = self._forge.gitgen("status", "-o", "json").json["releases"]
        return status["strays"]

    def deciding_attempt(self, scenario):
        """The number of the attempt that `status` takes a scenario's verdict from."""
        return self._status_of(scenario)["attempt"]

    def state_of(self, scenario):
        return self._status_of(scenario)["state"]

    def earlier_endings(self, scenario):
        """What `status` says of the attempts that a scenario was retried after."""
        return self._status_of(scenario)["earlier"]

    def _status_of(self, scenario):
        self._show(self._forge, Where.HERE)
        return self._forge.status()[scenario]

    def outcomes_in_history(self, scenario):
        """How each retry of a scenario ended, as the applied branch alone tells it."""
        retries = self._forge.gitgen("history", "--scenario", scenario, "-o", "json").json["retries"]
        return [past["outcome"] for retry in retries for past in retry["scenarios"]]

    # People, with git.

    def pull(self, who=0):
        """Rebase a clone on the remote, and drop its own commits if they conflict."""
        clone = self._clones[who]
        if not _git_succeeds(clone, "pull", "--rebase"):
            clone.git("rebase", "--abort")
            clone.git("reset", "--hard", "origin/main")

    def squash_if_verify_passes(self, who=0):
        """Merge a clone's commits as a forge would merge a pull request that CI has checked."""
        self._squash_if_verify_passes(self._clones[who])

    def _squash_if_verify_passes(self, clone):
        """Say whether it was merged."""
        forge = self._forge
        self._set_gits_clock()
        forge.git("fetch", clone.root, "HEAD")
        merged = _git_succeeds(forge, "merge", "--squash", "FETCH_HEAD") and _git_succeeds(forge, "commit", "-m", "Go")
        merged = merged and _verify_passes(forge)
        if merged:
            forge.git("push")
            # `verify` reads no cluster, so it cannot know of a Job that a person has made since.
            self._judge_landing(protected=[job for job in self.cluster.running if not job.by_a_person], is_merge=True)
        forge.git("reset", "--hard", "origin/main")
        return merged

    def revert_the_newest_retry(self):
        """Revert its commit, unless a squash has mixed other things into it."""
        forge = self._forge
        name = self.retries[-1]
        self._set_gits_clock()
        commit = forge.git("log", "-1", "--format=%H", "--diff-filter=A", "--", f"lab/apps/{name}/retry.yaml")
        paths = forge.git("show", "--format=", "--name-only", commit).split()
        is_alone = all(name in path or path.endswith("/kustomization.yaml") for path in paths)
        if is_alone and _git_succeeds(forge, "revert", "--no-edit", commit):
            self._promises.reverted(self.wanted[name])
            forge.git("push")
            self._judge_landing(protected=[])
        forge.git("reset", "--hard", "origin/main")

    def a_person_adds_notes(self):
        path = f"lab/apps/{self.retries[-1]}/NOTES.md"
        self._notes.add(path)
        self._forge.commit({path: "Why it failed."})
        self._forge.git("push")
        self._judge_landing(protected=[])

    def _judge_landing(self, protected, *, is_merge=False):
        """Judge whatever has just reached the applied branch."""
        if self._remote_tip() == self._tip:
            return
        self._tip = self._remote_tip()
        self._forge.git("pull", "--ff-only")
        assert all((self._forge.root / path).exists() for path in self._notes), "a person's notes are lost"
        before = self.wanted
        self.wanted = declared(self._forge)
        self._promises.landed(records_in(self._forge), before, self.wanted, protected)
        self.trials.landed(declared_beside(self._forge, "soak-try"), is_merge=is_merge)

    def _remote_tip(self):
        return (self._remote / "refs/heads/main").read_text()

    def _set_gits_clock(self):
        now = samples.at(self.cluster.tick())
        os.environ.update(GIT_COMMITTER_DATE=now, GIT_AUTHOR_DATE=now)


def _git_succeeds(repo, *arguments):
    return subprocess.run(["git", *arguments], cwd=repo.root, capture_output=True, check=False).returncode == 0


def _verify_passes(repo):
    with patch.dict(os.environ, PATH=PATH_WITH_RENDERERS):
        ran = repo.gitgen("verify", "--against", "origin/main", code=None)
    # If it could not run at all, nothing would ever be merged, and the search would not notice.
    assert ran.code in (0, 1), ran.err
    return ran.code == 0


def _stops_in(repo):
    """The files of the cancels, finishes, summaries and starts in a working tree."""
    return set(repo.root.glob("lab/apps/soak-runs/[0-9]*.yaml"))


def records_in(repo):
    """The texts of all the records in a working tree."""
    paths = [*_stops_in(repo), *repo.root.glob("lab/apps/*/retry.yaml")]
    return {path.read_text() for path in paths}
