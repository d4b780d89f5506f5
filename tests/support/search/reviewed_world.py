"""The world with a forge, a reviewer, and a third clone whose gitgen opens pull requests."""

import os
import re
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count
from unittest.mock import patch

import yaml

from gitgen.ledger.remotes import Remote
from tests.support import forges
from tests.support.boxes import boxes_in, untick
from tests.support.kubelet import now
from tests.support.samples import CONFIG
from tests.support.search import review_promises
from tests.support.search.cluster import declared
from tests.support.search.review_promises import Proposed, Work
from tests.support.search.world import Where, World, records_in


class Killed(BaseException):
    """The end of a process, which nothing in it can catch."""


class ReviewedWorld(World):
    """Only the third clone knows of the forge. What a reviewer declined binds the other two once git holds it."""

    def __init__(self, folder):
        super().__init__(folder)
        self._folder = folder
        self._servers = ExitStack()
        self._pulls = []
        self._work = defaultdict(Work)  # by branch
        self._left_commits = []  # a reviewer's, on a branch whose pull request was closed
        self._offered = {}  # by branch and scenario, the Job that it would retry
        self._offered_at = {}  # the same, by each commit that a branch has been at
        self._unticked = []  # Jobs
        self._amounts = (f"{amount}Mi" for amount in count(7001))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._servers.close()

    @cached_property
    def _server(self):
        (self._folder / "server").mkdir()
        server = self._servers.enter_context(forges.GitHub(self._folder / "server"))
        server.bare = self._remote
        self._pulls = server.all
        return server

    @cached_property
    def _bot(self):
        bot = self._forge.clone(self._folder / "bot")
        bot.git("config", f"url.{self._remote}.insteadOf", self._server.url)
        bot.git("remote", "set-url", "origin", self._server.url)
        bot.write({CONFIG: {**bot.yaml(CONFIG), "forge": {"type": "github"}}})
        return bot

    @cached_property
    def _reviewer(self):
        return self._forge.clone(self._folder / "reviewer")

    @property
    def open_pull(self):
        """The newest pull request that is open, if any is."""
        return next((pull for pull in reversed(self._pulls) if pull["state"] == "open"), None)

    @property
    def ticked(self):
        """The scenarios whose boxes are ticked in that."""
        boxes = boxes_in(self.open_pull["body"]) if self.open_pull else {}
        return [scenario for scenario, is_ticked in boxes.items() if is_ticked]

    # gitgen.

    def a_round(self, *, more_memory_for=None, dies=False, unticking=None):
        """Run `retry --pr`. Right after its first push it may die, or a reviewer may untick a scenario."""
        memory = next(self._amounts)
        flags = ["--set-for", f"{more_memory_for}:memory={memory}"] if more_memory_for else []
        unticked_meanwhile = []

        def after_the_push():
            if unticking in self.ticked:
                unticked_meanwhile.append(unticking)
                self.reviewer_unticks(unticking)
            if dies:
                raise Killed

        self._show(self._bot, Where.HERE)
        without_a_pull = self._offered_without_a_pull()
        ran = None
        token = {self._server.variable: self._server.token}
        with patch.dict(os.environ, token), _after_a_push(after_the_push), suppress(Killed):
            ran = self._bot.gitgen("retry", "soak", "--pr", "--no-render", *flags, code=None)
        assert ran is None or ran.code in (0, 2, 3), ran.err
        self._judge_branches(None if more_memory_for in unticked_meanwhile else more_memory_for, memory, without_a_pull)
        if ran and ran.code == 0:
            self._judge_round(unticked_meanwhile)

    def _offered_without_a_pull(self):
        """By branch, the Jobs that a caller had offered when it died before it could open a pull request."""
        with_a_pull = {pull["branch"] for pull in self._pulls if pull["state"] == "open"}
        return {branch: set(jobs.values()) for branch, jobs in self._offered.items() if branch not in with_a_pull}

    def _judge_branches(self, scenario, memory, without_a_pull):
        """Take in what a call has pushed, and see that it has lost nobody's work."""
        for branch in self._branches():
            self._check_out(branch)
            self._note_new_records(branch)
            self._offered_at[self._reviewer.head] = self._offered.get(branch, {})
            # Such a branch is planned anew once one of its Jobs may no longer be retried.
            if without_a_pull.get(branch, set()) - set(self._offered.get(branch, {}).values()):
                self._work[branch].memory.clear()
            if self._proposed(branch).entries.get(scenario, {}).get("memory") == memory:
                self._work[branch].memory[scenario] = memory
        for pull in self._pulls:
            if pull["state"] == "open":
                self._check_work_in(pull)
        for commit in self._left_commits:
            assert self._reviewer.git("branch", "--remotes", "--contains", commit), "a reviewer's commit is lost"

    def _note_new_records(self, branch):
        records = records_in(self._reviewer)
        new_records = set(filter(self._promises.is_new, records))
        for text in new_records:
            run = declared(self._reviewer)["soak"].run
            self._offered[branch] = self._promises.proposed(
                text, branch, declared_run=run, beside=records - new_records
            )

    def _check_work_in(self, pull):
        work = self._work[pull["branch"]]
        self._check_out(pull["branch"])
        history = self._reviewer.git("rev-list", "HEAD").split()
        assert set(work.commits) <= set(history), "a reviewer's commit is lost"
        review_promises.check_work_is_kept(self._proposed(pull["branch"]), work)

    def _judge_round(self, unticked_meanwhile):
        for pull in self._pulls:
            if pull["state"] != "open":
                self._forget(pull)
                continue
            self._check_out(pull["branch"])
            proposed = self._proposed(pull["branch"])
            offered = self._offered[pull["branch"]]
            # A box stands for one failure, so a later failure of its scenario gets a new one.
            not_unticked = {name for name, job in offered.items() if job not in self._unticked}
            still_unticked = set(unticked_meanwhile) - not_unticked
            review_promises.check_description(pull["body"], proposed, self._work[pull["branch"]], still_unticked)
            failures = [offered[name] for name in offered.keys() - still_unticked]
            review_promises.check_stays_out(failures, self._unticked)

    # The reviewer.

    def reviewer_unticks(self, scenario):
        pull = self.open_pull
        untick(self._server, pull["number"], scenario)
        self._work[pull["branch"]].memory.pop(scenario, None)
        # The reviewer declines what the description shows, which may be behind the branch.
        (described,) = re.findall(r'"head":"(\w+)"', pull["body"])
        offered = self._offered_at.get(described, self._offered[pull["branch"]])
        if job := offered.get(scenario):
            self._unticked.append(job)

    def reviewer_edits(self, scenario):
        """Give a scenario more memory in the values file, with a comment that says why."""
        pull = self.open_pull
        self._check_out(pull["branch"])
        proposed = self._proposed(pull["branch"])
        if scenario not in proposed.entries:
            return
        memory = next(self._amounts)
        values = yaml.safe_load(proposed.text)
        values["scenarios"] = list({**proposed.entries, scenario: {"name": scenario, "memory": memory}}.values())
        work = self._work[pull["branch"]]
        work.comments.append(f"# Edit {len(work.comments)} is needed.\n")
        self._set_gits_clock()
        self._reviewer.commit({_values_file(pull["branch"]): "".join(work.comments) + yaml.safe_dump(values)})
        self._reviewer.git("push", "origin", f"HEAD:{pull['branch']}")
        work.commits.append(self._reviewer.head)
        work.memory[scenario] = memory

    def reviewer_closes(self):
        pull = self.open_pull
        self._server.close(pull["number"])
        self._forget(pull)

    def reviewer_merges(self):
        """Squash it, if `verify` passes."""
        pull = self.open_pull
        self._check_out(pull["branch"])
        before = self._forge.head
        if self._squash_if_verify_passes(self._reviewer):
            pull.update(head=self._reviewer.head, state="merged", updated=now(), merged=now(), merged_into=before)
            self._work.pop(pull["branch"], None)

    # Branches.

    def _forget(self, pull):
        """Note that a pull request was closed. Of the work in it, only a reviewer's commits have to last."""
        if all(other["branch"] != pull["branch"] or other["state"] != "open" for other in self._pulls):
            self._left_commits += self._work.pop(pull["branch"], Work()).commits

    def _branches(self):
        self._reviewer.git("fetch", "--prune")
        return self._reviewer.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin/gitgen").split()

    def _check_out(self, branch):
        self._reviewer.git("fetch")
        self._reviewer.git("checkout", "--detach", f"origin/{branch}")

    def _proposed(self, branch):
        """What the branch that is checked out holds."""
        text = self._reviewer.text(_values_file(branch))
        entries = {entry["name"]: entry for entry in yaml.safe_load(text)["scenarios"]}
        return Proposed(text, entries)


def _values_file(branch):
    name, _, _ = branch.rpartition("/")[2].partition("_")
    return f"lab/apps/{name}/values.yaml"


@contextmanager
def _after_a_push(happen):
    push = Remote.push

    def pushing(*arguments, **options):
        push(*arguments, **options)
        happen()

    with patch.object(Remote, "push", pushing):
        yield
