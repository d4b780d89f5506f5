"""The shortest order of events that needs each guard: with that guard switched off, its story breaks a promise.

Random steps seldom line these up, so each is played as it stands, and the search also goes on from their ends.
A new guard needs a story here. Switch the guard off once, to see that the story notices.
"""

from tests.support.search.promises import MAX_RETRIES
from tests.support.search.world import Where

STORIES = {}
FORCE = ("--only", "a", "--force")


def story(play):
    STORIES[play.__name__] = play
    return play


def a_fails(world, b="pass"):
    world.job_ends("a", 0, "error")
    if b != "running":
        world.job_ends("b", 0, b)


def a_is_retried(world, b="pass"):
    a_fails(world, b)
    world.retry()
    world.engine_applies()


def a_is_made_again_while_its_retry_is_late(world):
    a_fails(world, b="running")
    world.retry()
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "pass")
    world.cancel("b", where=Where.LATER)


# What the cluster shows.


@story
def commands_read_another_cluster(world):
    a_is_retried(world, b="running")
    world.job_ends("a", 1, "pass")
    world.status(where=Where.ELSEWHERE)
    world.retry(where=Where.ELSEWHERE)
    world.cancel("a", where=Where.ELSEWHERE)
    world.finish(where=Where.ELSEWHERE)
    world.start(where=Where.ELSEWHERE)


@story
def an_earlier_start_is_pushed_while_another_cluster_is_read(world):
    a_fails(world)
    world.cancel("a")
    world.start(push=False)
    world.a_person_replaces_a_job("a", 0)
    world.start(where=Where.ELSEWHERE)
    world.start(where=Where.UNREADABLE)


@story
def a_whole_run_expires_before_anything_is_recorded_of_it(world):
    a_is_retried(world)
    world.job_ends("a", 1, "pass")
    world.start()
    world.engine_applies()
    a_fails(world)
    world.job_expires("a", 0)
    world.job_expires("b", 0)
    world.views_agree()
    world.retry(where=Where.LATER)
    world.views_agree()
    world.finish()
    world.views_agree()
    world.start()


@story
def a_cancelled_failure_is_forced_after_its_job_has_expired(world):
    a_fails(world, b="running")
    world.cancel("a")
    world.job_expires("a", 0)
    world.retry(*FORCE)
    world.engine_applies()
    world.job_ends("a", 1, "error")
    world.views_agree()


@story
def the_run_is_finished_after_a_forced_attempt_at_a_cancelled_scenario_has_failed(world):
    a_cancelled_failure_is_forced_after_its_job_has_expired(world)
    world.finish()
    world.views_agree()


@story
def a_retry_is_forced_after_a_finish_and_both_land_together(world):
    a_fails(world)
    world.finish(push=False)
    world.retry(*FORCE, push=False)
    world.squash_if_verify_passes()
    assert world.retries


@story
def a_scenario_is_named_while_the_next_run_is_overdue(world):
    a_fails(world)
    world.cancel("a")
    world.start()
    world.retry("--only", "a", push=False, where=Where.LATER)


@story
def a_start_sees_no_sign_of_the_release(world):
    a_fails(world, b="running")
    world.cancel("a")
    world.start(where=Where.UNREADABLE)


@story
def a_finish_sees_no_sign_of_the_release(world):
    a_is_retried(world)
    world.finish(where=Where.UNREADABLE)


@story
def a_person_deletes_a_pod(world):
    world.job_ends("a", 0, "gone")
    world.retry()


@story
def a_person_makes_a_failed_job_again_and_deletes_its_pod(world):
    a_is_retried(world)
    world.job_ends("a", 1, "pass")
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "gone")
    world.retry()
    world.cancel("b")
    world.retry()


