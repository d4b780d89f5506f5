"""The world as a state machine, whose steps Hypothesis chooses."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.search.cluster import SCENARIOS
from tests.support.search.reviewed_world import ReviewedWorld
from tests.support.search.stories import FORCE, STORIES
from tests.support.search.world import Where

# What is listed twice comes up twice as often.
CLONES = st.sampled_from((0, 1))
PUSHES = st.sampled_from((True, True, False))
PLACES = st.sampled_from((Where.HERE, Where.LATER, *Where))
ENDINGS = st.sampled_from(("error", "pass", "error", "pass", "gone", "suspended"))
RETRY_FLAGS = st.sampled_from(((), (), (), ("--set", "memory=1Gi"), ("--skip", "b"), ("--only", "a"), FORCE))
SOMETIMES_A_SCENARIO = st.sampled_from((None, None, None, *SCENARIOS))
DEATHS = st.sampled_from((False, False, True))
INDEXES = st.integers(0, 3)


def one_of(jobs, index):
    return jobs[index % len(jobs)]


class Sequences(RuleBasedStateMachine):
    """Any order of what people and programs can do, from the end of one of the stories."""

    def __init__(self):
        super().__init__()
        self.exits = ExitStack()
        folder = self.exits.enter_context(tempfile.TemporaryDirectory())
        self.world = self.exits.enter_context(ReviewedWorld(Path(folder)))

    def teardown(self):
        self.exits.close()

    @initialize(story=st.sampled_from(list(STORIES)))
    def play(self, story):
        STORIES[story](self.world)

    @invariant()
    def views_agree(self):
        self.world.views_agree()

    # The cluster.

    @precondition(lambda self: self.world.is_out_of_sync)
    @rule()
    def engine_applies(self):
        self.world.engine_applies()

    @precondition(lambda self: self.world.cluster.running)
    @rule(how=ENDINGS, index=INDEXES, every=st.booleans())
    def jobs_end(self, how, index, every):
        running = self.world.cluster.running
        for job in running if every else [one_of(running, index)]:
            self.world.job_ends(job.scenario, job.attempt, how)

    @precondition(lambda self: self.world.cluster.ended)
    @rule(index=INDEXES, every=st.booleans())
    def jobs_expire(self, index, every):
        ended = self.world.cluster.ended
        for job in ended if every else [one_of(ended, index)]:
            self.world.job_expires(job.scenario, job.attempt)

    @precondition(lambda self: self.world.cluster.ended)
    @rule(index=INDEXES, then=st.sampled_from(("error", "pass", None)))
    def a_person_replaces_a_job(self, index, then):
        job = one_of(self.world.cluster.ended, index)
        self.world.a_person_replaces_a_job(job.scenario, job.attempt)
        if then:
            self.world.job_ends(job.scenario, job.attempt, then)

    @precondition(lambda self: self.world.trials.running)
    @rule(how=ENDINGS)
    def a_trial_ends(self, how):
        self.world.a_trial_ends(how)

    # gitgen.

    @rule(scenario=st.sampled_from(SCENARIOS), who=CLONES, push=PUSHES, where=PLACES)
    def try_(self, scenario, who, push, where):
        self.world.try_(scenario, who=who, push=push, where=where)

    @rule(flags=RETRY_FLAGS, who=CLONES, push=PUSHES, where=PLACES)
    def retry(self, flags, who, push, where):
        self.world.retry(*flags, who=who, push=push, where=where)

    @rule(scenario=st.sampled_from(SCENARIOS), who=CLONES, push=PUSHES, where=PLACES)
    def cancel(self, scenario, who, push, where):
        self.world.cancel(scenario, who=who, push=push, where=where)

    @rule(who=CLONES, push=PUSHES, where=PLACES)
    def finish(self, who, push, where):
        self.world.finish(who=who, push=push, where=where)

    @rule(who=CLONES, push=PUSHES, where=PLACES)
    def start(self, who, push, where):
        self.world.start(who=who, push=push, where=where)

    @rule(more_memory_for=SOMETIMES_A_SCENARIO, dies=DEATHS, unticking=SOMETIMES_A_SCENARIO)
    def a_round(self, more_memory_for, dies, unticking):
        self.world.a_round(more_memory_for=more_memory_for, dies=dies, unticking=unticking)

    # The reviewer.

    @precondition(lambda self: self.world.ticked)
    @rule(index=INDEXES, then_a_round=st.booleans())
    def reviewer_unticks(self, index, then_a_round):
        self.world.reviewer_unticks(one_of(self.world.ticked, index))
        if then_a_round:
            self.world.a_round()

    @precondition(lambda self: self.world.open_pull)
    @rule(scenario=st.sampled_from(SCENARIOS), then_a_round=st.booleans())
    def reviewer_edits(self, scenario, then_a_round):
        self.world.reviewer_edits(scenario)
        if then_a_round:
            self.world.a_round()

    @precondition(lambda self: self.world.open_pull)
    @rule()
    def reviewer_closes(self):
        self.world.reviewer_closes()

    @precondition(lambda self: self.world.open_pull)
    @rule()
    def reviewer_merges(self):
        self.world.reviewer_merges()

    # People, with git.

    @rule(who=CLONES, then_retry=st.booleans())
    def pull(self, who, then_retry):
        self.world.pull(who)
        if then_retry:
            self.world.retry(who=who)

    @rule(who=CLONES)
    def squash_if_verify_passes(self, who):
        self.world.squash_if_verify_passes(who)

    @precondition(lambda self: self.world.retries)
    @rule()
    def revert_the_newest_retry(self):
        self.world.revert_the_newest_retry()

    @precondition(lambda self: self.world.retries)
    @rule()
    def a_person_adds_notes(self):
        self.world.a_person_adds_notes()
