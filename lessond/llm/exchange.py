"""Requests and completions, and what providers and the store must implement to serve them."""

import ipaddress
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Protocol
from urllib.parse import urlsplit

from lessond.config.llm import Budget, Role, RoleSettings


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    prompt: str
    options: RoleSettings


class Ending(Enum):
    DONE = auto()
    CUT_OFF = auto()
    REFUSED = auto()


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    ending: Ending
    tokens: int  # in and out; 0 if the provider did not say
    prompt_tokens: int = 0  # of our text, as a server counted it; 0 if unknown


class Provider(Protocol):
    async def complete(self, request: Request, key: str) -> Completion:
        """One attempt. Cancelling it ends whatever it started."""


def estimate_tokens(text: str) -> int:
    """On the high side: three ASCII characters to a token, or one Chinese character."""
    return len(text.encode()) // 3 + 1


def is_on_this_machine(url: str) -> bool:
    """Whether the server is local, in which case requests to it must not go through a proxy."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


class Ledger(Protocol):
    def reserve(self, role: Role, budget: Budget, tokens: int, limit: int, now: datetime) -> int:
        """Set tokens aside and return the entry's id, or raise `BudgetSpentError`. Atomic."""

    def settle(self, entry: int, tokens: int) -> None:
        """Replace a reservation with what the call really used."""

    def spent(self, budget: Budget, now: datetime) -> int:
        """Tokens used or reserved in the budget's current period."""


class ReplyCache(Protocol):
    def get(self, key: str) -> str | None: ...

    def put(self, key: str, reply: str, now: datetime) -> None: ...
