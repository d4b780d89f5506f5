"""Changing one thing in a person's YAML, and nothing else."""

import pytest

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
    texts = yaml_edit.with_first_key("spec: # x\n    chart: a\n", "spec", {"values": {"run": 2}})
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
