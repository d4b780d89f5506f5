"""What gitgen may commit, and what may reach the applied branch, judged by what really happened."""

from collections import Counter
from dataclasses import dataclass, replace

import yaml

from tests.support.search.cluster import SCENARIOS, Job

MAX_RETRIES = 2
STUCK_AFTER = 600


@dataclass(frozen=True)
class Stop:
    """A person's word, in git, that a scenario is not to run again. `by` is cancel, finish, start or revert."""

    run: int
    scenario: str
    by: str


@dataclass(frozen=True)
class Commit:
    """A record, and what was true when gitgen committed it."""

    record: dict
    run: int
    named: bool  # with --only
    forced: bool
    failures: dict[str, Job]  # of the scenarios that the command was free to retry
    stops: frozenset[Stop]  # those that had reached the remote
    stops_in_the_clone: frozenset[Stop]
    afresh: bool
    clock: int

    @property
    def type(self):
        return self.record["type"]

    @property
    def retried(self):
        return [scenario["name"] for scenario in self.record["scenarios"]]

    @property
    def stops_made(self):
        if self.type == "retry":
            return set()
        scenarios = self.record["scenarios"] if self.type == "cancel" else SCENARIOS
        return {Stop(self.run, scenario, self.type) for scenario in scenarios}


def _takes_out_of(earlier, record):
    """Whether a record has fewer scenarios than an earlier one, and says the same of the rest."""
    is_fewer = len(record["scenarios"]) < len(earlier["scenarios"])
    return is_fewer and all(scenario in earlier["scenarios"] for scenario in record["scenarios"])


