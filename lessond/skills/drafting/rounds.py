"""A round of drafting: group the new workflows, then write for those that have recurred.

Lessons come first, so a round stops while much of the day's budget is left, and keeps few
proposals in the inbox.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from lessond.agents.agent import is_managed
from lessond.app import App
from lessond.app.projects import Projects
from lessond.config.llm import Budget, Role
from lessond.delivery import file_edits
from lessond.errors import InputError
from lessond.lessons import workflows
from lessond.lessons.prompting import Hint, each_valid, most_relevant, usable_rule
from lessond.lessons.workflows import Workflow, count_conversations
from lessond.llm.errors import BadReplyError, ModelError
from lessond.log import log
from lessond.skills.drafting import kinds
from lessond.skills.drafting.asking import ask
from lessond.skills.drafting.describing import redescribe
from lessond.skills.drafting.evidence import gather
from lessond.skills.drafting.writing import write
from lessond.skills.improve.repairs import with_entry
from lessond.skills.installed import skill_roots, sync_skills
from lessond.skills.scoring import scoring_options
from lessond.skills.skill import MAX_BYTES, Skill
from lessond.store import erasure, journal, proposals, skills
from lessond.store.messages import Message
from lessond.text.files import decode, read_text
from lessond.text.words import words

DRAFTED_AT = 3  # conversations
REDESCRIBED_AT = 2  # conversations without the skill
MOST_OPEN = 5

_SHARE_KEPT_FOR_LESSONS = 0.3  # of the day's tokens
_TOKENS_TO_GROUP = 4000
_URGENCY = -1  # a lesson's card is sent first


class _Group(BaseModel):
    ids: list[str]
    steps: Hint[str] = None


class _Groups(BaseModel):
    groups: Hint[list[Any]] = None


def run(app: App) -> None:
    """Do what is due. What the model cannot answer now waits for the next round."""
    try:
        if _has_budget(app):
            _group(app)
        if not any(w.conversations >= DRAFTED_AT or w.skill for w in _workflows(app)):
            return
        sync_skills(app, skill_roots(app))
        for write_for in (_draft, _redescribe):
            seen = set[int]()
            # Loaded each time, since the work on one workflow can change another.
            while left := [w for w in _workflows(app) if w.compared and w.id not in seen]:
                if not _has_budget(app) or _waiting(app) >= MOST_OPEN:
                    return
                seen |= {w.id for w in left if not (w.skill or w.conversations >= DRAFTED_AT)}
                workflow = max(left, key=lambda w: w.conversations)
                seen.add(workflow.id)
                write_for(app, workflow)
    except ModelError as error:
        log.info("drafting skills will resume", why=str(error))


def _group(app: App) -> None:
    """Join the workflows that separate readings have worded differently."""
    found = _workflows(app)
    new = [workflow for workflow in found if not workflow.compared]
    if not new or count_conversations(r for w in found for r in w.requests) < DRAFTED_AT:
        return
    topics = [words(workflow.steps) for workflow in new]
    shown = most_relevant(
        found, topics, _TOKENS_TO_GROUP, lambda w: w.steps, merit=lambda w: 9 * w.is_settled
    )
    prompt = {"workflows": {w.name: {"steps": w.steps, "seen": w.conversations} for w in shown}}
    reply, buried = _Groups(), _tombstones(app)
    with suppress(BadReplyError):
        reply = ask(app, Role.DETECT, "group", prompt, _Groups) if shown[1:] else reply
    with app.store.write() as tx:
        if erasure.tombstones(tx) != buried:
            return
        named = {w.name: w for w in workflows.every(tx) if w.name in prompt["workflows"]}
        for workflow in named.values():
            workflows.update(tx, workflow.id, compared=True)
        for group in each_valid(_Group, reply.groups):
            members = [named.pop(name) for name in group.ids if name in named]
            members.sort(key=lambda w: (w.is_settled, w.tried_at_count), reverse=True)
            for other in members[1:]:
                if not other.is_settled:
                    workflows.merge(tx, other.id, into=members[0].id)
            if members and not members[0].is_settled and (steps := usable_rule(group.steps)):
                workflows.update(tx, members[0].id, steps=steps)


def _draft(app: App, workflow: Workflow) -> None:
    count = workflow.conversations
    if workflow.proposal_id or workflow.declined or count < DRAFTED_AT:
        return
    installed = _installed(app, workflow.requests)
    if workflow.skill in installed or (not workflow.skill and count < 2 * workflow.tried_at_count):
        return
    buried, offered = _tombstones(app), _offered(app, workflow)
    evidence = gather(app, workflow.requests)
    others = {name: draft["description"] for name, draft in offered.items()}
    others |= {name: copies[0].description for name, copies in installed.items()}
    written = None
    with suppress(BadReplyError):
        written = write(app, workflow.steps, evidence, others, scoring_options(app))
    with app.store.write() as tx:
        current = workflows.get(tx, workflow.id)
        if erasure.tombstones(tx) != buried or not current or current.proposal_id:
            return
        workflows.update(tx, workflow.id, tried_at_count=0 if written else count, skill=None)
        if isinstance(written, Skill):
            draft = kinds.SkillDraft(
                **_written(workflow, written.name, written.description, evidence.requests),
                text=written.text,
                body=written.body,
                project=(project := _only_project(workflow.requests)),
                scope=kinds.default_scope(project),
            )
            draft["lessons"] = list(evidence.lessons)
            title = f"Install the skill {written.name}, asked for in {count} conversations"
            number = proposals.add(
                tx, kinds.SKILL, title, app.now(), details=draft, urgency=_URGENCY
            )
            workflows.update(tx, workflow.id, proposal_id=number)
        elif written and written.name in offered:
            workflows.merge(tx, workflow.id, into=offered[written.name]["workflow"])
        elif written:
            workflows.update(tx, workflow.id, skill=written.name)


def _redescribe(app: App, workflow: Workflow) -> None:
    if not (name := workflow.skill):
        return
    with app.store.read() as tx:
        missed = kinds.without_skill(tx, name, workflow.requests, workflow.since)
    # No description would have helped in Codex, which shows its model none.
    count = count_conversations(request for request in missed if request.agent != "codex")
    if count < max(REDESCRIBED_AT, 2 * workflow.tried_at_count):
        return
    installed = _installed(app, missed)
    own = [skill for skill in installed.get(name, ()) if _is_for_us_to_describe(skill)]
    if not own:
        return
    copies = [skill for skill in own if skill.description == own[0].description]
    key = "description:" + erasure.tombstone("project", f"{own[0].path} {own[0].description}")[:32]
    with app.store.read() as tx:
        if proposals.was_asked(tx, key):
            return
    others = {other: found[0].description for other, found in installed.items()}
    buried, better = _tombstones(app), None
    with suppress(BadReplyError):
        better = redescribe(app, own[0], workflow.requests, others, scoring_options(app))
    with app.store.write() as tx:
        workflows.update(tx, workflow.id, tried_at_count=count)
        if not better or erasure.tombstones(tx) != buried:
            return
        missing = f"You spelled out its steps in {count} conversations that did not load it."
        offer = kinds.Redescription(
            **_written(workflow, name, better.description, better.read),
            findings=[missing, better.finding],
        )
        offer["edits"] = [_with_description(app, s.path, better.description) for s in copies]
        title = f"Describe {name} so that agents load it"
        proposals.add(
            tx, kinds.DESCRIPTION, title, app.now(), details=offer, key=key, urgency=_URGENCY
        )


def _written(
    workflow: Workflow, name: str, description: str, read: Sequence[Message]
) -> kinds.Written:
    sources = [[message.agent, message.id] for message in read]
    return kinds.Written(
        workflow=workflow.id, name=name, description=description, read=sources, lessons=[], edits=[]
    )


def _with_description(app: App, path: Path, description: str) -> file_edits.FileEdit:
    before = journal.contents(path)
    skill = Skill(path, decode(before or b"").replace("\r\n", "\n"))
    return file_edits.draft(app, path, before, with_entry(skill, "description", description))


def _is_for_us_to_describe(skill: Skill) -> bool:
    """A plugin's next update would undo the change, and some skills load only when named."""
    by_name_only = skill.frontmatter.string("disable-model-invocation").lower() == "true"
    return skill.frontmatter.valid and not (is_managed(skill.path) or by_name_only)


