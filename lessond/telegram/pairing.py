"""Finding the user's chat by a one-time code, and checking that the bot may write there."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from telegram import Update
from telegram.constants import ChatAction
from telegram.error import ChatMigrated, TelegramError

from lessond.config.settings import TelegramSettings
from lessond.errors import LessondError
from lessond.telegram.connection import TIMEOUT_SECONDS, Connection

_CODE_LASTS_SECONDS = 300
_POLL_SECONDS = 20


@dataclass(frozen=True)
class PairedChat:
    chat_id: int
    user_id: int


def try_chat(settings: TelegramSettings, env: Mapping[str, str]) -> tuple[str, int]:
    """The bot's name, and the id that its chat has now.

    Showing "typing…" takes the same rights as a message does, and leaves nothing in the chat.
    """
    with _connected(settings, env) as telegram:

        def type_in(chat_id: int) -> int:
            telegram.ask(lambda bot: bot.send_chat_action(chat_id, ChatAction.TYPING))
            return chat_id

        name = _bot_name(telegram)
        try:
            return name, type_in(settings.chat_id)
        except ChatMigrated as moved:
            return name, type_in(moved.new_chat_id)


def pair(
    settings: TelegramSettings, env: Mapping[str, str], show: Callable[[str, str], None]
) -> PairedChat:
    """Wait for whoever sends the code. `show` is given the bot's name and the code."""
    code = f"{secrets.randbelow(10**8):08}"
    with _connected(settings, env) as telegram:
        show(_bot_name(telegram), code)
        found = _sender_of(code, telegram)
        telegram.ask(lambda b: b.send_message(found.chat_id, "Paired. lessond will ask you here."))
        return found


def _sender_of(code: str, telegram: Connection) -> PairedChat:
    def updates(offset: int | None, wait: int) -> tuple[Update, ...]:
        return telegram.ask(
            lambda bot: bot.get_updates(offset, timeout=wait), wait + TIMEOUT_SECONDS
        )

    offset, deadline = None, time.monotonic() + _CODE_LASTS_SECONDS
    while time.monotonic() < deadline:
        for update in updates(offset, _POLL_SECONDS):
            offset, message = update.update_id + 1, update.message
            if message and message.from_user and code in (message.text or "").split():
                updates(offset, 0)  # or the daemon would answer it as well
                return PairedChat(message.chat_id, message.from_user.id)
        time.sleep(0.1)
    raise LessondError("The code did not arrive within five minutes. Run `lessond init` again.")


def _bot_name(telegram: Connection) -> str:
    return telegram.ask(lambda bot: bot.get_me()).username or ""


@contextmanager
def _connected(settings: TelegramSettings, env: Mapping[str, str]) -> Iterator[Connection]:
    with closing(Connection(settings.token.get_secret_value(), settings.base_url, env)) as telegram:
        try:
            yield telegram
        except TelegramError as error:
            raise LessondError(telegram.explain(error)) from None
