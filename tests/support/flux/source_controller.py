"""An imitation of source-controller, for the GitRepositories of one repository and the charts in it."""

import hashlib
import shutil
from functools import reduce

import yaml

from tests.support.flux.files import checked_out
from tests.support.flux.objects import (
    Name,
    condition,
    failing,
    get,
    is_suspended,
    now,
    revision_of,
    source_of,
    write_status,
)
from tests.support.flux.values import merged
from tests.support.processes import run


def artifact(revision):
    digest = f"sha256:{hashlib.sha256(revision.encode()).hexdigest()}"
    return {"revision": revision, "digest": digest, "path": "artifact", "url": "artifact", "lastUpdateTime": now()}


class SourceController:
    def __init__(self, cluster, folder, repo):
        self.cluster = cluster
        self.folder = folder
        self.repo = repo
        self.built_for = {}  # by HelmChart: the generation and the version of its last build
        self.charts = {}  # by HelmChart: the folder of its last build

    def files_at(self, revision):
        commit = revision.rpartition(":")[2]
        return checked_out(self.repo.root, commit, self.folder / commit)

    def fetch(self, name):
        """Reconcile a GitRepository. One that fails keeps the artifact that it had."""
        source = get(self.cluster, name)
        if is_suspended(source):
            return
        ref = source["spec"].get("ref", {})
        label = ref.get("tag") or ref.get("branch")
        wanted = ref.get("commit") or ref.get("tag") or f"origin/{label or 'master'}"
        try:
            commit = self.repo.git("rev-parse", "--verify", f"{wanted}^{{commit}}")
        except AssertionError:
            message = f"failed to checkout and determine revision: couldn't find remote ref {wanted}"
            write_status(self.cluster, source, *failing("GitOperationFailed", message))
            return
        if "verify" in source["spec"] and "\ngpgsig " not in self.repo.git("cat-file", "commit", commit):
            message = f"signature verification of commit '{commit}' failed: unable to verify Git commit"
            write_status(self.cluster, source, *failing("InvalidCommitSignature", message))
            return
        revision = f"{label}@sha1:{commit}" if label else f"sha1:{commit}"
        if source["spec"].get("recurseSubmodules"):
            self._clone_submodules(self.files_at(revision), commit, label)
        ready = condition("Ready", True, "Succeeded", f"stored artifact for revision '{revision}'")
        write_status(self.cluster, source, ready, artifact=artifact(revision))

    def _clone_submodules(self, folder, commit, label):
        """The controller clones a branch with its submodules, and leaves those as they are when it goes to a commit."""
        tip = self.repo.git("rev-parse", "--revs-only", f"origin/{label}") or commit
        for step in (("checkout", tip), ("submodule", "update", "--init", "--recursive"), ("checkout", commit)):
            run("git", *step, cwd=folder)

    def build(self, chart):
        """Reconcile a HelmChart, and give it with its new status."""
        source = source_of(chart)
        revision = revision_of(get(self.cluster, source))
        if not revision:
            message = f"no artifact available for {source.kind} source '{source.name}'"
            return write_status(self.cluster, chart, *failing("NoSourceArtifact", message))
        observed = {"observedSourceArtifactRevision": revision}
        files = self.files_at(revision)
        if not (files / chart["spec"]["chart"] / "Chart.yaml").exists():
            trouble = "InvalidChartReference", f"invalid chart reference: {chart['spec']['chart']}: no such file"
            conditions = condition("Stalled", True, *trouble), condition("Ready", False, *trouble)
            return write_status(self.cluster, chart, *conditions, **observed)
        metadata = yaml.safe_load((files / chart["spec"]["chart"] / "Chart.yaml").read_text())
        metadata["version"] = version = _version(chart, metadata["version"], revision)
        # An edit to a chart is not built until its version, or the HelmChart, changes.
        wanted = chart["metadata"]["generation"], version
        if self.built_for.get(Name.of(chart)) != wanted:
            self.built_for[Name.of(chart)] = wanted
            self._package(chart, files, metadata)
        message = f"packaged '{metadata['name']}' chart with version '{version}'"
        ready = condition("Ready", True, "ChartPackageSucceeded", message)
        return write_status(self.cluster, chart, ready, artifact=artifact(version), **observed)

    def _package(self, chart, files, metadata):
        folder = self.charts[Name.of(chart)] = self.folder / "charts" / chart["metadata"]["uid"]
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(files / chart["spec"]["chart"], folder)
        (folder / "Chart.yaml").write_text(yaml.safe_dump(metadata))
        if paths := chart["spec"].get("valuesFiles"):
            values = reduce(merged, (yaml.safe_load((files / path).read_text()) or {} for path in paths))
            (folder / "values.yaml").write_text(yaml.safe_dump(values))


def _version(chart, version, revision):
    suffix = []
    if chart["spec"].get("reconcileStrategy") == "Revision":
        suffix.append(revision.rpartition(":")[2][:12])
    if chart["spec"].get("valuesFiles"):
        suffix.append(str(chart["metadata"]["generation"]))
    return f"{version.partition('+')[0]}+{'.'.join(suffix)}" if suffix else version
