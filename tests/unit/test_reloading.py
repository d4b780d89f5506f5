"""What a gitgen.yaml from the remote may change in a `watch` that runs."""

from pathlib import Path

import pytest

from gitgen.config.loading import parse_environment
from gitgen.config.reloading import needing_a_restart
from tests.support import samples
from tests.support.repos import to_yaml


def scripted(path):
    return {"rules": [{"when": {"cause": "error"}, "script": path}]}


AT_START = {"forge": {"type": "gitea"}, "templates": {"body": "body.jinja"}, "policy": scripted("fix.py")}


def parsed(**changes):
    return parse_environment(Path("/ops"), samples.CONFIG, to_yaml(samples.config(**AT_START | changes))).config


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({"policy": {"maxRetries": 9}, "templates": {}}, []),
        ({"forge": {"type": "gitea", "labels": ["retry"]}}, []),
        ({"release": {"policy": scripted("fix.py")}}, []),
        ({"context": "production"}, ["context"]),
        ({"engineContext": "hub"}, ["engineContext"]),
        ({"branch": "unreviewed"}, ["branch"]),
        ({"forge": {"type": "github"}}, ["forge.type"]),
        ({"forge": {"type": "gitea", "url": "https://git.example.com:8443"}}, ["forge.url"]),
        ({"templates": {"commit": "../.env"}}, ["templates"]),
        ({"policy": scripted("../.venv/bin/tool")}, ["a rule's script"]),
        ({"release": {"policy": scripted("other.py")}}, ["a rule's script"]),
    ],
)
def test_it_cannot_redirect_the_watcher_or_name_another_file_of_the_checkout(changes, keys):
    assert needing_a_restart(parsed(), parsed(**changes)) == keys
