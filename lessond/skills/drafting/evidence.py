"""What a draft may be made of: the user's words, the commands that then ran, and their lessons."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lessond.agents.actions import Command
from lessond.agents.discovery import LogFinder
from lessond.agents.records import FoundLog
from lessond.app import App
from lessond.app.history import history
from lessond.app.projects import Projects
from lessond.lessons.policy import current_policy
from lessond.lessons.prompting import known_lessons
from lessond.store.database import ReadTx, scalar
from lessond.store.messages import Message
from lessond.text.display import excerpt
from lessond.text.excerpts import both_ends, trimmed

_CONVERSATIONS = 8
_REQUESTS_EACH = 3
_COMMANDS_EACH = 12
_LESSONS = 10
_LONGEST_REQUEST = 800
_LONGEST_COMMAND = 240
_PASTE_SHOWN = 80
_TURNS_OF_WORK = 2  # the work often begins only after a "go ahead"

Talk = tuple[str, str]  # an agent, and its id for a conversation


@dataclass(frozen=True)
class Occasion:
    """One conversation in which the user asked for the job."""

    said: tuple[str, ...]
    ran: tuple[str, ...]


@dataclass(frozen=True)
class WorkflowEvidence:
    requests: tuple[Message, ...]
    occasions: tuple[Occasion, ...]
    lessons: dict[int, str]  # rules by pattern


def gather(app: App, requests: Sequence[Message]) -> WorkflowEvidence:
    """Collect the evidence from the latest conversations among a workflow's requests."""
    talks: dict[Talk, list[Message]] = defaultdict(list)
    for request in requests:
        talks[request.agent, request.conversation].append(request)
    chosen = dict(list(talks.items())[-_CONVERSATIONS:])
    logged, ran = _from_logs(app, chosen)
    with app.store.read() as tx:
        latest = {
            talk: _fullest([in_full(tx, each, logged.get(each.id, "")) for each in asked])
            for talk, asked in chosen.items()
        }
        lessons = _lessons(tx, Projects(app), talks)
    spread = Counter(_program(command) for each in ran.values() for command in _one_of_each(each))
    occasions = tuple(
        Occasion(tuple(request.text for request in asked), _likeliest(ran[talk], spread))
        for talk, asked in latest.items()
    )
    return WorkflowEvidence(
        tuple(r for asked in chosen.values() for r in asked), occasions, lessons
    )


def in_full(tx: ReadTx, request: Message, logged: str = "") -> Message:
    """The request with more of its text than the quote, if that is still stored or logged."""
    sql = "SELECT text FROM turns WHERE (agent, conversation, message) = (?, ?, ?)"
    text = shortened(scalar(tx, sql, request.agent, request.conversation, request.id) or logged)
    if request.text.rstrip("…")[:40] not in " ".join(text.split()):
        text = f"{text}\n{request.text}".strip()
    return replace(request, exchange=replace(request.exchange, text=text))


def shortened(text: str) -> str:
    return both_ends(trimmed(text, _PASTE_SHOWN), _LONGEST_REQUEST).strip()


def _fullest(requests: list[Message]) -> list[Message]:
    longest = sorted(requests, key=lambda request: -len(request.text))[:_REQUESTS_EACH]
    return [request for request in requests if request in longest]


def _from_logs(
    app: App, talks: Mapping[Talk, list[Message]]
) -> tuple[dict[str, str], dict[Talk, list[str]]]:
    """Read each request's text by its id, and the shell commands that ran soon after them."""
    texts: dict[str, str] = {}
    ran: dict[Talk, list[str]] = {talk: [] for talk in talks}
    turns_left, policy = Counter[Talk](), current_policy(app)
    for step in history(app, _logs_of(app, talks)):
        if (talk := (step.agent, step.conversation)) not in talks:
            continue
        if isinstance(step, Message):
            turns_left[talk] -= 1
            if any(request.id == step.id for request in talks[talk]):
                texts[step.id], turns_left[talk] = step.text, _TURNS_OF_WORK
        elif turns_left[talk] > 0 and isinstance(step.effect, Command) and not step.refused:
            command = step.effect.text
            ran[talk] += [] if policy.forbids(command) else [excerpt(command, _LONGEST_COMMAND)]
    return texts, ran


def _logs_of(app: App, talks: Iterable[Talk]) -> list[FoundLog]:
    """Most agents name a log for its conversation. For the others, all their logs are read."""
    logs, wanted = list(LogFinder(app.env, app.settings.logs.paths).all()), set()
    for agent, conversation in talks:
        own = [log for log in logs if log.agent in (agent, None)]
        named = [log for log in own if log.agent and Path(log.path).stem.endswith(conversation)]
        wanted.update(named or own)
    return [log for log in logs if log in wanted]


def _program(command: str) -> str:
    return " ".join(command.split()[:2])


def _one_of_each(commands: Iterable[str]) -> Iterable[str]:
    return {_program(command): command for command in commands}.values()


def _likeliest(commands: list[str], spread: Counter[str]) -> tuple[str, ...]:
    """Keep, in their order, the commands whose like ran in the most conversations."""
    distinct, earlier, rank = list(dict.fromkeys(commands)), Counter[str](), {}
    for command in distinct:
        earlier[_program(command)] += 1
        rank[command] = spread[_program(command)] / earlier[_program(command)]
    best = sorted(distinct, key=lambda command: -rank[command])[:_COMMANDS_EACH]
    return tuple(command for command in distinct if command in best)


def _lessons(tx: ReadTx, projects: Projects, talks: Iterable[Talk]) -> dict[int, str]:
    """The lessons that came up in most of these conversations, less those that were dropped."""
    wanted = set(talks)
    sql = "SELECT DISTINCT pattern_id, agent, conversation FROM sightings"
    shared = Counter(number for number, *talk in tx.select(sql) if tuple(talk) in wanted)
    live = [
        known.pattern
        for known in known_lessons(tx, projects)
        if known.pattern.id in shared and not (known.pattern.declined or known.pattern.retired_at)
    ]
    live.sort(key=lambda pattern: -shared[pattern.id])
    return {pattern.id: pattern.rule for pattern in live[:_LESSONS]}
