"""A watch that runs for a year keeps only what it still uses."""

from gitgen.ledger.repository import Repository
from gitgen.workspace.recently_used import RecentlyUsed


def test_what_is_asked_for_each_day_stays_and_the_rest_goes():
    now = [0]
    cache = RecentlyUsed(lambda: now[0])
    cache.put("used", 1)
    cache.put("unused", 2)
    for now[0] in (80_000, 2 * 80_000):
        assert cache.get("used") == 1
    assert cache.get("unused") is None


def test_the_files_of_old_commits_are_not_kept(make):
    repo = make({"same": "always", "file": "0"})
    git = Repository(repo.root)
    first = git.tree(repo.head)
    for number in range(1, 40):
        repo.commit({"file": str(number)})
        assert (git.tree(repo.head).text("file"), git.tree(repo.head).text("same")) == (str(number), "always")
    assert len(git._contents) <= 18
    assert first.text("file") == "0"
