"""Which proposals get a Telegram card, and when. Attention is capped; the inbox holds the rest."""

from lessond.app import App
from lessond.app.inbox import notify
from lessond.app.projects import Projects
from lessond.lessons import sightings
from lessond.store import keyvalue, messages, outbox, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal
from lessond.text.display import counted

_CARDS_WITH_DIGEST = 3


def note_history_read(app: App) -> None:
    """Let cards go out. They wait for this, since the best lesson may be the last one read."""
    with app.store.write() as tx:
        keyvalue.put(tx, "history_read", True)


def release(app: App) -> None:
    """Queue a card for each proposal that is due one, within the day's limit."""
    if app.settings.telegram.is_quiet(app.now()):
        return
    # Nearly always there is nothing to do, and finding that out needs no write lock.
    with app.store.read() as tx:
        introduced = keyvalue.get(tx, "introduced")
        if not keyvalue.get(tx, "history_read") or (introduced and not _due(app, tx)):
            return
    with app.store.write() as tx:
        due = _due(app, tx) if introduced else _introduce(app, tx)
        for proposal in due:
            outbox.send_card(tx, proposal.id)


def room_today(app: App, tx: ReadTx) -> int:
    midnight = app.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    return max(0, app.settings.telegram.daily_cards - outbox.cards_since(tx, midnight))


def _due(app: App, tx: ReadTx) -> list[Proposal]:
    room = room_today(app, tx)
    return _without_card(app, tx)[:room] if room else []


def _without_card(app: App, tx: ReadTx) -> list[Proposal]:
    """A lesson from a project that has since been ignored stays on this machine."""
    waiting = proposals.without_card(tx)
    if not (waiting and app.settings.logs.ignore):
        return waiting
    projects = Projects(app)
    places = ((p, sightings.projects(tx, p.pattern_id) if p.pattern_id else []) for p in waiting)
    return [p for p, said_in in places if not (said_in and all(map(projects.is_ignored, said_in)))]


def _introduce(app: App, tx: Tx) -> list[Proposal]:
    """A backlog gets one digest and its best few cards, not a drip of them for weeks."""
    keyvalue.put(tx, "introduced", True)
    backlog, due = _without_card(app, tx), _due(app, tx)
    if len(backlog) == len(due):
        return due
    best = due[:_CARDS_WITH_DIGEST]
    for proposal in backlog[len(best) :]:
        proposals.update(tx, proposal.id, held=True)
    notify(
        app,
        tx,
        f"I read {counted(messages.count(tx), 'message')} of yours and found "
        f"{counted(len(backlog), 'lesson')} worth asking about. Cards follow for the best "
        f"{len(best)}. The rest wait in /inbox, and get a card only if they come up again.",
    )
    return best
