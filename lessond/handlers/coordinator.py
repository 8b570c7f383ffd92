"""The transaction in which a person decides, and the work that follows any change."""

from collections.abc import Iterator
from contextlib import contextmanager

from lessond.app import App
from lessond.app.announcing import prepare_notice
from lessond.app.inbox import Choice, notify
from lessond.delivery.converging import deliver
from lessond.guards import in_force
from lessond.handlers import cleanup, decisions, tracking
from lessond.lessons.assessment import Assessor
from lessond.lessons.kinds.adoption import pattern_of
from lessond.lessons.policy import stage_rules
from lessond.lessons.rule_review import make_room, review_rules
from lessond.lessons.stage_changes import restage_all
from lessond.lessons.stages import CONFIDENT
from lessond.log import log
from lessond.memory.arrival import prepare_memory
from lessond.store import journal, keyvalue, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import ProposalState
from lessond.text.display import excerpt


@contextmanager
def decide(app: App) -> Iterator[Tx]:
    """Open the transaction for anything that a person decides, whichever front end they use.

    Hand edits are read first, so that the decision starts from them. Files are written after it.
    """
    tracking.follow(app)
    deliver(app, recheck=True)
    with app.store.write() as tx:
        yield tx
    settle(app)
    _prepare_memory(app)
    tracking.follow(app)  # the decision may be the first that names its project


def recheck(app: App, *, thorough: bool = False) -> None:
    """Catch up with what has changed on the disk by itself, such as files edited by hand."""
    _prepare_memory(app)
    tracking.follow(app, thorough=thorough)
    deliver(app, recheck=True)


def _prepare_memory(app: App) -> None:
    with journal.writing(app.store):
        journal.carry_out(app.store)  # a kill may have left an approved memory unwritten
        prepare_memory(app)


def settle(app: App) -> None:
    """Write the rules that are due and review those in force. Safe from any process."""
    _follow_stage_rules(app)
    if app.settings.learning.auto_confirm:
        _auto_confirm(app)
    deliver(app)
    in_force.follow_rules(app)
    make_room(app)
    review_rules(app, everything=False)
    prepare_notice(app)


def upkeep(app: App) -> None:
    """Archive and review what time has changed, and look for hand edits."""
    cleanup.clear(app)
    in_force.clear_old_states(app)
    with app.store.write() as tx:
        restage_all(app, tx, "time passed")
    recheck(app, thorough=True)
    settle(app)
    review_rules(app, everything=True)


def _follow_stage_rules(app: App) -> None:
    rules = stage_rules(app)
    numbers = [rules.emerging_at, rules.pending_at, rules.archive_after.days]
    with app.store.read() as tx:
        if keyvalue.get(tx, "stage_rules") == numbers:
            return
    with app.store.write() as tx:
        restage_all(app, tx, "the learning rules changed")
        keyvalue.put(tx, "stage_rules", numbers)


def _auto_confirm(app: App) -> None:
    with app.store.read() as tx:
        if not any(
            _is_sure(app, tx, p.id) for p in proposals.of_kind(tx, "rule", ProposalState.OPEN)
        ):
            return
    with app.store.write() as tx:
        news = []
        for proposal in proposals.of_kind(tx, "rule", ProposalState.OPEN):
            if _is_sure(app, tx, proposal.id):
                decisions.approve(app, tx, proposal.id, Choice(), by="auto_confirm")
                log.info("confirmed by auto_confirm", proposal=proposal.id, rule=proposal.title)
                news.append(f"{excerpt(proposal.title, 200)} (/undo {proposal.id})")
        if news:
            notify(app, tx, "\n• ".join(["Approved by auto_confirm:", *news]))


def _is_sure(app: App, tx: ReadTx, proposal_id: int) -> bool:
    """Whether auto_confirm may approve it: never a reversal, nor what the user has undone."""
    proposal = proposals.get(tx, proposal_id)
    pattern = pattern_of(tx, proposal)
    if proposal.kind != "rule" or proposals.was_ever_decided(tx, pattern.id):
        return False
    return Assessor(app, tx).assess(pattern).confidence >= CONFIDENT
