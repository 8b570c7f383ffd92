"""Getting one completion from the configured provider, within the budget and the deadline."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from datetime import datetime

import stamina

from lessond.config.llm import Budget, LlmSettings, Role
from lessond.llm.anthropic import AnthropicMessages
from lessond.llm.claude_cli import ClaudeCli
from lessond.llm.codex_cli import CodexCli
from lessond.llm.errors import (
    BadReplyError,
    ModelBusyError,
    ModelInterruptedError,
    ModelUnavailableError,
)
from lessond.llm.exchange import Completion, Ledger, Provider, Request, estimate_tokens
from lessond.llm.http import Client
from lessond.llm.ollama import OllamaOr
from lessond.llm.openai import OpenAiChat
from lessond.llm.waiting import Deadlines, Loop, Reservations

Send = Callable[[Request], Awaitable[Completion]]
Paid = Callable[[int], None]  # told the cost of each reply, usable or not

_ATTEMPTS = 3
_MOST_BELIEVABLE = 10_000_000  # tokens for one call
_LONGEST_RETRY_AFTER = 60  # seconds; a longer wait is the job queue's to make
_WINDOW_STEP = 1024  # context windows are multiples of this
_PADDING = "\n" + ". " * 32


class Caller:
    """Sends requests with retries, and charges each attempt to the budget."""

    def __init__(
        self,
        settings: LlmSettings,
        env: Mapping[str, str],
        ledger: Ledger,
        clock: Callable[[], datetime],
        stop: threading.Event,
        backoff: float,
    ) -> None:
        self._settings = settings
        self._env = env
        self._ledger = ledger
        self._clock = clock
        self._reservations = Reservations()
        self._deadlines = Deadlines()
        client = Client(env)
        self._provider = _provider(settings, env, client)
        self._retrying = stamina.AsyncRetryingCaller(
            attempts=_ATTEMPTS, timeout=None, wait_initial=backoff, wait_jitter=backoff
        ).on(_wait_before_retry)
        self._loop = Loop(stop, client.close)
        # Most owners never close a model, and no command may outlive this process.
        weakref.finalize(self, self._loop.close)

    def call(self, role: Role, budget: Budget, request: Request, paid: Paid) -> Completion:
        async def send(request: Request) -> Completion:
            # A closure, because stamina logs the arguments of what it retries.
            async def ask_model() -> Completion:
                return await self._attempt(role, budget, request, paid)

            return await self._retrying(ask_model)

        return self._loop.run(_diagnosed(send, role, request))

    def close(self) -> None:
        self._loop.close()

    async def _attempt(
        self, role: Role, budget: Budget, request: Request, paid: Paid
    ) -> Completion:
        key, options, limit = self._key(), request.options, self._settings.limit(budget)
        sent = estimate_tokens(request.system + request.prompt) + self._settings.overhead_tokens

        def reserve() -> int:
            most = sent + options.max_tokens
            return self._ledger.reserve(role, budget, most, limit, self._clock())

        async def settle(entry: int, tokens: int) -> None:
            await asyncio.to_thread(self._ledger.settle, entry, tokens)
            if tokens:
                paid(tokens)

        # After a timeout, a stop or a kill the reservation stands: the call may have been billed.
        async with self._reservations.held(budget, reserve) as entry:
            try:
                async with self._deadlines.within(options.timeout):
                    completion = await self._provider.complete(request, key)
            except TimeoutError:
                raise ModelInterruptedError(
                    f"The model did not answer within {options.timeout:g} s.",
                    f"Try again later, or raise llm.{role}.timeout.",
                ) from None
            except ModelUnavailableError as error:
                await settle(entry, error.tokens if error.tokens <= _MOST_BELIEVABLE else sent)
                raise
            is_reported = 0 < completion.tokens <= _MOST_BELIEVABLE
            estimate = sent + estimate_tokens(completion.text)
            await settle(entry, completion.tokens if is_reported else estimate)
        return completion

    def _key(self) -> str:
        variable = self._settings.api_key_env
        if not variable:
            return ""
        key = self._env.get(variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise ModelUnavailableError(
                f"{variable}, which llm.api_key_env names, is not set to a key. Nothing was sent.",
                "Set it in the environment that lessond runs in.",
            )
        return key


async def _diagnosed(send: Send, role: Role, request: Request) -> Completion:
    """Get a reply to the whole prompt, or raise `BadReplyError` if this prompt is the fault."""
    first = await _blaming_the_text(send, role, request)
    if _fills_a_window(first.prompt_tokens, request):
        # Some servers cut a prompt to their window in silence, and then count what is left.
        # If the round count was chance, a longer prompt has a higher one.
        longer = replace(request, prompt=request.prompt + _PADDING)
        if (await _blaming_the_text(send, role, longer)).prompt_tokens <= first.prompt_tokens:
            raise BadReplyError(
                f"The server cut the prompt to {first.prompt_tokens:,} tokens, so its reply was "
                "discarded. Give the model a larger context window."
            )
    return first


async def _blaming_the_text(send: Send, role: Role, request: Request) -> Completion:
    """Send the request, and if it fails find out whether its text is the cause.

    Providers fail in the same way for a bad setting as for a text that they will not take. Only
    the first is mended by waiting, and the second must not hold up the work behind it.
    The text is to blame if a harmless request works between two failures of this one.
    """
    try:
        return await send(request)
    except ModelUnavailableError as error:
        if not error.may_be_the_text:
            raise
    await send(_harmless(role, request))
    try:
        return await send(request)
    except ModelUnavailableError as error:
        if not error.may_be_the_text:
            raise
        raise BadReplyError(
            f"The model answers other requests, but not this text: {error.what} "
            "If this keeps happening, choose another model."
        ) from None


def _harmless(role: Role, request: Request) -> Request:
    """The same request with nothing in it that a provider could object to.

    An actor's system prompt is a skill, which may be the flagged text, so it is replaced. Our own
    prompts stay, so that a model which refuses them is paused and no message is skipped for it.
    """
    system = "Be brief." if role is Role.ACTOR and request.system else request.system
    return replace(request, system=system, prompt="Say OK.")


def _fills_a_window(counted: int, request: Request) -> bool:
    """Whether the count is within a few tokens of a round number, as that of a cut prompt is."""
    is_round = counted >= _WINDOW_STEP - 4 and (counted + 4) % _WINDOW_STEP <= 8
    return is_round and counted < len((request.system + request.prompt).encode())


def _provider(settings: LlmSettings, env: Mapping[str, str], client: Client) -> Provider:
    url = settings.base_url
    match settings.provider:
        case "openai":
            return OllamaOr(OpenAiChat(url, client), url, client)
        case "anthropic":
            return OllamaOr(AnthropicMessages(url, client), url, client)
        case "claude-cli":
            return ClaudeCli(url, env)
        case "codex-cli":
            return CodexCli(url, env)


def _wait_before_retry(error: BaseException) -> bool | float:
    """Seconds to wait, True for the usual backoff, or False to give up."""
    if not isinstance(error, ModelBusyError):
        return False
    if error.retry_after is None:
        return True
    return error.retry_after if error.retry_after <= _LONGEST_RETRY_AFTER else False
