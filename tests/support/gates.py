"""Runs whose images are known, and what the gate says of them."""

import hashlib

from tests.support import samples

APP = "registry.example.com/team/app"


def digest(build):
    return f"sha256:{hashlib.sha256(build.encode()).hexdigest()}"


def ran(scenario, how, image=f"{APP}:v1", release="soak", *, build=None, message=None, **options):
    """A Job that ran this image. `build` is what its tag stood for then, if not what it usually does."""
    made, pod = samples.said(scenario, message, release, how, **options)
    spec = {"restartPolicy": "Never", "containers": [{"name": "test", "image": image}]}
    made["spec"]["template"] = {"spec": spec}
    pod["spec"] = {**spec}
    pod["status"]["initContainerStatuses"] = []
    # The name in a status may be any that the node has for the image.
    pod["status"]["containerStatuses"][0] |= {"image": f"{APP}:other", "imageID": f"{APP}@{digest(build or image)}"}
    return [made, pod]


def asked(repo, *flags):
    """The gate's answer as JSON. Its exit code must say the same."""
    done = repo.gitgen("gate", "soak", "-o", "json", *flags, code=None)
    assert done.code == (0 if done.out and done.json["passed"] else 1), done.err
    return done.json


def kinds_in(findings):
    """The kind of each finding, by scenario. That of the whole run is under None."""
    return {finding["scenario"]: finding["kind"] for finding in findings}


def found(repo, *flags):
    """The kinds of the findings that stand."""
    answer = asked(repo, *flags)
    assert answer["passed"] == (not answer["findings"])
    return kinds_in(answer["findings"])
