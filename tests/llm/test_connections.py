"""Proxies and shared connections. No name is looked up: the proxy leads to the scripted model."""

import http.client
import socketserver
import threading

import pytest

from lessond.config.llm import Role
from lessond.llm.errors import ModelUnavailableError
from tests.support.models import model_in

REMOTE = "http://model.invalid/api/v1"


class Socks(socketserver.StreamRequestHandler):
    """SOCKS 5, with a connection that stays open from one request to the next."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.hosts.append(self.rfile.read(self.rfile.read(5)[4]).decode())
        self.rfile.read(2)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        while self.rfile.readline():
            headers = http.client.parse_headers(self.rfile)
            model = http.client.HTTPConnection("127.0.0.1", self.server.model_port)
            sent = self.rfile.read(int(headers["content-length"]))
            model.request("POST", "/v1/chat/completions", sent)
            body = model.getresponse().read()
            model.close()
            self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
        self.server.hung_up.set()


@pytest.fixture
def socks(fake):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.daemon_threads, server.block_on_close = True, False
        server.hosts, server.model_port, server.hung_up = [], fake.port, threading.Event()
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def ask(model, prompt="Hello"):
    return model.ask_text(Role.DETECT, "Be brief.", prompt)


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("ALL_PROXY", "socks5"), ("all_proxy", "socks"), ("http_proxy", "socks5h")],
)
def test_a_model_is_reached_through_a_socks_proxy(tmp_path, socks, variable, scheme):
    model = model_in(tmp_path, {variable: f"{scheme}://{socks.address}"}, base_url=REMOTE)
    assert (ask(model), socks.hosts) == ("OK", ["model.invalid"])


def test_calls_share_one_connection_which_closing_ends(tmp_path, socks):
    model = model_in(tmp_path, {"ALL_PROXY": f"socks5://{socks.address}"}, base_url=REMOTE)
    assert [ask(model), ask(model.counted_apart(), "Again")] == ["OK", "OK"]
    assert len(socks.hosts) == 1
    model.close()
    assert socks.hung_up.wait(30)


def test_a_local_server_is_not_reached_through_a_proxy(connect, socks):
    assert ask(connect(env={"ALL_PROXY": f"socks5://{socks.address}"})) == "OK"
    assert socks.hosts == []


def test_a_proxy_of_an_unknown_kind_is_named_without_its_password(tmp_path, socks):
    env = {"ALL_PROXY": f"socks4://me:hunter2@{socks.address}"}
    with pytest.raises(ModelUnavailableError, match=r"ALL_PROXY.*socks5://") as raised:
        ask(model_in(tmp_path, env, base_url=REMOTE))
    assert "hunter2" not in str(raised.value)
