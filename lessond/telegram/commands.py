"""What a message or a tap from an allowed user does. Each runs in the update's transaction."""

import re
from collections.abc import Callable

from lessond.app import App
from lessond.app.inbox import Choice
from lessond.errors import InputError
from lessond.guards import in_force
from lessond.guards.kinds import listed
from lessond.handlers import adding, decisions, status
from lessond.lessons import curation, patterns
from lessond.lessons.assessment import Assessor
from lessond.lessons.stages import Stage
from lessond.memory.changes import TELEGRAM
from lessond.memory.delegated import request_review
from lessond.scopes import Scope
from lessond.store import messages, outbox, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.outbox import SentCard
from lessond.store.proposals import ProposalState
from lessond.text.display import counted, excerpt

_LISTED = 20

_HELP = """Reply to a card with yes or no, or use:
/inbox: what waits for you
/show ID: its card
/approve ID [global|project|skill]
/reject ID
/undo ID
/edit ID new wording
/rules: how each rule is doing
/guards [allow|pause MINUTES|resume]
/helped ID, /nothelped ID
/review: sort the temporary memories
/status"""

_REPLIES = {
    "approve": (
        *("approve", "approved", "yes", "y", "yes please", "ok", "okay", "👍"),
        *("同意", "批准", "好", "好的", "是", "是的", "可以"),
    ),
    "reject": (
        *("reject", "rejected", "no", "n", "no thanks", "👎"),
        *("拒绝", "拒絕", "不同意", "不", "不要", "不用"),
    ),
    "undo": ("undo", "撤销", "撤銷"),
    "helped": ("helped", "有用"),
    "nothelped": ("did not help", "didn't help", "没用", "沒用"),
}
_SCOPE_REPLIES = {"always": "global", "only here": "here"}


def run(app: App, tx: Tx, command: str) -> str | None:
    """Carry out a command, given without its slash, and return the reply."""
    name, rest = _first_word(command)
    if report := _REPORTS.get(name.lower()):
        return report(app, tx)
    if name.lower() == "guards":
        return _guards(app, tx, rest.lower())
    action = _ACTIONS.get(name.lower())
    if action is None:
        return _HELP
    number, rest = _first_word(rest)
    if not re.fullmatch(r"#?\d{1,15}", number):
        raise InputError(f"Give the number on the card, as in /{name} 3. /inbox lists them.")
    return action(app, tx, int(number.removeprefix("#")), rest)


def decides(command: str) -> bool:
    """Whether it may change a proposal, and so a file."""
    name, rest = _first_word(command.lower())
    return name in _ACTIONS.keys() - {"show"} or (name == "guards" and bool(rest))


def from_reply(card: SentCard, text: str) -> str:
    """The command that a reply to this card stands for."""
    if text.startswith("/"):
        name, rest = _first_word(text[1:])
        numbered = re.match(r"#?\d+(\s|$)", rest) or name.lower() not in _ACTIONS
        if numbered:
            return text[1:]
        scope = card.scope if name.lower() == "approve" else None
        return f"{name} {card.proposal_id} {rest or scope or ''}"
    word = text.casefold().strip(" \n.!。！").replace("’", "'")
    if word in _SCOPE_REPLIES:
        return f"approve {card.proposal_id} {_SCOPE_REPLIES[word]}"
    for name, spellings in _REPLIES.items():
        if word in spellings:
            return f"{name} {card.proposal_id} {card.scope or '' if name == 'approve' else ''}"
    raise InputError(
        f"Nothing was decided. Reply yes or no, or reword it with /edit {card.proposal_id} …"
    )


def is_answer(text: str) -> bool:
    word = text.casefold().strip(" \n.!。！")
    return any(word in spellings for spellings in _REPLIES.values())


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return first, rest.strip()


def _approve(app: App, tx: Tx, proposal_id: int, rest: str) -> str:
    decisions.approve(app, tx, proposal_id, _choice(app, tx, proposal_id, rest.lower()), TELEGRAM)
    if because := proposals.get(tx, proposal_id).withdrawn_because:
        return f"#{proposal_id} was withdrawn: {because}"
    return f"Approved #{proposal_id}. To take it back: /undo {proposal_id}"


def _choice(app: App, tx: ReadTx, proposal_id: int, rest: str) -> Choice:
    rest = _SCOPE_REPLIES.get(rest, rest)
    if re.fullmatch(r"\d{1,4}([, ]+\d{1,4})*", rest):
        return Choice(edits=tuple(map(int, re.findall(r"\d+", rest))))
    if rest == "here":
        answers = decisions.view(app, tx, proposals.get(tx, proposal_id)).answers
        rest = next((answer.scope for answer in answers if answer.place), None) or Scope.PROJECT
    elif not rest and (card := outbox.card_for(tx, proposal_id)):
        rest = card.scope or ""
    if rest and rest not in tuple(Scope):
        raise InputError("Nothing was approved. After the number, give global, project or skill.")
    return Choice(scope=Scope(rest) if rest else None)


