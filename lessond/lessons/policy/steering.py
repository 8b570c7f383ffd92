"""The settings of a learning rules file, and how they change the reading of a message."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice

from lessond.lessons.lesson import Lesson, Reading, lesson_from
from lessond.lessons.policy.phrases import Occurrence, Phrase, Topic, content_words, folded
from lessond.scopes import Scope
from lessond.text.cues import Exchange, MessageKind

_TRIGGERED_CONFIDENCE = 0.9
_MOST_OCCURRENCES = 20  # a message with more is a paste, and not worth the time
_LONGEST_GUIDANCE_LIST = 600
_PASTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
# What may stand between the start of a clause and an order: "so please never…", not "it never…".
_CLAUSE_OPENING = re.compile(
    r"(?:^|[,:;(、—-])\s*+"
    r"(?:(?:and|but|so|also|please|just|as|like|(?:you|we) (?:should|must))\s++"
    r"|[请你都要]|以后)*+$",
    re.IGNORECASE,
)


class StandingAnswer(StrEnum):
    ALWAYS = "always"
    HERE = "here"
    NO = "no"


class Steer(StrEnum):
    LOG = "log"
    PRIORITY = "priority"
    PROMOTE = "promote"
    SCOPE = "scope"


@dataclass(frozen=True, slots=True)
class Trigger:
    """A distinctive phrase makes a lesson; an everyday one only acts on a lesson already found."""

    phrase: Phrase
    actions: frozenset[Steer]

    def apply(self, text: str, reading: Reading) -> Reading:
        for found in islice(self.phrase.occurrences(text), _MOST_OCCURRENCES):
            if self.phrase.distinctive:
                if wording := self._wording(found):
                    return self._force(reading, wording)
            elif reading.lesson and _concerns(found, reading.lesson):
                is_order = reading.durable and bool(_CLAUSE_OPENING.search(folded(found.before)))
                reading = replace(reading, lesson=self._act(reading.lesson, may_stand=is_order))
        return reading

    def _wording(self, found: Occurrence) -> str:
        """The rule that the user stated, or nothing if they only mentioned the phrase."""
        if not self.phrase.open_ended:
            wording = (found.before + found.phrase).strip() if found.before else found.sentence
        elif len(self.phrase.parts) == 1 or not found.sequel:
            wording = found.sequel
        else:
            wording = found.sentence
        is_question = wording.endswith(("?", "？")) or found.after.startswith(("?", "？"))
        says_something = content_words(wording) - content_words(self.phrase.text)
        return wording if says_something and not is_question else ""

    def _force(self, reading: Reading, wording: str) -> Reading:
        return replace(
            reading,
            kind=reading.kind if reading.kind.is_signal else MessageKind.PREFERENCE,
            durable=True,
            confidence=max(reading.confidence, _TRIGGERED_CONFIDENCE),
            lesson=self._act(_own_lesson(reading, wording) or lesson_from(wording), may_stand=True),
        )

    def _act(self, lesson: Lesson, *, may_stand: bool) -> Lesson:
        if may_stand and self.actions & {Steer.PRIORITY, Steer.PROMOTE}:
            lesson = replace(lesson, standing=True)
        if Steer.SCOPE in self.actions:
            lesson = replace(lesson, scope=Scope.PROJECT)
        return lesson


@dataclass(frozen=True, slots=True)
class Policy:
    """The user's learning rules. `Policy()` changes nothing."""

    emerging_at: int = 2
    pending_at: int = 3
    archive_after_days: int = 90
    answers: frozenset[StandingAnswer] = frozenset(StandingAnswer)
    triggers: tuple[Trigger, ...] = ()
    non_triggers: tuple[Phrase | Topic, ...] = ()
    anti_patterns: tuple[Phrase | Topic, ...] = ()
    built_in: tuple[str, ...] = ()  # lines that were recognised and need no filter
    warnings: tuple[str, ...] = ()

    def steer(self, message: Exchange, reading: Reading) -> Reading:
        """Apply the triggers and then the filters to a reading of `message`."""
        if self.triggers:
            typed = _PASTED.sub("\n", message.text)
            # Those that make a lesson go first, so that the others can act on it.
            for trigger in sorted(self.triggers, key=lambda each: not each.phrase.distinctive):
                reading = trigger.apply(typed, reading)
        lesson = reading.lesson
        learned = (lesson.rule, *lesson.keywords) if lesson else ()
        if (lesson or reading.kind.is_signal) and self.forbids(message.text, *learned):
            kind = MessageKind.NONE if reading.kind.is_signal else reading.kind
            return replace(reading, kind=kind, durable=False, lesson=None)
        return reading

    def forbids(self, *texts: str) -> bool:
        """Whether a non-trigger or an anti-pattern occurs in `texts`."""
        filters = self.non_triggers + self.anti_patterns
        return any(each.occurs_in("\n".join(texts)) for each in filters)

    @property
    def guidance(self) -> str:
        """What a model should know of these rules; empty when they add nothing to its prompt."""
        filters = self.non_triggers + self.anti_patterns
        lists = {
            "The user marks a lasting rule with": [
                f'"{each.phrase.text}"' for each in self.triggers if each.phrase.distinctive
            ],
            "Learn nothing from a message that says": [
                f'"{each.text}"' for each in filters if isinstance(each, Phrase)
            ],
            "Learn nothing on these topics": [
                each.text for each in filters if isinstance(each, Topic)
            ],
        }
        return "\n".join(f"{lead}: {_listed(items)}" for lead, items in lists.items() if items)

    def understood(self) -> dict[str, object]:
        return {
            "emerging_at": self.emerging_at,
            "pending_at": self.pending_at,
            "archive_after_days": self.archive_after_days,
            "answers": [answer.value for answer in StandingAnswer if answer in self.answers],
            "triggers": [
                {
                    "phrase": trigger.phrase.text,
                    "actions": sorted(action.value for action in trigger.actions),
                    "makes_a_lesson": trigger.phrase.distinctive,
                }
                for trigger in self.triggers
            ],
            "non_triggers": [_described(each) for each in self.non_triggers],
            "anti_patterns": [_described(each) for each in self.anti_patterns],
            "built_in": list(self.built_in),
            "warnings": list(self.warnings),
        }


def _concerns(found: Occurrence, lesson: Lesson) -> bool:
    return not content_words(found.sentence).isdisjoint(content_words(lesson.rule))


def _own_lesson(reading: Reading, wording: str) -> Lesson | None:
    """The reading's lesson, unless it is a passing remark from elsewhere in the message."""
    lesson = reading.lesson
    if lesson and (reading.durable or content_words(wording) & content_words(lesson.rule)):
        return lesson
    return None


def _listed(items: list[str]) -> str:
    text = "; ".join(items)
    if len(text) > _LONGEST_GUIDANCE_LIST:
        return text[:_LONGEST_GUIDANCE_LIST].rpartition("; ")[0]
    return text


def _described(item: Phrase | Topic) -> dict[str, str]:
    return {"phrase" if isinstance(item, Phrase) else "topic": item.text}
