"""Waiting for Flux's real controllers."""

import secrets

from tests.support.flux.objects import (
    SYSTEM_SOURCE,
    applied_by,
    chart_of,
    condition_of,
    get,
    is_suspended,
    revision_of,
    source_of,
)
from tests.support.processes import until

REQUESTED_AT = "reconcile.fluxcd.io/requestedAt"


class Controllers:
    def __init__(self, cluster):
        self.cluster = cluster

    def settle(self, sync):
        """Have each object reconciled, from the source down, and wait until it has succeeded or failed."""
        self._ask(SYSTEM_SOURCE)
        self._ask(sync, lambda item: self._has_seen(source_of(item), item["status"].get("lastAttemptedRevision")))
        for source in applied_by(self.cluster, sync, "GitRepository"):
            self._ask(source)
        for name in applied_by(self.cluster, sync, "HelmRelease"):
            self._ask(name, self._has_acted)

    def archive(self, chart):
        """The artifact of a HelmChart, once it is built."""
        return until(lambda: get(self.cluster, chart)["status"]["artifact"], chart)

    def _ask(self, name, is_done=lambda _: True):
        """Ask for a reconciliation, as each interval brings one, and wait for it."""
        request = secrets.token_hex(4)
        self.cluster.request("PATCH", name.path, {"metadata": {"annotations": {REQUESTED_AT: request}}})

        def has_answered():
            item = get(self.cluster, name)
            if item is None or is_suspended(item) or self._waits_for_jobs(item):
                return True
            assert item["status"].get("lastHandledReconcileAt") == request, item["status"]
            assert condition_of(item)["status"] in ("True", "False"), item["status"]
            assert is_done(item), item["status"]
            return True

        until(has_answered, name)

    def _has_seen(self, source, revision):
        return revision_of(get(self.cluster, source)) in (None, revision)

    def _has_acted(self, release):
        """Whether a release has been tried with the chart that its source now gives."""
        chart = get(self.cluster, chart_of(release))
        if chart is None:
            return condition_of(release)["status"] == "False"
        status = chart["status"]
        assert condition_of(chart)["status"] in ("True", "False"), status
        if chart["kind"] != "HelmChart":
            assert release["status"]["history"][0]["ociDigest"] in revision_of(chart), release["status"]
            return True
        assert self._has_seen(source_of(chart), status.get("observedSourceArtifactRevision")), status
        ready = condition_of(release)
        if condition_of(chart)["status"] == "False" or ready["reason"] in ("ValuesError", "DependencyNotReady"):
            return ready["status"] == "False" or bool(revision_of(chart))
        if release["status"].get("lastAttemptedRevision") != revision_of(chart):
            return False
        # Only a failure that Helm has stored counts towards the retries, and so ends in Stalled.
        is_counted = any(release["status"].get(count) for count in ("installFailures", "upgradeFailures"))
        if ready["status"] == "False" and is_counted:
            return condition_of(release, "Stalled")["status"] == "True"
        return ready["status"] == "True" or ready["reason"].endswith("Failed")

    def _waits_for_jobs(self, item):
        """Whether Helm has made a release's Jobs and waits for them, during which the controller answers nothing."""
        action = item.get("status", {}).get("lastAttemptedReleaseAction", "install")
        if item["kind"] != "HelmRelease" or item["spec"].get(action, {}).get("disableWait"):
            return False
        namespace = item["spec"].get("targetNamespace", item["metadata"]["namespace"])
        jobs = [
            job["status"]
            for job in self.cluster.jobs(namespace).values()
            if job["metadata"].get("labels", {}).get("helm.toolkit.fluxcd.io/name") == item["metadata"]["name"]
        ]
        is_under_way = any(job.get("active") for job in jobs) and not any(job.get("failed") for job in jobs)
        return is_under_way and condition_of(item)["status"] == "Unknown"