@story
def a_person_makes_the_failed_job_of_a_retry_again_and_deletes_its_pod(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    world.cancel("b")
    world.a_person_replaces_a_job("a", 1)
    world.job_ends("a", 1, "gone")
    world.retry()


@story
def a_person_suspends_a_job(world):
    world.job_ends("a", 0, "suspended")
    world.retry("--only", "a")


@story
def a_job_is_made_again_after_its_retry_passed(world):
    a_is_retried(world)
    world.job_ends("a", 1, "pass")
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "error")
    world.views_agree()


@story
def a_late_retry_begins_after_a_job_was_made_again_and_passed(world):
    a_forced_retry_is_stuck_and_its_scenario_is_named(world)
    world.a_person_replaces_a_job("b", 0)
    world.job_ends("b", 0, "pass")
    world.revert_the_newest_retry()
    world.engine_applies()
    world.views_agree()


@story
def a_late_retry_begins_after_a_record_has_seen_a_job_made_again(world):
    a_forced_retry_is_stuck_and_its_scenario_is_named(world)
    world.a_person_replaces_a_job("b", 0)
    world.job_ends("b", 0, "pass")
    world.revert_the_newest_retry()
    world.cancel("a")
    world.engine_applies()
    world.views_agree()


@story
def a_job_that_was_made_again_expires_while_a_late_retry_runs(world):
    a_is_made_again_while_its_retry_is_late(world)
    world.engine_applies()
    world.job_expires("a", 0)
    world.views_agree()
    assert world.deciding_attempt("a") == 1


@story
def a_job_that_was_made_again_expires_before_the_failed_retry_that_it_followed(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "pass")
    world.cancel("b")
    world.job_expires("a", 0)
    world.views_agree()
    assert world.deciding_attempt("a") == 0


@story
def two_jobs_are_made_again_and_the_retry_of_the_later_has_expired(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    world.retry()
    world.engine_applies()
    world.job_ends("a", 2, "error")
    for attempt in (1, 0):
        world.a_person_replaces_a_job("a", attempt)
        world.job_ends("a", attempt, "error")
    world.retry(*FORCE)
    world.engine_applies()
    world.job_ends("a", 3, "error")
    world.cancel("b")
    world.job_expires("a", 3)
    world.views_agree()
    assert world.deciding_attempt("a") == 3


# What holds a retry.


@story
def a_failure_is_cancelled(world):
    a_fails(world)
    world.cancel("a")
    world.retry(push=False)
    world.views_agree()


@story
def a_scenario_that_has_passed_is_named(world):
    a_fails(world)
    world.retry("--only", "b")


@story
def a_forced_retry_is_stuck_and_its_scenario_is_named(world):
    a_fails(world)
    world.retry("--only", "b", "--force")
    world.retry("--only", "b", where=Where.LATER)
    assert len(world.retries) == 2


@story
def a_retry_is_reverted(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    world.revert_the_newest_retry()
    world.retry()


@story
def a_forced_retry_fails_and_is_reverted_while_the_attempt_before_runs(world):
    a_forced_attempt_fails_while_the_one_before_runs(world)
    world.revert_the_newest_retry()
    world.cancel("b")
    world.views_agree()


@story
def a_job_that_was_retried_while_it_ran_is_made_again_and_fails(world):
    a_forced_attempt_fails_while_the_one_before_runs(world)
    world.job_ends("a", 0, "pass")
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "error")
    world.views_agree()
    assert world.earlier_endings("a") == ["unknown"], "the new Job's failure was given to the one that passed"
    world.retry()
    world.views_agree()
    assert world.earlier_endings("a") == ["unknown", "error"], "one failure was counted twice"


@story
def a_job_that_was_retried_while_it_ran_fails_on_record_and_is_made_again(world):
    a_forced_attempt_fails_while_the_one_before_runs(world)
    world.job_ends("a", 0, "error")
    world.cancel("b")
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "pass")
    world.views_agree()
    assert world.earlier_endings("a") == ["error"], "the new Job's pass hid the failure"


@story
def the_run_is_finished(world):
    a_fails(world)
    world.finish()
    world.retry(push=False)


