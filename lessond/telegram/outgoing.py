"""Sending what is in the outbox. A job leaves it only once Telegram has taken it."""

import threading
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions
from telegram.error import BadRequest, ChatMigrated, NetworkError

from lessond.app import App
from lessond.handlers import decisions
from lessond.log import log
from lessond.store import outbox, proposals
from lessond.store.database import ReadTx
from lessond.store.outbox import OutboxJob
from lessond.store.proposals import ProposalState
from lessond.telegram import connection, pacing
from lessond.telegram.card import Card, bare, plain, render
from lessond.telegram.connection import (
    TIMEOUT_SECONDS,
    Connection,
    refuses_the_chat,
    refuses_the_request,
)
from lessond.text.redaction import redact

_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_CAPTION_UNITS = 1024
_UPLOAD_SECONDS = 300
FAILURES_TO_SUSPECT = 3


@dataclass(frozen=True)
class _Outgoing:
    """All that a job sends. It is read first, so that any failure in sending is Telegram's."""

    chat_id: int
    topic: int | None
    text: str = ""
    file: tuple[str, bytes] | None = None  # its name and its contents
    card: Card | None = None
    replaces: int | None = None  # the card that is already in the chat


class Sender:
    def __init__(self, app: App, connection: Connection, stopping: threading.Event) -> None:
        self._app = app
        self._connection = connection
        self._stopping = stopping
        self._failures = Counter[int]()  # by job, since anything last got through

    def send_waiting(self) -> None:
        """Empty the outbox. A job that fails alone is set aside, and an outage is raised."""
        while not self._stopping.is_set():
            pacing.release(self._app)
            if (job := self._next_job()) is None:
                return
            try:
                self._carry_out(job)
            except ChatMigrated as moved:
                with self._app.store.write() as tx:
                    if moved.new_chat_id == connection.current_chat(self._app, tx):
                        raise
                    connection.follow_chat(self._app, tx, moved.new_chat_id)
            except NetworkError as error:
                if refuses_the_chat(error) or not self._fails_alone(job):
                    raise
                self._set_aside(job, error)

    def _next_job(self, after: int = 0) -> OutboxJob | None:
        app, now = self._app, self._app.now()
        with app.store.read() as tx:
            quiet, full = app.settings.telegram.is_quiet(now), not pacing.room_today(app, tx)
            return outbox.next_job(tx, now, quiet=quiet, full=full, after=after)

    def _fails_alone(self, job: OutboxJob) -> bool:
        """A timeout or a server's error looks like an outage, until the next job gets through."""
        self._failures[job.id] += 1
        if self._failures[job.id] < FAILURES_TO_SUSPECT or self._stopping.is_set():
            return False
        behind = self._next_job(after=job.id)
        return behind is not None and self._carry_out(behind)

    def _carry_out(self, job: OutboxJob) -> bool:
        """Send one job, and return whether it got through."""
        app = self._app
        try:
            with app.store.read() as tx:
                message = _message(app, tx, job)
        except Exception as error:
            self._set_aside(job, error)
            return False
        try:
            message_id = self._send(message)
        except NetworkError as error:
            if not refuses_the_request(error):
                raise
            self._set_aside(job, error)
            return False
        with app.store.write() as tx:
            if job.proposal_id and message.card:
                card = outbox.SentCard(
                    job.proposal_id, message.chat_id, message_id, message.card.scope
                )
                outbox.card_shown(tx, card, app.now())
            outbox.finish(tx, job)
        if message.card and not message.replaces:
            log.info("card sent", proposal=job.proposal_id)
        self._failures.clear()
        return True

    def _send(self, message: _Outgoing) -> int:
        seconds = _UPLOAD_SECONDS if message.file else TIMEOUT_SECONDS
        try:
            return self._connection.ask(lambda bot: _post(bot, message), seconds)
        except BadRequest as error:
            detail = str(error).lower()
            # The second means that the user deleted the card, and would not want it back.
            if message.replaces and ("not modified" in detail or "to edit not found" in detail):
                return message.replaces
            if message.topic and ("thread not found" in detail or "topic_" in detail):
                return self._send(replace(message, topic=None))  # it was deleted or closed
            raise

    def _set_aside(self, job: OutboxJob, error: Exception) -> None:
        cause = redact(self._connection.explain(error))
        log.warning("a Telegram message is parked", proposal=job.proposal_id, why=cause)
        with self._app.store.write() as tx:
            outbox.back_off(tx, job, cause, self._app.now())


def _message(app: App, tx: ReadTx, job: OutboxJob) -> _Outgoing:
    message = _Outgoing(connection.current_chat(app, tx), outbox.topic_of(tx, job), job.text or "")
    if job.attachment:
        file = Path(job.attachment)
        return replace(message, file=(file.name, file.read_bytes()))
    if job.proposal_id is None:
        return message
    proposal, shown = proposals.get(tx, job.proposal_id), outbox.card_for(tx, job.proposal_id)
    if shown and shown.chat_id == message.chat_id:
        message = replace(message, replaces=shown.message_id)
    try:
        view = decisions.view(app, tx, proposal)
    except Exception:
        if proposal.state is ProposalState.OPEN:
            raise
        # Or a broken proposal would stay parked after the user had rejected it.
        return replace(message, card=bare(proposal))
    card = render(app, proposal, view)
    if view.attach_diff and view.diff and card.buttons and not message.replaces:
        message = replace(message, file=(f"{proposal.id}.diff", view.diff.encode()))
    return replace(message, card=card)


async def _post(bot: Bot, message: _Outgoing) -> int:
    """Returns the id of the message in the chat."""
    to, topic, card = message.chat_id, message.topic, message.card
    if message.file:
        (name, data), caption = message.file, plain(message.text, _CAPTION_UNITS) or None
        sent = await bot.send_document(to, data, caption, filename=name, message_thread_id=topic)
        if card is None:
            return sent.message_id
    text, markup = (card.html, "HTML") if card else (plain(message.text), None)
    buttons = card.buttons if card else ()
    row = [InlineKeyboardButton(label, callback_data=data) for label, data in buttons]
    keyboard = InlineKeyboardMarkup([row]) if row else None
    if message.replaces:
        await bot.edit_message_text(
            text,
            to,
            message.replaces,
            parse_mode=markup,
            reply_markup=keyboard,
            link_preview_options=_NO_PREVIEW,
        )
        return message.replaces
    sent = await bot.send_message(
        to,
        text,
        markup,
        reply_markup=keyboard,
        link_preview_options=_NO_PREVIEW,
        message_thread_id=topic,
    )
    return sent.message_id
