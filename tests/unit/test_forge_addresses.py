"""From a remote's URL to its forge, with no request made."""

import pytest

from gitgen.config.schema import ForgeConfig
from gitgen.core.errors import UsageError
from gitgen.forges.connect import connect, connect_if_set_up


@pytest.mark.parametrize(
    ("remote", "settings", "api"),
    [
        ("git@github.com:team/ops.git", None, "https://api.github.com"),
        ("ssh://git@ssh.github.com:443/team/ops.git", None, "https://api.github.com"),
        ("https://x:y@github.example.com/team/ops", ForgeConfig("github"), "https://github.example.com/api/v3"),
        ("https://gitlab.com/team/sub/ops.git", None, "https://gitlab.com/api/v4"),
        ("https://example.com/git/team/ops.git", ForgeConfig("forgejo"), "https://example.com/git/api/v1"),
        (
            "ssh://git@example.com:2222/team/ops",
            ForgeConfig("gitea", "https://example.com:3000"),
            "https://example.com:3000/api/v1",
        ),
    ],
)
def test_the_forges_address_comes_from_the_remote(monkeypatch, remote, settings, api):
    for name in ("GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"):
        monkeypatch.setenv(name, "token")
    assert connect(remote, settings).api.url == api
    with pytest.raises(UsageError, match=r"forge\.url"):
        connect(remote, ForgeConfig("gitea", "https://elsewhere.example.org"))


def test_a_token_is_not_sent_in_the_clear_where_git_uses_https(monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "token")
    with pytest.raises(UsageError, match=r"forge\.url"):
        connect("https://example.com/team/ops", ForgeConfig("gitea", "http://example.com"))


@pytest.mark.parametrize(
    ("remote", "config", "token", "is_set_up"),
    [
        ("git@github.com:team/ops.git", None, "token", True),
        ("git@github.com:team/ops.git", None, "", False),
        ("git@example.com:team/ops.git", None, "token", False),
        ("git@example.com:team/ops.git", ForgeConfig("github"), "", True),
        ("/srv/ops.git", ForgeConfig("github"), "token", False),
    ],
)
def test_a_forge_is_set_up_by_gitgen_yaml_or_by_a_token_for_a_known_host(monkeypatch, remote, config, token, is_set_up):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    assert (connect_if_set_up(remote, config) is not None) == is_set_up
