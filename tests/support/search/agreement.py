"""Every view of a run says the same, and what it says is true."""

from tests.support.search.cluster import SCENARIOS


def check(repo, cluster, *, restarting):
    """Compare the views of a repository that is at the applied branch, and that reads this cluster."""
    (status,) = repo.gitgen("status", "-o", "json").json["releases"]
    scenarios = {scenario["name"]: scenario for scenario in status["scenarios"]}
    for name in SCENARIOS:
        if scenarios[name]["state"] == "passed":
            _check_passed(name, cluster)
    if status["run"] is None:
        return
    (report,) = repo.gitgen("report", "-o", "json").json["releases"]
    assert _states(report["scenarios"]) == _states(status["scenarios"])
    if not restarting:
        for retry in repo.gitgen("history", "-o", "json").json["retries"]:
            if retry["run"] == status["run"]:
                _check_history(retry, scenarios, cluster)


def _states(scenarios):
    return {scenario["name"]: scenario["state"] for scenario in scenarios}


def _check_passed(name, cluster):
    passes = [job for job in cluster.jobs_of_this_run(name) if job.how == "pass"]
    assert passes, f"{name} never passed"
    newest = cluster.newest(name)
    if newest and not cluster.is_afresh:
        assert newest.start <= passes[-1].start, f"{name} has a newer Job"


def _check_history(retry, scenarios, cluster):
    """`history` reads git alone, so it may know less, and it knows nothing of a Job that a person made again."""
    replaced = {job.scenario for job in cluster.ever if job.by_a_person}
    for past in retry["scenarios"]:
        now = scenarios[past["name"]]
        if now["attempt"] == retry["attempt"] and past["name"] not in replaced:
            has_moved_on = (past["outcome"], now["state"]) in {("failed", "missing"), ("cancelled", "passed")}
            assert has_moved_on or past["outcome"] in ("unknown", "stuck", now["state"]), f"history says {past}"
