"""The kubelet and containerd in the guest, and what can happen to their node."""

import signal
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tests.support.kubernetes import write_kubeconfig
from tests.support.node.control_plane import NODE_NAME, ControlPlane
from tests.support.node.guest import API_ADDRESS, PATIENCE_SECONDS, Guest
from tests.support.node.image import built_image
from tests.support.processes import free_port, until


class Shortage(NamedTuple):
    """A condition of the node, and the commands in the guest that bring it on and end it."""

    condition: str
    begin: str
    end: str


IMPORT_IMAGES = "ctr --namespace k8s.io images import /images.tar"
THREADS = "/proc/sys/kernel/threads-max"
SHORTAGES = {
    "pids": Shortage("PIDPressure", f"echo 4000 > {THREADS}", f"echo 30000 > {THREADS}"),
    "disk": Shortage("DiskPressure", "fallocate -l 1400M /ballast", "rm /ballast"),
}


class Node:
    def __init__(self, cluster, guest):
        self.cluster = cluster
        self.guest = guest

    def join(self):
        """Start the kubelet, and wait until pods can run."""
        self.guest.set_clock(0)
        until(lambda: self.guest.shell(f"test -S /run/containerd/containerd.sock && {IMPORT_IMAGES}"), "containerd")
        flags = f"--config /etc/kubelet.yaml --kubeconfig /etc/kubeconfig --port {self.guest.kubelet_port}"
        # With the usual one, a collection that falls in the middle of a restart removes the container that crashed.
        flags += " --maximum-dead-containers-per-container 2"
        self.guest.shell(f"kubelet {flags} --node-ip 10.0.2.15 > /var/log/kubelet.log 2>&1 &")
        self.wait_until_ready()

    def wait_until_ready(self):
        until(self._takes_pods, "the node", PATIENCE_SECONDS)

    def _described(self):
        return self.cluster.call("GET", f"/api/v1/nodes/{NODE_NAME}")

    def _conditions(self):
        return {each["type"] for each in self._described()["status"]["conditions"] if each["status"] == "True"}

    def _takes_pods(self):
        return self._conditions() == {"Ready"} and not self._described()["spec"].get("taints")

    def logs(self):
        """The last errors of the kubelet and of containerd."""
        return self.guest.shell(
            "for log in /var/log/*.log; do grep -E '^[EF][0-9]|level=(error|fatal)' $log | tail; done"
        )

    @contextmanager
    def clock_behind(self, seconds=2):
        """Keep the node's clock behind the control plane's."""
        self.guest.set_clock(-seconds)
        try:
            yield
        finally:
            self.guest.set_clock(0)

    @contextmanager
    def controllers_paused(self):
        """Keep the Job controller, with all the others, from reacting. The scheduler and the kubelet go on."""
        manager = self.cluster.running["controllers"]
        manager.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            manager.send_signal(signal.SIGCONT)

    @contextmanager
    def short_of(self, resource):
        """Have the kubelet evict every pod, one after another, for lack of "pids" or of "disk".

        It looks every ten seconds. It spares a pod of the priority class `system-node-critical`. For lack of disk, it
        first removes the containers that have ended, with their logs.
        """
        shortage = SHORTAGES[resource]
        self.guest.shell(shortage.begin)
        try:
            until(lambda: shortage.condition in self._conditions(), shortage.condition)
            yield
        finally:
            self.guest.shell(shortage.end)
            until(lambda: self._conditions() == {"Ready"}, f"the end of {shortage.condition}")
            if resource == "disk":
                # The kubelet has removed the images that were not in use.
                self.guest.shell(IMPORT_IMAGES)


@contextmanager
def real_node(folder):
    """A node that is ready, with a control plane of its own."""
    image = built_image()
    with ExitStack() as stack:
        cluster = stack.enter_context(ControlPlane(folder / "cluster"))
        place = {
            "server": f"https://{API_ADDRESS}",
            "certificate-authority": "/etc/api.crt",
            "tls-server-name": "kubernetes",
        }
        files = {
            "etc/kubeconfig": write_kubeconfig(folder / "kubelet", place, {"token": cluster.node_token}).read_bytes(),
            "etc/api.crt": cluster.ca.read_bytes(),
            "etc/client.crt": cluster.client_certificate.read_bytes(),
        }
        guest = stack.enter_context(Guest(folder / "guest", image, files, cluster.port, free_port()))
        node = Node(cluster, guest)
        node.join()
        yield node
