"""Have the model read a project's messages once, for lessons, memories and workflows.

The model must cite a message and the user's words for each finding. A finding whose words are not
in that message is dropped here, so that no count rests on the model's claim.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from lessond.config.llm import Role
from lessond.lessons.lesson import Lesson, subject_of, type_of
from lessond.lessons.own_rules import OwnRule
from lessond.lessons.prompting import (
    Hint,
    Known,
    compact,
    each_valid,
    instructions,
    keywords,
    most_relevant,
    parse_reply,
    usable_rule,
)
from lessond.lessons.workflows import Workflow
from lessond.llm.model import Model
from lessond.llm.replies import unusable
from lessond.scopes import Scope
from lessond.text.cues import Exchange, MessageKind
from lessond.text.display import estimate_tokens, excerpt
from lessond.text.excerpts import LONGEST_QUOTE, both_ends, quote_around, trimmed
from lessond.text.redaction import redact
from lessond.text.words import words

MESSAGES_TO_A_CALL = 120
TOKENS_TO_A_CALL = 9000  # of messages; the instructions and the context come on top

_LONGEST_MESSAGE = 1200
_PASTE_SHOWN = 80
_REPLY_BYTES = 200
_FEW_MESSAGES = 20  # with so little else to go by, more of the agent's reply is shown
_REPLY_BYTES_FOR_FEW = 400
# Context takes a share of what the messages do, between a floor and a ceiling.
_LESSON_TOKENS = (0.4, 600, 2500)
_RULE_TOKENS = (0.2, 300, 1500)
_WORKFLOW_TOKENS = (0.05, 150, 400)


@dataclass(frozen=True)
class Context:
    """What the model is shown beside the messages."""

    project: str | None = None
    lessons: Sequence[Known] = ()
    own_rules: Sequence[OwnRule] = ()
    guidance: str = ""  # from the learning rules file
    workflows: Sequence[Workflow] = ()


@dataclass(frozen=True)
class Citation:
    """A lesson that the model found, with the user's words that show it."""

    lesson: Lesson
    quote: str
    durable: bool
    same: Known | OwnRule | None = None
    against: Known | OwnRule | None = None


class CitedMemory(NamedTuple):
    sub: str
    name: str  # what the model would call it
    text: str
    local: bool  # it holds only in the project where it was said


class CitedWorkflow(NamedTuple):
    steps: str
    quote: str


@dataclass
class Understood:
    """What the model found in one message."""

    kind: MessageKind = MessageKind.NONE
    citations: list[Citation] = field(default_factory=list)
    memories: list[CitedMemory] = field(default_factory=list)
    workflows: list[CitedWorkflow] = field(default_factory=list)


class _Lesson(BaseModel):
    id: Hint[str] = None
    rule: Hint[str] = None
    scope: Hint[Scope] = None
    subject: Hint[list[str]] = None
    topic: Hint[str] = None
    against: Hint[str] = None
    said: list[Hint[tuple[int, str] | tuple[int, str, str | None]]]


class _Memory(BaseModel):
    number: int = Field(alias="from")
    quote: str
    sub: Literal["memory", "ontology"]  # how the agent should behave is a lesson instead
    key: str
    text: str
    local: bool = True


class _Workflow(BaseModel):
    id: Hint[str] = None
    steps: Hint[str] = None
    said: list[Hint[tuple[int, str] | tuple[int, str, str | None]]]


class _Reply(BaseModel):
    lessons: list[Any] | None = None
    memories: list[Any] | None = None
    workflows: Hint[list[Any]] = None
    kinds: Hint[dict[str, Hint[list[int]]]] = None


def read(
    model: Model, messages: Sequence[tuple[str, Exchange]], context: Context
) -> list[Understood]:
    """Read messages in one call. They come in order, each paired with its conversation."""
    shown = _shown(messages)
    size = estimate_tokens(compact(shown))
    topics = [words(text) for conversation in shown for _, _, text in conversation]
    lessons = most_relevant(
        context.lessons,
        topics,
        _share(size, *_LESSON_TOKENS),
        lambda known: known.pattern.rule,
        about=lambda known: known.about,
        merit=lambda known: known.merit(context.project),
    )
    own = most_relevant(context.own_rules, topics, _share(size, *_RULE_TOKENS), lambda r: r.text)
    jobs = most_relevant(
        context.workflows,
        topics,
        _share(size, *_WORKFLOW_TOKENS),
        lambda workflow: workflow.steps,
        merit=lambda workflow: workflow.conversations + 3 * workflow.is_settled,
    )
    steps = {workflow.name: workflow.steps for workflow in jobs}
    known = {lesson.name: lesson for lesson in lessons}
    rules = {f"R{number}": rule for number, rule in enumerate(own, 1)}
    prompt = {
        "project": (context.project or "").replace("\\", "/").rpartition("/")[2],
        "lessons": {name: lesson.pattern.rule for name, lesson in known.items()},
        "rules": {name: rule.text for name, rule in rules.items()},
        "workflows": steps,
        "conversations": shown,
    }
    system = instructions("read")
    if context.guidance:
        system += f"\nThe person's own notes on what to learn, to follow:\n{context.guidance}"
    reply = model.ask_parsed(Role.DETECT, system, compact(prompt), _parse)
    numbered = {number: message for number, (_, message) in enumerate(messages, 1)}
    return _verified(reply, numbered, {**known, **rules}, steps)


