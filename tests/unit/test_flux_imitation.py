"""gitgen's render has what Flux's controllers add to a release, so a retry shows no false difference."""

import pytest

from gitgen.checks import what_ran
from tests.support import samples
from tests.support.imitation import SHOWING, failed_job, shown_by
from tests.support.layouts import BASE, OWN, SYNC, TWO, config_map, from_map, plainest
from tests.support.plain_files import new_file
from tests.support.samples import entries, flux_sync, helm_release, manifest

pytestmark = pytest.mark.usefixtures("renderers")
RETRY = "lab/apps/soak-retry1"


def aimed(*paths):
    """Entries of `valuesFrom` that read the keys k0, k1 and so on."""
    return [{**from_map("aimed"), "valuesKey": f"k{index}", "targetPath": path} for index, path in enumerate(paths)]


def files(*texts, beside=(), **spec):
    held = manifest("v1", "ConfigMap", "aimed", "stress", data={f"k{index}": text for index, text in enumerate(texts)})
    return plainest(SHOWING | {BASE: (held, *beside, helm_release(path=OWN, **spec))})


def assert_is_what_ran(proof):
    assert (proof["differences"], what_ran.CLAIM in proof["checks"]) == ([], True)


def test_common_metadata_is_no_difference(plain):
    labels = {"team": "load"}
    base = files(values=TWO, commonMetadata={"labels": labels, "annotations": {"owner": "qa"}})
    assert_is_what_ran(plain(base, failed_job("a", labels=labels)).proof())


def test_the_suffix_that_values_files_add_to_the_version_is_no_difference(plain):
    base = files(values=TWO, template={"valuesFiles": ["charts/own/values.yaml"]})
    assert_is_what_ran(plain(base, failed_job("a", version="0.1.0+1")).proof())


@pytest.mark.parametrize(
    ("written", "variable", "value"),
    [
        ("${SIZE}", '"7"', "7"),
        ("${SIZE}", "'7'", "7"),
        ("${SIZE}", "7", 7),
        ("${SIZE}", "[a, b]", ["a", "b"]),
        ("${SIZE}", "one\n", "one"),
        ("${SIZE}", "one # of many", "one"),
        ("size: ${SIZE}", '"7"', 'size: "7"'),
        ("at ${SIZE}", '"7"', 'at "7"'),
    ],
)
def test_a_variable_is_filled_in_before_the_yaml_is_read(plain, written, variable, value):
    base = files(values={**TWO, "shown": {"x": written}})
    base[SYNC] = flux_sync(postBuild={"substitute": {"SIZE": variable}})
    assert_is_what_ran(plain(base, failed_job("a", shown_by(x=value))).proof())


@pytest.mark.parametrize(
    ("values_from", "inline", "shown"),
    [
        # The first changes the inline values' own map. The second changes a copy, which they then override.
        (aimed("shown.x", "shown.y"), {"x": "inline", "y": "inline"}, {"x": "first", "y": "inline"}),
        (aimed("shown.x", "shown.y"), {"x": "inline"}, {"x": "first", "y": "second"}),
        (aimed("shown.x", "shown.x"), {"x": "inline"}, {"x": "first"}),
        (aimed("shown.x", "shown.x"), {}, {"x": "second"}),
        (aimed("shown.x[0]", "shown.x[1]"), {"x": ["inline", "inline"]}, {"x": ["first", "second"]}),
        ([*aimed("shown.x"), from_map("later")], {}, {"x": "later"}),
        ([from_map("later"), *aimed("shown.x")], {}, {"x": "first"}),
    ],
)
def test_the_retry_gets_the_value_that_several_target_paths_gave_the_base(plain, values_from, inline, shown):
    later = config_map("later", {"shown": {"x": "later"}})
    values = {**TWO, "shown": inline} if inline else TWO
    base = files("first", "second", beside=[later], values=values, valuesFrom=values_from)
    proof = plain(base, failed_job("a", shown_by(**shown))).proof()
    assert new_file(proof, f"{RETRY}/values.yaml")["shown"] == shown
    assert_is_what_ran(proof)


def test_a_target_path_after_a_secret_still_overrides_it_in_the_retry(plain):
    values_from = [from_map("low"), {"kind": "Secret", "name": "keys"}, *aimed("shown.x")]
    base = files("first", beside=[config_map("low", TWO)], valuesFrom=values_from)
    proof = plain(base, samples.jobs(a="error")).proof()
    assert new_file(proof, f"{RETRY}/helmrelease.yaml")["spec"]["valuesFrom"] == [
        {"kind": "Secret", "name": "keys"},
        from_map("soak-retry1-values"),
    ]


@pytest.mark.parametrize(("target", "in_the_retry"), [("count", "count"), ("scenarios[1].count", "scenarios[0].count")])
def test_a_large_whole_number_by_target_path_stays_whole(plain, target, in_the_retry):
    base = files("10000000", values={"scenarios": entries("other", "a")}, valuesFrom=aimed(target))
    repo = plain(base, failed_job("a", count="10000000"))
    proof = repo.proof()
    assert_is_what_ran(proof)
    _own, number = new_file(proof, f"{RETRY}/helmrelease.yaml")["spec"]["valuesFrom"]
    assert number["targetPath"] == in_the_retry

    setting = "/count=20000000" if target == "count" else "count=20000000"
    (difference,) = repo.proof(settings=[setting])["differences"]
    assert (difference["to"], difference["source"]) == ("20000000", "--set")


def test_a_large_number_in_the_inline_values_stays_as_helm_prints_it(plain):
    assert_is_what_ran(plain(files(values={**TWO, "count": 10000000}), failed_job("a", count="1e+07")).proof())
