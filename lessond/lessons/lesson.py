"""A lesson and the reading of a message, with the subject and type that a rule's words imply."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import groupby

from lessond.scopes import Scope
from lessond.text.cues import MessageKind
from lessond.text.phrasebook import phrasebook, tokens
from lessond.text.stance import parts_of, stance_of, unquoted
from lessond.text.words import is_unspaced, words

LONGEST_RULE = 300

_FEWEST_TERMS = 2
_MOST_TERMS = 4
_LONGEST_READ = 600
_KATAKANA = re.compile("[\u30a1-\u30fc]{2,}")


class LessonType(StrEnum):
    FORMAT = "format"
    TECHNICAL = "technical"
    COMMUNICATION = "communication"
    PROJECT = "project"
    PERSON = "person"


@dataclass(frozen=True, slots=True)
class Lesson:
    rule: str  # one self-contained line, in the user's language
    standing: bool = False  # an explicit standing order: "from now on…"
    type: LessonType | None = None
    scope: Scope | None = None  # where the wording suggests that it applies
    subject: tuple[str, ...] = ()  # words that show it came up; none if it always applies
    keywords: tuple[str, ...] = ()  # English words by which other languages' wordings find it


@dataclass(frozen=True, slots=True)
class Reading:
    """What one message was found to say.

    A durable reading has a lesson. One that is not durable may have one too, when its wording
    leaves open whether it lasts: it then counts only if another conversation repeats it.
    """

    kind: MessageKind
    durable: bool
    confidence: float
    lesson: Lesson | None = None


def subject_of(rule: str) -> tuple[str, ...]:
    """Pick the terms that show a rule's subject came up. A rule that always applies has none."""
    topics = _topics(rule)
    if "person" in topics or ("talk" in topics and "artifact" not in topics):
        return ()
    terms = _terms(rule, "term")
    # A conversation needs only one of the terms, so an everyday word would match them all.
    telling = [term for term in terms if "everyday" not in _topics(term)]
    telling.sort(key=str.isalpha)  # "os.path" and "utf8" before plain words
    return tuple((telling or _terms(rule, "vague") or terms)[:_MOST_TERMS])


def type_of(rule: str, scope: Scope | None = None) -> LessonType:
    topics = _topics(rule)
    if "person" in topics:
        return LessonType.PERSON
    if "talk" in topics and "artifact" not in topics:
        return LessonType.COMMUNICATION
    if "format" in topics:
        return LessonType.FORMAT
    return LessonType.PROJECT if scope is Scope.PROJECT else LessonType.TECHNICAL


def is_about_something(rule: str) -> bool:
    """Whether a rule names anything. "Never do anything again" does not."""
    return sum(map(len, stance_of(rule).terms)) > 1


def is_specific(remark: str) -> bool:
    """Whether it names enough to be understood away from its conversation."""
    return len(_terms(remark, "term")) >= _FEWEST_TERMS


def lesson_from(wording: str, type: LessonType | None = None, scope: Scope | None = None) -> Lesson:
    """Make a lesson of wording that is known to be one, on one line and cut to length."""
    rule = " ".join(wording.split())
    if len(rule) > LONGEST_RULE:
        rule = rule[: LONGEST_RULE - 1]
        # Back up to a whole word, unless the script has no spaces to back up to.
        space = rule.rfind(" ", LONGEST_RULE - 30)
        rule = (rule[:space] if space > 0 else rule) + "…"
    return Lesson(rule, type=type, scope=scope, subject=subject_of(rule))


@lru_cache(maxsize=4096)
def _topics(rule: str) -> frozenset[str]:
    return frozenset(phrasebook("topics").families_in(tokens(unquoted(rule)[:_LONGEST_READ])))


def _terms(rule: str, family: str) -> list[str]:
    terms: list[str] = []
    parts = (word if role == family else "" for role, word in parts_of(rule))
    for unspaced, run in groupby(parts, is_unspaced):
        found = list(run)
        terms += _likely_words("".join(found)) if unspaced else found
    return [term for term in dict.fromkeys(terms) if len(term) > 1 and words(term)]


def _likely_words(run: str) -> list[str]:
    """Cut Chinese into twos, the last taking any odd character, as no dictionary is at hand."""
    if katakana := _KATAKANA.findall(run):  # Japanese spells its technical words in it
        return katakana
    starts = range(0, len(run) - 1, 2)
    return [run[at:] if at == starts[-1] else run[at : at + 2] for at in starts]
