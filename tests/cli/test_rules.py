"""Rules, where earlier retries or the terminal matter. tests/unit/test_rules.py has the rest."""

from tests.support import samples
from tests.support.golden import golden
from tests.support.repos import ROOT
from tests.support.samples import JVM, at, entries, job, jobs


def test_a_rule_has_its_own_budget_and_backoff(make, renderers):
    repo = make(samples.flux_files(entries("a"), policy={"rules": [{"maxRetries": 1, "backoff": "1h"}]}))
    repo.see(job("a", "error"), takenAt=at(3699))
    early = repo.status()["a"]
    assert (early["retry"], early["needsPerson"]) == (False, False)
    repo.see(job("a", "error"), takenAt=at(3700))
    assert repo.retry() == ["a"]
    repo.see(job("a", "error"), job("a", "error", "soak-retry1"))
    spent = repo.status()["a"]
    assert (spent["retry"], spent["needsPerson"]) == (False, True)
    golden("rules/backoff-and-budget.txt", f"{early['reason']}\n{spent['reason']}\n")


def test_a_wrong_path_is_reported_and_an_oom_without_a_rule_gets_a_hint(make, renderers):
    rules = [{"when": {"scenario": "a"}, "set": {"memroy": "1Gi"}, "grow": [{"path": "heap", "max": "1Gi"}]}]
    files = samples.flux_files(policy={"rules": rules})
    files |= samples.chart(samples.job_template().replace("toJson $.Values", '"x"'))
    files["lab/apps/soak.yaml"] = samples.helm_release(path="charts/own", values={"scenarios": entries("a", "b")})
    repo = make(files, jobs(a="oom", b="oom"))
    assert "/imgae" in repo.gitgen("retry", "--dry-run", "--set", "/imgae=x").err
    golden("rules/wrong-paths.txt", repo.gitgen("retry").err)


def test_the_jvm_example_raises_heap_and_memory_or_vetoes(make, renderers):
    files = samples.flux_files(entries("a", **JVM), policy={"rules": [{"script": "jvm.py"}], "logLines": 1})
    repo = make(files | {"lab/jvm.py": (ROOT / "environments/flux/hooks/jvm.py").read_text()})
    repo.see(job("a", "error"), logs={"stress/a-soak-1-x/test": "java.lang.NoClassDefFoundError: Main"})
    vetoed = repo.status()["a"]
    assert not vetoed["retry"]
    golden("rules/veto.txt", vetoed["reason"] + "\n")
    repo.see(job("a", "error"), logs={"stress/a-soak-1-x/test": "earlier\njava.lang.OutOfMemoryError password=hunter2"})
    repo.retry()
    (entry,) = repo.yaml("lab/apps/soak-retry1/values.yaml")["scenarios"]
    assert entry == {"name": "a", "memory": "1024Mi", "args": ["-Xms128m", "-Xmx768m"]}
    (recorded,) = repo.yaml("lab/apps/soak-retry1/retry.yaml")["scenarios"]
    assert recorded["log"] == "java.lang.OutOfMemoryError password=[redacted]\n"
