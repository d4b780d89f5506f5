"""How the results of the checks add up to a proof."""

from types import SimpleNamespace

import pytest

from gitgen.checks import proof, what_ran
from gitgen.checks.check import Check
from gitgen.checks.results import Ending, Mend, Mendable, NotChecked, Note
from gitgen.core.refusals import RefusalKind
from gitgen.manifests.model import Finding

FINDING = Finding("it is wrong.", "Mend it.", "values.yaml")
OTHER_FINDING = Finding("so is this.", "Mend that too.", "values.yaml")


def check(*remarks, gives_up=None, after=None):
    def examine(candidate):
        yield from remarks
        if gives_up:
            raise NotChecked(gives_up)

    return Check("a claim", examine, RefusalKind.INVALID, after=after)


@pytest.fixture
def prove(monkeypatch):
    """Run these checks, of which the last stands in for the comparison with what ran."""

    def prove(*checks):
        monkeypatch.setattr(proof, "CHECKS", checks)
        monkeypatch.setattr(what_ran, "CHECK", checks[-1])
        return proof.prove(SimpleNamespace(is_trial=False))

    return prove


def test_what_a_check_found_before_it_gave_up_still_counts():
    result = check(FINDING, Note("by the way"), gives_up="no cluster").run(SimpleNamespace(is_trial=False))
    assert result.ending is Ending.FAILED
    assert [finding.kind for finding in result.findings] == [RefusalKind.INVALID]
    assert result.notes == ("by the way",)


def test_a_failure_skips_every_check_that_rests_on_it_however_far_down(prove):
    first = check(FINDING)
    second = check(after=first)
    results = prove(first, second, check(after=second), check()).results
    assert [result.ending for result in results] == [
        Ending.FAILED,
        Ending.NOT_CHECKED,
        Ending.NOT_CHECKED,
        Ending.PASSED,
    ]


def test_a_check_that_could_not_look_skips_no_other_whatever_its_reason_says(prove):
    first = check(gives_up=check().skip(None).unchecked)
    assert prove(first, check(after=first)).results[1].ending is Ending.PASSED


@pytest.mark.parametrize(
    ("comparison", "compared"), [(check(), True), (check(FINDING), False), (check(gives_up="it is gone"), False)]
)
def test_a_retry_was_compared_with_what_ran_only_if_that_check_passed(prove, comparison, compared):
    assert prove(check(), comparison).compared_with_what_ran is compared


def test_splitting_is_tried_only_if_it_could_mend_every_finding(prove):
    too_large = Mendable(FINDING, Mend.SPLITTING)
    assert prove(check(too_large), check()).is_only_too_large
    assert not prove(check(too_large, OTHER_FINDING)).is_only_too_large
    assert not prove(check(too_large), check(OTHER_FINDING)).is_only_too_large


def test_another_name_is_tried_if_it_could_mend_any_finding(prove):
    assert prove(check(OTHER_FINDING), check(Mendable(FINDING, Mend.ANOTHER_NAME))).another_name_may_help
    assert not prove(check(OTHER_FINDING, Mendable(FINDING, Mend.SPLITTING))).another_name_may_help
