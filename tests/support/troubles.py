"""What each view says of the engine's objects that are not ready."""

import html

from gitgen.api import Scope
from gitgen.assess.assess import assess
from gitgen.assess.plan import plan
from gitgen.assess.timelines import Timelines
from gitgen.views.notices import needing_a_person
from gitgen.workspace.workspace import Workspace
from tests.support.processes import until


def release_status(repo, *flags):
    (release,) = repo.gitgen("status", "-o", "json", *flags).json["releases"]
    return release


def named(troubles):
    """Each trouble as in "stalled HelmRelease soak InstallFailed"."""
    names = []
    for trouble in troubles:
        kind, _, place = trouble["object"].partition(" ")
        names.append(" ".join(filter(None, (trouble["kind"], kind, place.partition("/")[2], trouble["reason"]))))
    return names


def blamed(release, scenario):
    """The trouble that a scenario's reason gives, if any."""
    (reason,) = (each["reason"] for each in release["scenarios"] if each["name"] == scenario)
    return next(iter(named(trouble for trouble in release["troubles"] if trouble["summary"] in reason)), None)


def is_blamed(repo, scenario, trouble):
    """Wait until `status` gives this trouble as a scenario's reason, and return what it said."""

    def said():
        release = release_status(repo)
        assert blamed(release, scenario) == trouble, release
        return release

    return until(said, trouble)


def notices(repo, snapshot):
    """What `watch` would tell people. The command itself needs a live cluster."""
    workspace = Workspace(Scope(repo.root, "soak", snapshot=snapshot))
    target = workspace.one_target()
    assessment = assess(workspace, target, workspace.repo.head())
    return needing_a_person(Timelines(workspace, target).live(assessment, plan(workspace, assessment)))


def every_view_agrees(repo, scenario, trouble):
    """Assert that a failure is given by each view. Only the terminal may have the engine's own words."""
    release = is_blamed(repo, scenario, trouble)
    (said,) = (each for each in release["troubles"] if named([each]) == [trouble])
    assert said["message"]
    assert trouble in named(repo.gitgen("why", "soak", "-o", "json").json["troubles"])
    repo.diagnosis(said["summary"], "problem", code=1)
    page = html.unescape(repo.gitgen("report", "-o", "html").out)
    assert (said["summary"] in page, said["message"] in page) == (True, False)

    snapshot = repo.root.parent / "snapshot.json"
    repo.gitgen("snapshot", snapshot)
    kept = release_status(repo, "--snapshot", snapshot)
    assert (blamed(kept, scenario), {each["message"] for each in kept["troubles"]}) == (trouble, {None})
    assert [said["summary"] in notice.reason for notice in notices(repo, snapshot)] == [True]
    return release
