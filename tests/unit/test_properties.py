"""Seeded properties: values survive, parsers never crash, and the planner keeps the design's promises."""

import json
import random
import re
from base64 import b64decode
from contextlib import suppress
from fractions import Fraction
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitgen.core.durations import format_duration, parse_duration
from gitgen.core.errors import UsageError
from gitgen.core.paths import format_path, get_path, parse_path, set_path
from gitgen.core.quantities import format_quantity, parse_quantity
from gitgen.core.scenarios import ScenarioSpec, entries
from gitgen.core.urls import parse_url
from gitgen.system.yaml_read import load_all, load_map
from gitgen.system.yaml_write import dump
from tests.support import samples
from tests.support.processes import run
from tests.support.repos import ROOT, Repo

BARE = re.findall(
    r"\S+",
    """y N on Off yEs 1e3 0o17 017 089 0x1F 0b11 1_000 1:30 2001-01-01 .5 1. +1 -0x1 ~ Null = 1e 1.5e+3 0X1f _1 .5_1
    1e999 0x 12345678901234567890123 9007199254740993 1_0.5 -.5 00 1.0 true é 1e-7 1.10""",
)
TEXTS = [
    *BARE,
    "",
    " ",
    "a: b",
    "- x",
    "#",
    "a #b",
    "'",
    '"',
    "\\",
    "a\nb",
    "a\n",
    "\n",
    " a\n b\n\n",
    "\t",
    "\x85",
    "\u2028",
    "😀",
    "\x7f",
    "<<",
    "*a",
    "!t",
    "${X}",
    "0b-1",
    "---",
    "%",
]


def random_yaml(rng, depth=0):
    def scalar():
        number = "".join(rng.choices("0123456789_.eExob+-:", k=rng.randint(1, 5)))
        bare = rng.choice(BARE) if rng.random() < 0.6 or re.search(r"^-$|:$|^:|0b[-+]", number) else number
        return (
            bare
            if rng.random() < 0.6
            else json.dumps(rng.choice([*TEXTS, number])).replace("\\ud83d\\ude00", "😀").replace("\x7f", "\\x7f")
        )

    kind, count = rng.random() if depth < 3 else 0, rng.randint(0, 4)
    if kind < 0.5:
        return scalar()
    if kind < 0.75:
        return "[" + ", ".join(random_yaml(rng, depth + 1) for _ in range(count)) + "]"
    keys = rng.sample(["y", "1", "0x10", "1.50", "off", "a.b", '"<<"', '"no"', '"007"', "k", '""'], count)
    return "{" + ", ".join(f"{key}: {random_yaml(rng, depth + 1)}" for key in keys) + "}"


@pytest.mark.parametrize("seed", range(3))
def test_any_values_mean_the_same_to_helm_after_passing_through_gitgen(tmp_path, renderers, seed):
    repo = Repo(tmp_path)
    repo.write(samples.chart("kind: Values\nvalues: {{ toJson .Values | b64enc }}"))

    def helms_view(text):
        return json.loads(
            b64decode(run("helm", "template", tmp_path / "charts/own", "-f", "-", stdin=text).split()[-1])
        )

    rng = random.Random(seed)
    text = "".join(f"k{index}: [{random_yaml(rng)}]\n" for index in range(1000))
    text += "merged: {a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}], c: 4}\ntwice: 1\ntwice: 2\n"
    before, after = helms_view(text), helms_view(dump(load_map(text, "values")))
    assert [
        (key, before[key], after.get(key)) for key in before if json.dumps(before[key]) != json.dumps(after.get(key))
    ] == []


def test_gitgen_and_the_chart_name_copies_and_cells_alike(renderers):
    scenarios = [
        {
            "name": "m",
            "copies": 2,
            "matrix": {"size": [1_000_000, 0.5, "1 k"], "TLS": [True, "a/b"]},
            "exclude": [{"size": 0.5, "TLS": True}, {"copy": 2, "size": "1 k"}],
        },
        {"name": "Plain_one", "workers": 3},
    ]
    expanded = entries(ScenarioSpec(expand=True), scenarios)
    whole, parts = (
        load_all(
            run("helm", "template", ROOT / "charts/stress", "-f", "-", stdin=json.dumps({"scenarios": each})), "render"
        )
        for each in (scenarios, list(expanded.values()))
    )
    assert [item["metadata"]["labels"]["scenario"] for item in whole] == list(expanded)
    assert len(expanded) == 9
    assert whole == parts


@pytest.mark.parametrize("parse", [parse_quantity, parse_duration, parse_path, lambda text: load_all(text, "file")])
@settings(max_examples=400)
@given(st.text() | st.text("0123456789.eE+-KMGimsdh[]\\ &*<:{}!,\n", max_size=12))
def test_a_parser_gives_a_value_or_a_clear_error(parse, text):
    with suppress(UsageError):
        assert parse(text) is not None


@given(st.integers(1, 10**15), st.sampled_from(["1Mi", "1G", "5m", "7", 7]))
def test_a_quantity_keeps_its_amount(amount, like):
    assert parse_quantity(format_quantity(Fraction(amount), like)) == amount


@given(st.integers(0, 3599))
def test_a_duration_keeps_its_length(seconds):
    assert parse_duration(format_duration(seconds)).total_seconds() == seconds


@given(st.text(min_size=1), st.lists(st.text(min_size=1) | st.integers(0, 9), max_size=5))
def test_a_path_keeps_its_parts(first, rest):
    path = (first, *rest)
    assert parse_path(format_path(path)) == path
    assert get_path(set_path({}, path, "here"), path) == "here"


@settings(max_examples=400)
@given(
    st.sampled_from(["https://", "ssh://", "http://me:pw@", "git@", ""]),
    st.text("ab@:/.#?\\[]1-", max_size=14) | st.text(),
)
def test_a_remote_url_never_yields_a_password_or_another_host(start, rest):
    found = parse_url(start + rest)
    assert found is None or "@" not in found.origin
    if found and start.startswith("http") and "[" not in rest and "]" not in rest:
        assert urlsplit((start + rest).strip()).hostname == found.host