def _installed(app: App, requests: Sequence[Message]) -> dict[str, list[Skill]]:
    """The skills that an agent had where these requests were made, with all copies of each."""
    places = {None, *(request.origin.project for request in requests)}
    with app.store.read() as tx:
        listed = [skill for skill in skills.every(tx) if skill.project in places]
    found: dict[str, list[Skill]] = {}
    for each in listed:
        with suppress(InputError):
            skill = Skill(each.path, read_text(each.path, MAX_BYTES))
            found.setdefault(each.name, []).append(skill)
    return found


def _offered(app: App, workflow: Workflow) -> dict[str, kinds.SkillDraft]:
    """The earlier drafts that could serve this workflow too, whatever became of them."""
    places = {None, *(request.origin.project for request in workflow.requests)}
    with app.store.read() as tx:
        numbers = filter(None, (w.proposal_id for w in workflows.every(tx, Projects(app))))
        drafts = [proposals.get(tx, number).details_as(kinds.SkillDraft) for number in numbers]
    return {draft["name"]: draft for draft in drafts if draft["project"] in places}


def _only_project(requests: Sequence[Message]) -> str | None:
    places = {request.origin.project for request in requests}
    return places.pop() if len(places) == 1 else None


def _workflows(app: App) -> list[Workflow]:
    with app.store.read() as tx:
        return workflows.every(tx, Projects(app))


def _tombstones(app: App) -> dict[str, datetime]:
    """If these change during a call, its answer may hold what the user has just had forgotten."""
    with app.store.read() as tx:
        return erasure.tombstones(tx)


def _waiting(app: App) -> int:
    with app.store.read() as tx:
        return sum(proposal.kind in kinds.KINDS for proposal in proposals.inbox(tx))


def _has_budget(app: App) -> bool:
    assert app.model
    kept = app.model.settings.daily_tokens * _SHARE_KEPT_FOR_LESSONS
    return app.model.remaining(Budget.DAILY) > kept
