"""What `doctor` says of a forge's token, on real Gitea and on the stand-ins."""

import re
import secrets

import pytest

from tests.support import samples
from tests.support.processes import run


def token_for(gitea, user, scopes):
    flags = ["--username", user, "--scopes", scopes, "--token-name", secrets.token_hex(4), "--raw"]
    said = run("gitea", "--config", gitea.folder / "app.ini", "admin", "user", "generate-access-token", *flags)
    return re.findall("[0-9a-f]{40}", said)[0]


@pytest.fixture
def said(make, renderers, forge, monkeypatch):
    """The level of what `doctor` says about the forge, given a token."""
    repo = make(samples.flux_files(forge={"type": forge.kind}), samples.USUAL)
    repo.publish(forge)

    def said(token):
        monkeypatch.setenv(forge.variable, token)
        ran = repo.gitgen("doctor", "-o", "json", code=None)
        (level,) = [check["level"] for check in ran.json["checks"] if check["subject"] == "forge"]
        assert ran.code == (level == "problem")
        assert not token or token not in ran.out + ran.err
        return level

    return said


def test_a_wrong_token_is_a_problem_and_the_right_one_is_not(said, forge, monkeypatch):
    assert said(forge.token) == "ok"
    assert said("0123456789abcdef" * 2 + "01234567") == "problem"
    monkeypatch.setenv("GITLAB_TOKEN" if forge.kind != "gitlab" else "GITEA_TOKEN", forge.token)
    assert said("") == "note"
    assert forge.pulls() == []


@pytest.mark.parametrize("forge", ["gitea"], indirect=True)
def test_gitea_shows_a_token_whose_scopes_or_user_may_not_write(said, gitea):
    assert said(token_for(gitea, "bot", "write:repository,write:issue")) == "ok"
    assert said(token_for(gitea, "bot", "read:repository,write:issue")) == "problem"
    assert said(token_for(gitea, "bot", "write:repository,read:issue")) == "problem"
    reader = {"username": "reader", "email": "reader@example.com", "password": "a-long-password"}
    gitea.call("POST", "/admin/users", {**reader, "must_change_password": False})
    assert said(token_for(gitea, "reader", "all")) == "problem"


@pytest.mark.parametrize("forge", ["github", "gitlab"], indirect=True)
def test_a_stand_in_shows_a_token_that_may_not_write_or_says_nothing_of_it(said, forge):
    forge.role = "reader"
    assert said(forge.token) == "problem"
    forge.role = "writer"
    forge.scopes = ["read_api"]
    assert said(forge.token) == "problem"
    forge.scopes = None
    assert said(forge.token) == "not checked"
    forge.role = None
    assert said(forge.token) == "not checked"
