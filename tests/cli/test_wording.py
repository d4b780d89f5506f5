"""Commands say each thing once, ask for no more than they need, and keep names whole on a terminal."""

import io
import logging
import re
import sys

import pytest
import typer.main

from gitgen.cli import output
from gitgen.cli.main import app, run
from gitgen.core.refusals import RefusalKind
from tests.support import samples
from tests.support.golden import lines_with, worded

COMMANDS = typer.main.get_command(app).commands
LONG_PATH = "clusters/europe-west/stress-lab/apps/message-broker-soak/helmrelease.yaml"


def test_every_command_says_once_that_this_is_another_cluster(make):
    repo = make(samples.flux_files(), samples.USUAL, samples.namespace("here"))
    repo.gitgen("cancel", "soak", "c", "--reason", "no")
    repo.see(samples.USUAL, samples.namespace("there"))
    reading = ["status", "why soak", "gate soak", "doctor", "snapshot", "report --file ../report.md"]
    writing = ["retry", "try soak a", "cancel soak a --reason no", "quarantine soak a --for 1d --reason no"]
    for line in (*reading, *writing, "finish soak", "start soak"):
        ran = repo.gitgen(*line.split(), code=None)
        assert (ran.out + ran.err).count("had the UID here") == 1, line


@pytest.fixture
def two_environments(make):
    other = {
        "prod/gitgen.yaml": samples.config(),
        "prod/apps/kustomization.yaml": samples.kustomization("soak.yaml"),
        "prod/apps/soak.yaml": samples.helm_release("burn", values={"scenarios": samples.entries("x")}),
    }
    return make({**samples.flux_files(), **other}, samples.USUAL)


def test_a_release_that_only_one_environment_has_needs_no_env(two_environments):
    repo = two_environments
    assert repo.status("soak").keys() == {"a", "b", "c"}
    assert repo.status("burn").keys() == {"x"}
    # The name chooses the environment, and proves nothing about the cluster.
    repo.refuses("start", "burn", kind=RefusalKind.NO_SIGN)
    repo.gitgen("cancel", "soak", "a", "--reason", "no")
    assert "Gitgen-Environment: lab" in repo.git("log", "-1")
    worded("bad-input/an-unknown-release-of-several", repo.refuses("status", "saok", code=2))


def test_env_is_asked_for_where_the_name_may_mean_two_releases(two_environments):
    repo = two_environments
    assert "--env" in repo.refuses("status", code=2)
    repo.edit("prod/apps/soak.yaml", "burn", "soak")
    assert "--env" in repo.refuses("status", "soak", code=2)
    worded("bad-input/a-release-of-two-environments", repo.refuses("gate", "soak", "--run", "last", code=2))
    repo.commit({"prod/apps/soak.yaml": "{ broken"})
    assert "--env" in repo.refuses("status", "soak", code=2)


def test_what_stops_a_trial_speaks_of_the_trial(make, renderers):
    files = samples.chart(samples.job_template(suffix=""))
    base = samples.helm_release(path="./charts/own", values={"scenarios": samples.entries("a", "b", "c")})
    shared = samples.manifest("v1", "ConfigMap", "common", None, data={"release": "{{ .Release.Name }}"})
    files |= {"charts/own/templates/common.yaml": shared, "lab/apps/soak.yaml": base}
    repo = make({**samples.flux_files(), **files}, samples.USUAL)
    worded("trials/a-shared-object", repo.refuses("try", "soak", "a", kind=RefusalKind.SHARED_OBJECT))
    worded("trials/without-a-render", repo.gitgen("try", "soak", "a", "--no-render").out.split("\n", 1)[1])


def test_a_forced_retry_of_healthy_scenarios_names_their_states_once(repo):
    repo.retry("soak", "--only", "b,c", "--force")
    said = repo.git("log", "-1", "--format=%b") + "\n" + repo.gitgen("history").out
    worded("runs/forced-while-healthy", lines_with(said, " b: ", " c: "))


def test_a_suite_of_one_scenario_is_spoken_of_in_the_singular(make):
    repo = make(samples.flux_files(samples.entries("a")), samples.jobs(a="error"))
    worded("why/the-only-scenario", repo.gitgen("why", "soak").out)


@pytest.mark.parametrize("columns", [20, 50, 80])
def test_help_keeps_every_word_and_every_example_whole(columns, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(columns))
    run(["--help"])
    assert set(COMMANDS) <= set(capsys.readouterr().out.split())
    for name, command in COMMANDS.items():
        assert run([name, "--help"]) == 0
        said = capsys.readouterr().out
        assert re.search("Example: .*", command.help)[0] in said
        words = set(re.split(r",?\s+", said))
        for parameter in command.params:
            assert set(re.split(r",?\s+", parameter.help)) <= words
            if parameter.param_type_name == "option":
                assert set(parameter.opts) <= words


def test_a_mistyped_option_is_quoted_whole(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "30")
    assert run(["status", "-o", LONG_PATH]) == 2
    assert LONG_PATH in capsys.readouterr().err


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_warning_beside_the_spinner_is_left_for_the_terminal_to_wrap(monkeypatch):
    terminal = Terminal()
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    warning = f"{LONG_PATH} has changed; run `git log -p -- {LONG_PATH}`"
    with output.progress("Reading the cluster"):
        output.Notices().handle(logging.makeLogRecord({"msg": warning, "levelno": logging.INFO}))
    assert warning in terminal.getvalue()
