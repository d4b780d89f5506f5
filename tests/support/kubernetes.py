"""etcd, kube-apiserver, the controller manager and the scheduler."""

import json
import secrets

import urllib3
import yaml

from tests.support.processes import Servers, free_port, run, until

CONTROLLERS = "job,garbagecollector,serviceaccount,namespace,ttl-after-finished,resourcequota,pvc-protection"


class Cluster(Servers):
    # What a control plane adds for a real node.
    more_users = ""
    more_api_flags = ""
    more_controller_flags = ""

    def boot(self):
        self.token = secrets.token_hex(16)
        self.port = free_port()
        self.etcd = f"http://127.0.0.1:{free_port()}"
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca = self.folder / "certs" / "apiserver.crt"
        (self.folder / "tokens.csv").write_text(f'{self.token},admin,1,"system:masters"\n{self.more_users}')
        run("openssl", "genrsa", "-out", self.folder / "sa.key", "2048")
        peer = f"http://127.0.0.1:{free_port()}"
        self.start(
            "etcd",
            *(
                f"etcd --listen-client-urls {self.etcd} --advertise-client-urls {self.etcd} --listen-peer-urls {peer}"
            ).split(),
            "--unsafe-no-fsync",
        )
        self.start_api_server()
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig")
        common = ["--kubeconfig", self.kubeconfig, "--leader-elect=false", "--secure-port=0"]
        quick = ["--kube-api-qps=500", "--kube-api-burst=1000"]
        controllers = f"--controllers {CONTROLLERS} {self.more_controller_flags}"
        self.start("controllers", "kube-controller-manager", *common, *quick, *controllers.split())
        self.start("scheduler", "kube-scheduler", *common, *quick)

    def start_api_server(self):
        flags = f"""--etcd-servers {self.etcd} --cert-dir certs --secure-port {self.port} --bind-address 127.0.0.1
            --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens.csv
            --authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24 --service-account-key-file sa.key
            --service-account-signing-key-file sa.key --service-account-issuer https://127.0.0.1"""
        self.start("api", "kube-apiserver", *flags.split(), *self.more_api_flags.split())

        def ready():
            self.http = urllib3.PoolManager(ca_certs=str(self.ca), maxsize=8, retries=False, timeout=60)
            return self.request("GET", "/readyz").status == 200

        until(ready, "the API server")

    def write_kubeconfig(self, path, user=None, url=None):
        place = {"server": url} if url else {"server": self.url, "certificate-authority": str(self.ca)}
        return write_kubeconfig(path, place, user or {"token": self.token})

    def request(self, method, path, body=None, patch="merge", **options):
        kind = f"application/{patch}-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        return self.http.request(method, self.url + path, body=body and json.dumps(body), headers=headers, **options)

    def call(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.status < 300, response.data
        return response.json()

    def kubectl(self, *arguments, stdin=None):
        return run(
            "kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache", *arguments, stdin=stdin
        )

    def apply(self, *objects):
        text = "\n---\n".join(each if isinstance(each, str) else json.dumps(each) for each in objects)
        self.kubectl("apply", "--server-side", "--force-conflicts", "--validate=strict", "-f", "-", stdin=text)

    def namespace(self, name=None):
        name = name or f"t{secrets.token_hex(3)}"
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        until(lambda: self.call("GET", f"/api/v1/namespaces/{name}/serviceaccounts/default"), "a service account")
        return name

    def jobs(self, namespace):
        return {
            j["metadata"]["name"]: j for j in self.call("GET", f"/apis/batch/v1/namespaces/{namespace}/jobs")["items"]
        }

    def define(self, api_version, kind, status=False):
        """A CRD that accepts anything, for a controller that does not run here."""
        group, version = api_version.split("/")
        name = f"{kind.lower()}s.{group}"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [served | ({"subresources": {"status": {}}} if status else {})],
        }
        # A group that ends in k8s.io, as Spark's does, needs this.
        metadata = {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}}
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        self.request("POST", path, {"metadata": metadata, "spec": spec})
        until(lambda: self.call("GET", f"/apis/{api_version}/{kind.lower()}s"), name)

    def helm_install(self, name, chart, namespace, values):
        flags = ["--kubeconfig", self.kubeconfig, "--namespace", namespace, "--values", "-"]
        run("helm", "upgrade", "--install", name, chart, *flags, stdin=json.dumps(values))


def write_kubeconfig(path, cluster, user):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab", "user": user}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    }
    path.write_text(yaml.safe_dump(config))
    return path
