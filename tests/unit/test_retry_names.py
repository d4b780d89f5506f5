"""The names of retries. Clusters and forges hold names that were made long ago, so the rules never change."""

import pytest

from gitgen.core import retry_names
from gitgen.core.errors import UsageError
from gitgen.core.model import Identity
from gitgen.core.naming import DEFAULT_RETRY_NAME, short_hash
from gitgen.core.retry_names import RetryNames

LONG = "x" * 58 + "-eu"
SIBLING = "x" * 58 + "-us"
CUT = "x" * 56 + "-retry1"
HASHED = "x" * 52 + short_hash(LONG, 4) + "-retry1"


def names(release="soak", *, others=(), template=DEFAULT_RETRY_NAME, revision=None, prefix=""):
    return RetryNames(
        template=template,
        release=release,
        base=Identity("flux", prefix + release, "stress", release, "stress"),
        revision=revision,
        prefix=prefix,
        suffix="",
        other_releases=lambda: others,
        other_helm_releases=lambda: others,
    )


def test_a_name_that_fits_needs_no_other_release():
    soak = names(prefix="eu-", others=None)
    assert soak.name(2) == "soak-retry2"
    assert soak.identity(2) == Identity("flux", "eu-soak-retry2", "stress", "soak-retry2", "stress")


def test_the_default_gives_what_jinja_would():
    assert names(template=f"{DEFAULT_RETRY_NAME} ").name(3) == names().name(3)


def test_a_long_name_is_cut_and_gets_a_hash_only_if_another_would_be_cut_to_the_same():
    assert names(LONG, others=["soak"]).name(1) == CUT
    assert names(LONG, others=[SIBLING]).name(1) == HASHED
    assert len(names(LONG, prefix="eu-").identity(1).name) == 63


def test_helm_release_names_get_shorter_by_steps():
    tried = [identity.release_name for identity in names("network-scenario-example").identities(1)]
    shorter = ["network-scenario-retry1", "network-s-retry1", "n-retry1"]
    assert tried == ["network-scenario-example-retry1", *shorter, "r1-network-scenario-example"]


def test_a_template_that_leaves_no_room_gives_no_name():
    crowded = names(template="{{ release }}-" + "y" * 63 + "{{ n }}")
    assert crowded.name(1) is None
    assert crowded.identity(1) is None


@pytest.mark.parametrize("template", ["{{ release }}-again", "{{ release }}_{{ n }}", "{{ nothing }}"])
def test_a_broken_template_is_an_error_but_still_has_an_example(template):
    with pytest.raises(UsageError):
        names(template=template).name(1)
    assert retry_names.example_name(template, "soak") == "soak-retry1"


@pytest.mark.parametrize("others", [[], [SIBLING]])
@pytest.mark.parametrize("name", [CUT, HASHED])
def test_a_long_name_is_recognised_whichever_releases_its_maker_knew_of(name, others):
    assert names(LONG, others=others).is_built_name(name, 1)
    assert not names(LONG, others=others).is_built_name(name, 2)
    assert names(LONG, others=others).is_retry_branch(f"gitgen/lab/{name}_2")


def test_a_branch_is_recognised_at_any_attempt_and_revision():
    soak = names(template="{{ release }}-{{ revision }}-{{ n }}")
    assert soak.is_retry_branch("gitgen/lab/soak-7-12")
    assert not soak.is_retry_branch("gitgen/lab/soak-eu-7-12")


def test_a_branch_leads_back_to_its_change_and_its_environment():
    branch = retry_names.branch_name("my lab", "soak-retry1", 2)
    assert branch == "gitgen/my-lab/soak-retry1_2"
    assert retry_names.change_name(branch) == "soak-retry1"
    assert retry_names.branch_key_in(f"Merge {branch} into main") == retry_names.branch_key("my lab", "soak-retry1")
    assert retry_names.is_branch_of("my lab", branch, at_root=False)
    assert not retry_names.is_branch_of("my", branch, at_root=False)
    assert retry_names.is_branch_of("another-clone", branch, at_root=True)


def test_a_renamed_object_fits_a_label_with_its_index():
    assert retry_names.renamed_object("a", 1) == "a-retry1"
    assert len(retry_names.renamed_object(LONG, 1)) == 63
    assert len(retry_names.renamed_object(LONG, 1, completions=100) + "-100") == 63
