"""The calls of the `Forge` protocol that read people and keep comments, on real Gitea and on the stand-ins alike."""

import pytest

from gitgen.config.schema import ForgeConfig
from gitgen.forges.connect import connect
from gitgen.forges.model import PullState, Rejected


@pytest.fixture
def client(repo, forge, monkeypatch):
    """The forge as gitgen sees it, with two pull requests and pages of two items."""
    monkeypatch.setattr("gitgen.forges.gitea.PAGE_SIZE", 2)
    repo.publish(forge)
    repo.git("switch", "-qc", "side")
    repo.commit({"note.txt": "a change\n"}, "Add a note\n\nTrailer: kept")
    repo.git("switch", "-q", "main")
    repo.git("commit", "-q", "--allow-empty", "-m", "Mend it", "--author", "Zoë Editor <zoe@example.com>")
    repo.git("merge", "-q", "--no-edit", "side")
    repo.git("push", "-q", "origin", "HEAD:refs/heads/first", "HEAD:refs/heads/second")
    client = connect(forge.url, ForgeConfig(type=forge.kind))
    for branch in ("first", "second"):
        client.create(branch, "main", branch, "As opened.", draft=False)
    return client


def test_a_forge_says_who_opened_approved_and_merged_and_keeps_comments(repo, forge, client):
    forge.edit(1, "As edited.")
    pull = client.pull_request(1)
    assert (pull.body, pull.head, pull.opened_by) == ("As edited.", repo.head, "bot")
    assert (pull.merged_by, pull.merged) == (None, None)
    assert client.approvals(pull) == []

    forge.review(1, "approve")
    forge.review(1, "object")
    assert client.approvals(pull) == []
    forge.review(1, "approve")
    forge.review(1, "comment")
    forge.merge(1)
    forge.close(2)
    repo.git("push", "-q", "origin", ":first")

    (listed,) = client.merged("main")
    pull = client.pull_request(listed.number)
    assert (listed.branch, pull.branch, pull.state) == ("first", "first", PullState.MERGED)
    assert (pull.head, pull.opened_by, pull.merged_by) == (repo.head, "bot", "reviewer")
    (approval,) = client.approvals(pull)
    assert (approval.by, approval.commit) == ("reviewer", None if forge.kind == "gitlab" else repo.head)
    assert pull.opened <= approval.at <= pull.merged
    commits = {commit.message.strip(): commit for commit in client.commits(pull) if not commit.is_merge}
    assert commits.keys() == {"Add a note\n\nTrailer: kept", "Mend it"}
    assert commits["Mend it"].author == "Zoë Editor"

    first = client.comment(pull, "One")
    forge.say(1, "Two")
    third = client.comment(pull, "Three")
    client.comment(pull, "Four")
    client.edit_comment(pull, first, "<!-- hidden -->\nOne again")
    client.delete_comment(pull, third)
    comments = client.comments(pull)
    assert [(comment.author, comment.body) for comment in comments] == [
        ("bot", "<!-- hidden -->\nOne again"),
        ("reviewer", "Two"),
        ("bot", "Four"),
    ]
    assert first.id == comments[0].id < comments[1].id < comments[2].id
    with pytest.raises(Rejected) as gone:
        client.delete_comment(pull, third)
    assert gone.value.status == 404
