"""What waits to go to Telegram, and the cards that are already there."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from lessond.store import keyvalue
from lessond.store.database import ReadTx, Tx, rows, scalar, stamp, update_row

_ATTEMPTS = 5
_LATEST_TOPIC = "topic"


@dataclass(frozen=True)
class OutboxJob:
    id: int
    proposal_id: int | None  # whose card to send or bring up to date
    text: str | None
    attachment: str | None
    attempts: int


@dataclass(frozen=True)
class SentCard:
    proposal_id: int
    chat_id: int | None
    message_id: int | None
    scope: str | None


def say(tx: Tx, text: str, attachment: str | None = None, *, unasked: bool = False) -> None:
    """Queue a message. One that is `unasked` answers nothing, so it waits out quiet hours."""
    sql = "INSERT INTO outbox (text, attachment, unasked) VALUES (?, ?, ?)"
    job_id = tx.execute(sql, [text, attachment, unasked]).lastrowid
    if not unasked:
        keyvalue.put(tx, _topic_key(job_id, None), keyvalue.get(tx, _LATEST_TOPIC))


def send_card(tx: Tx, proposal_id: int, *, unasked: bool = True) -> None:
    """Queue a card as a new message, whether or not the proposal has one."""
    tx.execute(
        "INSERT INTO cards (proposal_id, unasked) VALUES (?, ?) ON CONFLICT (proposal_id)"
        " DO UPDATE SET message_id = NULL, unasked = unasked AND sent_at IS NOT NULL",
        [proposal_id, unasked],
    )
    refresh_card(tx, proposal_id)
    keyvalue.put(
        tx, _topic_key(None, proposal_id), None if unasked else keyvalue.get(tx, _LATEST_TOPIC)
    )


def answer_in(tx: Tx, topic: int | None) -> None:
    """Have the answers that are queued from now on go to this topic of the chat."""
    keyvalue.put(tx, _LATEST_TOPIC, topic)


def topic_of(tx: ReadTx, job: OutboxJob) -> int | None:
    topic: int | None = keyvalue.get(tx, _topic_key(job.id, job.proposal_id))
    return topic


def refresh_card(tx: Tx, proposal_id: int) -> None:
    # Replacing gives the job a new id, so finishing a send that is under way does not drop it.
    tx.execute(
        "REPLACE INTO outbox (proposal_id, unasked)"
        " SELECT proposal_id, unasked AND sent_at IS NULL FROM cards WHERE proposal_id = ?",
        (proposal_id,),
    )


def next_job(tx: ReadTx, now: datetime, *, quiet: bool, full: bool, after: int) -> OutboxJob | None:
    """Return the next job that may be sent. In `quiet` hours, that is only answers and edits.

    A card that failed has lost its place in the daily cap, so it waits while the cap is `full`.
    """
    found = rows(
        tx,
        "SELECT id, proposal_id, text, attachment, attempts FROM outbox"
        " WHERE id > ? AND attempts < ? AND not_before <= ? AND NOT (unasked AND ?)"
        " AND NOT (unasked AND proposal_id IS NOT NULL AND problem IS NOT NULL AND ?)"
        " ORDER BY id LIMIT 1",
        *(after, _ATTEMPTS, stamp(now), quiet, full),
    )
    return OutboxJob(**found[0]) if found else None


def finish(tx: Tx, job: OutboxJob) -> None:
    tx.execute("DELETE FROM outbox WHERE id = ?", [job.id])
    keyvalue.put(tx, _topic_key(job.id, job.proposal_id), None)


def back_off(tx: Tx, job: OutboxJob, problem: str, now: datetime) -> None:
    """Retry a failed job later. After a few attempts it waits until the daemon next starts."""
    later = now + timedelta(seconds=5 * 4**job.attempts)
    columns = {"attempts": job.attempts + 1, "not_before": later, "problem": problem}
    update_row(tx, "outbox", job.id, columns)


def drop_messages(tx: Tx) -> None:
    """Drop the unsent messages, which may quote deleted text. Cards stay."""
    tx.execute("DELETE FROM outbox WHERE proposal_id IS NULL")


def unpark(tx: Tx) -> None:
    tx.execute("UPDATE outbox SET attempts = 0, not_before = ''")


def waiting(tx: ReadTx) -> int:
    return int(scalar(tx, "SELECT count(*) FROM outbox"))


def parked(tx: ReadTx) -> list[str]:
    """Return a warning for each job that has failed."""
    warnings = []
    for job in rows(tx, "SELECT * FROM outbox WHERE problem IS NOT NULL ORDER BY id"):
        what = f"card for proposal {job['proposal_id']}" if job["proposal_id"] else "message"
        until = " until the next start" if job["attempts"] >= _ATTEMPTS else ""
        warnings.append(f"A Telegram {what} is parked{until}: {job['problem']}")
    return warnings


def card_for(tx: ReadTx, proposal_id: int) -> SentCard | None:
    return _card(tx, "proposal_id = ?", proposal_id)


def card_at(tx: ReadTx, chat_id: int, message_id: int) -> SentCard | None:
    return _card(tx, "chat_id = ? AND message_id = ?", chat_id, message_id)


def card_shown(tx: Tx, card: SentCard, now: datetime) -> None:
    tx.execute(
        "UPDATE cards SET chat_id = ?, message_id = ?, scope = ?, sent_at = coalesce(sent_at, ?)"
        " WHERE proposal_id = ?",
        [card.chat_id, card.message_id, card.scope, stamp(now), card.proposal_id],
    )


def cards_since(tx: ReadTx, start: datetime) -> int:
    """Count the cards sent unasked since `start`, and the queued ones that have not failed."""
    sql = (
        "SELECT count(*) FROM cards LEFT JOIN outbox USING (proposal_id)"
        " WHERE cards.unasked AND (sent_at >= ? OR (sent_at IS NULL AND problem IS NULL))"
    )
    return int(scalar(tx, sql, stamp(start)))


def _topic_key(job_id: int | None, proposal_id: int | None) -> str:
    # A card's job gets a new id each time that the proposal changes.
    return f"topic:card:{proposal_id}" if proposal_id else f"topic:job:{job_id}"


def _card(tx: ReadTx, condition: str, *params: object) -> SentCard | None:
    sql = f"SELECT proposal_id, chat_id, message_id, scope FROM cards WHERE {condition}"
    return next((SentCard(**row) for row in rows(tx, sql, *params)), None)
