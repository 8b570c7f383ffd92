"""The two kinds of proposal that workflows lead to: a new skill, and a better description."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypedDict

from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.app.inbox import Answer, Choice, FileNote, ProposalKind, Quote, View, unified_diff
from lessond.delivery import file_edits
from lessond.delivery.file_edits import FileEdit
from lessond.delivery.showing import about_to_change
from lessond.errors import InputError, LessondError
from lessond.lessons import workflows
from lessond.lessons.workflows import count_conversations
from lessond.scopes import Scope
from lessond.skills.drafting.placing import namesake, place
from lessond.store import conversations, journal, proposals
from lessond.store.database import ReadTx, Tx, local_day, stamp
from lessond.store.messages import Message
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import counted

SKILL = "skill"
DESCRIPTION = "description"

_CODEX = "Codex shows its model no descriptions, so ask for it by name there: ${name}."


class Written(TypedDict):
    """What both kinds store."""

    workflow: int
    name: str
    description: str
    read: list[list[str]]  # each message that the model was shown, as its agent and id
    lessons: list[int]  # and each pattern
    edits: list[FileEdit]  # of a draft, only while it is approved


class SkillDraft(Written):
    text: str
    body: str
    project: str | None  # the one in which all of its requests were made
    scope: Scope  # as approved


class Redescription(Written):
    findings: list[str]


class NewSkill:
    accepts = frozenset({"scope"})

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        draft = proposal.details_as(SkillDraft)
        workflow = workflows.get(tx, draft["workflow"])
        requests = workflow.requests if workflow else ()
        if proposal.state is ProposalState.APPROVED:
            files = tuple(_installed(Path(edit["path"])) for edit in draft["edits"])
            answers = [Answer("Installed", draft["scope"], _project(draft, draft["scope"]), files)]
            notes = [_usage(tx, draft["name"], requests, proposal.decided_at)]
        else:
            scopes = [Scope.PROJECT, Scope.GLOBAL] if draft["project"] else [Scope.GLOBAL]
            answers = [_answer(app, tx, draft, scope) for scope in scopes]
            notes = list(_remarks(app, tx, draft, requests))
        shown = next((file.path for file in answers[0].files), Path(draft["name"]))
        return View(
            heading="New skill",
            text=f"{draft['name']}: {draft['description']}",
            notes=tuple(notes),
            quotes=_quotes(requests),
            answers=tuple(answers),
            diff=unified_diff(shown, "", draft["text"]),
            preview=draft["body"].strip(),
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        draft = proposal.details_as(SkillDraft)
        scope = choice.scope or default_scope(draft["project"])
        if scope is not Scope.GLOBAL and not (scope is Scope.PROJECT and draft["project"]):
            raise InputError(f"Proposal {proposal.id} has no {scope} to go in. Use --scope global.")
        project = _project(draft, scope)
        if problem := _obstacle(app, tx, draft["name"], project):
            raise LessondError(f"Nothing was written: {problem}.")
        paths = place(app, tx, draft["name"], project).files
        edits = [file_edits.draft(app, path, None, draft["text"]) for path in paths]
        file_edits.plan(app, tx, proposal.id, edits)
        proposals.update(tx, proposal.id, details={**draft, "edits": edits, "scope": scope})
        _restart(app, tx, draft)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        workflows.update(tx, proposal.details_as(SkillDraft)["workflow"], declined=True)

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        draft = proposal.details_as(SkillDraft)
        journal.cancel(tx, proposal.id)
        # A copy that could not be written, or that the user has deleted, needs no undoing.
        present = [edit for edit in draft["edits"] if os.path.lexists(edit["path"])]
        file_edits.take_back(app, tx, proposal.id, present)
        proposals.update(tx, proposal.id, details={**draft, "edits": []})
        workflows.update(tx, draft["workflow"], declined=False, skill=None, since=None)


class BetterDescription:
    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        offer = proposal.details_as(Redescription)
        workflow = workflows.get(tx, offer["workflow"])
        requests = workflow.requests if workflow else ()
        notes = [*offer["findings"], *_codex(app, offer["name"])]
        if proposal.state is ProposalState.APPROVED:
            notes.append(_usage(tx, offer["name"], requests, proposal.decided_at))
        files = tuple(about_to_change(Path(edit["path"])) for edit in offer["edits"])
        return View(
            heading=f"A better description for {offer['name']}",
            text=offer["description"],
            notes=tuple(notes),
            quotes=_quotes(without_skill(tx, offer["name"], requests, None)),
            answers=(Answer("Apply", files=files),),
            diff=file_edits.diff(app, offer["edits"][:1]),
            attach_diff=True,
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        offer = proposal.details_as(Redescription)
        if stale := [edit["path"] for edit in offer["edits"] if file_edits.is_stale(app, edit)]:
            because = f"{stale[0]} has changed since. Nothing was written."
            proposals.withdraw(tx, proposal.id, because)
        else:
            file_edits.plan(app, tx, proposal.id, offer["edits"])
            _restart(app, tx, offer)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """The proposal's key keeps the same description from being questioned twice."""

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        if proposal.state is ProposalState.APPROVED:
            file_edits.take_back(app, tx, proposal.id, proposal.details_as(Written)["edits"])


