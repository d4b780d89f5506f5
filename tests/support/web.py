"""Small HTTP servers on loopback: a base for the stand-ins, and a proxy that injects faults."""

import io
import json
import posixpath
import re
import select
import socket
import socketserver
import tarfile
import threading
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml


def with_headers(status, body, headers=None):
    """An answer in full. Headers may be left out of one."""
    return status, body, headers or {}


class Web:
    """Subclasses answer with (status, body, headers). `fault` may answer first; it sees each request."""

    def __init__(self, tls=None):
        self.requests = []
        self.fault = lambda request: None
        self.closing = threading.Event()
        web = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
                web.requests.append(self)
                answer = web.fault(self) or web.answer(self)
                if answer == "silence":
                    web.closing.wait(60)
                    return
                status, body, headers = with_headers(*answer)
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **headers}.items():
                    self.send_header(name, str(value))
                with suppress(OSError):
                    self.end_headers()
                    self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        scheme = "https" if tls else "http"
        self.origin = f"{scheme}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()


class Files(Web):
    """A folder, such as a Helm repository."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def answer(self, request):
        file = self.folder / posixpath.basename(request.path)
        return (200, file.read_bytes()) if file.is_file() else (404, {})


class Proxy(Web):
    """In front of the real API server. Each watch is cut short, so that it can be relayed whole."""

    def __init__(self, cluster):
        super().__init__()
        self.cluster = cluster

    def answer(self, request):
        path = re.sub(r"timeoutSeconds=\d+", "timeoutSeconds=1", request.path)
        response = self.cluster.request(request.command, path)
        return response.status, response.data


class Registry(Web):
    """A stand-in OCI registry that serves one chart under any tag."""

    def __init__(self, archive):
        super().__init__()
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            about = json.dumps(yaml.safe_load(tar.extractfile("stress/Chart.yaml"))).encode()
        self.blobs = {}
        parts = {
            "config": self.add(about, "cncf.helm.config.v1+json"),
            "layers": [self.add(archive, "cncf.helm.chart.content.v1.tar+gzip")],
        }
        self.top = self.add(json.dumps({"schemaVersion": 2, **parts}).encode(), "oci.image.manifest.v1+json")
        self.server.RequestHandlerClass.do_HEAD = self.server.RequestHandlerClass.do_GET

    def add(self, data, kind):
        digest = f"sha256:{sha256(data).hexdigest()}"
        self.blobs[digest] = data
        return {"mediaType": f"application/vnd.{kind}", "digest": digest, "size": len(data)}

    def answer(self, request):
        # Like a public registry, it wants a token even from strangers.
        if request.path.startswith("/token"):
            return 200, {"token": "anonymous"}
        if request.headers.get("Authorization") != "Bearer anonymous":
            return 401, {}, {"WWW-Authenticate": f'Bearer realm="{self.origin}/token",service="registry"'}
        if "/tags/list" in request.path:
            return 200, {"tags": ["0.1.0"]}
        digest = posixpath.basename(request.path) if "/blobs/" in request.path else self.top["digest"]
        return 200, self.blobs[digest], {"Content-Type": self.top["mediaType"], "Docker-Content-Digest": digest}


class Socks(socketserver.ThreadingTCPServer):
    """A stand-in SOCKS5 proxy. It notes each host that it is asked for, and connects to loopback whatever that is."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"socks5://127.0.0.1:{self.server_address[1]}"
        self.hosts = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, caller, _address):
        def read(count):
            return caller.recv(count, socket.MSG_WAITALL)

        _version, method_count = read(2)
        read(method_count)
        caller.sendall(b"\x05\x00")
        _version, _command, _reserved, address_type = read(4)
        if address_type == 3:  # a name
            (length,) = read(1)
            self.hosts.append(read(length).decode())
        else:
            self.hosts.append(socket.inet_ntoa(read(4)))
        with socket.create_connection(("127.0.0.1", int.from_bytes(read(2)))) as server, suppress(OSError):
            caller.sendall(b"\x05\x00\x00\x01" + bytes(6))
            while True:
                readable, _, _ = select.select([caller, server], [], [])
                sender = readable[0]
                receiver = server if sender is caller else caller
                data = sender.recv(2**16)
                if not data:
                    return
                receiver.sendall(data)
