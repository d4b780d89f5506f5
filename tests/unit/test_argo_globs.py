"""Argo CD's globs, which differ from one setting to another."""

import pytest

from gitgen.engines.argo.generators import PathRule
from gitgen.manifests.directory import Directory
from gitgen.manifests.globs import matching_paths

FILES = ["a.yaml", "v/.hidden.yaml", "v/1.yaml", "v/2.yml", "v/deep/3.yaml", "v/a,b.yaml"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("v/1.yaml", ["v/1.yaml"]),
        ("v/*.yaml", ["v/.hidden.yaml", "v/1.yaml", "v/a,b.yaml"]),
        ("v/**/?.yaml", ["v/1.yaml", "v/deep/3.yaml"]),
        ("v/?.{yaml,yml}", ["v/1.yaml", "v/2.yml"]),
        ("v/?.{yml}", ["v/2.yml"]),
        ("v/[!1].y*", ["v/2.yml"]),
        ("v/a,*", ["v/a,b.yaml"]),
        ("v/{1..3}.y*", []),
        ("V/*", []),
        ("v/[", []),
        ("v/{*", []),
    ],
)
def test_in_a_path_a_star_stays_within_its_folder(pattern, expected):
    assert matching_paths(pattern, FILES) == expected


@pytest.mark.parametrize(
    ("directory", "path", "is_read"),
    [
        ({}, "soak-retry1.yaml", True),
        ({"include": "*.yaml"}, "apps/soak-retry1.yaml", True),
        ({"include": "{*.yaml}"}, "soak-retry1.yaml", True),
        ({"include": "{*.yml,soak.yaml}"}, "soak-retry1.yaml", False),
        ({"include": "*.yaml", "exclude": "*retry*"}, "apps/soak-retry1.yaml", False),
        ({"include": "**/*.yaml"}, "apps/soak-retry1.yaml", True),
        ({"include": "**/*.yaml"}, "soak-retry1.yaml", False),
        ({"exclude": "*/*"}, "soak-retry1.yaml", True),
    ],
)
def test_in_a_parents_include_and_exclude_a_slash_is_a_letter_like_any_other(directory, path, is_read):
    assert Directory(**directory).lets_through(path) is is_read


def test_a_generators_star_crosses_folders_only_for_files():
    rule = PathRule("suites/*", excludes=False)
    assert rule.folders_among(["suites", "suites/a", "suites/a/b"]) == ["suites/a"]
    assert rule.files_among(["a.json", "suites/a/b.json"]) == ["suites/a/b.json"]
