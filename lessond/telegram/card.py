"""A proposal as a Telegram message."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from lessond.app import App
from lessond.app.inbox import Answer, View
from lessond.app.projects import Projects
from lessond.scopes import Scope
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import excerpt, visible

_MAX_UNITS = 4096
_QUOTES = 3
_FILES = 6
_NOTES = 12


@dataclass(frozen=True)
class Card:
    html: str
    buttons: tuple[tuple[str, str], ...]  # label and callback data
    scope: Scope | None  # what a plain "yes" means


@dataclass(frozen=True)
class _Span:
    text: str
    tag: str = ""
    whole: bool = False  # never shortened to make room


def render(app: App, proposal: Proposal, view: View) -> Card:
    lines = list(_lines(app, proposal, view))
    for limit in (300, 160, 80, 40, 20):
        clipped = [[_clipped(span, limit) for span in line] for line in lines]
        if _units("\n".join(" ".join(s.text for s in line) for line in clipped)) <= _MAX_UNITS:
            break
    html = "\n".join(" ".join(map(_marked_up, line)) for line in clipped)
    if proposal.state is not ProposalState.OPEN:
        return Card(html, (), None)
    buttons = [(a.label, f"approve {proposal.id} {a.scope or ''}".strip()) for a in _in_order(view)]
    return Card(html, (*buttons, (view.refusal, f"reject {proposal.id}")), view.answers[0].scope)


def bare(proposal: Proposal) -> Card:
    """Make a card from the title alone, for a closed proposal whose details cannot be read."""
    heading = _Span(f"#{proposal.id} · {proposal.state.capitalize()}", "b")
    return Card(f"{_marked_up(heading)}\n{_marked_up(_Span(plain(proposal.title, 300)))}", (), None)


def plain(text: str, limit: int = _MAX_UNITS) -> str:
    """Text for a message with no markup, cut to fit."""
    text = visible(text)
    if _units(text) <= limit:
        return text
    return text.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def _units(text: str) -> int:
    """Telegram's limits are safe to count in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def _in_order(view: View) -> list[Answer]:
    """Order the answers alike on every card, so that a tap made from habit is safe."""
    return sorted(view.answers, key=lambda answer: answer.scope is not Scope.GLOBAL)


def _lines(app: App, proposal: Proposal, view: View) -> Iterator[list[_Span]]:
    yield [_Span(f"#{proposal.id} · {view.heading}", "b")]
    yield [_Span(plain(view.text, 1200), "blockquote", whole=True)]
    if view.preview:
        yield [_Span(plain(view.preview, 2000), "pre", whole=True)]
    yield from ([_Span(note)] for note in view.notes[:_NOTES])
    if more := len(view.notes[_NOTES:]):
        yield [_Span(f"…and {more} more: lessond show {proposal.id}")]
    projects = Projects(app)
    for quote in [q for q in view.quotes if not projects.is_ignored(q.project)][-_QUOTES:]:
        day = quote.at.astimezone().date().isoformat()
        yield [_Span(f"{day}, {quote.agent}:"), _Span(f"“{quote.text}”", "i")]
    if proposal.state is ProposalState.OPEN:
        for answer in _in_order(view):
            yield []
            yield from _answer(app, answer)
        meaning = f" (for “{view.answers[0].label}”)" if view.answers[1:] else ""
        yield []
        yield [_Span(f"Tap, or reply yes{meaning} or no.", whole=True)]
        return
    yield []
    if proposal.withdrawn_because:
        yield [_Span("Withdrawn:", "b"), _Span(proposal.withdrawn_because)]
        return
    decided = f"{proposal.state.capitalize()} by {proposal.decided_by}."
    yield [
        _Span(decided, "b", whole=True),
        _Span(f"To take it back: /undo {proposal.id}", whole=True),
    ]
    if proposal.state is ProposalState.APPROVED:
        yield from _answer(app, view.answers[0])


def _answer(app: App, answer: Answer) -> Iterator[list[_Span]]:
    where = (
        [_Span(f"in {answer.scope}"), _Span(app.short(answer.place), "code")]
        if answer.place
        else []
    )
    yield [_Span(answer.label, "b"), *where]
    for file in answer.files[:_FILES]:
        note = [_Span(f"({file.note})")] if file.note else []
        yield [_Span("•"), _Span(app.short(file.path), "code"), *note]
    if more := len(answer.files[_FILES:]):
        yield [_Span(f"• and {more} more")]


def _clipped(span: _Span, limit: int) -> _Span:
    return span if span.whole else _Span(excerpt(visible(span.text), limit), span.tag)


def _marked_up(span: _Span) -> str:
    text = escape(span.text, quote=False)
    return f"<{span.tag}>{text}</{span.tag}>" if span.tag else text
