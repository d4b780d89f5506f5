"""Comparing two trees: as values, as manifests, and as a JSON patch."""

import pytest

from gitgen.core.differences import fields_that_differ
from gitgen.core.errors import UsageError
from gitgen.core.redaction import HIDDEN
from gitgen.core.tree_diff import TreeChange
from gitgen.core.values import differences
from gitgen.manifests.json_patches import applied, operations


def test_values_differ_leaf_by_leaf_and_a_list_that_grows_is_one_leaf():
    old = {"on": True, "same": 1, "args": ["a", "b"], "more": [1]}
    new = {"on": 1, "same": 1.0, "args": ["a", "c"], "more": [1, 2], "limits": {"cpu": 2}}
    assert list(differences(old, new)) == [
        TreeChange(("on",), True, 1),
        TreeChange(("args", 1), "b", "c"),
        TreeChange(("more",), [1], [1, 2]),
        TreeChange(("limits", "cpu"), None, 2),
    ]


def test_named_items_are_compared_with_their_namesakes():
    old = {"containers": [{"name": "a", "image": "x"}, {"name": "b", "image": "y"}, {"name": "proxy", "image": "z"}]}
    new = {"containers": [{"name": "b", "image": "y2"}, {"name": "a", "image": "x"}]}
    assert [(field.path, field.steps, field.old, field.new) for field in fields_that_differ(old, new)] == [
        ("containers[b].image", ("containers", 1, "image"), "y", "y2"),
        ("containers[proxy]", ("containers", 2), "z", None),
        ("containers[order]", ("containers",), ["a", "b"], ["b", "a"]),
    ]


def test_the_value_of_a_variable_with_a_secrets_name_is_not_shown():
    (field,) = fields_that_differ({"env": []}, {"env": [{"name": "TOKEN", "value": "hunter2"}]})
    assert (field.path, field.shown_old, field.shown_new) == ("env[TOKEN].value", None, HIDDEN)


def test_a_patch_holds_the_least_that_turns_one_object_into_the_other():
    old = {"a/b": 1, "gone": "x", "short": [1, 2, 3], "long": [1]}
    new = {"a/b": 2, "short": [1], "long": [1, 2], "limits": {"cpu": 2}}
    steps = list(operations(old, new))
    assert steps == [
        {"op": "replace", "path": "/a~1b", "value": 2},
        {"op": "remove", "path": "/gone"},
        {"op": "remove", "path": "/short/2"},
        {"op": "remove", "path": "/short/1"},
        {"op": "add", "path": "/long/-", "value": 2},
        {"op": "add", "path": "/limits", "value": {"cpu": 2}},
    ]
    assert applied(old, steps) == new


def test_replace_sets_a_missing_key_as_it_does_in_kustomize():
    assert applied({"data": {}}, [{"op": "replace", "path": "/data/a", "value": 1}]) == {"data": {"a": 1}}


@pytest.mark.parametrize(
    "step",
    [
        {"op": "remove", "path": "/data/a"},
        {"op": "add", "path": "/no/such", "value": 1},
        {"op": "add", "path": "data", "value": 1},
        {"op": "add", "path": "", "value": 1},
        {"op": "add", "path": 7, "value": 1},
        {"op": "add", "path": "/data/a"},
        {"op": "copy", "from": "/data", "path": "/other"},
        "words",
    ],
)
def test_a_patch_that_does_not_fit_is_a_clear_error(step):
    with pytest.raises(UsageError):
        applied({"data": {}}, [step])