class Promises:
    """It is told of each commit and each landing, and fails an assertion when a promise is broken."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._commits = {}  # by the record's text
        self._landed = set()  # the texts of records
        self._retry_names = set()
        self._retried_jobs = []
        self._retry_counts = Counter()  # by gitgen's name for the run, and scenario
        self._proposed = {}  # by branch, its newest commit
        self.stops = set()
        self.quarantined = set()  # scenarios

    @property
    def stopped(self):
        """The scenarios that a person has cancelled or reverted in the cluster's run."""
        by_name = [stop for stop in self.stops if stop.by in ("cancel", "revert")]
        return {stop.scenario for stop in by_name if stop.run == self._cluster.run}

    def is_new(self, text):
        return text not in self._commits

    def is_of_an_earlier_run(self, run_id):
        """Whether gitgen's first record of a run was made before the cluster's run began."""
        runs = [commit.run for commit in self._commits.values() if commit.record["run"] == run_id]
        return bool(runs) and min(runs) < self._cluster.run

    def committed(self, text, words, *, declared_run, beside):
        """Judge a record that a command has just committed.

        The clone's base has the run number `declared_run`, and `beside` are the texts of the clone's other records.
        The checks at a push would hide a guard that fails here, and a person can push without them.
        """
        cluster = self._cluster
        record = yaml.safe_load(text)
        named = "--only" in words
        commit = Commit(
            record,
            run=self._run_of(record, declared_run),
            named=named,
            forced="--force" in words,
            failures=self._failures(named),
            stops=frozenset(self.stops),
            stops_in_the_clone=frozenset(stop for other in beside for stop in self._commits[other].stops_made),
            afresh=cluster.is_afresh,
            clock=cluster.clock,
        )
        self._commits[text] = commit
        if commit.type == "retry":
            self._check_retry_committed(commit)
        elif commit.type == "finish":
            has_begun = declared_run <= cluster.run or self._was_begun_by_hand(record)
            assert has_begun or self._precedes_an_overdue_run(commit, beside), "a run is finished before it has begun"
            assert "waiting" not in record["verdicts"], "a retry is removed before it has begun"
        elif commit.type == "start":
            assert declared_run <= cluster.run + 1 or self._was_begun_by_hand(record), "a run is skipped"
            stopped = self._known_to_run(last_attempt=record["afterAttempt"])
            assert not stopped, f"a start is committed that would stop {stopped}"

    def proposed(self, text, branch, *, declared_run, beside):
        """Judge a record that a command has pushed for review. Return the Jobs that it retries, by scenario."""
        record = yaml.safe_load(text)
        earlier = self._proposed.get(branch)
        if earlier and _takes_out_of(earlier.record, record):
            self._commits[text] = replace(earlier, record=record)
        else:
            # A call with options keeps what is under review, as if that were named.
            self.committed(text, ["--only"] if record.get("byHand") else [], declared_run=declared_run, beside=beside)
        commit = self._proposed[branch] = self._commits[text]
        return {name: job for name, job in commit.failures.items() if name in commit.retried}

    def _run_of(self, record, declared_run):
        """The run that a record is about. A cancel that follows a committed `start` is for the run that it starts."""
        is_for_one_by_hand = self._was_begun_by_hand(record) and not record.get("forNextRun")
        if record["type"] != "cancel" or is_for_one_by_hand:
            return self._cluster.run
        return max(self._cluster.run, declared_run)

    def _was_begun_by_hand(self, record):
        """Whether a record is of a run that a person began, by making every Job again."""
        of_its_run = [other for other in self._commits.values() if other.record["run"] == record["run"]]
        return any(other.afresh for other in of_its_run) if of_its_run else self._cluster.is_afresh

    def _precedes_an_overdue_run(self, commit, beside):
        """Whether a record is of a run that a start has ended long ago."""
        starts = [self._commits[text] for text in beside if self._commits[text].type == "start"]
        clocks = [start.clock for start in starts if start.record["run"] == commit.record["run"]]
        return bool(clocks) and commit.clock - max(clocks) >= STUCK_AFTER

    def _check_retry_committed(self, commit):
        name = commit.record["name"]
        assert all(job.release != name for job in self._cluster.jobs), f"the cluster already has {name}"
        if commit.forced:
            return
        running = {job.scenario for job in self._known_to_run(last_attempt=commit.record["attempt"] - 1)}
        stops = commit.stops_in_the_clone
        stopped = {stop.scenario for stop in stops if stop.run == commit.run}
        for scenario in commit.retried:
            assert scenario not in running, f"a retry of {scenario} is committed while it runs"
            assert commit.afresh or scenario not in stopped, f"a retry of {scenario} is committed after {stops}"

    def _known_to_run(self, last_attempt):
        """The running Jobs that a clone can recognise. With no HelmRelease to read, it knows one retry past its own."""
        return [job for job in self._cluster.running if job.attempt <= last_attempt + 1]

    def _failures(self, named):
        """The Job that allows a retry without --force, for each scenario that has one."""
        failures = {}
        for scenario in SCENARIOS:
            job = self._newest_that_counts(scenario)
            if job and job.how == "error":
                failures[scenario] = job
            elif named:
                # A person who names a scenario answers for a deleted pod, and for a Job that is gone.
                last = self._cluster.jobs_of_this_run(scenario)[-1]
                if last.how == "gone" or last is not job or self._has_an_unapplied_forced_retry(scenario):
                    failures[scenario] = last
        return failures

    def _newest_that_counts(self, scenario):
        """A scenario's newest Job. In a run that a person began by hand, the retries of the run before do not count."""
        present = self._cluster.present(scenario)
        if self._cluster.is_afresh:
            outdated = {one.record["name"] for one in self._commits.values() if one.type == "retry" and not one.afresh}
            present = [job for job in present if job.release not in outdated] or present
        return present[-1] if present else None

    def _has_an_unapplied_forced_retry(self, scenario):
        """Whether a person has asked for another run already. If that is stuck, naming the scenario is enough."""
        forced = [one for one in self._commits.values() if one.forced and one.run == self._cluster.run]
        applied = {job.release for job in self._cluster.ever}
        return any(scenario in one.retried and one.record["name"] not in applied for one in forced)

    def reverted(self, deployment):
        """Note that a person has reverted a retry, which stops its scenarios unless they have run it by hand."""
        by_hand = {job.scenario for job in self._cluster.ever if job.by_a_person and job.run == deployment.run}
        for scenario in set(deployment.scenarios) - by_hand:
            self.stops.add(Stop(deployment.run, scenario, "revert"))

    def replaced(self, job):
        """Note that a person has made a Job again, which is a newer word than their revert."""
        self.stops.discard(Stop(job.run, job.scenario, "revert"))

    def landed(self, texts, before, after, protected):
        """Judge a move of the applied branch: its records, its releases before and after, and the Jobs to spare."""
        for job in protected:
            # If the release was already about to change, this move is not what disturbs the Job.
            if before.get(job.release) == self._cluster.releases[job.release]:
                assert after.get(job.release) == before[job.release], f"disturbed {job}"
        commits = [self._commits[text] for text in sorted(texts - self._landed)]
        self._landed |= texts
        new_stops = {stop for commit in commits for stop in commit.stops_made}
        self.stops |= new_stops
        for commit in commits:
            if commit.type == "retry":
                self._check_retry_landed(commit, new_stops, protected, is_deployed=commit.record["name"] in after)
            elif commit.type == "start":
                later = [job for job in protected if job.attempt > commit.record["afterAttempt"]]
                assert all(job.release not in after for job in later), f"a run starts beside {later}"

    def _check_retry_landed(self, commit, new_stops, protected, *, is_deployed):
        name = commit.record["name"]
        assert name not in self._retry_names, f"{name} is used again"
        self._retry_names.add(name)
        if not is_deployed:
            return
        for scenario in commit.retried:
            stops = {stop for stop in self.stops if stop.run == commit.run and stop.scenario == scenario}
            if commit.forced:
                # A cancel that lands with the retry was made in the same clone, where --force could see it.
                cancels = {stop for stop in new_stops if stop.by == "cancel"}
                overridden = commit.stops | commit.stops_in_the_clone | cancels
                assert stops <= overridden, f"{scenario} was stopped after --force: {stops}"
            else:
                self._check_unforced(scenario, commit, stops, protected)
            self._retry_counts[commit.record["run"], scenario] += 1

    def _stops_of_other_runs(self, run_id):
        others = [commit for commit in self._commits.values() if commit.record["run"] != run_id]
        return {stop for commit in others for stop in commit.stops_made}

    def _check_unforced(self, scenario, commit, stops, protected):
        if commit.afresh:
            # The run that a person began by hand is free of the stops of the one before, pushed or not.
            stops -= commit.stops | self._stops_of_other_runs(commit.record["run"])
        assert not stops, f"{scenario} was stopped: {stops}"
        assert commit.named or scenario not in self.quarantined, f"{scenario} is quarantined"
        assert scenario in commit.failures, f"the newest Job of {scenario} had not failed"
        assert all(job.scenario != scenario for job in protected), f"{scenario} is retried while it runs"
        assert self._retry_counts[commit.record["run"], scenario] < MAX_RETRIES, f"{scenario} is over its budget"
        failure = commit.failures[scenario]
        assert commit.named or failure not in self._retried_jobs, f"a failure of {scenario} is retried twice"
        self._retried_jobs.append(failure)
