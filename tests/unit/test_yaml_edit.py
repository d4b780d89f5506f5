"""Changing one thing in a person's YAML, and nothing else."""

import textwrap

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gitgen.system import yaml_edit

TEMPLATE = """\
{{- /* one
  for each */ -}}
{{- if .Values.enabled }}
metadata:
  name: {{ .Release.Name }}-soak
  labels: {{- include "labels" . | nindent 4 }}
    a: b
spec:
  values: |
    run: NUMBER
{{- end }}
"""


@pytest.mark.parametrize(
    "layout",
    [
        "# run: 1\nrun:\tNUMBER # was 1\r\nrerun: 1\nother: {run: 11}\n",
        '{"job": {"run": "NUMBER"}}',
        "---\na: 1\n---\njob.run: 'NUMBER'\n",
        "run: &run1 NUMBER\n",
        'parameters:\n- {name: job.run, value: "NUMBER"}\n- {name: size, value: "1"}\n',
        "patch: |-\n  - op: replace\n    value: NUMBER\n    path: /spec/values/run\n",
        "values: >\n  run: NUMBER\n",
        'values: "a: \\"1\\"\\nrun: NUMBER\\nb: 1"\n',
        'values: \'{"a": 1, "run": NUMBER}\'\n',
        TEMPLATE,
    ],
)
def test_a_number_is_found_wherever_values_can_be_written(layout):
    texts = yaml_edit.with_scalar_replaced(layout.replace("NUMBER", "1"), "run", "1", "2")
    assert list(texts) == [layout.replace("NUMBER", "2")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# x\r\na: 1\r\ntests: []\r\n", "# x\r\na: 1\r\nrun: 2\r\ntests: []\r\n"),
        ("data:\n  v: |\n    tests: []\n", "data:\n  v: |\n    run: 2\n    tests: []\n"),
    ],
)
def test_a_key_goes_above_its_sibling(before, after):
    assert list(yaml_edit.with_key_added(before, "run", 2, beside=["tests"])) == [after]


def test_new_keys_are_indented_as_the_file_is():
    texts = yaml_edit.with_path_added("spec: # x\n    chart: a\n", "spec", ("values", "run"), 2)
    assert list(texts) == ["spec: # x\n    values:\n        run: 2\n    chart: a\n"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'tests:\n- name: a # x\n  memory: "1Gi" # y\n  args:\n  - b\n# z\n- name: c\n',
            'tests:\n- name: a # x\n  memory: "2Gi" # y\n  args:\n  - b\n  - c,d\n  cpu: 2\n# z\n- name: c\n',
        ),
        (
            "tests: {a: {memory: 1Gi, args: [b]}}",
            'tests: {a: {memory: 2Gi, args: [b, "c,d"], cpu: 2}}',
        ),
        (
            "tests:\n  a:\n    memory:\n    args: [\n      b # x\n    ]",
            'tests:\n  a:\n    memory: 2Gi\n    args: [\n      b, # x\n      "c,d"\n    ]\n    cpu: 2',
        ),
    ],
)
def test_an_entry_changes_only_where_it_differs(before, after):
    old = {"a": {"memory": "1Gi", "args": ["b"]}}
    new = {"a": {"memory": "2Gi", "args": ["b", "c,d"], "cpu": 2}}
    assert list(yaml_edit.with_entries_changed(before, ("tests",), "name", old, new)) == [after]


@pytest.mark.parametrize(
    ("before", "entry", "after"),
    [
        ("a:\n  args:\n  - x # 1\n  - w # 2\n  - z # 3\n", {"args": ["x", "z"]}, "a:\n  args:\n  - x # 1\n  - z # 3\n"),
        ("a:\n  args:\n  - x # 1\n", {"args": ["w", "x"]}, "a:\n  args:\n  - w\n  - x # 1\n"),
        ("a:\n  args:\n  - x\n  cpu: 1\n", {"args": [], "cpu": 1}, "a:\n  args: []\n  cpu: 1\n"),
        ("a: {args: ['x', w, z]}\n", {"args": ["x", "z"]}, "a: {args: ['x', z]}\n"),
        ("a: {args: [x, w, z]}\n", {"args": ["w"]}, "a: {args: [w]}\n"),
        ("a:\n  cpu: 1 # 1\n  env:\n    k: v\n  gpu: 1\n", {"gpu": 1}, "a:\n  gpu: 1\n"),
        ("a: {cpu: 1, gpu: 1}\n", {"gpu": 1}, "a: {gpu: 1}\n"),
        ("a:\n  env:\n    k: v\n", {"env": "none"}, "a:\n  env: none\n"),
        ("a:\n  tag: '1'\n", {"tag": "v2"}, "a:\n  tag: 'v2'\n"),
        ("b: {cpu: &one 1}\na: {cpu: *one}\n", {"cpu": 2}, "b: {cpu: &one 1}\na: {cpu: 2}\n"),
        ("b: &b {cpu: 1, gpu: 1}\na: *b\n", {"cpu": 2, "gpu": 1}, "b: &b {cpu: 1, gpu: 1}\na: {cpu: 2, gpu: 1}\n"),
        (
            "b: &b\n  size: {cpu: 1, gpu: 1}\na:\n  <<: *b\nc: {}\n",
            {"size": {"cpu": 2, "gpu": 1}},
            "b: &b\n  size: {cpu: 1, gpu: 1}\na:\n  <<: *b\n  size:\n    cpu: 2\n    gpu: 1\nc: {}\n",
        ),
        (
            "a: {cpu: &one 1}\nb: {cpu: *one}\nc: {cpu: *one}\n",
            {"cpu": 2},
            "a: {cpu: 2}\nb: {cpu: &one 1}\nc: {cpu: *one}\n",
        ),
        (
            "a: &a # 1\n  cpu: 1\nb:\n  <<: *a\nc: *a\n",
            {"cpu": 2},
            "a: # 1\n  cpu: 2\nb:\n  <<: &a {cpu: 1}\nc: *a\n",
        ),
        ("a:\n  args:\n  - &x x\n  - w\nb: [*x]\n", {"args": ["w"]}, "a:\n  args:\n  - w\nb: [&x x]\n"),
    ],
)
def test_an_entry_may_shrink_or_share_its_values_and_no_other_changes(before, entry, after):
    def under_tests(text):
        return "tests:\n" + textwrap.indent(text, "  ")

    old = yaml.safe_load(before)
    texts = yaml_edit.with_entries_changed(under_tests(before), ("tests",), "name", old, {"a": entry})
    assert list(texts) == [under_tests(after)]
    assert yaml.safe_load(after) == {**old, "a": entry}


VALUES = st.recursive(
    st.sampled_from([1, 2, "a", "b, c", "1", "on"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("klm"), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=300)
@given(shared=VALUES, own=VALUES, new=VALUES, flow=st.sampled_from([True, False, None]))
def test_any_value_can_become_any_other(shared, own, new, flow):
    # PyYAML writes an anchor and aliases for an object that it meets again.
    old = {"a": {"v": [shared, own], "w": shared}, "b": {"v": shared}}
    entry = {"v": [new, own], "w": own}
    before = yaml.safe_dump({"tests": old}, default_flow_style=flow)
    texts = list(yaml_edit.with_entries_changed(before, ("tests",), "name", old, {"a": entry})) or [before]
    assert [yaml.safe_load(text) for text in texts] == [{"tests": {**old, "a": entry}}]
