"""Asking a model. Every call goes through here to be redacted, cached, budgeted and retried."""

import copy
import hashlib
import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from lessond.config.llm import Budget, LlmSettings, Role
from lessond.llm.errors import BadReplyError
from lessond.llm.exchange import Ledger, ReplyCache, Request
from lessond.llm.replies import Shape, answer_in, parse_json
from lessond.text.redaction import find_secrets, redact

if TYPE_CHECKING:
    from lessond.llm.caller import Caller

T = TypeVar("T")


class Model:
    """Synchronous and safe to share between threads. Never ask inside a transaction.

    A `fresh` call neither reads nor writes the cache. A `sample` is a named repeat: it is paid
    for once under each name, so work that was killed can resume without paying again.
    """

    def __init__(
        self,
        settings: LlmSettings,
        env: Mapping[str, str],
        ledger: Ledger,
        cache: ReplyCache,
        clock: Callable[[], datetime],
        *,
        stop: threading.Event | None = None,
        backoff: float = 0.5,
    ) -> None:
        self.settings = settings
        self._env = env
        self._ledger = ledger
        self._cache = cache
        self._clock = clock
        self.stop = stop or threading.Event()
        self._backoff = backoff
        self._lock = threading.Lock()
        self._callers: list[Caller] = []  # at most one, in a list so that copies share it
        self.calls = 0  # replies paid for, usable or not
        self.tokens = 0  # what they cost

    def ask(
        self,
        role: Role,
        system: str,
        prompt: str,
        reply: type[Shape],
        *,
        budget: Budget = Budget.DAILY,
        fresh: bool = False,
        sample: str | None = None,
    ) -> Shape:
        """Ask for JSON. No schema is sent, so the prompt must describe the reply."""
        return self.ask_parsed(
            role,
            system,
            prompt,
            lambda answer: parse_json(answer, reply),
            budget=budget,
            fresh=fresh,
            sample=sample,
        )

    def ask_text(
        self,
        role: Role,
        system: str,
        prompt: str,
        *,
        budget: Budget = Budget.DAILY,
        fresh: bool = False,
        sample: str | None = None,
    ) -> str:
        return self.ask_parsed(role, system, prompt, str, budget=budget, fresh=fresh, sample=sample)

    def ask_parsed(
        self,
        role: Role,
        system: str,
        prompt: str,
        parse: Callable[[str], T],
        *,
        budget: Budget = Budget.DAILY,
        fresh: bool = False,
        sample: str | None = None,
    ) -> T:
        """Ask, and cache the answer only if `parse` does not raise `BadReplyError` on it."""
        request = Request(_safe(system), _safe(prompt), self.settings.for_role(role))
        key = self._cache_key(request, sample)
        if not fresh and (cached := self._cache.get(key)) is not None:
            # An answer kept for an older shape of reply is only a miss.
            with suppress(BadReplyError):
                return parse(cached)

        answer = answer_in(self._caller.call(role, budget, request, self._count), role)
        parsed = parse(answer)
        if not fresh and not find_secrets(answer):
            self._cache.put(key, answer, self._clock())
        return parsed

    def counted_apart(self) -> "Model":
        """This model, with counters that leave out what other threads ask."""
        counted = copy.copy(self)
        counted.calls = counted.tokens = 0
        return counted

    def remaining(self, budget: Budget) -> int:
        return max(0, self.settings.limit(budget) - self._ledger.spent(budget, self._clock()))

    def close(self) -> None:
        """Set the stop event: running and later calls raise `ModelUnavailableError`.

        The connections, the commands and the thread that served them are gone when it returns.
        """
        self.stop.set()
        for caller in self._callers:
            caller.close()

    def _count(self, tokens: int) -> None:
        with self._lock:
            self.calls += 1
            self.tokens += tokens

    @cached_property
    def _caller(self) -> "Caller":
        # httpx and asyncio are slow to import, and most commands never call a model.
        from lessond.llm.caller import Caller

        with self._lock:
            if not self._callers:
                self._callers.append(
                    Caller(
                        self.settings,
                        self._env,
                        self._ledger,
                        self._clock,
                        self.stop,
                        self._backoff,
                    )
                )
        return self._callers[0]

    def _cache_key(self, request: Request, sample: str | None) -> str:
        who = [self.settings.provider, self.settings.base_url, request.options.model]
        what = [request.options.thinking, request.system, request.prompt, sample]
        return hashlib.sha256(json.dumps([who, what]).encode()).hexdigest()


def _safe(text: str) -> str:
    # Logs hold lone surrogates, which no provider accepts.
    return redact(text.encode(errors="replace").decode())
