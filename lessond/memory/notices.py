"""The recent news about memory, which `status` shows to those without Telegram."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from lessond.app import App
from lessond.app.for_hook import UNCONNECTED, UNTRUSTED
from lessond.memory import changes, review_log
from lessond.memory.folder import MemoryFolder
from lessond.store import keyvalue
from lessond.store.database import ReadTx, Tx, moment, scalar, stamp
from lessond.store.proposals import ProposalState
from lessond.text.display import counted

NOTICE_PERIOD = timedelta(days=2)  # from the reminder until a note may expire
REFUSALS_SHOWN = 5

_REFUSALS = "memory:refusals"
_REFUSAL_IS_NEWS = timedelta(days=2)


def notices(app: App, tx: ReadTx) -> Iterator[str]:
    user = app.settings.memory.user
    if scalar(tx, "SELECT 1 FROM memories WHERE user = ? AND layer = 'permanent' LIMIT 1", user):
        yield from _unconnected(tx)
    reminded = moment(keyvalue.get(tx, reminder_key(user)))
    if reminded and timedelta() <= app.now() - reminded < NOTICE_PERIOD:
        entries = review_log.entries(MemoryFolder(app.folders.data, user))
        if not entries or str(entries[-1].get("ts")) < stamp(reminded):
            yield "Some notes from your conversations will soon expire: `lessond memory review`."
    since = stamp(app.now() - _REFUSAL_IS_NEWS)
    yield from (refusal for at, refusal in keyvalue.get(tx, _REFUSALS) or () if at > since)
    made = changes.recorded(tx, ProposalState.APPROVED)
    if recent := [
        p for p in made if p.decided_by == changes.MCP and not changes.is_too_old(p, app.now())
    ]:
        yield f"Agents made {counted(len(recent), 'change')} to memory: `lessond memory changes`."


def unreached(tx: ReadTx) -> list[str]:
    """Say which installed agents get no memories, if any, and what would change that."""
    return _unconnected(tx) + untrusted(tx)


def untrusted(tx: ReadTx) -> list[str]:
    return [
        f"{title} is connected, but when last checked it still waited for you to trust or turn on "
        "lessond's hook, which brings memories and guards. `lessond doctor` says how."
        for title in keyvalue.get(tx, UNTRUSTED) or ()
    ]


def _unconnected(tx: ReadTx) -> list[str]:
    titles = ", ".join(keyvalue.get(tx, UNCONNECTED) or ())
    return [f"Memories do not reach {titles} yet. Run `lessond connect`."] if titles else []


def reminder_key(user: str) -> str:
    """Return the key that holds when this user was last told that notes will expire."""
    return f"memory:reminded:{user}"


def add_refusals(app: App, tx: Tx, refusals: Iterable[str]) -> None:
    """Record why some requests to remember were not proposed."""
    dated = [*(keyvalue.get(tx, _REFUSALS) or ()), *([stamp(app.now()), r] for r in refusals)]
    keyvalue.put(tx, _REFUSALS, dated[-REFUSALS_SHOWN:])
