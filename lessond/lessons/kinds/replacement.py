"""The `replace` proposal: put a lesson in place of the user's own sentence that it contradicts."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from lessond.app import App
from lessond.app.inbox import Answer, Choice, FileNote, View, unified_diff
from lessond.delivery import deliveries, showing
from lessond.delivery.writing import text_of
from lessond.errors import LessondError
from lessond.lessons import destinations, patterns, rules, sightings
from lessond.lessons.destinations import files_for, is_said_of_all_projects
from lessond.lessons.kinds.adoption import Adoption, pattern_of, said_how_often
from lessond.lessons.own_rules import own_rules, sentences_in
from lessond.lessons.patterns import OwnLine, Pattern
from lessond.lessons.stage_changes import replaced_by
from lessond.scopes import EVERYWHERE, Reach, Scope
from lessond.store import journal, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.journal import Write
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.files import decode, encode_like
from lessond.text.similarity import Relation


class _Swap(TypedDict):
    """One file's part in an approved replacement, which is all that undo needs."""

    path: str
    old: str  # exactly as it stood
    new: str
    nth: int  # how often the new rule's words occur before that place


class _Details(rules.AdoptionDetails):
    line: OwnLine  # as it was before the approval
    swaps: list[_Swap]


class Replacement(Adoption):
    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        pattern, line = pattern_of(tx, proposal), _line(tx, proposal)
        heading = f"Replace a rule of your own, {said_how_often(tx, pattern)}"
        quotes = destinations.quotes(tx, pattern.id)
        if line is None:
            return View(heading, pattern.rule, quotes=quotes)
        done = {Path(swap["path"]): swap for swap in _swaps(proposal)}
        paths, diff = list(done) or _files_with(app, line), ""
        for path in paths:
            with suppress(OSError, UnicodeError, LessondError):
                text = text_of(path)
                if done:
                    diff += unified_diff(path, _put_back(text, proposal, done[path]), text)
                else:
                    diff += unified_diff(path, text, _replaced(text, path, line, pattern.rule)[0])
        if done:
            written = deliveries.of_pattern(tx, pattern.id)
            further = [delivery.destination for delivery in written]
            files = (*map(FileNote, paths), *showing.outcomes(written))
        else:
            reach = _reach(tx, pattern, line)
            further = files_for(app, tx, pattern, reach, said_in=paths)
            files = (*map(showing.about_to_change, paths), *showing.to_change(further))
        diff += showing.preview(further, pattern.rule, [], done=bool(done))
        answers = (Answer("Replace", files=files),)
        notes = (f"In place of: {line.text}", *showing.remarks(further, for_team=False))
        return View(heading, pattern.rule, notes, quotes, answers, "Keep mine", diff)

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        pattern, line = pattern_of(tx, proposal), _line(tx, proposal)
        assert line
        swaps, written = [], []
        for path in _files_with(app, line):
            before = _contents(path)
            text, swap = _replaced(decode(before), path, line, pattern.rule)
            journal.plan(tx, Write(path, before, encode_like(before, text)), proposal.id)
            swaps.append(swap)
            at = len(text) - len(text.split(swap["new"], swap["nth"] + 1)[-1]) - len(swap["new"])
            written += [span.text for span in sentences_in(text) if span.end > at][:1]

        reach = _reach(tx, pattern, line)
        displaced = replaced_by(tx, pattern, reach)
        # Of a rule with several sentences, the first is the one that is tracked.
        now_says = line._replace(text=next(iter(written), pattern.rule), relation=Relation.SAME)
        patterns.update(tx, pattern.id, own_line=now_says)
        rules.confirm(app, tx, pattern.id, reach, cause)
        snapshots = [rules.retire(app, tx, rule, f"reversed: {cause}") for rule in displaced]
        details = _Details(replaced=snapshots, line=line, swaps=swaps)
        proposals.update(tx, proposal.id, details=details)

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        if proposal.state is ProposalState.APPROVED and (line := _line(tx, proposal)):
            unmade = journal.cancel(tx, proposal.id)
            for swap in _swaps(proposal):
                if (path := Path(swap["path"])) not in unmade:
                    before = _contents(path)
                    text = _put_back(decode(before), proposal, swap)
                    write = Write(path, before, encode_like(before, text))
                    journal.plan(tx, write, proposal.id)
            patterns.update(tx, pattern_of(tx, proposal).id, own_line=line)
        super().undo(app, tx, proposal, cause)


def _line(tx: ReadTx, proposal: Proposal) -> OwnLine | None:
    if proposal.state is not ProposalState.APPROVED:
        return pattern_of(tx, proposal).own_line
    path, text, project, _ = proposal.details_as(_Details)["line"]
    return OwnLine(path, text, project, Relation.OPPOSITE)


def _swaps(proposal: Proposal) -> list[_Swap]:
    approved = proposal.state is ProposalState.APPROVED
    return proposal.details_as(_Details)["swaps"] if approved else []


def _reach(tx: ReadTx, pattern: Pattern, line: OwnLine) -> Reach:
    """Said of all projects, it must reach further than one project's line does."""
    seen = sightings.of_pattern(tx, pattern.id).values()
    is_wider = not line.project or any(map(is_said_of_all_projects, seen))
    return EVERYWHERE if is_wider else Reach(Scope.PROJECT, line.project)


def _files_with(app: App, line: OwnLine) -> list[Path]:
    """List every file that has this sentence. People copy one into several agents' files."""
    copies = (
        rule.path
        for rule in own_rules(app.env, line.project)
        if (rule.text, rule.project) == (line.text, line.project)
    )
    return list(map(Path, dict.fromkeys([line.path, *copies])))


def _contents(path: Path) -> bytes:
    try:
        return journal.contents(path) or b""
    except OSError as error:
        raise LessondError(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from error


def _replaced(text: str, path: Path, line: OwnLine, rule: str) -> tuple[str, _Swap]:
    for span in sentences_in(text):
        if span.text == line.text:
            head, old, tail = text[: span.start], text[span.start : span.end], text[span.end :]
            new = _fitted(rule, tail)
            return f"{head}{new}{tail}", _Swap(
                path=str(path), old=old, new=new, nth=head.count(new)
            )
    raise LessondError(f"{path} no longer says “{line.text}” Nothing was changed.")


def _fitted(rule: str, tail: str) -> str:
    """A rule that takes the place of half a sentence gives up its full stop."""
    return rule.rstrip(".。") if tail.startswith(tuple(",;，；")) else rule


def _put_back(text: str, proposal: Proposal, swap: _Swap) -> str:
    """Restore the old sentence, and keep whatever else has changed in the file."""
    *before, after = text.split(swap["new"], swap["nth"] + 1)
    if len(before) <= swap["nth"]:
        raise LessondError(
            f"You have since edited that line of {swap['path']}, so nothing was changed. "
            f"Before proposal {proposal.id} it read: {swap['old']}"
        )
    return f"{swap['new'].join(before)}{swap['old']}{after}"