def _reject(app: App, tx: Tx, proposal_id: int, rest: str) -> str:
    decisions.reject(app, tx, proposal_id, TELEGRAM)
    return f"Rejected #{proposal_id}. I will not ask again."


def _undo(app: App, tx: Tx, proposal_id: int, rest: str) -> str:
    decisions.undo(app, tx, proposal_id, TELEGRAM)
    return f"Undone. #{proposal_id} is back in the /inbox."


def _edit(app: App, tx: Tx, proposal_id: int, rest: str) -> str:
    proposal = proposals.get(tx, proposal_id)
    if proposal.state is ProposalState.APPROVED and proposal.pattern_id:
        pattern = patterns.get(tx, proposal.pattern_id)
        if pattern.stage is Stage.CONFIRMED:
            change = adding.reword_pattern(app, tx, pattern.id, rest, TELEGRAM)
            return f"Reworded the rule. To take it back: /undo {change}"
    decisions.reword(app, tx, proposal_id, rest)
    return f"Reworded #{proposal_id}. It still needs your answer: /approve {proposal_id}"


def _show(app: App, tx: Tx, proposal_id: int, rest: str) -> None:
    outbox.send_card(tx, proposals.get(tx, proposal_id).id, unasked=False)


def _vote(helped: bool) -> Callable[[App, Tx, int, str], str]:
    def vote(app: App, tx: Tx, proposal_id: int, rest: str) -> str:
        pattern_id = proposals.get(tx, proposal_id).pattern_id
        if pattern_id is None:
            raise InputError(f"#{proposal_id} is not about a rule. /rules lists those.")
        curation.vote(app, tx, pattern_id, helped=helped)
        return f"Noted: #{proposal_id} {'helped' if helped else 'did not help'}."

    return vote


def _inbox(app: App, tx: ReadTx) -> str:
    lines = [f"#{p.id} {excerpt(p.title, 120)}" for p in proposals.inbox(tx)]
    return f"{_listing(lines)}\n\n/show ID gives the card." if lines else "The inbox is empty."


def _rules(app: App, tx: ReadTx) -> str:
    assessor, lines = Assessor(app, tx), []
    for pattern in patterns.at_stages(tx, [Stage.CONFIRMED]):
        number = "".join(
            f"#{p.id} " for p in proposals.about(tx, pattern.id, ProposalState.APPROVED)[-1:]
        )
        lines.append(f"{number}{excerpt(pattern.rule, 80)}\n{assessor.assess(pattern).headline()}")
    return _listing(lines) or "No rule has been approved yet."


def _guards(app: App, tx: Tx, rest: str) -> str:
    match rest.split():
        case []:
            lines = [
                f"#{g['id']} {g['kind']}, {g['state']}, "
                f"{counted(g['stopped'] + g['reminded'], 'time')}: {excerpt(g['rule'], 80)}"
                for g in listed(app, tx)
            ]
            return _listing(lines) or "No guard has been approved yet."
        case ["allow"]:
            return in_force.allow_once(app, tx)
        case ["resume"]:
            return in_force.resume(app, tx)
        case ["pause"]:
            return in_force.pause(app, tx, in_force.PAUSE_MINUTES)
        case ["pause", minutes] if re.fullmatch(r"\d{1,6}", minutes):
            return in_force.pause(app, tx, int(minutes))
    raise InputError("Nothing was changed. After /guards, give allow, pause MINUTES or resume.")


def _status(app: App, tx: ReadTx) -> str:
    stages = ", ".join(f"{count} {stage}" for stage, count in patterns.stage_counts(tx).items())
    read = f"{counted(messages.count(tx), 'turn')} read, {len(proposals.inbox(tx))} in the /inbox."
    return _listing([read, f"Patterns: {stages}.", *status.warnings(app, tx)])


def _listing(lines: list[str]) -> str:
    more = [f"…and {len(lines) - _LISTED} more."] if len(lines) > _LISTED else []
    return "\n".join(lines[:_LISTED] + more)


_ACTIONS: dict[str, Callable[[App, Tx, int, str], str | None]] = {
    "approve": _approve,
    "reject": _reject,
    "undo": _undo,
    "edit": _edit,
    "show": _show,
    "helped": _vote(True),
    "nothelped": _vote(False),
}
_REPORTS: dict[str, Callable[[App, Tx], str | None]] = {
    "inbox": _inbox,
    "rules": _rules,
    "status": _status,
    "review": request_review,
}
