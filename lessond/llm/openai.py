"""OpenAI's chat completions, which Gemini, llama.cpp and OpenRouter also speak."""

from urllib.parse import urlsplit

from pydantic import BaseModel, Field, NonNegativeInt

from lessond.llm.errors import ModelUnavailableError, quoted
from lessond.llm.exchange import Completion, Ending, Request
from lessond.llm.http import Client

# Any other reason is a failure: servers invent many for that, and few for a whole reply.
_ENDINGS = {
    **dict.fromkeys(("", "stop", "stop_sequence", "end_turn", "eos", "eos_token"), Ending.DONE),
    **dict.fromkeys(("length", "max_tokens", "model_length"), Ending.CUT_OFF),
    "content_filter": Ending.REFUSED,
}


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None

    @property
    def billed(self) -> int:
        """Gemini counts its thinking only in the total."""
        return max(
            self.total_tokens or 0, (self.prompt_tokens or 0) + (self.completion_tokens or 0)
        )


class _Envelope(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAiChat:
    def __init__(self, base_url: str, client: Client) -> None:
        self._url = f"{base_url}/chat/completions"
        self._client = client
        # OpenAI's reasoning models refuse the old name, and other servers may ignore the new one.
        is_openai = (urlsplit(base_url).hostname or "").endswith(
            (".openai.com", ".openai.azure.com")
        )
        self._allowance = "max_completion_tokens" if is_openai else "max_tokens"

    async def complete(self, request: Request, key: str) -> Completion:
        options = request.options
        body: dict[str, object] = {
            "model": options.model,
            self._allowance: options.max_tokens,
            "messages": messages(request),
        }
        if options.effort or options.thinking == "off":
            body["reasoning_effort"] = options.effort or "none"
        reply = await self._client.post(self._url, body, bearer(key), _Envelope, key)

        choice, usage = reply.choices[0], reply.usage or _Usage()
        reason = (choice.finish_reason or "").lower()
        ending = Ending.REFUSED if choice.message.refusal else _ENDINGS.get(reason)
        if ending is None:
            raise ModelUnavailableError(
                f"{self._url} ended its reply with: {quoted(reason, key)}.",
                "Try again later.",
                may_be_the_text=True,
                tokens=usage.billed,
            )
        return Completion(
            choice.message.content or "", ending, usage.billed, usage.prompt_tokens or 0
        )


def messages(request: Request) -> list[dict[str, str]]:
    parts = [("system", request.system), ("user", request.prompt)]
    return [{"role": role, "content": text} for role, text in parts if text]


def bearer(key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}
