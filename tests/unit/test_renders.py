"""Each render is made once, tells what it depends on, and does not outlive its command."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from dataclasses import replace

import msgspec
import pytest

from gitgen.config.schema import ReleaseConfig
from gitgen.core.errors import Refused, Unavailable
from gitgen.core.refusals import RefusalKind
from gitgen.manifests import helm, render_cache
from gitgen.manifests.checkout import Checkout
from gitgen.manifests.render_cache import RenderCache
from gitgen.manifests.renders import Renders
from gitgen.picking.release import load
from gitgen.system.tree import Tree
from gitgen.workspace.environments import Scope
from gitgen.workspace.workspace import Workspace
from tests.support import charts, samples
from tests.support.charts import job, thing
from tests.support.layouts import BASE
from tests.support.processes import until
from tests.support.repos import to_bytes
from tests.support.samples import chart

pytestmark = pytest.mark.usefixtures("renderers")


def release_of(files, renders=None, engine=charts.under_flux):
    """The release of a chart, picked by workload."""
    tree = Tree.of({path: to_bytes(content) for path, content in engine(files).items()})
    checkout = Checkout(tree, (), frozenset(["main"]), tree_at=None, renders=renders or Renders())
    config = msgspec.convert({"manifest": BASE, "scenarios": {"by": "workload"}}, ReleaseConfig)
    return load(checkout, config, lambda *_: None)


@pytest.fixture
def helm_calls(monkeypatch):
    """The charts that Helm has been asked to render."""
    calls = []
    template = helm.template

    def counted(programs, chart, installation):
        calls.append(chart)
        return template(programs, chart, installation)

    monkeypatch.setattr(helm, "template", counted)
    return calls


def test_equal_content_is_rendered_once_wherever_it_comes_from(helm_calls):
    renders = Renders()
    for files in (charts.SINGLE, {**charts.SINGLE, "README.md": "Another commit"}):
        release = release_of(files, renders)
        release.start_render(release.base)
        release.render(release.base)
        release.render(release.base, outline=True)
        renders.refresh()
    assert len(helm_calls) == 1

    release.render(release.base, again=True)
    release.render(replace(release.base, helm_values={"tag": 2}))
    edited = release_of(charts.ONE_BY_ONE, renders)
    edited.render(edited.base)
    assert len(helm_calls) == 4


def test_a_thread_waits_for_the_render_that_another_has_begun():
    cache = RenderCache()
    begun = threading.Event()
    may_end = threading.Event()

    def slow_work():
        begun.set()
        may_end.wait(30)
        return "first"

    threading.Thread(target=cache.get, args=("key", slow_work)).start()
    begun.wait(30)
    threading.Timer(0.01, may_end.set).start()
    assert cache.get("key", lambda: "second") == "first"


def test_a_failure_is_tried_again():
    cache = RenderCache()
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: "mended") == "mended"


def test_the_cache_forgets_old_renders_and_takes_one_of_any_size(monkeypatch):
    monkeypatch.setattr(render_cache, "MOST_OBJECTS", 300)
    cache = RenderCache()
    for key in "abc":
        cache.get(key, lambda: [{}] * 100)
    assert [key in cache for key in "abc"] == [False, True, True]
    assert len(cache.get("huge", lambda: [{}] * 1000)) == 1000


def test_the_kinds_are_those_rendered_and_are_saved_until_the_chart_changes(tmp_path, helm_calls):
    spelt_out = thing('{{ print "Job" "Set" }}', "set")
    switched_off = "{{ if false }}" + thing("TFJob", "off") + "{{ end }}"
    files = chart(job("only"), spelt_out, switched_off)
    for _ in range(2):
        assert release_of(files, Renders(tmp_path)).rendered_kinds == {"Job", "JobSet"}
    assert len(helm_calls) == 1
    assert release_of(charts.SINGLE, Renders(tmp_path)).rendered_kinds == {"Job"}


def test_the_kinds_are_unknown_without_helm_or_if_the_chart_fails(tmp_path, monkeypatch):
    assert release_of(chart('{{ fail "no" }}')).rendered_kinds is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert release_of(charts.SINGLE, Renders(tmp_path)).rendered_kinds is None


@pytest.mark.parametrize(
    "varying",
    ["randAlpha 6 | lower", 'now | date "200601021504"', "now | unixEpoch", 'dateInZone "060102" (now) "UTC"'],
)
def test_a_name_that_is_random_or_holds_the_time_is_refused(varying):
    release = release_of(chart(job(f"run-{{{{ {varying} }}}}")))
    with pytest.raises(Refused) as raised:
        _ = release.entries
    assert raised.value.kinds == (RefusalKind.RANDOM_NAMES,)


@pytest.mark.parametrize(
    "template",
    [
        job("run-now"),
        job('run-{{ "now" }}'),
        job("run-{{ .Values.now }}"),
        job("run-now", '["{{ now }}", "{{ randAlpha 6 }}"]'),
        job("run-now") + '{{ if lt (now | date "2006") "2020" }}{{ fail "the clock is wrong" }}{{ end }}',
    ],
    ids=["text", "a string", "a value", "outside the name", "a chart that checks the date"],
)
def test_a_steady_name_is_accepted_whatever_words_the_template_has(template):
    assert list(release_of(chart(template, values={"now": "now"})).entries) == ["run-now"]


REVISION = "{{ .Release.Revision }}"
RANDOM = "{{ randAlpha 9 }}"


@pytest.mark.parametrize(
    ("template", "names_follow", "workloads_follow"),
    [
        (job(f"run-{REVISION}"), True, True),
        (job("run", f"[r{REVISION}]"), False, True),
        (job("run", f"[r{REVISION}, {RANDOM}]"), False, True),
        (job("run", f"[{RANDOM}]") + thing("ConfigMap", f"map-{REVISION}"), False, False),
        (job("run") + "# .Release.Revision", False, False),
    ],
    ids=["a name", "an argument", "beside a random one", "another object", "a comment"],
)
def test_renders_show_what_follows_the_revision(template, names_follow, workloads_follow):
    release = release_of(chart(template))
    assert release.picking.names_follow_revision == names_follow
    assert release.picking.follows_revision(release.base) == workloads_follow


def test_nothing_follows_the_revision_under_argo_cd():
    release = release_of(charts.BY_REVISION, engine=charts.under_argo)
    assert not release.picking.names_follow_revision
    assert not release.picking.follows_revision(release.base)


def test_the_revision_reaches_a_subchart():
    library = chart(job(f"run-{REVISION}"), name="own/charts/part")
    library["charts/own/charts/part/Chart.yaml"]["name"] = "part"
    assert release_of({**chart(), **library}).picking.names_follow_revision


class StuckHelm:
    """A Helm that never ends, first on PATH, and an empty folder for scratch files."""

    def __init__(self, folder, monkeypatch):
        self._pid_file = folder / "pid"
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        program = folder / "bin" / "helm"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\necho $$ > {self._pid_file}\nexec sleep 60\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("TMPDIR", str(self.scratch))
        monkeypatch.setattr(tempfile, "tempdir", str(self.scratch))

    def wait_until_started(self):
        self._pid = int(until(lambda: self._pid_file.exists() and self._pid_file.read_text(), "Helm to start"))
        assert list(self.scratch.iterdir())

    def assert_is_gone(self):
        with pytest.raises(ProcessLookupError):
            os.kill(self._pid, 0)
        assert list(self.scratch.iterdir()) == []


def test_a_render_under_way_is_stopped_when_its_command_lets_go_of_the_workspace(repo, tmp_path, monkeypatch):
    stuck_helm = StuckHelm(tmp_path, monkeypatch)
    workspace = Workspace(Scope(repo.root))
    (target,) = workspace.targets()
    release = workspace.releases.get(target, repo.head)
    release.start_render(release.base)
    stuck_helm.wait_until_started()
    del workspace
    stuck_helm.assert_is_gone()
    with pytest.raises(Unavailable):
        release.render(release.base, again=True)


@pytest.mark.parametrize("scenarios", [{}, {"label": False}], ids=["with a label", "with none"])
def test_an_interrupted_command_leaves_no_helm_and_no_scratch_folder(make, tmp_path, monkeypatch, scenarios):
    repo = make(samples.flux_files(release={"scenarios": scenarios}), samples.USUAL)
    stuck_helm = StuckHelm(tmp_path, monkeypatch)
    # A test that is run in the background inherits an ignored SIGINT.
    program = "import signal; signal.signal(2, signal.default_int_handler); from gitgen.cli.main import main; main()"
    command = [sys.executable, "-c", program, "retry", "--dry-run", *repo.cluster_flags]
    with subprocess.Popen(command, cwd=repo.root) as gitgen:
        stuck_helm.wait_until_started()
        gitgen.send_signal(signal.SIGINT)
        gitgen.wait(30)
    stuck_helm.assert_is_gone()
