"""Find the lesson in a message that corrects or instructs, if it holds one."""

import re
from itertools import takewhile
from typing import NamedTuple

from lessond.lessons.lesson import (
    LONGEST_RULE,
    Lesson,
    is_about_something,
    is_specific,
    subject_of,
    type_of,
)
from lessond.lessons.offline.wording import WordedRule, rule_in, tidied
from lessond.scopes import Scope
from lessond.text.clauses import REPLACEMENTS, clauses_of
from lessond.text.cues import DIRECTS, INSISTS, OUTLASTS_A_TASK, REACTS, lasting_odds
from lessond.text.prose import Sentence, less_its_prohibition
from lessond.text.stance import quoted
from lessond.text.words import is_unspaced

_POINTS_BELOW = re.compile(r"\b(?:these|following)\b|以下|下列|[这這][些几幾]", re.I)
_SETS_A_SCENE = frozenset({"in", "on", "for", "during", "在"})

_MAY_TEACH = DIRECTS | INSISTS | REACTS
_TEACHES_NOTHING = frozenset(
    {"rider", "attached", "hypothetical", "hearsay", "outage", "private", "specification"}
)
_ANNOUNCES = frozenset({"memo", "standing"})
_REACHES_THE_WHOLE_SENTENCE = INSISTS | {"reminder", "relapse", "task", "project", "everywhere"}
_NAMES_A_TOOL = ("Use ", "Don't use ", "用", "改用", "不要用")
_NOT_WORTH_QUOTING = _TEACHES_NOTHING | {"failure", "undo", "announcement"}
_SAYS_IT_LASTS = INSISTS | {"reminder", "taste"}
_ORDERS_FOR_GOOD = INSISTS | {"habit", "prohibition", "manner", "personal", "convention"}
_ONLY_FOR_NOW = frozenset({"task", "rider", "product", "hypothetical", "hearsay"})
_SOURCE_FILE = re.compile(r"\w/[\w-]+\.[a-z]{1,4}\b")
_CHECKS_A_FACT = re.compile(r"\b(?:right|correct|true)\s*\?|[还還]是.*[?？]", re.I)
_EITHER_WAY = "(?:是不是|是否|[要用]不[要用]|[对對]不[对對])"
# It asks for a yes or a no, by a particle, by "A or not A", or by nothing but its question mark.
_WANTS_A_YES_OR_NO = re.compile(
    r"[吗嗎](?:\W|$)|(?<![什怎这這那多要])[么麼]\W*$|[嘛吧][?？]"
    rf"|^.{{0,2}}{_EITHER_WAY}|{_EITHER_WAY}.*[?？]\W*$"
    r"|^\W*(?:(?:so|wait|then|we|i)\W+)*(?:don['’]?t|do not|never|no)\b[^,.;]*\?\W*$"
    r"|^[^，,。]*(?:不要|不用|不能|别|別)[^，,。]*[?？]\W*$",
    re.I,
)
_ASKS_POLITELY = re.compile(
    "[好行道白懂住][了]?[吗嗎]|(?<!不)(?:能|可以)|你就?不能|(?<!是)不是|[说說][过過了]|[为為]什[么麼]|怎[么麼]"
)
_MOST_ATTEMPTS = 3
_SHORT_SENTENCE = 60
_LONGEST_REMARK = 260  # bytes
_LONGEST_PLAIN_REMARK = 150  # with no sign that it lasts, a longer one is about the case in hand


class FoundLesson(NamedTuple):
    lesson: Lesson
    odds: float  # that it holds beyond this task


