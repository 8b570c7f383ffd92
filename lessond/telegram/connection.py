"""One connection to the Bot API, its errors in plain words, and the id of the user's chat."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from telegram import Bot
from telegram.error import (
    BadRequest,
    Conflict,
    Forbidden,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
    TimedOut,
)
from telegram.request import HTTPXRequest

from lessond.app import App
from lessond.errors import LessondError
from lessond.log import log
from lessond.proxies import certificates, proxy_for
from lessond.store import keyvalue
from lessond.store.database import ReadTx, Tx

_OF_THE_CHAT = re.compile(
    r"chat not found|not enough rights|have no rights|chat_(write_forbidden|restricted)", re.I
)
T = TypeVar("T")

# For the whole of a request, since no timeout of httpx covers the handshake with a SOCKS proxy.
TIMEOUT_SECONDS = 20
_STEP_SECONDS = 10  # to connect, or for the next bytes; a proxy makes both slower

# Opts in to the library's next type for `retry_after`; without it, each 429 prints a warning.
os.environ.setdefault("PTB_TIMEDELTA", "1")


def refuses_the_chat(error: Exception) -> bool:
    return isinstance(error, Forbidden) or bool(_OF_THE_CHAT.search(str(error)))


def refuses_the_request(error: Exception) -> bool:
    """Whether a different message would get through."""
    too_large = isinstance(error, NetworkError) and "too large" in str(error).lower()
    return (isinstance(error, BadRequest) or too_large) and not refuses_the_chat(error)


class Connection:
    """Makes blocking requests. Only `hang_up` may be called from a second thread."""

    def __init__(self, token: str, base_url: str, env: Mapping[str, str]) -> None:
        self._token = token
        self._base_url = base_url
        self._env = env
        self._bot: Bot | None = None
        self._proxy_variable: str | None = None
        self._loop = asyncio.new_event_loop()
        self._hung_up = asyncio.Event()
        self._grace = 0.0

    def ask(self, request: Callable[[Bot], Awaitable[T]], seconds: float = TIMEOUT_SECONDS) -> T:
        # Made here, so that a bad proxy variable is a fault of the link and not of the daemon.
        self._bot = self._bot or self._connect()
        return self._loop.run_until_complete(self._within(seconds, request(self._bot)))

    def hang_up(self, grace: float = 0) -> None:
        """End any request, now or later, that takes over `grace` seconds more."""
        self._grace = grace
        with suppress(RuntimeError):  # it has been closed
            self._loop.call_soon_threadsafe(self._hung_up.set)

    def close(self) -> None:
        for task in asyncio.all_tasks(self._loop):  # left by Ctrl-C
            task.cancel()
        if self._bot:
            self._loop.run_until_complete(self._bot.request.shutdown())
        self._loop.close()

    def explain(self, error: Exception) -> str:
        return _explain(error, self._proxy_variable).replace(self._token, "[token]")

    def _connect(self) -> Bot:
        proxy = proxy_for(self._base_url, self._env)
        self._proxy_variable = proxy.variable if proxy else None
        http = HTTPXRequest(
            connect_timeout=_STEP_SECONDS,
            read_timeout=_STEP_SECONDS,
            proxy=proxy.address if proxy else None,
            httpx_kwargs={"trust_env": False, "verify": certificates(self._env)},
        )
        return Bot(self._token, f"{self._base_url}/bot", request=http, get_updates_request=http)

    async def _within(self, seconds: float, request: Awaitable[T]) -> T:
        answer, ending = asyncio.ensure_future(request), asyncio.create_task(self._end())
        await asyncio.wait([answer, ending], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        ending.cancel()
        answer.cancel()
        await asyncio.gather(answer, ending, return_exceptions=True)
        if answer.cancelled():
            raise TimedOut
        return answer.result()

    async def _end(self) -> None:
        await self._hung_up.wait()
        await asyncio.sleep(self._grace)


def current_chat(app: App, tx: ReadTx) -> int:
    """The chat's present id. A group gets a new one when it becomes a supergroup."""
    return int(keyvalue.get(tx, _key(app)) or app.settings.telegram.chat_id)


def is_our_chat(app: App, tx: ReadTx, chat_id: int | None) -> bool:
    """Accept the old id too, since the cards from before the change keep their buttons."""
    return chat_id in (app.settings.telegram.chat_id, current_chat(app, tx))


def follow_chat(app: App, tx: Tx, new_id: int) -> None:
    if new_id != current_chat(app, tx):
        keyvalue.put(tx, _key(app), new_id)
        log.info("the Telegram group became a supergroup", chat=new_id)


def _explain(error: Exception, proxy_variable: str | None) -> str:
    detail = str(error).rstrip(". :") or type(error).__name__
    if isinstance(error, LessondError):
        return f"{detail}."
    if not isinstance(error, TelegramError):
        return f"{type(error).__name__}: {detail}."
    if isinstance(error, InvalidToken):
        cause = "refused the token (401). Check telegram.token"
    elif isinstance(error, Conflict):
        cause = "says that another program uses this bot (409). Give lessond a bot of its own"
    elif isinstance(error, RetryAfter):
        cause = "asked us to slow down (429)"
    elif refuses_the_chat(error):
        cause = f"refused the chat ({detail}). Check telegram.chat_id, and send the bot /start"
    elif refuses_the_request(error):
        cause = f"refused the request ({detail})"
    else:
        way = f" through the proxy in {proxy_variable}" if proxy_variable else ""
        cause = f"cannot be reached{way} ({detail})"
    return f"Telegram {cause}."


def _key(app: App) -> str:
    # Under the configured id, so that setting another chat leaves this one behind.
    return f"chat_moved:{app.settings.telegram.chat_id}"
