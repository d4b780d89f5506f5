"""Runs gitgen on one case as a user would, and has the oracle judge each retry."""

from dataclasses import dataclass, field

from tests.support import samples
from tests.support.generated import files
from tests.support.generated.cases import Case, Engine, Picking
from tests.support.generated.deployed import Deployer
from tests.support.generated.faults import Fault, Kind, Request, faults, is_excused, jobs_in, scenario_of
from tests.support.generated.relations import identity_of, name_of
from tests.support.repos import Repo

REFUSED = 3


@dataclass
class Outcome:
    case: Case
    committed: int = 0
    faults: set[Fault] = field(default_factory=set)

    def __str__(self):
        lines = [f"  FAULT: the retry {fault.kind}: {fault.detail}" for fault in sorted(self.faults)]
        return "\n".join([f"{self.case}; committed: {self.committed}", *lines])


class Trial:
    """A case's repository, and a cluster that runs what that repository deploys."""

    def __init__(self, case, folder):
        self.case = case
        self.repo = Repo(folder / "ops", files.repository(case))
        self._deployer = Deployer(self.repo, case.engine, folder / "oracle")
        self._cluster = []
        self._dead = set()
        self._newest = case.release

    def run(self):
        outcome = Outcome(self.case)
        failing = self.case.failed
        for _ in range(self.case.retries):
            is_committed, outcome.faults = self._retry(self.fail(failing))
            outcome.committed += is_committed
            if outcome.faults or not is_committed:
                break
            # One scenario fails again, while any other goes on running in the first retry.
            failing = failing[:1]
        return outcome

    def releases(self):
        return self._deployer.releases(files.hidden_values(self.case))

    def fail(self, scenarios):
        """Put the newest release's Jobs in the cluster, with these scenarios failed."""
        releases = self.releases()
        start = 200 * len(releases)
        options = {"argo": self.case.engine is Engine.ARGO, "start": start, "end": start + 100}
        failed = set()
        for job in jobs_in(releases[self._newest]):
            ending = self._ending(job, scenarios)
            made, *pods = samples.job(identity_of(job), ending, self._newest, name=name_of(job), **options)
            made["metadata"]["labels"] = job["metadata"]["labels"]
            made["metadata"]["annotations"] |= job["metadata"]["annotations"]
            self._cluster += [{**made, "spec": job["spec"]}, *pods]
            if ending == "error":
                failed.add(identity_of(job))
                self._dead.add(name_of(job))
        self.repo.see(self._cluster)
        by_workload = self.case.picking is Picking.WORKLOAD
        return Request(self.case.release, frozenset(failed), frozenset(self._dead), by_workload)

    def _ending(self, job, failing):
        scenario = scenario_of(job)
        if scenario is None:
            return "pass"
        if scenario not in failing:
            return "running"
        is_peer = identity_of(job) != scenario
        return "pass" if is_peer and not self.case.peers_fail else "error"

    def _retry(self, request):
        """Whether `gitgen retry` commits, and what is wrong with what it does."""
        state = self.repo.state()
        before = self.releases()
        blind_before = self._without_the_secret()
        ran = self.repo.gitgen("retry", "-o", "json", code=None)
        if ran.code == REFUSED:
            return False, self._faults_of_refusal(state, ran)
        if ran.code != 0 or self.repo.head == state.head:
            return False, {Fault(Kind.NO_ANSWER, f"exit {ran.code}: {ran.err or ran.out}")}
        try:
            after = self.releases()
        except AssertionError as error:
            return True, {Fault(Kind.NOT_DEPLOYED, str(error))}
        found = faults(request, before, after)
        if found and self.case.has_hidden_values:
            hidden = found - faults(request, blind_before, self._without_the_secret())
            (result,) = ran.json["retries"]
            found -= {fault for fault in hidden if is_excused(fault, result["notChecked"])}
        self._newest = min(after.keys() - before.keys(), default=None)
        return True, found

    def _without_the_secret(self):
        """The releases as gitgen can know them, if the Secret makes a difference."""
        return self._deployer.releases({}) if self.case.has_hidden_values else None

    def _faults_of_refusal(self, state, ran):
        found = set()
        if self.repo.state() != state:
            found.add(Fault(Kind.UNCLEAN_REFUSAL, self.repo.git("status", "--short")))
        if self.case.is_harmless:
            found.add(Fault(Kind.NEEDLESS_REFUSAL, ran.err.strip()))
        return found
