"""The tests' own way of starting servers."""

import socket
import sys

from tests.support.processes import Servers, free_port


def test_a_port_is_given_to_nobody_else_while_its_server_starts():
    ports = [free_port() for _ in range(500)]
    assert len(set(ports)) == len(ports)
    with socket.create_server(("127.0.0.1", ports[0])) as server:
        assert server.getsockname()[1] == ports[0]


def test_a_server_that_has_ended_is_told_from_one_that_runs_and_its_last_words_are_kept(tmp_path):
    class Two(Servers):
        def boot(self):
            self.start("well", "sleep", "600")
            self.start("ill", sys.executable, "-c", "raise SystemExit('address already in use')")

    with Two(tmp_path) as servers:
        servers.running["ill"].wait()
        assert servers.last_words() == {"well, which runs": "", "ill, which ended with 1": "address already in use\n"}