def tokens_for(message: Exchange) -> int:
    """About how much of a prompt this message takes."""
    return estimate_tokens(compact([100, _ending(message.previous, _REPLY_BYTES), _text(message)]))


def _shown(messages: Sequence[tuple[str, Exchange]]) -> list[list[tuple[int, str, str]]]:
    room = _REPLY_BYTES_FOR_FEW if len(messages) <= _FEW_MESSAGES else _REPLY_BYTES
    conversations = []
    for _, numbered in groupby(enumerate(messages, 1), lambda item: item[1][0]):
        lines, last_reply = [], ""
        for number, (_, message) in numbered:
            reply = message.previous if message.previous != last_reply else ""
            lines.append((number, _ending(reply, room), _text(message)))
            last_reply = message.previous
        conversations.append(lines)
    return conversations


def _text(message: Exchange) -> str:
    # Redacted before it is cut, since half a secret is no longer recognised.
    return both_ends(trimmed(redact(message.text), _PASTE_SHOWN), _LONGEST_MESSAGE).strip()


def _ending(reply: str, size: int) -> str:
    line = " ".join(redact(reply).split())
    return line.encode(errors="replace")[-size:].decode(errors="ignore")


def _share(size: int, share: float, floor: int, ceiling: int) -> int:
    return min(max(round(size * share), floor), ceiling)


def _parse(answer: str) -> _Reply:
    reply = parse_reply(answer, _Reply, "it has no lessons, memories or kinds")
    if reply.lessons and not any(each_valid(_Lesson, reply.lessons)):
        raise unusable("none of its lessons cites a message")
    return reply


def _verified(
    reply: _Reply,
    messages: Mapping[int, Exchange],
    named: Mapping[str, Known | OwnRule],
    known_steps: Mapping[str, str],
) -> list[Understood]:
    texts = {number: message.text for number, message in messages.items()}
    found = {number: Understood() for number in texts}
    for kind in reversed(MessageKind):
        for number in found.keys() & ((reply.kinds or {}).get(kind) or ()):
            found[number].kind = kind
    for reported in each_valid(_Lesson, reply.lessons):
        for number, citation in _citations(reported, texts, named):
            found[number].citations.append(citation)
    for memory in each_valid(_Memory, reply.memories):
        text, message = usable_rule(memory.text), messages.get(memory.number, Exchange(""))
        # Words copied from the agent's reply may be what it had recalled.
        is_own = quote_around(message.text, memory.quote) and memory.quote not in message.previous
        if text and is_own:
            cited = CitedMemory(memory.sub, redact(memory.key), text, memory.local)
            found[memory.number].memories.append(cited)
    for workflow in each_valid(_Workflow, reply.workflows):
        steps = known_steps.get(workflow.id or "") or usable_rule(workflow.steps)
        for number, claimed, *_ in filter(None, workflow.said):
            if steps and (quote := _quote_onwards(texts.get(number, ""), claimed)):
                found[number].workflows.append(CitedWorkflow(steps, quote))
    return list(found.values())


def _quote_onwards(text: str, claimed: str) -> str | None:
    """The sentence with these words and what follows it, since steps take several."""
    if not (sentence := quote_around(text, claimed)):
        return None
    typed = " ".join(trimmed(text, paste_kept=0).split())
    start = 0 if len(typed) <= LONGEST_QUOTE else typed.find(sentence)
    return sentence if start < 0 else excerpt(typed[start:], LONGEST_QUOTE)


def _citations(
    reported: _Lesson, texts: Mapping[int, str], named: Mapping[str, Known | OwnRule]
) -> Iterator[tuple[int, Citation]]:
    same, against = named.get(reported.id or ""), named.get(reported.against or "")
    topic, scope = keywords((reported.topic or "").split(), 6), reported.scope
    if same and same is not against:
        rule = same.pattern.rule if isinstance(same, Known) else same.text
    else:
        same, rule = None, usable_rule(reported.rule)
    subject = subject_of(rule) if reported.subject is None else keywords(reported.subject, 4)
    if isinstance(same, Known):
        subject, topic = same.pattern.subject, tuple(same.keywords.split())
        scope = same.pattern.meant_for
    for number, claimed, *strength in filter(None, reported.said):
        if rule and (quote := quote_around(texts.get(number, ""), claimed)):
            firm = strength == ["firm"]
            lesson = Lesson(rule, firm, type_of(rule, scope), scope, subject, topic)
            yield number, Citation(lesson, quote, firm or strength == ["lasting"], same, against)
