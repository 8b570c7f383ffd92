"""Updates from Telegram. Each commits together with the offset, so it takes effect exactly once."""

import re
import sqlite3
from contextlib import suppress
from datetime import datetime, timedelta

from telegram import Message, Update, User

from lessond.app import App
from lessond.errors import InputError, LessondError
from lessond.handlers.coordinator import decide
from lessond.log import log
from lessond.store import keyvalue, outbox
from lessond.store.database import ReadTx, stamp
from lessond.telegram import commands, connection

# Telegram keeps an update for a day, and numbers them afresh after an idle week. By then our
# offset protects nothing, and could be above the new numbers and hide them.
_OFFSET_LASTS = timedelta(days=2)


def offset(app: App, bot: User) -> int | None:
    with app.store.read() as tx:
        saved = keyvalue.get(tx, f"offset:{bot.id}")
    fresh = saved and app.now() - datetime.fromisoformat(saved["at"]) < _OFFSET_LASTS
    return int(saved["next"]) if fresh else None


def handle(app: App, bot: User, update: Update) -> str | None:
    """Act on an update. Returns what to show if it was a tap; other replies go to the outbox."""
    # Only a decision waits for the files, which another process may be writing.
    with decide(app) if _is_a_decision(app, bot, update) else app.store.write() as tx:
        keyvalue.put(tx, f"offset:{bot.id}", {"next": update.update_id + 1, "at": stamp(app.now())})
        if update.message and (new_id := _new_chat_id(app, tx, update.message)):
            connection.follow_chat(app, tx, new_id)
            return None
        if not _is_allowed(app, tx, update):
            log.info("ignored a Telegram update from someone who may not decide")
            return None
        if update.message and _is_for_us(tx, bot, update):
            # Outside a forum, a chain of replies has such an id too, but nothing can be sent to it.
            in_topic = update.message.is_topic_message
            outbox.answer_in(tx, update.message.message_thread_id if in_topic else None)
        try:
            with tx.atomic():
                command = _command(tx, bot, update)
                reply = command and commands.run(app, tx, command)
        except sqlite3.OperationalError:
            raise  # such as a full disk: the update stays with Telegram until that is mended
        except LessondError as error:
            reply = str(error)
        except Exception as error:
            # Left unacknowledged, it would come back for ever and block every later decision.
            log.exception("a Telegram command failed")
            reply = f"That failed, and nothing was changed: {type(error).__name__}."
        if reply and not update.callback_query:
            outbox.say(tx, reply)
        return reply


def _is_a_decision(app: App, bot: User, update: Update) -> bool:
    with app.store.read() as tx, suppress(InputError):
        command = _command(tx, bot, update) if _is_allowed(app, tx, update) else None
        return commands.decides(command or "")
    return False


def _new_chat_id(app: App, tx: ReadTx, message: Message) -> int | None:
    """Telegram itself announces a supergroup, in both the old chat and the new."""
    if connection.is_our_chat(app, tx, message.migrate_from_chat_id):
        return message.chat_id
    return message.migrate_to_chat_id if connection.is_our_chat(app, tx, message.chat_id) else None


def _is_allowed(app: App, tx: ReadTx, update: Update) -> bool:
    place, user = update.effective_chat, update.effective_user
    may_decide = user is not None and user.id in app.settings.telegram.deciders
    return may_decide and place is not None and connection.is_our_chat(app, tx, place.id)


def _is_for_us(tx: ReadTx, bot: User, update: Update) -> bool:
    try:
        return _command(tx, bot, update) is not None
    except InputError:
        return True


def _command(tx: ReadTx, bot: User, update: Update) -> str | None:
    if update.callback_query:
        return update.callback_query.data
    message = update.message
    # A forwarded message is someone else's words, however much they look like a command.
    if message is None or not message.text or message.forward_origin:
        return None
    text = message.text.strip()
    if addressed := re.match(r"(/\w+)@(\w+)", text):
        if addressed[2].lower() != (bot.username or "").lower():
            return None
        text = addressed[1] + text[addressed.end() :]
    replied_to = message.reply_to_message
    if replied_to and (card := outbox.card_at(tx, message.chat_id, replied_to.message_id)):
        return commands.from_reply(card, text)
    if text.startswith("/"):
        return text[1:]
    if message.chat_id > 0 and commands.is_answer(text):
        raise InputError("Which one? Reply to its card, or use /approve ID or /reject ID.")
    return None