def lesson_in(sentences: list[Sentence], cues: list[set[str]]) -> FoundLesson | None:
    """Cut a rule from the sentence that is likeliest to hold a lasting one."""
    if all(map(_MAY_TEACH.isdisjoint, cues)):
        return None
    asks = list(map(only_asks, sentences, cues))
    contexts = {
        index: context
        for index in range(len(sentences))
        if (context := _cues_in_context(cues, index)) & _MAY_TEACH
        and not context & _TEACHES_NOTHING
        and not asks[index]
        and not (any(asks) and _only_explains(sentences[index], cues[index]))
    }
    likeliest = sorted(
        contexts, key=lambda i: ("standing" not in contexts[i], -lasting_odds(contexts[i]))
    )
    for index in likeliest[:_MOST_ATTEMPTS]:
        rule = rule_in(sentences[index], beside=contexts[index] - cues[index])
        if not rule or "undo" in rule.cues or not is_about_something(rule.text):
            continue
        if index + 1 in contexts:
            rule = _with_its_other_half(rule, sentences[index + 1])
        if index - 1 in contexts and rule.text.startswith(_NAMES_A_TOOL):
            rule = _with_its_other_half(rule, sentences[index - 1])
        rule = _with_what_follows(rule, sentences, cues, index, "standing" in contexts[index])
        if whole := _governed_list(sentences, cues, index):
            if len(whole) > LONGEST_RULE:
                continue
            rule = WordedRule(whole, rule.cues)
        found = rule.cues | (contexts[index] & _REACHES_THE_WHOLE_SENTENCE)
        if not (
            _describes_the_product(found)
            or _belongs_to_the_task(found, contexts[index])
            or _is_local(rule.text, found)
        ):
            size = sum(sentence.size for sentence in sentences)
            return FoundLesson(_lesson(rule.text, found), lasting_odds(found, size))
    return None


def remark_in(sentences: list[Sentence], cues: list[set[str]], index: int) -> Lesson | None:
    """Keep a sentence as it was typed, for when it holds a lesson but no rule can be cut."""
    found = _cues_in_context(cues, index)
    # Beside a question, a remark is only the reason for asking it.
    if any(map(only_asks, sentences, cues)) or only_asks(sentences[index], found):
        return None
    if _governed_list(sentences, cues, index):
        return None
    about_a_task = found & {"task", "order"} and not found & INSISTS
    if about_a_task or found & _NOT_WORTH_QUOTING or _describes_the_product(found):
        return None
    text = tidied(sentences[index])
    if "pointing" in found:  # of use only beside what it points at
        if not index or cues[index - 1] & (_NOT_WORTH_QUOTING | {"pointing"}):
            return None
        text = f"{tidied(sentences[index - 1])} {text}".strip()
    longest = _LONGEST_REMARK if found & _SAYS_IT_LASTS else _LONGEST_PLAIN_REMARK
    too_long = len(text.encode(errors="replace")) > longest
    if too_long or _is_local(text, found) or not is_specific(text):
        return None
    states = found & (DIRECTS | INSISTS) and not found & REACTS and not text.endswith(("?", "？"))
    text = text if states else quoted(text)
    # Only a rule that was cut cleanly may skip the wait for a repeat.
    return _lesson(text, found - {"standing"})


def only_asks(sentence: Sentence, cues: set[str]) -> bool:
    """Whether it asks how things are or will be, rather than saying so."""
    text = sentence.unquoted
    if text.isascii() and "?" not in text:
        return False
    asks = _WANTS_A_YES_OR_NO.search(text) or ("standing" in cues and _CHECKS_A_FACT.search(text))
    return bool(asks) and not _ASKS_POLITELY.search(text)


def _governed_list(sentences: list[Sentence], cues: list[set[str]], index: int) -> str:
    """Join a list to its lead-in, such as "Never:", if its items mean something else alone."""
    at = next((at for at in range(index, -1, -1) if sentences[at].introduces), None)
    if at is None:
        return ""
    below = list(takewhile(lambda sentence: not sentence.introduces, sentences[at + 1 :]))
    items = list(takewhile(lambda sentence: sentence.listed, below))
    if not items and _POINTS_BELOW.search(sentences[at].unquoted):
        items = below
    if index > at + len(items) or not items or not (lead_in := _governing(sentences[at], cues[at])):
        return ""
    texts = [item.text.strip().rstrip(".;。；") for item in items]
    if any(map(is_unspaced, lead_in)):
        return f"{lead_in}：{'；'.join(texts)}。"
    return f"{lead_in[0].upper()}{lead_in[1:]}: {'; '.join(texts)}."


