"""The options of `retry`, and how a retry that is too large is halved."""

import pytest

from gitgen.core.errors import UsageError
from gitgen.retry.parts import halves
from gitgen.retry.request import named_scenarios, parse_request, parse_setting, parse_setting_for


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", ""),
        ("3", 3),
        ("'3'", "3"),
        ("[--fast, 3]", ["--fast", 3]),
        ("a: b # c", "a: b # c"),
        ("{{ value }}", "{{ value }}"),
        ("a=b", "a=b"),
    ],
)
def test_a_value_is_yaml_only_if_it_starts_like_a_list_a_map_or_quoted_text(text, value):
    assert parse_setting(f"args={text}").value == value


@pytest.mark.parametrize("text", ["memory=1Gi", ":memory=1Gi", "a:memory", "a:/image.tag=v2", "image=busybox:a=b"])
def test_set_for_needs_a_scenario_and_a_path_in_its_entry(text):
    with pytest.raises(UsageError, match="--set-for"):
        parse_setting_for(text)


@pytest.mark.parametrize(
    ("release", "options"),
    [(None, {"force": True, "only": ["a"]}), ("soak", {"force": True}), ("soak", {"only": ["a"], "skip": ["a"]})],
)
def test_options_that_do_not_go_together(release, options):
    with pytest.raises(UsageError, match="--only"):
        parse_request(release, **options)


def test_every_scenario_that_an_option_names_is_known_for_checking():
    request = parse_request(None, only=["a"], skip=["b"], settings=["x=1"], settings_for=["c:x=1"])
    assert named_scenarios(request) == {"a", "b", "c"}


def test_halving_keeps_scenarios_that_run_together_on_one_side():
    assert halves(list("abcd"), []) == (["a", "b"], ["c", "d"])
    assert halves(list("abcd"), [{"a", "d"}]) == (["a", "b", "d"], ["c"])
    assert halves(list("ab"), [{"a", "b"}]) == (["a", "b"], [])