@story
def a_forced_attempt_fails_while_the_one_before_runs(world):
    world.retry(*FORCE)
    world.engine_applies()
    world.job_ends("a", 1, "error")
    world.retry(push=False)


@story
def a_retry_begins_after_a_record_has_called_it_stuck(world):
    a_fails(world, b="error")
    world.retry("--only", "a")
    world.finish(where=Where.ELSEWHERE)
    world.cancel("b", where=Where.LATER)
    world.engine_applies()
    world.views_agree()


@story
def a_scenario_keeps_failing(world):
    a_fails(world)
    for attempt in range(1, MAX_RETRIES + 1):
        world.retry()
        world.engine_applies()
        world.job_ends("a", attempt, "error")
    world.retry()


# What holds a finish or a start.


@story
def a_finish_comes_before_the_retry_has_ended(world):
    a_fails(world)
    world.retry()
    world.finish()
    world.engine_applies()
    world.finish()


@story
def a_start_comes_before_the_run_has_ended(world):
    a_fails(world, b="running")
    world.start()


@story
def the_next_run_is_not_applied(world):
    a_fails(world)
    world.start()
    world.finish()
    world.finish(where=Where.LATER)
    world.start(where=Where.LATER)


# A clone that is behind.


@story
def a_clone_is_behind_the_cluster(world):
    a_is_retried(world)
    world.start(who=1, push=False)


@story
def a_clone_is_behind_the_remote(world):
    a_fails(world, b="error")
    world.cancel("a")
    world.retry(who=1)
    # git itself rejects a push from behind, so a clone that did not catch up would retry nothing at all.
    assert [world.wanted[name].scenarios for name in world.retries] == [("b",)]


@story
def a_clone_and_the_remote_have_each_moved_on(world):
    a_fails(world, b="error")
    world.cancel("a", push=False)
    world.cancel("b", who=1)
    world.retry()


# A commit that is overtaken before it is pushed or merged.


@story
def a_job_is_made_again_before_its_retry_is_pushed(world):
    a_fails(world)
    world.retry(push=False)
    world.a_person_replaces_a_job("a", 0)
    world.retry()


@story
def a_retry_is_merged_after_a_later_run_was_finished(world):
    a_job_is_made_again_before_its_retry_is_pushed(world)
    world.job_expires("b", 0)
    world.finish(who=1)
    world.squash_if_verify_passes()
    assert not world.retries


@story
def a_job_is_made_again_before_a_start_is_pushed(world):
    a_fails(world)
    world.start(push=False)
    world.a_person_replaces_a_job("a", 0)
    world.start()