KINDS: dict[str, ProposalKind] = {SKILL: NewSkill(), DESCRIPTION: BetterDescription()}


def default_scope(project: str | None) -> Scope:
    return Scope.PROJECT if project else Scope.GLOBAL


def without_skill(
    tx: ReadTx, name: str, requests: Sequence[Message], since: datetime | None
) -> list[Message]:
    """The requests in whose conversations the agent did not load this skill."""
    used = _uses(tx, name, since)
    return [
        request
        for request in requests
        if (request.agent, request.conversation) not in used and not (since and request.at <= since)
    ]


def _uses(tx: ReadTx, name: str, since: datetime | None) -> set[tuple[str, str]]:
    """The conversations in which a skill was loaded, whether or not the user spoke after that."""
    word = conversations.skill_word(name)
    days = conversations.mentions(tx, {word})[word]
    sql = "SELECT DISTINCT agent, conversation FROM turns WHERE skill = ? AND at >= ?"
    spoken = tx.select(sql, name, stamp(since) if since else "")
    first = local_day(since) if since else ""
    return {(day.agent, day.conversation) for day in days if day.date >= first} | set(spoken)


def _usage(tx: ReadTx, name: str, requests: Sequence[Message], since: datetime | None) -> str:
    anyway = count_conversations(without_skill(tx, name, requests, since))
    used = counted(len(_uses(tx, name, since)), "conversation")
    return f"Since approval: used in {used}. You spelled out the steps without it in {anyway}."


def _restart(app: App, tx: Tx, written: Written) -> None:
    """Count from now the conversations that go without the skill."""
    columns = {"skill": written["name"], "since": app.now(), "tried_at_count": 0}
    workflows.update(tx, written["workflow"], **columns)


def _project(draft: SkillDraft, scope: Scope) -> str | None:
    return draft["project"] if scope is Scope.PROJECT else None


def _obstacle(app: App, tx: ReadTx, name: str, project: str | None) -> str | None:
    if taken := namesake(app, tx, name, project):
        return f"{taken} exists already. Rename that, or reject this draft"
    if project and not (Path(project).is_absolute() and os.path.isdir(project)):
        return f"{project} is not on this machine. Use --scope global"
    if not place(app, tx, name, project).files:
        return "none of your agents has a folder for it there. Use --scope global"
    return None


def _answer(app: App, tx: ReadTx, draft: SkillDraft, scope: Scope) -> Answer:
    project = _project(draft, scope)
    problem = _obstacle(app, tx, draft["name"], project)
    files = tuple(
        FileNote(path, f"cannot be written: {problem}" if problem else ", ".join(agents) or None)
        for path, agents in place(app, tx, draft["name"], project).files.items()
    )
    return Answer("Only here" if project else "Everywhere", scope, project, files)


def _installed(path: Path) -> FileNote:
    return FileNote(path, "written" if os.path.isfile(path) else "not there")


def _remarks(app: App, tx: ReadTx, draft: SkillDraft, requests: Sequence[Message]) -> Iterator[str]:
    yield (
        f"You asked for this in {counted(count_conversations(requests), 'conversation')}. "
        "A model wrote it from your words and the commands that then ran, so read it first."
    )
    if draft["project"] and (left := place(app, tx, draft["name"], draft["project"]).left_out):
        yield f"In one project, it cannot reach {', '.join(left)}."
    yield from _codex(app, draft["name"])


def _codex(app: App, name: str) -> list[str]:
    return [_CODEX.format(name=name)] if AGENTS["codex"].installed(app.env) else []


def _quotes(requests: Sequence[Message]) -> tuple[Quote, ...]:
    """One for each conversation: the longest, which shows the most steps."""
    fullest = {(r.agent, r.conversation): r for r in sorted(requests, key=lambda r: len(r.text))}
    in_order = sorted(fullest.values(), key=lambda request: request.at)
    return tuple(Quote(r.at, r.agent, r.origin.project, r.text) for r in in_order)
