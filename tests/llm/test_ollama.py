import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lessond.config.llm import Role
from lessond.llm.errors import BadReplyError
from tests.support.models import model_in
from tests.support.serving import whole_body

MODELS_WINDOW = 40_000


class Ollama(BaseHTTPRequestHandler):
    """A word is a token, and the answer is the first word that fits in the window."""

    def do_GET(self):
        self.answer(200, {"version": "0.13.0"})

    def do_POST(self):
        if self.path != "/api/chat":
            return self.answer(404, {"error": "not found"})
        body = json.loads(whole_body(self))
        self.server.windows.append(asked := body["options"].get("num_ctx", 4096))
        words = body["messages"][-1]["content"].split()
        kept = words[-min(asked, MODELS_WINDOW) :]
        if kept != words and not body.get("truncate", True):
            return self.answer(400, {"error": "the input length exceeds the context length"})
        ending = "length" if kept[0] == "endless" else "stop"
        counts = {"prompt_eval_count": len(kept), "eval_count": 1}
        return self.answer(200, {"message": {"content": kept[0]}, "done_reason": ending, **counts})

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def ollama():
    with ThreadingHTTPServer(("127.0.0.1", 0), Ollama) as server:
        server.windows, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def ask(model, words, first="first"):
    return model.ask_text(Role.DETECT, "Be brief.", first + " ab" * (words - 1))


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_ollama_reads_the_whole_of_a_long_prompt(tmp_path, ollama, provider):
    model = model_in(tmp_path, provider=provider, base_url=ollama.url)
    assert (ask(model, 14_000), model.tokens) == ("first", 14_001)
    assert ollama.windows[0] >= 14_000 + model.settings.detect.max_tokens


def test_the_window_never_shrinks_because_each_change_reloads_the_model(tmp_path, ollama):
    model = model_in(tmp_path, base_url=ollama.url)
    for words in (10, 14_000, 20, 14_100):
        ask(model, words)
    assert ollama.windows == [8192, 24_576, 24_576, 24_576]


def test_a_prompt_beyond_the_models_own_window_is_a_bad_reply(tmp_path, ollama):
    with pytest.raises(BadReplyError, match="exceeds the context length"):
        ask(model_in(tmp_path, base_url=ollama.url), MODELS_WINDOW + 1)


def test_a_reply_that_ollama_cut_off_is_no_answer(tmp_path, ollama):
    with pytest.raises(BadReplyError, match="cut off"):
        ask(model_in(tmp_path, base_url=ollama.url), 1, first="endless")
