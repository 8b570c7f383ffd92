"""Which chat is ours. A group gets a new id when it becomes a supergroup, as topics require."""

from lessond.handlers.app import App
from lessond.log import log
from lessond.store import facts
from lessond.store.database import Tx


def current(app: App, tx: Tx) -> int:
    return int(facts.get(tx, _key(app)) or app.settings.telegram.chat_id)


def is_ours(app: App, tx: Tx, chat_id: int | None) -> bool:
    """By either id, since the cards from before the change keep their buttons."""
    return chat_id in (app.settings.telegram.chat_id, current(app, tx))


def follow(app: App, tx: Tx, new_id: int) -> None:
    if new_id != current(app, tx):
        facts.put(tx, _key(app), new_id)
        log.info("the Telegram group became a supergroup", chat=new_id)


def _key(app: App) -> str:
    # Under the configured id, so that setting another chat leaves this one behind.
    return f"chat_moved:{app.settings.telegram.chat_id}"