def _governing(lead_in: Sentence, cues: set[str]) -> str:
    text = less_its_prohibition(lead_in.text)
    clauses = [clause for clause in clauses_of(Sentence.of(text)) if clause.words]
    if not clauses or "memo" in clauses[0].inner_cues:
        return ""
    first, last = clauses[0], clauses[-1]
    sets_a_scene = last.opening == "condition" or last.words[0] in _SETS_A_SCENE
    orders = text == lead_in.text and cues & {"standing", "prohibition"}
    text = text[first.typed_at if first.opening in REPLACEMENTS else first.start : last.end]
    return text if (sets_a_scene or orders) and is_about_something(text) else ""


def _cues_in_context(cues: list[set[str]], index: int) -> set[str]:
    """A sentence's cues, and those that reach it from the sentences around it."""
    found = set(cues[index])
    below = [adjacent for adjacent in cues[index + 1 : index + 2] if "lead-in" not in adjacent]
    for adjacent in cues[max(index - 1, 0) : index] + below:
        if "announcement" in adjacent:
            found |= (adjacent & _ANNOUNCES) | {"announced"}
        if "afterthought" in adjacent:
            found.add("rider")
        if not found & _ANNOUNCES:
            found |= adjacent & {"memo", "outage", "reminder", "relapse"}
    return found | (cues[0] & {"task"})


def _only_explains(sentence: Sentence, cues: set[str]) -> bool:
    """Beside a question, a statement is the reason for asking it."""
    return not (cues & INSISTS or any(clause.instructs for clause in clauses_of(sentence)))


def _with_its_other_half(rule: WordedRule, adjacent: Sentence) -> WordedRule:
    """Keep "Don't use npm. Use pnpm." together."""
    other = rule_in(adjacent) if len(adjacent.text) < _SHORT_SENTENCE else None
    if not other or other.text in rule.text or not other.text.startswith(_NAMES_A_TOOL):
        return rule
    return WordedRule(_joined(rule.text, other.text), rule.cues | other.cues)


def _with_what_follows(
    rule: WordedRule, sentences: list[Sentence], cues: list[set[str]], index: int, standing: bool
) -> WordedRule:
    """Add the provisos and standing orders that follow, since a message gives only one rule."""
    text = rule.text
    for sentence, found in zip(sentences[index + 1 :], cues[index + 1 :], strict=True):
        is_listed = sentences[index].listed and sentence.listed
        if "proviso" in found:
            more = tidied(sentence)
        elif standing and is_listed:
            more = other.text if (other := rule_in(sentence)) else tidied(sentence)
        elif standing and found & _ORDERS_FOR_GOOD and not found & _ONLY_FOR_NOW:
            more = other.text if (other := rule_in(sentence)) else ""
        else:
            break
        text = text if more in text else _joined(text, more)
    return WordedRule(text, rule.cues)


def _joined(rule: str, more: str) -> str:
    joined = f"{rule} {more}" if rule.endswith(".") else rule + more
    return joined if len(joined) <= LONGEST_RULE else rule


def _describes_the_product(cues: set[str]) -> bool:
    ordered = "standing" in cues and "norm" not in cues
    required = {"task", "norm"} <= cues  # the "should" of a brief
    how_to_work = ordered or cues & {"memo", "practice", "manner"}
    return ("product" in cues or required) and not how_to_work


def _belongs_to_the_task(cues: set[str], sentence: set[str]) -> bool:
    if "attached" in cues and not sentence & OUTLASTS_A_TASK:
        return True
    if "order" in cues and cues & _MAY_TEACH == {"obligation"}:
        return True
    # "No need for a cache" trims this design; "no need to apologize" is about how to work.
    only_trims = cues & DIRECTS == {"needless"}
    return only_trims and not cues & (INSISTS | {"practice", "sweeping", "reminder", "blame"})


def _is_local(rule: str, cues: set[str]) -> bool:
    """Whether it is a wish about one source file, with nothing to say that it lasts."""
    return not cues & (OUTLASTS_A_TASK | {"prohibition"}) and bool(_SOURCE_FILE.search(rule))


def _lesson(rule: str, cues: set[str]) -> Lesson:
    scope = Scope.GLOBAL if "everywhere" in cues else Scope.PROJECT if "project" in cues else None
    return Lesson(
        rule,
        standing="standing" in cues and "product" not in cues,
        type=type_of(rule, scope),
        scope=scope,
        subject=subject_of(rule),
    )
