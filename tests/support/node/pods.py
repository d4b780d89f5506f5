"""The pods of one namespace on the real node."""

from tests.support.kubelet import has_ended
from tests.support.node.guest import PATIENCE_SECONDS
from tests.support.processes import until


class Pods:
    """Each method takes a scenario's name, and means the newest pod that has it as a label."""

    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace
        self.path = f"/api/v1/namespaces/{namespace}/pods"

    def all(self, scenario=None):
        """The pods that exist now, oldest first."""
        selector = f"?labelSelector=scenario={scenario}" if scenario else ""
        pods = self.cluster.call("GET", self.path + selector)["items"]
        return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])

    def wait(self, scenario, condition=bool, what="a pod"):
        """The pod, once it meets a condition."""

        def meets():
            pod = self.all(scenario)[-1]
            return condition(pod) and pod

        return until(meets, f"{what} of {scenario}", PATIENCE_SECONDS)

    def running(self, scenario):
        return self.wait(scenario, lambda pod: pod["status"]["phase"] == "Running", "the start")

    def ended(self, scenario):
        return self.wait(scenario, lambda pod: pod["status"]["phase"] in ("Succeeded", "Failed"), "the end")

    def last_deleted(self, scenario):
        """The pod, once the kubelet has deleted it with no grace. It lasts if it is kept, or the controllers paused."""
        return self.wait(scenario, lambda pod: pod["metadata"]["deletionGracePeriodSeconds"] == 0, "the last delete")

    def gone(self, scenario):
        until(lambda: not self.all(scenario), f"the pods of {scenario} to go", PATIENCE_SECONDS)

    def settle(self, *scenarios):
        """Wait until the Job controller has ended every Job of these scenarios, of which each has at least one."""

        def over(scenario):
            jobs = self.cluster.jobs(self.namespace).values()
            own = [job for job in jobs if job["metadata"]["labels"].get("scenario") == scenario]
            return own and all(map(has_ended, own))

        until(lambda: all(map(over, scenarios)), f"the end of {scenarios}", PATIENCE_SECONDS)

    def log(self, scenario, query=""):
        """The kubelet's answer, which may be an error. A query is such as "previous=true"."""
        return self.cluster.request("GET", f"{self._path(scenario)}/log?{query}").data.decode()

    def says(self, scenario, text):
        """Wait until the pod runs, and its log holds this text."""
        self.running(scenario)
        until(lambda: text in self.log(scenario), f"{scenario} to say {text!r}", PATIENCE_SECONDS)

    def events(self, scenario):
        """The events about all of the scenario's pods, gone or not."""
        events = self.cluster.call(
            "GET", f"/api/v1/namespaces/{self.namespace}/events?fieldSelector=involvedObject.kind=Pod"
        )
        return [event for event in events["items"] if event["involvedObject"]["name"].startswith(f"{scenario}-soak-")]

    def keep(self, scenario):
        """Give the pod a finalizer, so that its last status can be read after it is deleted."""
        kept = {"metadata": {"finalizers": ["example.com/kept"]}}
        answer = self.cluster.request("PATCH", self._path(scenario), kept, patch="strategic-merge")
        assert answer.status == 200, answer.data

    def delete(self, scenario):
        """As `kubectl delete pod --wait=false` does."""
        self.cluster.call("DELETE", self._path(scenario))

    def evict(self, scenario):
        """As `kubectl drain` does."""
        name = self.wait(scenario)["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        self.cluster.call("POST", f"{self.path}/{name}/eviction", eviction)

    def clear(self):
        """Take every Job and pod off the node, without waiting for the kubelet."""
        self.cluster.call("DELETE", f"/apis/batch/v1/namespaces/{self.namespace}/jobs?propagationPolicy=Background")
        self.cluster.call("DELETE", f"{self.path}?gracePeriodSeconds=0")

    def _path(self, scenario):
        return f"{self.path}/{self.wait(scenario)['metadata']['name']}"
