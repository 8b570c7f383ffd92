"""Getting one completion from the configured provider, within the budget and the deadline."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

import stamina

from lessond.llm.accounts import Ledger
from lessond.llm.anthropic import AnthropicMessages
from lessond.llm.claude_cli import ClaudeCli
from lessond.llm.codex_cli import CodexCli
from lessond.llm.errors import (
    ModelBusyError,
    ModelError,
    ModelInterruptedError,
    ModelUnavailableError,
)
from lessond.llm.exchange import Completion, Provider, Request, estimate_tokens
from lessond.llm.openai import OpenAiChat
from lessond.llm.settings import Budget, LlmSettings, Role
from lessond.llm.waiting import run_until

_ATTEMPTS = 3
_MOST_BELIEVABLE_TOKENS = 10_000_000  # for one call
_LONGEST_RETRY_AFTER = 60  # seconds; a longer wait is the job queue's to make


class Caller:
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
        self._stop = stop
        self._provider = _provider(settings, env)
        self._retrying = stamina.AsyncRetryingCaller(
            attempts=_ATTEMPTS, timeout=None, wait_initial=backoff, wait_jitter=backoff
        ).on(_wait_before_retry)

    def call(self, role: Role, budget: Budget, request: Request) -> Completion:
        # A closure, because stamina logs the arguments of what it retries.
        async def ask_model() -> Completion:
            return await self._attempt(role, budget, request)

        return run_until(self._stop, self._retrying(ask_model))

    async def _attempt(self, role: Role, budget: Budget, request: Request) -> Completion:
        key, options = self._key(), request.options
        sent = estimate_tokens(request.system + request.prompt) + self._settings.overhead_tokens
        entry = self._ledger.reserve(
            role, budget, sent + options.max_tokens, self._settings.limit(budget), self._clock()
        )
        # After a timeout, a stop or a kill the reservation stands: the call may have been billed.
        try:
            async with asyncio.timeout(options.timeout):
                completion = await self._provider.complete(request, key)
        except TimeoutError:
            raise ModelInterruptedError(
                f"The model did not answer within {options.timeout:g} s. "
                f"Try again later, or raise llm.{role}.timeout."
            ) from None
        except ModelError:
            self._ledger.settle(entry, 0)
            raise
        is_reported = 0 < completion.tokens <= _MOST_BELIEVABLE_TOKENS
        tokens = completion.tokens if is_reported else sent + estimate_tokens(completion.text)
        self._ledger.settle(entry, tokens)
        return replace(completion, tokens=tokens)

    def _key(self) -> str:
        variable = self._settings.api_key_env
        if not variable:
            return ""
        key = self._env.get(variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise ModelUnavailableError(
                f"{variable}, which llm.api_key_env names, is not set to a key. Nothing was sent. "
                "Set it in the environment that lessond runs in."
            )
        return key


def _provider(settings: LlmSettings, env: Mapping[str, str]) -> Provider:
    match settings.provider:
        case "openai":
            return OpenAiChat(settings.base_url)
        case "anthropic":
            return AnthropicMessages(settings.base_url)
        case "claude-cli":
            return ClaudeCli(settings.base_url, env)
        case "codex-cli":
            return CodexCli(settings.base_url, env)


def _wait_before_retry(error: BaseException) -> bool | float:
    """Seconds to wait, True for the usual backoff, or False to give up."""
    if not isinstance(error, ModelBusyError):
        return False
    if error.retry_after is None:
        return True
    return error.retry_after if error.retry_after <= _LONGEST_RETRY_AFTER else False