@story
def a_job_is_made_again_before_a_finish_is_pushed(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    world.finish(push=False)
    world.a_person_replaces_a_job("a", 1)
    world.retry()


@story
def a_cancel_overtakes_a_forced_retry(world):
    a_fails(world)
    world.retry(*FORCE, push=False)
    world.cancel("a", who=1)
    world.squash_if_verify_passes()
    world.pull()
    world.retry()


@story
def a_quarantine_overtakes_a_retry(world):
    a_fails(world)
    world.retry(push=False)
    world.quarantine("a", who=1)
    world.squash_if_verify_passes()
    world.pull()
    world.retry()
    world.views_agree()


@story
def a_retry_overtakes_a_start(world):
    a_fails(world)
    world.start(who=1, push=False)
    world.retry()
    world.engine_applies()
    world.squash_if_verify_passes(who=1)


@story
def a_reverted_retry_had_the_same_name(world):
    a_fails(world, b="error")
    world.retry("--skip", "a", who=1, push=False)
    world.retry("--skip", "b")
    world.revert_the_newest_retry()
    world.squash_if_verify_passes(who=1)


@story
def a_finish_would_carry_the_record_of_a_retry_whose_name_is_taken(world):
    a_reverted_retry_had_the_same_name(world)
    world.start()
    world.engine_applies()
    world.pull(who=1)
    world.finish(who=1)


@story
def an_old_runs_retry_passes_in_a_run_that_was_begun_by_hand(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    for scenario, attempt, how in (("a", 0, "error"), ("b", 0, "pass"), ("a", 1, "pass")):
        world.a_person_replaces_a_job(scenario, attempt)
        world.job_ends(scenario, attempt, how)
    world.retry()


# What the views could disagree on.


@story
def a_cancel_sees_no_sign_of_a_retry_that_is_known_to_run(world):
    a_is_retried(world, b="running")
    world.cancel("b")
    world.job_ends("b", 0, "error")
    world.retry("--only", "b", "--force")
    world.cancel("b", where=Where.UNREADABLE)
    world.views_agree()


@story
def a_cancelled_attempt_runs_on_beside_a_forced_one(world):
    a_is_retried(world)
    world.cancel("a")
    world.retry(*FORCE)
    world.views_agree()
    world.engine_applies()
    world.job_ends("a", 1, "error")
    world.views_agree()
    world.job_ends("a", 2, "pass")
    world.finish()
    world.views_agree()


@story
def a_retry_that_was_late_has_begun_when_it_is_reverted(world):
    a_fails(world, b="running")
    world.retry()
    world.cancel("b", where=Where.LATER)
    world.engine_applies()
    world.revert_the_newest_retry()
    world.views_agree()


@story
def an_attempt_fails_after_a_forced_one_has_begun(world):
    a_is_retried(world)
    world.retry(*FORCE)
    world.engine_applies()
    world.job_ends("a", 1, "error")
    world.views_agree()
    world.cancel("b")
    assert world.outcomes_in_history("a") == ["failed", "unknown"], "the next record did not keep the failure"
    world.job_ends("a", 2, "pass")
    world.finish()
    world.views_agree()


@story
def a_person_replaces_a_job_whose_end_is_recorded(world):
    a_is_retried(world)
    world.job_ends("a", 1, "error")
    world.retry(*FORCE)
    world.engine_applies()
    world.a_person_replaces_a_job("a", 1)
    world.job_ends("a", 1, "error")
    world.views_agree()
    assert [(stray["kind"], stray["attempt"]) for stray in world.strays()] == [("made-again", 1)]


@story
def a_cancelled_retry_goes_on_to_pass(world):
    a_is_retried(world)
    world.cancel("a")
    world.job_ends("a", 1, "pass")
    world.views_agree()
    world.finish()
    assert world.outcomes_in_history("a") == ["passed"], "the next record did not keep the pass"


@story
def one_failure_is_retried_again_and_another_is_held(world):
    a_is_retried(world, b="gone")
    world.job_ends("a", 1, "error")
    world.views_agree()


@story
def two_clones_name_one_run_differently(world):
    a_fails(world, b="error")
    world.retry("--only", "a", who=1, push=False)
    world.job_expires("a", 0)
    world.cancel("b")
    world.squash_if_verify_passes(who=1)
    world.engine_applies()
    world.job_ends("a", 1, "pass")
    world.views_agree()
    world.finish()
    world.views_agree()
    assert world.outcomes_in_history("a") == ["passed"]


@story
def a_second_cancel_records_a_pass_that_then_expires(world):
    world.cancel("a")
    world.job_ends("a", 0, "pass")
    world.cancel("b")
    world.job_expires("a", 0)
    world.views_agree()
    assert world.state_of("a") == "passed", "the first cancel was taken for the last"


def is_made_again_and_fails(world, scenario):
    world.a_person_replaces_a_job(scenario, 0)
    world.job_ends(scenario, 0, "error")


def expires_and_has_not_passed(world, scenario):
    world.job_expires(scenario, 0)
    world.views_agree()
    assert world.state_of(scenario) != "passed", "an older record hid the failure"


@story
def a_job_fails_after_its_run_was_finished_and_is_cancelled(world):
    world.job_ends("a", 0, "pass")
    world.job_ends("b", 0, "pass")
    world.finish()
    is_made_again_and_fails(world, "a")
    world.cancel("a")
    expires_and_has_not_passed(world, "a")


@story
def a_cancel_is_merged_after_one_that_saw_more(world):
    world.job_ends("a", 0, "pass")
    world.job_ends("b", 0, "pass")
    world.cancel("a", who=1, push=False)
    is_made_again_and_fails(world, "b")
    world.cancel("b")
    world.squash_if_verify_passes(who=1)
    expires_and_has_not_passed(world, "b")


@story
def a_retry_is_merged_after_a_cancel_that_saw_more(world):
    a_fails(world)
    world.a_round()
    is_made_again_and_fails(world, "b")
    world.cancel("b")
    world.reviewer_merges()
    expires_and_has_not_passed(world, "b")


@story
def a_retry_is_merged_after_a_cancel_that_saw_a_retried_job_made_again(world):
    a_is_retried(world, b="running")
    world.job_ends("a", 1, "pass")
    world.job_ends("b", 0, "error")
    world.pull(who=1)
    world.retry(who=1, push=False)
    is_made_again_and_fails(world, "a")
    world.cancel("a")
    world.squash_if_verify_passes(who=1)
    expires_and_has_not_passed(world, "a")


@story
def a_run_is_finished_under_each_of_its_two_names(world):
    world.cancel("b", who=1, push=False)
    world.a_person_replaces_a_job("a", 0)
    world.job_ends("a", 0, "pass")
    world.finish()
    world.squash_if_verify_passes(who=1)
    is_made_again_and_fails(world, "a")
    world.job_ends("b", 0, "pass")
    world.finish()
    expires_and_has_not_passed(world, "a")


@story
def a_finish_repeats_a_recorded_pass_while_a_cancel_of_its_failure_is_open(world):
    a_is_retried(world)
    is_made_again_and_fails(world, "b")
    world.pull(who=1)
    world.cancel("b", who=1, push=False)
    world.job_expires("b", 0)
    world.job_ends("a", 1, "pass")
    world.finish()
    world.squash_if_verify_passes(who=1)
    assert world.state_of("b") != "passed", "a pass that was only copied from git hid the failure"


@story
def a_cancel_that_saw_a_reverted_retry_run_is_merged_after_the_finish(world):
    a_is_retried(world, b="gone")
    world.pull(who=1)
    world.cancel("b", who=1, push=False)
    world.revert_the_newest_retry()
    world.engine_applies()
    world.finish()
    world.squash_if_verify_passes(who=1)
    assert world.state_of("a") == "cancelled", "the revert was forgotten"


@story
def a_clone_that_missed_a_run_cancels_in_the_next(world):
    a_is_retried(world)
    world.job_ends("a", 1, "pass")
    world.finish()
    world.start()
    world.cancel("a")
    world.engine_applies()
    world.cancel("b", who=1, push=False)
    world.squash_if_verify_passes(who=1)
    a_fails(world)
    world.retry()


def two_cancels_name_one_run_differently(world):
    world.job_ends("a", 0, "error")
    world.cancel("a", who=1, push=False)
    world.job_expires("a", 0)
    world.cancel("a")
    world.squash_if_verify_passes(who=1)
    world.job_ends("b", 0, "pass")


@story
def a_run_that_has_two_names_is_finished_and_expires(world):
    two_cancels_name_one_run_differently(world)
    world.finish()
    world.job_expires("b", 0)
    world.views_agree()
    assert world.state_of("b") == "passed", "the cancel with the later name was taken for the last record"


@story
def the_next_run_is_cancelled_in_a_run_that_has_two_names(world):
    two_cancels_name_one_run_differently(world)
    world.start()
    world.cancel("a")
    world.engine_applies()
    a_fails(world)
    world.retry()
    world.views_agree()


@story
def a_clone_that_missed_a_start_asks_for_the_same_run_number(world):
    a_fails(world)
    world.start()
    world.engine_applies()
    a_fails(world)
    world.start(who=1, push=False)
    world.squash_if_verify_passes(who=1)
    world.views_agree()
    assert world.state_of("a") == "failed"


@story
def a_cancelled_retry_loses_its_pod_and_another_is_forced(world):
    a_is_retried(world)
    world.cancel("a")
    world.job_ends("a", 1, "gone")
    world.revert_the_newest_retry()
    world.pull()
    world.retry(*FORCE)
    world.views_agree()


# Pull requests.


@story
def a_caller_dies_between_its_push_and_its_description(world):
    a_fails(world, b="error")
    world.a_round()
    world.a_round(more_memory_for="a", dies=True)
    world.a_round()


@story
def a_job_is_made_again_after_a_caller_died_before_its_pull_request(world):
    a_fails(world, b="error")
    world.a_round(more_memory_for="b", dies=True)
    world.a_person_replaces_a_job("b", 0)
    world.a_round()
    assert world.ticked == ["a"]


@story
def a_reviewer_edits_one_scenario_and_unticks_the_other(world):
    a_fails(world, b="error")
    world.a_round()
    world.reviewer_edits("a")
    world.reviewer_unticks("b")
    world.a_round()
    world.reviewer_merges()
    world.engine_applies()
    world.job_ends("a", 1, "error")
    world.a_round()
    assert world.ticked == ["a"]


@story
def a_reviewer_unticks_while_gitgen_pushes(world):
    a_fails(world, b="running")
    world.a_round()
    world.job_ends("b", 0, "error")
    world.a_round(unticking="a")
    world.a_round()


@story
def a_reviewer_unticks_a_failure_while_gitgen_pushes_a_later_one(world):
    a_fails(world, b="error")
    world.a_round()
    world.a_person_replaces_a_job("b", 0)
    world.job_ends("b", 0, "error")
    world.a_round(unticking="b")
    assert world.ticked == ["a", "b"]


@story
def a_reviewer_unticks_a_failure_that_the_branch_no_longer_holds(world):
    a_fails(world, b="error")
    world.a_round()
    world.a_person_replaces_a_job("b", 0)
    world.job_ends("b", 0, "error")
    world.a_round(dies=True)
    world.reviewer_unticks("b")
    world.a_round()
    assert world.ticked == ["a", "b"]


@story
def a_reviewer_closes_what_they_had_edited(world):
    a_fails(world, b="running")
    world.a_round()
    world.reviewer_edits("a")
    world.reviewer_closes()
    world.job_ends("b", 0, "error")
    world.a_round()


# Trials.


@story
def a_trial_outlasts_its_run(world):
    a_fails(world)
    world.try_("b")
    world.retry()
    world.engine_applies()
    world.job_ends("a", 1, "pass")
    world.finish()
    world.start()
    world.engine_applies()
    assert (world.cluster.run, len(world.trials.running)) == (2, 1)


@story
def a_trial_follows_one_that_was_removed(world):
    world.try_("a")
    world.engine_applies()
    world.a_trial_ends("error")
    world.views_agree()
    a_fails(world)
    world.finish()
    assert not world.trials.wanted
    world.engine_applies()
    world.try_("a", who=1)
    assert world.trials.wanted


@story
def a_trial_begins_after_its_removal_was_committed(world):
    a_fails(world)
    world.try_("a")
    world.finish(push=False, where=Where.LATER)
    world.engine_applies()
    world.finish()


@story
def a_trial_is_merged_after_another_of_its_number_has_come_and_gone(world):
    a_fails(world)
    world.try_("a", push=False)
    world.try_("b", who=1)
    world.engine_applies()
    world.a_trial_ends("pass")
    world.finish(who=1)
    world.squash_if_verify_passes()
