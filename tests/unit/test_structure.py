"""The rules of docs/architecture.md that an import contract cannot hold."""

import ast
import re
from functools import cache

import pytest

from tests.support.repos import ROOT

SOURCES = {path.relative_to(ROOT / "gitgen").as_posix(): path.read_text() for path in (ROOT / "gitgen").rglob("*.py")}
REFUSALS = ("Refused", "TooLarge", "Behind", "BehindCluster")


@cache
def calls_and_loops():
    nodes = [(name, node) for name, text in SOURCES.items() for node in ast.walk(ast.parse(text))]
    assert len(nodes) > 10_000
    return [(name, node) for name, node in nodes if isinstance(node, ast.Call | ast.For)]


def places(is_wrong):
    return [f"{name}: {ast.unparse(node)[:60]}" for name, node in calls_and_loops() if is_wrong(node)]


def test_no_constructor_is_given_more_than_six_positional_arguments():
    def is_long(node):
        return isinstance(node, ast.Call) and getattr(node.func, "id", "a")[0].isupper() and len(node.args) > 6

    assert places(is_long) == []


def test_no_loop_hides_its_condition_in_what_it_iterates_over():
    assert places(lambda node: isinstance(node, ast.For) and isinstance(node.iter, ast.IfExp)) == []


@pytest.mark.parametrize(
    ("pattern", "home"),
    [(r"repo\.(run|text|ask|names)\(", "ledger/"), (r'"(flux|argo)"|identity\.engine', "engines/")],
)
def test_git_commands_and_the_engines_names_stay_in_their_packages(pattern, home):
    users = {name for name, text in SOURCES.items() if re.search(pattern, text)}
    assert {name.startswith(home) for name in users} == {True}, users


def test_every_refusal_names_its_entry():
    def is_refusal(node):
        return isinstance(node, ast.Call) and getattr(node.func, "id", "") in REFUSALS

    assert len(places(is_refusal)) > 30
    assert places(lambda node: is_refusal(node) and "RefusalKind." not in ast.unparse(node)) == []
