"""Each kind of kubeconfig and certificate, against a TLS server on loopback."""

import base64
import json
import os
import re
import ssl
import subprocess
import sys

import pytest
import urllib3

from gitgen.cluster.client import Client
from gitgen.cluster.kubeconfig import connect
from gitgen.core.errors import Unreachable
from gitgen.system import http
from tests.support import samples
from tests.support.golden import worded
from tests.support.kubernetes import write_kubeconfig
from tests.support.processes import run
from tests.support.programs import need
from tests.support.repos import to_yaml
from tests.support.web import Socks, Web


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Signed by a CA as older clusters made them, with no key identifiers."""
    need("openssl")
    folder = tmp_path_factory.mktemp("keys")
    plain = "subjectKeyIdentifier=none\nauthorityKeyIdentifier=none\n"
    (folder / "ca.ext").write_text(f"{plain}basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign\n")
    (folder / "leaf.ext").write_text(f"{plain}subjectAltName=IP:127.0.0.1\n")
    for name in ("ca", "server", "user"):
        request = f"req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -subj /CN={name}"
        signer = "-signkey ca.key -extfile ca.ext" if name == "ca" else "-CA ca.crt -CAkey ca.key -extfile leaf.ext"
        signing = f"x509 -req -days 2 -out {name}.crt {signer}"
        run("openssl", *signing.split(), stdin=run("openssl", *request.split(), cwd=folder), cwd=folder)
    return folder


@pytest.fixture
def server(keys, monkeypatch):
    """It notes who asks. The client is as strict as under Python 3.13, whichever one this is."""
    made = urllib3.util.create_urllib3_context

    def strict(*arguments, **options):
        context = made(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    for place in ("urllib3.util", "urllib3.connection"):
        monkeypatch.setattr(f"{place}.create_urllib3_context", strict)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=keys / "ca.crt")
    context.load_cert_chain(keys / "server.crt", keys / "server.key")
    context.verify_mode, context.verify_flags = ssl.CERT_OPTIONAL, ssl.VERIFY_DEFAULT
    with Web(context) as web:
        web.callers = set()

        def answer(request):
            web.callers.add(request.headers["Authorization"] or request.connection.getpeercert()["subject"][0][0][1])
            return 200, {"metadata": {"name": "stress"}, "items": []}

        web.answer = answer
        yield web


def inline(keys, name):
    return base64.b64encode((keys / name).read_bytes()).decode()


def users(keys):
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "t"}})
    files = {"client-certificate": "user.crt", "client-key": "user.key"}
    return {
        "a token": ({"token": "t"}, "Bearer t"),
        "files beside the kubeconfig": (files, "user"),
        "an inline certificate": ({f"{key}-data": inline(keys, name) for key, name in files.items()}, "user"),
        "a plugin": ({"exec": {"apiVersion": version, "command": "echo", "args": [answer]}}, "Bearer t"),
    }


@pytest.mark.parametrize("more", [{}, {"tls-server-name": "127.0.0.1"}], ids=["by address", "by server name"])
def test_an_older_ca_that_kubectl_accepts_works_with_each_kind_of_user(make, keys, server, more):
    repo = make(samples.flux_files())
    with pytest.raises(urllib3.exceptions.SSLError, match="Key Identifier"):
        urllib3.PoolManager(ca_certs=keys / "ca.crt", retries=False).request("GET", server.origin)
    for authority in ({"certificate-authority": "ca.crt"}, {"certificate-authority-data": inline(keys, "ca.crt")}):
        for name, (user, caller) in users(keys).items():
            server.callers.clear()
            repo.use(write_kubeconfig(keys / "config", {"server": server.origin, **authority, **more}, user))
            assert set(repo.verdicts().values()) == {"missing"}, name
            assert server.callers == {caller}, name


def test_a_certificate_that_is_not_trusted_is_named_as_the_cause(make, keys, server):
    repo = make(samples.flux_files())
    repo.use(write_kubeconfig(keys / "other", {"server": server.origin}, {"token": "t"}))
    message = repo.refuses("status", code=4)
    # The words in brackets are OpenSSL's.
    worded("cluster/an-untrusted-certificate", re.sub(r"\(.*\)", "(<why>)", message.replace(server.origin, "<server>")))
    assert not server.callers


def test_a_forge_with_an_older_private_ca_is_reached_once_that_is_trusted(keys, server, monkeypatch):
    def get():
        pool = http.pool_for(server.origin)
        options = {"headers": {"Authorization": "t"}, "retries": False, "preload_content": False}
        return http.request(lambda _: pool.request("GET", server.origin, **options), lambda reply: reply.status, 1)

    with pytest.raises(http.UntrustedCertificate):
        get()
    monkeypatch.setenv("SSL_CERT_FILE", str(keys / "ca.crt"))
    assert get() == 200


def test_status_imports_nothing_that_it_does_not_use(make, keys, server):
    repo = make(samples.flux_files())
    place = {"server": server.origin, "certificate-authority": "ca.crt"}
    flags = ["--kubeconfig", write_kubeconfig(keys / "plain", place, {"token": "t"})]
    command = [sys.executable, "-X", "importtime", "-m", "gitgen", "status", *flags]
    done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert imported & {"git", "kubernetes", "jinja2", "apprise", "rich"} == {"git", "kubernetes"}


def test_an_expired_login_is_never_renewed_with_the_token_of_another_cluster(tmp_path):
    with Web() as lab:
        lab.answer = lambda request: (401, {"message": "Unauthorized"})
        client = Client(write_kubeconfig(tmp_path / "config", {"server": lab.origin}, {"token": "lab"}), None)
        write_kubeconfig(tmp_path / "config", {"server": f"{lab.origin}/prod"}, {"token": "prod"})
        with pytest.raises(Unreachable) as raised:
            client.get("/version", dict)
    said = str(raised.value).replace(lab.origin, "<server>").replace(str(tmp_path), "<folder>")
    worded("cluster/a-kubeconfig-that-now-names-another", said)
    assert [request.headers["Authorization"] for request in lab.requests] == ["Bearer lab"]


def test_a_token_may_end_in_a_newline_and_a_broken_one_is_never_printed(make, keys, server):
    repo, place = make(samples.flux_files()), {"server": server.origin, "certificate-authority": "ca.crt"}
    repo.use(write_kubeconfig(keys / "pasted", place, {"token": "sekrit\n"}))
    repo.status()
    assert server.callers == {"Bearer sekrit"}
    repo.use(write_kubeconfig(keys / "pasted", place, {"token": "sekrit\nmore"}))
    assert "sekrit" not in repo.refuses("status", code=2)


def part(name, server, keys, current=None, **entries):
    """A kubeconfig in which a cluster, a user and a context all have this name."""
    place = {"server": f"{server.origin}/{name}", "certificate-authority": str(keys / "ca.crt")}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        **({} if current is None else {"current-context": current}),
        "clusters": [{"name": name, "cluster": place}],
        "users": [{"name": name, "user": {"token": name}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        **entries,
    }


def merge_cases(server, keys):
    """Lists of files, where None is a file that does not exist, each with the cluster and the caller it means."""

    def lab(current=None, **entries):
        return part("lab", server, keys, current, **entries)

    prod = part("prod", server, keys, "prod")
    other_lab = lab(
        clusters=[{**prod["clusters"][0], "name": "lab"}], users=[{"name": "lab", "user": {"token": "prod"}}]
    )
    by_certificate = {"users": [{"name": "lab", "user": {"client-certificate": "user.crt", "client-key": "user.key"}}]}
    by_plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", "interactiveMode": "Never"}
    return {
        "both choose a context": ([lab("lab"), prod], "lab", "Bearer lab"),
        "the first chooses none": ([lab(), prod], "prod", "Bearer prod"),
        "the first has an empty choice": ([lab(""), prod], "prod", "Bearer prod"),
        "the last has an empty choice": ([prod, lab("")], "prod", "Bearer prod"),
        "the first only chooses": ([{"current-context": "lab"}, prod, lab()], "lab", "Bearer lab"),
        "one is empty and one absent": (["", None, lab("lab"), prod], "lab", "Bearer lab"),
        "both use one name": ([lab("lab"), other_lab], "lab", "Bearer lab"),
        "the user's files are beside the user": ([by_certificate, lab("lab")], "lab", "user"),
        "the user's plugin is beside the user": (
            [{"users": [{"name": "lab", "user": {"exec": by_plugin}}]}, lab("lab")],
            "lab",
            "Bearer t",
        ),
    }


def test_several_kubeconfigs_lead_where_they_lead_kubectl(keys, server, tmp_path, monkeypatch):
    need("kubectl")
    answer = users(keys)["a plugin"][0]["exec"]["args"][0]
    (keys / "login").write_text(f"#!/bin/sh\necho '{answer}'\n")
    (keys / "login").chmod(0o755)

    def reached(request):
        server.callers.clear()
        request()
        return server.requests[-1].path.split("/")[1], *server.callers

    for number, (name, (contents, cluster, caller)) in enumerate(merge_cases(server, keys).items()):
        files = [(tmp_path if index else keys) / f"{number}-{index}" for index in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            if content is not None:
                file.write_text(content and to_yaml(content))
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
        # kubectl leaves the server's path out of a raw request, and not out of this one.
        by_kubectl = reached(lambda: subprocess.run(["kubectl", "version"], capture_output=True))
        by_gitgen = reached(lambda: Client(None, None).get("/version", dict))
        assert by_gitgen == by_kubectl == (cluster, caller), name


def test_a_socks_proxy_is_used_as_kubectl_uses_it(keys, server, tmp_path, monkeypatch):
    need("kubectl")
    monkeypatch.setenv("NO_PROXY", "*")
    with Socks() as proxy:
        place = {
            "server": server.origin.replace("127.0.0.1", "localhost"),
            "tls-server-name": "127.0.0.1",
            "certificate-authority": str(keys / "ca.crt"),
            "proxy-url": proxy.url,
        }
        file = write_kubeconfig(tmp_path / "config", place, {"token": "t"})
        run("kubectl", "--kubeconfig", file, "get", "--raw", "/version")
        assert Client(file, None).get("/version", dict)["items"] == []
    assert proxy.hosts == ["localhost", "localhost"]


def test_a_proxy_of_another_kind_is_refused_by_name(make, tmp_path):
    repo = make(samples.flux_files())
    place = {"server": "https://127.0.0.1:1", "proxy-url": "ftp://me:sekrit@127.0.0.1:1"}
    repo.use(write_kubeconfig(tmp_path / "config", place, {"token": "t"}))
    message = repo.refuses("status", code=2)
    assert "proxy-url" in message
    assert "sekrit" not in message


@pytest.mark.parametrize(
    ("address", "user", "warns"),
    [
        ("http://cluster.invalid", {"token": "t"}, True),
        ("http://127.0.0.1.invalid", {"token": "t"}, True),
        ("http://cluster.invalid", {}, False),
        ("https://cluster.invalid", {"token": "t"}, False),
        ("http://localhost:1", {"token": "t"}, False),
        ("http://[::1]:1", {"token": "t"}, False),
    ],
)
def test_a_token_that_would_leave_the_machine_unencrypted_brings_a_warning(tmp_path, monkeypatch, address, user, warns):
    warnings = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, text, *words: warnings.append(text % words))
    connect(write_kubeconfig(tmp_path / "config", {"server": address}, user), None)  # which sends nothing yet
    assert len(warnings) == warns
