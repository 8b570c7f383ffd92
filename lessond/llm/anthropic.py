"""Anthropic's Messages API, which MiniMax and llama.cpp also speak."""

from dataclasses import replace

from pydantic import BaseModel, NonNegativeInt

from lessond.config.llm import RoleSettings
from lessond.llm.exchange import Completion, Ending, Request
from lessond.llm.http import Client

_ENDINGS = {
    "max_tokens": Ending.CUT_OFF,
    "model_context_window_exceeded": Ending.CUT_OFF,
    "pause_turn": Ending.CUT_OFF,
    "refusal": Ending.REFUSED,
}


class _Block(BaseModel):
    type: str
    text: str = ""


class _Usage(BaseModel):
    input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None


class ReplyEnd(BaseModel):
    """How a reply ended and what it cost. The `claude` command reports these the same way."""

    stop_reason: str | None = None
    usage: _Usage | None = None

    def completion(self, text: str) -> Completion:
        tokens = sum(count or 0 for _, count in self.usage or ())
        return Completion(text, _ENDINGS.get(self.stop_reason or "", Ending.DONE), tokens)


class _Envelope(ReplyEnd):
    content: list[_Block] | None


class AnthropicMessages:
    def __init__(self, base_url: str, client: Client) -> None:
        self._url = f"{base_url.removesuffix('/v1')}/v1/messages"
        self._client = client

    async def complete(self, request: Request, key: str) -> Completion:
        # No temperature, schema or prefill: some model or compatible server refuses each of them.
        body: dict[str, object] = {
            "model": request.options.model,
            "max_tokens": request.options.max_tokens,
            "messages": [{"role": "user", "content": request.prompt}],
            **({"system": request.system} if request.system else {}),
            **_thinking(request.options),
        }
        headers = {"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})}
        reply = await self._client.post(self._url, body, headers, _Envelope, key)
        completion = reply.completion(
            "".join(block.text for block in reply.content or () if block.type == "text")
        )
        written = (reply.usage or _Usage()).output_tokens or 0
        return replace(completion, prompt_tokens=completion.tokens - written)


def _thinking(options: RoleSettings) -> dict[str, object]:
    match options.thinking:
        case "default":
            return {}
        case "off":
            return {"thinking": {"type": "disabled"}}
        case "adaptive":
            return {"thinking": {"type": "adaptive"}}
        case int(tokens):
            return {"thinking": {"type": "enabled", "budget_tokens": tokens}}
        case effort:
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
