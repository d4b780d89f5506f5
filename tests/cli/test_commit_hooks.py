"""A commit hook may format gitgen's files, and may not change what they mean."""

import pytest

from gitgen.core.refusals import RefusalKind
from gitgen.ledger import authorship
from gitgen.ledger.repository import Repository
from tests.support import charts, pinning, samples
from tests.support.git_faults import hook
from tests.support.golden import worded
from tests.support.repos import to_yaml
from tests.support.samples import CONFIG, config, jobs

pytestmark = pytest.mark.usefixtures("renderers")
RETRY = "lab/apps/soak-retry1"
VALUES = f"{RETRY}/values.yaml"
# As pre-commit's own formatters do, it leaves its edits unstaged.
FORMATTER = """status=0
for f in $(git diff --cached --name-only --diff-filter=d -- '*.yaml' ':!*/chart/*'); do
  [ "$(head -n 1 $f)" = --- ] && continue
  {{ echo ---; cat $f; }} > $f.new && mv $f.new $f
  {then}
done
exit $status"""
FAILS = FORMATTER.format(then="status=1")
STAGES = FORMATTER.format(then="git add $f")


def rewriting(file, script):
    return f"sed '{script}' {file} > {file}.new; mv {file}.new {file}; exit 1"


@pytest.mark.parametrize("formatter", [FAILS, STAGES], ids=["it exits with 1", "it stages its edits"])
@pytest.mark.parametrize("branch", ["main", "--detach"])
def test_a_formatters_edits_are_committed_as_gitgens_own(pushed, formatter, branch):
    hook(pushed, "pre-commit", formatter)
    pushed.git("switch", "-q", branch)
    assert pushed.retry("--push") == ["a"]
    assert pushed.git("status", "--porcelain") == ""
    pushed.git("switch", "-q", "--detach", "origin/main")
    assert pushed.git("rev-list", "--count", "HEAD") == "2"
    assert {pushed.text(path)[:4] for path in pushed.git("show", "--name-only", "--format=").split()} == {"---\n"}
    assert pushed.yaml(f"{RETRY}/retry.yaml")["valuesBlob"] == pushed.git("rev-parse", f"HEAD:{VALUES}")
    assert authorship.is_untouched(Repository(pushed.root), pushed.head)
    pushed.gitgen("verify", "--against", "HEAD~")


def test_a_formatted_retry_by_workload_does_not_count_as_edited(make):
    files = {**charts.under_argo(charts.ONE_BY_ONE), CONFIG: config({"scenarios": {"by": "workload"}})}
    repo = make(files, samples.job("second", "error", argo=True, name="second"))
    hook(repo, "pre-commit", FAILS)
    assert repo.retry() == ["second"]
    assert repo.text(f"{RETRY}/manifests.yaml").startswith("---\n")
    recorded = repo.yaml(f"{RETRY}/retry.yaml")["otherBlobs"]
    assert recorded["manifests.yaml"] == repo.git("rev-parse", f"HEAD:{RETRY}/manifests.yaml")


def test_a_cancel_is_formatted_too(repo):
    hook(repo, "pre-commit", FAILS)
    repo.gitgen("cancel", "soak", "a", "--reason", "known")
    assert repo.status()["a"]["state"] == "cancelled"


CHANGES = {
    "a value": rewriting(VALUES, "s/name: a/name: b/"),
    "a number into a boolean": rewriting(VALUES, "s/size: 1/size: true/"),
    "the quotes around a variable": rewriting(VALUES, 's/count: \\(.*\\)/count: "\\1"/'),
    "a comment that Argo CD reads": rewriting(f"{RETRY}/retry.yaml", "/+argocd/d"),
    "a template of the chart's copy": rewriting(f"{RETRY}/chart/templates/own.yaml", "s/'\\''/\"/g"),
    "a file that it removes": f"rm {VALUES}; exit 1",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_hook_that_changes_the_meaning_is_refused_by_the_files_name(make, change):
    files = pinning.under_argo()
    files["charts/own/values.yaml"] = {"scenarios": {}}
    files["lab/apps/soak.yaml"]["spec"]["sources"][0]["helm"] = {
        "valuesObject": {"scenarios": {"a": {"name": "a", "size": 1}, "b": {}}, "count": "${COUNT}"}
    }
    files["charts/own/templates/own.yaml"] = to_yaml(samples.manifest("v1", "ConfigMap", "{{ .Release.Name }}", None))
    repo = make(files, jobs(options={"argo": True}, a="error", b="pass"))
    hook(repo, "pre-commit", CHANGES[change])
    assert f"{RETRY}/" in repo.refuses("retry", kind=RefusalKind.BUSY)


def test_a_hook_that_never_stops_formatting_ends_in_an_error(repo):
    hook(repo, "pre-commit", f"echo '# again' >> {VALUES}; echo reformatted; exit 1")
    worded("hooks/never-content", repo.refuses("retry", code=2))
