"""A control plane that a real kubelet can join."""

import secrets

from tests.support.kubernetes import Cluster
from tests.support.processes import run

# The API server dials a node by its name, so with this one it stays on loopback.
NODE_NAME = "localhost"
NODE_CONTROLLERS = "root-ca-cert-publisher,nodelifecycle,taint-eviction-controller,podgc,disruption"


class ControlPlane(Cluster):
    more_api_flags = """--authorization-mode Node --kubelet-preferred-address-types Hostname
        --kubelet-client-certificate client.crt --kubelet-client-key client.key"""
    more_controller_flags = f"--controllers {NODE_CONTROLLERS} --root-ca-file certs/apiserver.crt"

    def boot(self):
        self.node_token = secrets.token_hex(16)
        self.more_users = f'{self.node_token},system:node:{NODE_NAME},2,"system:nodes"\n'
        self.client_certificate = self.folder / "client.crt"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=api-server -keyout client.key -out client.crt"
        run("openssl", *request.split(), cwd=self.folder)
        super().boot()
