"""The indexes of a Job, as people and rules are told of them."""

import pytest

from gitgen.core.indexes import in_words, lists_indexes
from tests.support import samples
from tests.support.golden import worded
from tests.support.plain_files import new_file
from tests.support.samples import entries, job

pytestmark = pytest.mark.usefixtures("renderers")
INDEX = "batch.kubernetes.io/job-completion-index"
RULES = [{"set": {"indexes": "{{ failedIndexes }}"}}]


def indexed(how, pods, **status):
    """An Indexed Job of 50, with pods for only some indexes."""
    made, _ = job("a", how)
    made["spec"] |= {"completionMode": "Indexed", "completions": 50, "parallelism": 50}
    made["status"] |= status
    objects = [made]
    for index, ending in pods.items():
        _, pod = job("a", ending)
        pod["metadata"] |= {"name": f"a-soak-1-{index}-x", "uid": f"pod{index}", "annotations": {INDEX: str(index)}}
        objects.append(pod)
    return objects


def one_index(index, how):
    made, pod = job("a", how, tag=str(index))
    made["metadata"]["annotations"] |= {INDEX: str(index), "gitgen/indexes": "3,17"}
    return [made, pod]


THREE_FAILED = {"completedIndexes": "0-2,4-16,18-40,42-49", "failedIndexes": "3,17,41", "failed": 3}


@pytest.fixture
def sharded(plain):
    def sharded(*objects, rules=RULES, files=None):
        return plain(samples.flux_files(entries("a", workers=50), policy={"rules": rules}) | (files or {}), *objects)

    return sharded


def entry_in(suite):
    (entry,) = new_file(suite.proof(), "lab/apps/soak-retry1/values.yaml")["scenarios"]
    return entry


def test_the_failed_indexes_are_named_and_the_default_is_a_whole_retry(sharded):
    suite = sharded(indexed("error", dict.fromkeys([3, 17, 41], "error"), **THREE_FAILED), rules=[])
    assert suite.status()["a"]["reason"].endswith("47 of 50 indexes passed; 3, 17 and 41 failed")
    assert entry_in(suite) == {"name": "a", "workers": 50}


def test_a_job_that_goes_on_names_the_indexes_that_have_failed_for_good(sharded):
    suite = sharded(indexed("running", {3: "error", 4: "running"}, completedIndexes="0-2", failedIndexes="3", failed=1))
    assert suite.verdicts() == {"a": "running"}
    worded("hangs/indexes-so-far", suite.status()["a"]["reason"])


def test_an_index_that_was_stopped_when_its_job_gave_up_runs_again(sharded):
    suite = sharded(indexed("error", {3: "error"}, completedIndexes="0-2,4-46"))
    worded("hangs/indexes-unfinished", suite.status()["a"]["reason"])
    assert entry_in(suite)["indexes"] == [3, 47, 48, 49]


def test_an_index_that_exited_with_0_when_it_was_evicted_runs_again(sharded):
    objects = indexed("error", {3: "error", 5: "pass", 6: "pass"}, **THREE_FAILED)
    objects[2]["status"]["conditions"] = [samples.condition("DisruptionTarget", "EvictionByEvictionAPI", when=50)]
    assert entry_in(sharded(objects))["indexes"] == [3, 5, 17, 41]


@pytest.mark.parametrize(
    ("objects", "given"), [(indexed("error", {3: "error"}, **THREE_FAILED), [3, 17, 41]), (job("a", "error"), [])]
)
def test_a_script_is_given_them_and_the_record_keeps_them_from_being_promoted(sharded, objects, given):
    script = "import json, sys\ngiven = json.load(sys.stdin)\n"
    script += "print(json.dumps({'values': {**given['values'], 'memory': '3Gi', 'indexes': given['failedIndexes']}}))"
    suite = sharded(objects, rules=[{"script": "shards.py"}], files={"lab/shards.py": script})
    assert entry_in(suite)["indexes"] == given
    (recorded,) = new_file(suite.proof(), "lab/apps/soak-retry1/retry.yaml")["scenarios"]
    assert recorded.get("runOnly") == (["indexes"] if given else None)


@pytest.mark.parametrize("how", ["pass", "error"])
def test_a_scenario_that_has_lost_the_job_of_one_index_is_missing(sharded, how):
    assert sharded(one_index(3, how), one_index(17, "pass")).verdicts() != {"a": "missing"}
    suite = sharded(one_index(3, how))
    assert (suite.verdicts(), suite.status()["a"]["retry"]) == ({"a": "missing"}, False)


@pytest.mark.parametrize(
    ("indexes", "words"),
    [({3}, "3"), ({0, 1, 5, 6, 7}, "0, 1 and 5-7"), (range(0, 30, 2), "0, 2, 4, 6, 8, 10, 12, 14, 16, 18 and 5 more")],
)
def test_many_indexes_are_named_briefly(indexes, words):
    assert in_words(indexes) == words


@pytest.mark.parametrize(
    ("value", "lists"), [([3, 17], True), (["--rate=5", "--shards=3,17"], True), ("3", False), ("317", False)]
)
def test_indexes_are_recognised_in_a_list_or_in_text(value, lists):
    assert lists_indexes(value, [3, 17]) is lists
