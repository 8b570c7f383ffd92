"""What goes wrong with Telegram: whose fault it is, and words that name the fix."""

import re

from telegram.error import (
    BadRequest,
    Conflict,
    Forbidden,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
)

from lessond.errors import LessondError

_OF_THE_CHAT = re.compile(
    r"chat not found|not enough rights|have no rights|chat_(write_forbidden|restricted)", re.I
)


def explain(error: Exception, proxy_variable: str | None = None) -> str:
    said = str(error).rstrip(". :") or type(error).__name__
    if isinstance(error, LessondError):
        return f"{said}."
    if not isinstance(error, TelegramError):
        return f"{type(error).__name__}: {said}."
    if isinstance(error, InvalidToken):
        cause = "refused the token (401). Check telegram.token"
    elif isinstance(error, Conflict):
        cause = "says that another program uses this bot (409). Give lessond a bot of its own"
    elif isinstance(error, RetryAfter):
        cause = "asked us to slow down (429)"
    elif refuses_the_chat(error):
        cause = f"refused the chat ({said}). Check telegram.chat_id, and send the bot /start"
    elif refuses_the_request(error):
        cause = f"refused the request ({said})"
    else:
        way = f" through the proxy in {proxy_variable}" if proxy_variable else ""
        cause = f"cannot be reached{way} ({said})"
    return f"Telegram {cause}."


def refuses_the_chat(error: Exception) -> bool:
    return isinstance(error, Forbidden) or bool(_OF_THE_CHAT.search(str(error)))


def refuses_the_request(error: Exception) -> bool:
    """Whether a different message would get through."""
    too_large = isinstance(error, NetworkError) and "too large" in str(error).lower()
    return (isinstance(error, BadRequest) or too_large) and not refuses_the_chat(error)
