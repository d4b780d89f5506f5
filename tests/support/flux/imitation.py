"""The imitated controllers together. They act only when they are asked to, and once each."""

import json

from tests.support.flux.helm_controller import HelmController
from tests.support.flux.kustomize_controller import KustomizeController
from tests.support.flux.objects import SYSTEM_SOURCE, Name, get
from tests.support.flux.source_controller import SourceController


class Imitation:
    def __init__(self, cluster, folder, repo):
        self.cluster = cluster
        self.sources = SourceController(cluster, folder, repo)
        self.kustomize = KustomizeController(cluster, self.sources)
        self.helm = HelmController(cluster, self.sources)

    def archive(self, chart):
        """The artifact of a HelmChart, once it is built. Its path is that of the chart's folder."""
        built = self.sources.build(get(self.cluster, chart))
        return built["status"]["artifact"] | {"path": str(self.sources.charts[chart])}

    def settle(self, sync):
        """Reconcile the source, the Kustomization of this name, and all that it applies."""
        self.sources.fetch(SYSTEM_SOURCE)
        pruned = self.kustomize.apply(sync)
        for item in pruned:
            if item["kind"] == "HelmRelease":
                self.helm.remove(Name.of(item))
        if pruned:
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": pruned})
            self.cluster.kubectl("delete", "--ignore-not-found", "--wait=false", "-f", "-", stdin=listed)
        applied = self.kustomize.inventory
        for name in applied:
            if name.kind == "GitRepository":
                self.sources.fetch(name)
        # A release that was not pruned is still reconciled.
        for name in dict.fromkeys([*self.helm.releases, *applied]):
            if name.kind == "HelmRelease":
                self.helm.reconcile(name)
