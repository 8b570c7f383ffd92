"""A scripted model on loopback that speaks the OpenAI and the Anthropic protocol.

with FakeModel(lambda request: {"answer": request.prompt}) as fake:
    settings = LlmSettings(base_url=fake.url)

A script returns text, anything that JSON can hold, a `Reply`, a `Failure` or a `Body`.
"""

import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.serving import whole_body


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def protocol(self):
        return "anthropic" if self.path.endswith("/messages") else "openai"

    @property
    def system(self):
        said = [turn["content"] for turn in self.body["messages"] if turn["role"] == "system"]
        return self.body.get("system", "".join(said))

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass(frozen=True)
class Reply:
    text: str = ""
    thinking: str = ""
    ending: str = "done"  # or "cut off", "refused"
    tokens: tuple | None = (100, 20)  # in and out; None leaves usage unreported


@dataclass(frozen=True)
class Failure:
    status: int = 500
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


@dataclass(frozen=True)
class Body:
    """A whole response, for a server that departs from its protocol."""

    document: dict


class FakeModel:
    def __init__(self, script=lambda request: "OK"):
        self.script = script
        self.requests = []
        self.asked = threading.Event()
        self._queued = deque()
        self._flowing = threading.Event()
        self._flowing.set()
        self._server = None
        self.port = 0
        self.come_up()

    @property
    def url(self):
        """The `base_url` for either provider."""
        return f"http://127.0.0.1:{self.port}/v1"

    def queue(self, *answers):
        """Give these answers, in order, before returning to the script."""
        self._queued.extend(answers)

    def stall(self):
        """Accept requests but hold their answers until `resume`."""
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def go_down(self):
        """Refuse connections until `come_up`."""
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()

    def come_up(self):
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.fake = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.resume()
        self.go_down()

    def answer(self, request):
        self.requests.append(request)
        self.asked.set()
        self._flowing.wait()
        try:
            answer = self._queued.popleft()
        except IndexError:
            answer = self.script(request)
        if isinstance(answer, Reply | Failure | Body):
            return answer
        return Reply(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))


class _Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if (sent := whole_body(self)) is None:
            return
        body = json.loads(sent)
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        if self.path in ("/v1/chat/completions", "/v1/messages"):
            answer = self.server.fake.answer(request)
        else:
            answer = Failure(404, "no such path")
        if isinstance(answer, Failure):
            self._send(answer.status, {"error": {"message": answer.message}}, answer.headers)
        elif isinstance(answer, Body):
            self._send(200, answer.document, {})
        else:
            self._send(200, _ENVELOPES[request.protocol](answer), {})

    def _send(self, status, document, headers):
        payload = json.dumps(document).encode()
        try:
            self.send_response(status)
            for name, value in {"content-length": len(payload), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)
        except ConnectionError:
            pass  # the client gave up during a stall

    def log_message(self, *args):
        pass


def _openai(reply):
    ending = {"done": "stop", "cut off": "length", "refused": "content_filter"}[reply.ending]
    message = {"content": reply.text or None, "reasoning_content": reply.thinking or None}
    names = ("prompt_tokens", "completion_tokens")
    return {
        "choices": [{"message": {"role": "assistant", **message}, "finish_reason": ending}],
        "usage": reply.tokens and dict(zip(names, reply.tokens, strict=True)),
    }


def _anthropic(reply):
    ending = {"done": "end_turn", "cut off": "max_tokens", "refused": "refusal"}[reply.ending]
    blocks = {"thinking": reply.thinking, "text": reply.text}
    names = ("input_tokens", "output_tokens")
    return {
        "content": [{"type": kind, kind: said} for kind, said in blocks.items() if said],
        "stop_reason": ending,
        "usage": reply.tokens and dict(zip(names, reply.tokens, strict=True)),
    }


_ENVELOPES = {"openai": _openai, "anthropic": _anthropic}
