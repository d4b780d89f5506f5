"""A stand-in for a cluster and Flux, small enough for a model to hold the truth about every Job."""

from dataclasses import dataclass, field

import yaml

from tests.support import samples
from tests.support.layouts import BASE, PARENT

SCENARIOS = ("a", "b")


@dataclass(frozen=True)
class Deployment:
    """What git asks of one release."""

    run: int
    scenarios: tuple[str, ...]


def declared(repo):
    """The deployment of the base and of each retry in a repository's working tree, by name, with the base first."""
    return {"soak": _deployment(repo.yaml(BASE)["spec"]["values"]), **declared_beside(repo, "soak-retry")}


def declared_beside(repo, prefix):
    """The deployments of the side releases whose names begin so."""
    names = [entry.strip("./") for entry in yaml.safe_load(repo.text(PARENT))["resources"]]
    return {name: _deployment(repo.yaml(f"lab/apps/{name}/values.yaml")) for name in names if name.startswith(prefix)}


def _deployment(values):
    return Deployment(values["run"], tuple(entry["name"] for entry in values["scenarios"]))


@dataclass(eq=False)
class Job:
    """One Job. `how` is running, pass or error; gone if a person deleted its pod; or suspended, by a person."""

    release: str
    scenario: str
    run: int
    start: int
    how: str = "running"
    end: int = 0
    by_a_person: bool = False

    @property
    def attempt(self):
        return 0 if self.release == "soak" else int(self.release.removeprefix("soak-retry"))

    def objects(self):
        """The Job and its pod, as Kubernetes shows them."""
        options = {"run": self.run, "start": self.start, "end": self.end, "tag": f"-{self.start}"}
        if self.how != "suspended":
            return samples.job(self.scenario, self.how, self.release, **options)
        job, _pod = samples.job(self.scenario, "running", self.release, **options)
        job["spec"]["suspend"] = True
        job["status"] = {
            "startTime": samples.at(self.start),
            "conditions": [samples.condition("Suspended", "JobSuspended", when=self.end)],
        }
        return [job]


@dataclass
class SimulatedCluster:
    """The releases that Flux has applied, their Jobs, and a clock in seconds."""

    clock: int = 0
    releases: dict[str, Deployment] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    ever: list[Job] = field(default_factory=list)  # with those that have expired or were replaced

    @property
    def run(self):
        return self.releases["soak"].run

    @property
    def running(self):
        return [job for job in self.jobs if job.how == "running"]

    @property
    def ended(self):
        return [job for job in self.jobs if job.how != "running"]

    @property
    def base_jobs(self):
        return [job for job in self.jobs if job.release == "soak"]

    @property
    def is_afresh(self):
        """Whether a person has made every Job that the base still has, which gitgen takes for a new run."""
        return bool(self.base_jobs) and all(job.by_a_person for job in self.base_jobs)

    def tick(self, seconds=10):
        self.clock += seconds
        return self.clock

    def apply(self, wanted):
        """Replace the Jobs of each release that has changed, as Flux and Helm would."""
        unchanged = {name for name, deployment in wanted.items() if self.releases.get(name) == deployment}
        self.jobs = [job for job in self.jobs if job.release in unchanged]
        for name, deployment in wanted.items():
            if name not in unchanged:
                for scenario in deployment.scenarios:
                    self._add(Job(name, scenario, deployment.run, self.tick()))
        self.releases = wanted

    def end(self, job, how):
        job.how = how
        job.end = self.tick()

    def replace(self, job):
        """Delete a Job and make it again by hand. Return the new one."""
        self.jobs.remove(job)
        return self._add(Job(job.release, job.scenario, job.run, self.tick(), by_a_person=True))

    def _add(self, job):
        self.jobs.append(job)
        self.ever.append(job)
        return job

    def job(self, scenario, attempt):
        (job,) = [job for job in self.jobs if job.scenario == scenario and job.attempt == attempt]
        return job

    def jobs_of_this_run(self, scenario):
        """Every Job that a scenario has had in this run, oldest first."""
        return [job for job in self.ever if job.scenario == scenario and job.run == self.run]

    def present(self, scenario):
        """Those of them that the cluster still holds."""
        return [job for job in self.jobs_of_this_run(scenario) if job in self.jobs]

    def objects(self):
        return [samples.namespace("here"), *(job.objects() for job in self.jobs)]


def another_cluster(*, has_the_suite):
    """The objects of a second cluster. If it has the suite too, all of it has failed, so every command is tempted."""
    failed = [Job("soak", scenario, run=1, start=1, how="error", end=2) for scenario in SCENARIOS]
    jobs = [job.objects() for job in failed] if has_the_suite else []
    return [samples.namespace("elsewhere"), *jobs]
