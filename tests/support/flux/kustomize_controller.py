"""An imitation of kustomize-controller, for one Kustomization."""

import base64
import json

from tests.support.flux.files import build
from tests.support.flux.objects import Name, condition, failing, get, is_suspended, revision_of, source_of, write_status
from tests.support.sops import decrypted_copy

PRUNE = "kustomize.toolkit.fluxcd.io/prune"


class KustomizeController:
    def __init__(self, cluster, sources):
        self.cluster = cluster
        self.sources = sources
        self.inventory = {}  # by name, what it last applied

    def apply(self, name):
        """Reconcile a Kustomization, and give the objects that are to be pruned."""
        sync = get(self.cluster, name)
        if is_suspended(sync):
            return []
        revision = revision_of(get(self.cluster, source_of(sync)))
        if not revision:
            write_status(self.cluster, sync, *failing("ArtifactFailed", "Source artifact not found, retrying in 30s"))
            return []
        step = "BuildFailed"
        try:
            built = self._build(sync, revision)
            step = "ReconciliationFailed"
            self._apply(built)
        except AssertionError as error:
            write_status(self.cluster, sync, *failing(step, complaint_in(error)), lastAttemptedRevision=revision)
            return []
        ready = condition("Ready", True, "ReconciliationSucceeded", f"Applied revision: {revision}")
        write_status(self.cluster, sync, ready, lastAttemptedRevision=revision, lastAppliedRevision=revision)
        before, self.inventory = self.inventory, {Name.of(item): item for item in built}
        gone = [item for name, item in before.items() if name not in self.inventory]
        return [item for item in gone if sync["spec"]["prune"] and _may_be_pruned(item)]

    def _build(self, sync, revision):
        file = self.sources.folder / "kustomization.json"
        metadata = {key: sync["metadata"][key] for key in ("name", "namespace")}
        file.write_text(json.dumps({**sync, "metadata": metadata, "status": {}}))
        files = self.sources.files_at(revision)
        if "decryption" in sync["spec"]:
            files = self._decrypted(sync, files)
        return build(files, file)

    def _decrypted(self, sync, files):
        """A copy of the files in the clear. The controller decrypts before it builds, so hashes are of this text."""
        name = sync["spec"]["decryption"]["secretRef"]["name"]
        secret = self.cluster.call("GET", f"/api/v1/namespaces/{sync['metadata']['namespace']}/secrets/{name}")
        key = self.sources.folder / "age.agekey"
        key.write_bytes(base64.b64decode(secret["data"][key.name]))
        return decrypted_copy(files, files.with_name(f"{files.name}-decrypted"), key)

    def _apply(self, built):
        """Apply all or nothing, apart from namespaces."""
        changed = [item for item in built if self.inventory.get(Name.of(item)) != item]
        for item in changed:
            if item["kind"] == "Namespace":
                self.cluster.namespace(item["metadata"]["name"])
        if len(changed) > 1:
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": changed})
            flags = ["--server-side", "--force-conflicts", "--dry-run=server"]
            self.cluster.kubectl("apply", *flags, "-f", "-", stdin=listed)
        if built:
            self.cluster.apply(*changed, *(item for item in built if item not in changed))


def _may_be_pruned(item):
    metadata = item["metadata"]
    return "disabled" not in (metadata.get(marks, {}).get(PRUNE) for marks in ("labels", "annotations"))


def complaint_in(error):
    """What a program said as it failed, without the command that `run` puts first."""
    return str(error).partition("]: ")[2].partition("\nassert ")[0].strip()
