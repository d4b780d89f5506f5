"""The trials of the model. Their Jobs are kept apart, so every other promise holds gitgen to ignoring them."""

from tests.support.search.cluster import Job


class Trials:
    """What git asks of the trials' copies, what the cluster runs of them, and the promises about both."""

    def __init__(self, tick):
        self._tick = tick
        self.wanted = {}
        self.applied = {}
        self.jobs = []
        self._ever_wanted = set()

    @property
    def running(self):
        return [job for job in self.jobs if job.how == "running"]

    def apply(self):
        self.jobs = [job for job in self.jobs if self.wanted.get(job.release) == self.applied[job.release]]
        for name, deployment in self.wanted.items():
            if self.applied.get(name) != deployment:
                self.jobs += [Job(name, scenario, deployment.run, self._tick()) for scenario in deployment.scenarios]
        self.applied = self.wanted

    def landed(self, wanted, *, is_merge):
        """Judge a move of the applied branch, which now asks for these copies."""
        for job in self.running:
            # `verify` reads no cluster, so it cannot know that a trial has begun since a finish was committed.
            assert is_merge or wanted.get(job.release) == self.wanted.get(job.release), f"disturbed {job}"
        for name in wanted.keys() - self.wanted.keys():
            assert name not in self._ever_wanted, f"{name} is used again"
        self._ever_wanted |= wanted.keys()
        self.wanted = wanted

    def check_counts(self, said):
        """Compare what `status` says of the trials with their Jobs. In the model, a trial has one copy."""
        assert {trial["name"] for trial in said} == self.wanted.keys(), said
        for trial in said:
            (variant,) = trial["variants"]
            endings = [job.how for job in self.jobs if job.release == trial["name"]]
            assert (variant["passed"], variant["failed"]) == (endings.count("pass"), endings.count("error")), trial
