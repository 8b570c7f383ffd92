"""Finds a better description for a skill that agents do not load, and tests it.

The test is on the user's own requests, none of which the writer saw: some that should load the
skill, and the most similar that should not.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from lessond.app import App
from lessond.app.projects import Projects
from lessond.config.llm import Role
from lessond.lessons.policy import current_policy
from lessond.lessons.prompting import Hint
from lessond.skills.composite import ScoringOptions, score
from lessond.skills.drafting import checks
from lessond.skills.drafting.asking import ask
from lessond.skills.drafting.evidence import in_full, shortened
from lessond.skills.drafting.writing import LONGEST_DESCRIPTION, nearest
from lessond.skills.improve.repairs import with_entry
from lessond.skills.skill import Skill
from lessond.store.database import ReadTx, rows
from lessond.store.messages import Message
from lessond.text.display import as_rule, counted
from lessond.text.excerpts import both_ends
from lessond.text.words import words

_CONVERSATIONS = 12
_OTHER_REQUESTS = 12
_FEWEST_OTHERS = 3
_MESSAGES_WEIGHED = 1000
_BODY_SHOWN = 3000


@dataclass(frozen=True)
class Better:
    description: str
    read: tuple[Message, ...]  # what its writer was shown
    finding: str


class _Description(BaseModel):
    description: str = ""


class _Choices(BaseModel):
    loads: dict[int, Hint[str]] = {}


def redescribe(
    app: App,
    skill: Skill,
    requests: Sequence[Message],
    others: Mapping[str, str],
    options: ScoringOptions,
) -> Better | None:
    """Return a description that more of the right requests load, and no more of the wrong."""
    with app.store.read() as tx:
        each = {(r.agent, r.conversation): r for r in reversed(requests)}
        latest = [in_full(tx, r) for r in sorted(each.values(), key=lambda r: r.at)][
            -_CONVERSATIONS:
        ]
        wrong = _other_requests(app, tx, skill, requests)
    # The latest is held out, and every second one before it.
    right, shown = [r.text for r in latest[::-2]], latest[-2::-2]
    if not shown or len(wrong) < _FEWEST_OTHERS:
        return None
    rivals = nearest(others, [words(text) for text in (*right, *wrong)])
    rivals.pop(skill.name, None)

    def loads(description: str) -> tuple[int, int]:
        chosen = _chosen_for(app, skill.name, {**rivals, skill.name: description}, [*right, *wrong])
        return sum(text in chosen for text in right), sum(text in chosen for text in wrong)

    hits, slips = loads(skill.description)
    if hits == len(right):
        return None
    prompt = {
        "skill": skill.name,
        "description": skill.description,
        "body": both_ends(skill.body, _BODY_SHOWN),
        "requests": [request.text for request in shown],
        "other_skills": rivals,
    }
    new = as_rule(ask(app, Role.REFLECT, "describe", prompt, _Description).description)
    if not _is_fit(skill, new, options):
        return None
    new_hits, new_slips = loads(new)
    if new_hits <= hits or new_slips > slips:
        return None
    finding = (
        f"A model chose the skill for {new_hits} of {counted(len(right), 'request')} of yours that "
        f"should load it ({hits} with the present description), and for {new_slips} of "
        f"{len(wrong)} that should not ({slips}). The writer saw none of them."
    )
    return Better(new, tuple(shown), finding)


def _chosen_for(app: App, name: str, skills: Mapping[str, str], texts: list[str]) -> set[str]:
    # In an order that gives nothing away, and is the same for both descriptions.
    mixed = sorted(set(texts), key=lambda text: zlib.crc32(text.encode(errors="replace")))
    numbered = dict(enumerate(mixed, 1))
    prompt = {"skills": dict(sorted(skills.items())), "requests": numbered}
    loads = ask(app, Role.ACTOR, "choose", prompt, _Choices).loads
    return {text for number, text in numbered.items() if loads.get(number) == name}


def _other_requests(app: App, tx: ReadTx, skill: Skill, requests: Sequence[Message]) -> list[str]:
    """The messages most like the requests, from conversations that had no call for the skill."""
    found = rows(
        tx, "SELECT * FROM turns WHERE text != '' ORDER BY at DESC LIMIT ?", _MESSAGES_WEIGHED
    )
    recent = [Message.of(row, row["text"]) for row in found]
    related = [*requests, *(m for m in recent if m.origin.skill == skill.name)]
    talks = {(message.agent, message.conversation) for message in related}
    projects, policy = Projects(app), current_policy(app)
    texts = dict.fromkeys(
        shortened(message.text)
        for message in recent
        if (message.agent, message.conversation) not in talks
        and not (projects.ignores(message) or policy.forbids(message.text))
    )
    topic = words(" ".join([skill.description, *(request.text for request in requests)]))

    def likeness(text: str) -> float:
        return float(len(words(text) & topic) / (len(words(text)) + 1) ** 0.5)

    return sorted(texts, key=likeness, reverse=True)[:_OTHER_REQUESTS]


def _is_fit(skill: Skill, description: str, options: ScoringOptions) -> bool:
    def faults(each: Skill) -> int:
        return len(checks.hazards(score(each, options)))

    changed = skill.with_text(with_entry(skill, "description", description))
    return (
        0 < len(description) <= LONGEST_DESCRIPTION
        and changed.description == description
        and not any(checks.unsafe(description))
        and faults(changed) <= faults(skill)
    )
