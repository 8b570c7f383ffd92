"""A lesson that contradicts a sentence of the user's own files asks to take its place."""

from contextlib import suppress
from pathlib import Path

from lessond.errors import LessondError
from lessond.handlers import rules
from lessond.handlers.app import App
from lessond.handlers.delivery import text_of
from lessond.handlers.kinds import rule_files
from lessond.handlers.kinds.adoption import Adoption, pattern_of, said_how_often
from lessond.handlers.kinds.view import Answer, Choice, FileNote, View, unified_diff
from lessond.handlers.staging import replaced_by
from lessond.learning.scopes import EVERYWHERE, Reach
from lessond.learning.signals import Relation, Scope
from lessond.lessons.own_rules import sentences_in
from lessond.store import journal, patterns, proposals
from lessond.store.database import Tx
from lessond.store.patterns import OwnLine
from lessond.store.proposals import Proposal, State
from lessond.textfile import Encoding


class Replacement(Adoption):
    """Once approved, its details hold the `line` as it was linked, and its exact `old` text."""

    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: Tx, proposal: Proposal) -> View:
        pattern, line = pattern_of(tx, proposal), _line(tx, proposal)
        heading = f"Replace a rule of your own, {said_how_often(tx, pattern)}"
        quotes = rule_files.quotes(tx, pattern.id)
        if line is None:
            return View(heading, pattern.rule, quotes=quotes)
        path, diff = Path(line.path), ""
        with suppress(OSError, UnicodeError, LessondError):
            text = text_of(path)
            if proposal.state is State.APPROVED:
                diff = unified_diff(path, _put_back(text, proposal, path), text)
            else:
                diff = unified_diff(path, text, _replaced(text, line, pattern.rule)[0])
        file = rule_files.about_to_change(path) if proposal.state is State.OPEN else FileNote(path)
        notes = (f"In place of, in {app.short(path)}: {line.text}",)
        answers = (Answer("Replace", files=(file,)),)
        return View(heading, pattern.rule, notes, quotes, answers, "Keep mine", diff)

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        pattern, line = pattern_of(tx, proposal), _line(tx, proposal)
        assert line
        path = Path(line.path)
        before = _contents(path)
        text, old, nth = _replaced(Encoding.of(before).decode(before), line, pattern.rule)
        journal.plan(tx, journal.Write(path, before, Encoding.of(before).encode(text)), proposal.id)

        reach = Reach(Scope.PROJECT, line.project) if line.project else EVERYWHERE
        displaced = replaced_by(tx, pattern, reach)
        # A rule of several sentences is followed by its first.
        first = next(sentences_in(f"- {pattern.rule}"), None)
        now_says = line._replace(text=first.text if first else pattern.rule, relation=Relation.SAME)
        patterns.update(tx, pattern.id, own_line=now_says)
        rules.confirm(app, tx, pattern.id, reach, cause)
        snapshots = [rules.retire(app, tx, rule, f"reversed: {cause}") for rule in displaced]
        details = {"replaced": snapshots, "line": line, "old": old, "nth": nth}
        proposals.update(tx, proposal.id, details=details)

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        if proposal.state is State.APPROVED and (line := _line(tx, proposal)):
            path = Path(line.path)
            if path not in journal.cancel(tx, proposal.id):
                before = _contents(path)
                text = _put_back(Encoding.of(before).decode(before), proposal, path)
                write = journal.Write(path, before, Encoding.of(before).encode(text))
                journal.plan(tx, write, proposal.id)
            patterns.update(tx, pattern_of(tx, proposal).id, own_line=line)
        super().undo(app, tx, proposal, cause)


def _line(tx: Tx, proposal: Proposal) -> OwnLine | None:
    if proposal.state is not State.APPROVED:
        return pattern_of(tx, proposal).own_line
    path, text, project, _ = proposal.details["line"]
    return OwnLine(path, text, project, Relation.OPPOSITE)


def _contents(path: Path) -> bytes:
    try:
        return journal.contents(path) or b""
    except OSError as error:
        raise LessondError(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from error


def _replaced(text: str, line: OwnLine, rule: str) -> tuple[str, str, int]:
    """The new text, what went from it, and how often the rule's words occur before that place."""
    for span in sentences_in(text):
        if span.text == line.text:
            head, tail = text[: span.start], text[span.end :]
            return f"{head}{rule}{tail}", text[span.start : span.end], head.count(rule)
    raise LessondError(f"{line.path} no longer says “{line.text}” Nothing was changed.")


def _put_back(text: str, proposal: Proposal, path: Path) -> str:
    """Whatever else has changed in the file stays."""
    *before, after = text.split(proposal.title, proposal.details["nth"] + 1)
    if len(before) <= proposal.details["nth"]:
        raise LessondError(
            f"You have since edited that line of {path}, so nothing was changed. "
            f"Before proposal {proposal.id} it read: {proposal.details['old']}"
        )
    return f"{proposal.title.join(before)}{proposal.details['old']}{after}"
