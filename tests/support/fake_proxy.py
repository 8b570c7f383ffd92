"""A SOCKS 5 proxy on loopback that leads to one loopback port, whatever it is asked for."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class FakeSocks(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, leads_to):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.leads_to = leads_to
        self.logins = []  # one for each connection; None if it gave none
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        with suppress(ConnectionError, IndexError):  # the client was stopped
            self._greet()
            self.rfile.read(10)  # a request for an IPv4 address
            with socket.create_connection(("127.0.0.1", self.server.leads_to)) as target:
                self.wfile.write(b"\5\0\0\1" + bytes(6))
                other = {self.request: target, target: self.request}
                while True:
                    ready = select.select(list(other), [], [])[0][0]
                    if not (data := ready.recv(1 << 16)):
                        return
                    other[ready].sendall(data)

    def _greet(self):
        self.rfile.read(1)
        if 2 not in self._field():
            self.server.logins.append(None)
            self.wfile.write(b"\5\0")
            return
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        self.server.logins.append((self._field().decode(), self._field().decode()))
        self.wfile.write(b"\1\0")

    def _field(self):
        return self.rfile.read(self.rfile.read(1)[0])
