"""Ollama's own chat API.

Its imitations of the other two cannot set the context window, which is 4,096 tokens on most
machines, and they cut a longer prompt without saying so.
"""

import math
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from lessond.config.llm import DEFAULT_URLS
from lessond.llm.exchange import Completion, Ending, Provider, Request, estimate_tokens
from lessond.llm.http import Client
from lessond.llm.openai import bearer, messages

_WINDOW_STEP = 8192


class _Version(BaseModel):
    model_config = ConfigDict(extra="forbid")  # other servers have this path too, and say more

    version: str


class _Message(BaseModel):
    content: str = ""


class _Envelope(BaseModel):
    message: _Message
    done_reason: str = ""
    prompt_eval_count: NonNegativeInt = 0
    eval_count: NonNegativeInt = 0


class OllamaOr:
    """Speaks Ollama's API if the server turns out to be Ollama, and the configured one if not."""

    def __init__(self, configured: Provider, base_url: str, client: Client) -> None:
        self._configured = configured
        self._root = base_url.removesuffix("/v1")
        self._client = client
        is_ruled_out = base_url in DEFAULT_URLS.values() or urlsplit(self._root).path
        self._is_ollama: bool | None = False if is_ruled_out else None
        self._window = 0

    async def complete(self, request: Request, key: str) -> Completion:
        if self._is_ollama is None:
            await self._identify(key)
        if not self._is_ollama:
            return await self._configured.complete(request, key)
        options = request.options
        needed = estimate_tokens(request.system + request.prompt) + options.max_tokens
        # It only grows, and in large steps, because each change makes Ollama reload the model.
        self._window = max(self._window, math.ceil(needed / _WINDOW_STEP) * _WINDOW_STEP)
        body: dict[str, object] = {
            "model": options.model,
            "messages": messages(request),
            "options": {"num_ctx": self._window, "num_predict": options.max_tokens},
            "stream": False,
            "truncate": False,  # the model's own window may be smaller than the one asked for
            "shift": False,
        }
        if options.effort or options.thinking == "off":
            body["think"] = options.effort or False
        reply = await self._client.post(f"{self._root}/api/chat", body, bearer(key), _Envelope, key)
        return Completion(
            reply.message.content,
            Ending.DONE if reply.done_reason == "stop" else Ending.CUT_OFF,
            reply.prompt_eval_count + reply.eval_count,
            reply.prompt_eval_count,
        )

    async def _identify(self, key: str) -> None:
        response = await self._client.send(f"{self._root}/api/version", None, bearer(key), key)
        if response.status_code in (502, 503, 504):
            return  # a gateway's answer, which says nothing of the server behind it
        try:
            _Version.model_validate_json(response.content)
        except ValidationError:
            self._is_ollama = False
        else:
            self._is_ollama = True
