"""Find the short instructions that recur across conversations, without a model.

Most that recur are steps ("commit and push"), which nobody wants done unasked. So only two kinds
can word a lesson. One forbids something or states a taste. The other is a rider: a wish added to
the end of different requests, such as "ask if unsure". Any sentence that asks for much the same
then counts towards the lesson, however its message was read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, pairwise
from math import fsum, log

from lessond.lessons.lesson import is_about_something
from lessond.lessons.offline.extraction import only_asks
from lessond.lessons.offline.wording import rule_from
from lessond.text.clauses import Clause, clauses_of
from lessond.text.cues import DIRECTS, cues_in
from lessond.text.excerpts import CUT
from lessond.text.phrasebook import BREAK, entries, tokens
from lessond.text.prose import Sentence, own_sentences
from lessond.text.similarity import Relation, compare, key_terms
from lessond.text.stance import is_quoted, stance_of, term_for
from lessond.text.words import is_unspaced, words

CONVERSATIONS = 3

_LONGEST_SENTENCE = 260  # bytes
_MOST_LINES_TYPED = 5
_SIGN_OFF = 12  # "Thanks!" does not keep the sentence before it from being the last
_MOST_WORDS = 12
_WORDINGS_TRIED = 8  # for one wish: trying each of a thousand against the rest would take minutes
# How much of an instruction a sentence must share, rare words counting for more.
_ALIKE = 0.5
_NEARLY_THE_SAME = 0.6
_SAYS_HOW = frozenset({"prohibition", "needless", "manner", "taste", "convention", "choice"})
_OF_ONE_TASK = frozenset({"pointing", "task", "product", "failure", "hypothetical"})
_OF_ONE_MOMENT = _OF_ONE_TASK - {"product", "failure"} | {"rider"}


@dataclass(frozen=True)
class Repeat:
    message: int  # its place among those given
    quote: str
    is_close: bool  # nearly the same words, and not only the same wish


@dataclass(frozen=True)
class Recurrence:
    rule: str
    repeats: Sequence[Repeat]


@dataclass(frozen=True, eq=False)
class _Typed:
    """One sentence of a message, with its place in it."""

    message: int
    conversation: str
    sentence: Sentence
    words: set[str]
    opens: bool
    closes: bool
    is_short: bool  # its message has too few lines to end in a paste

    @cached_property
    def clauses(self) -> list[Clause]:
        return [clause for clause in clauses_of(self.sentence) if clause.words]

    @property
    def is_a_rider(self) -> bool:
        """Whether it ends a message that asks for something else. Chinese runs the two on."""
        runs_on = len(self.clauses) > 1 and is_unspaced(self.clauses[-1].words[-1])
        return self.closes and (runs_on or not self.opens)


def stands_alone(rule: str) -> bool:
    """Whether a wording that was cut from a message still makes sense away from it."""
    typed = [token for token in tokens(Sentence.of(rule).unquoted) if token != BREAK]
    if is_quoted(rule) or rule.startswith(("/", "$", "-")) or len(set(typed)) < 2:
        return False
    stammers = any(a == b and not is_unspaced(a) for a, b in pairwise(typed))
    is_of_a_moment = typed[-1] in ("?", "now", "yet") or cues_in(rule) & _OF_ONE_MOMENT
    points = not {"it", "them"}.isdisjoint(typed[:4])
    return is_about_something(rule) and not (stammers or is_of_a_moment or points)


def recurrences(messages: Sequence[tuple[str, str]]) -> list[Recurrence]:
    """Search (conversation, text) pairs. No sentence counts towards two recurrences."""
    history, found = _History(messages), []
    tries: Counter[_Typed] = Counter()
    for typed, rule, is_a_rider in history.instructions():
        if tries[typed] < _WORDINGS_TRIED:
            alike = history.alike(rule, _NEARLY_THE_SAME if is_a_rider else _ALIKE)
            tries.update(alike.keys())
            if _conversations(repeats := _repeats(rule, alike, is_a_rider)) >= CONVERSATIONS:
                found.append((rule, repeats))
    found.sort(key=lambda f: (not stands_alone(f[0]), -_closeness(f[1]), len(f[0])))
    taken: set[_Typed] = set()
    kept = []
    for rule, repeats in found:
        free = {typed: share for typed, share in repeats.items() if typed not in taken}
        if 2 * len(free) > len(repeats) and _conversations(free) >= CONVERSATIONS:
            quoted = [
                Repeat(typed.message, typed.sentence.text.strip(), share >= _NEARLY_THE_SAME)
                for typed, share in free.items()
            ]
            kept.append(Recurrence(rule, quoted))
            taken.update(repeats)
    return kept


class _History:
    def __init__(self, messages: Sequence[tuple[str, str]]) -> None:
        self._typed: list[_Typed] = []
        self._with_word: dict[str, set[int]] = defaultdict(set)  # places in `_typed`
        for number, (conversation, text) in enumerate(messages):
            sentences = _sentences(text)
            is_short = text.strip().count("\n") < _MOST_LINES_TYPED and CUT not in text
            for at, sentence in enumerate(sentences):
                if sentence.size <= _LONGEST_SENTENCE:
                    place = at == 0, at == len(sentences) - 1, is_short
                    typed = _Typed(number, conversation, sentence, words(sentence.text), *place)
                    for word in typed.words:
                        self._with_word[word].add(len(self._typed))
                    self._typed.append(typed)

    def instructions(self) -> Iterator[tuple[_Typed, str, bool]]:
        """The wordings that could be a lesson, each with whether it is only a rider."""
        distinct = {(s.sentence.text, s.opens, s.closes, s.is_short): s for s in self._typed}
        seen = set()
        for typed in filter(self._may_recur, distinct.values()):
            for instruction in _instructions_in(typed):
                if instruction not in seen:
                    seen.add(instruction)
                    yield typed, *instruction

    def alike(self, rule: str, least: float) -> dict[_Typed, float]:
        """The sentences that share at least so much of a rule's words, each with its share."""
        own = _content_of(rule)
        # "Take your time" says too little, but even a vague ban says something.
        telling = own if stance_of(rule).rejected else own - stance_of(rule).vague
        if len(telling) < 2 or len(own) > _MOST_WORDS:
            return {}
        rarity = {word: self._rarity(word) for word in own}
        whole = fsum(rarity.values())
        shared = Counter(at for word in own for at in self._with_word[word])
        return {
            typed: share
            for typed in (self._typed[at] for at in sorted(shared) if shared[at] > 1)
            if (share := fsum(rarity[word] for word in own & typed.words) / whole) >= least
        }

    def _may_recur(self, typed: _Typed) -> bool:
        """Parsing a sentence costs far more than ruling it out by its words."""
        telling = typed.words - _grammar()
        common = [found for word in telling if len(found := self._with_word[word]) >= CONVERSATIONS]
        return any(len(a & b) >= CONVERSATIONS for a, b in combinations(common, 2))

    def _rarity(self, word: str) -> float:
        return log(2 + len(self._typed) / max(1, len(self._with_word[word])))


def _repeats(rule: str, alike: dict[_Typed, float], is_a_rider: bool) -> dict[_Typed, float]:
    """Keep the sentences that ask for the same as the rule, if together they make a habit."""
    if _conversations(alike) < CONVERSATIONS:
        return {}
    repeats = {s: share for s, share in alike.items() if _agrees(s, rule, share, is_a_rider)}
    if is_a_rider:
        riding = {typed: share for typed, share in repeats.items() if typed.is_a_rider}
        # What is also said by itself is the next step, and not a manner of working.
        return riding if 4 * len(riding) > 3 * len(repeats) else {}
    # What makes it a rule may have been said just once, beside a step that is always ordered.
    as_a_rule = {s: share for s, share in repeats.items() if any(map(_is_a_rule, s.clauses))}
    return repeats if _conversations(as_a_rule) > 1 else {}


def _sentences(text: str) -> list[Sentence]:
    """A long last sentence is taken as two, since a rider often follows a comma."""
    sentences = list(own_sentences(text))
    if len(sentences) > 1 and sentences[-1].size <= _SIGN_OFF:
        sentences.pop()
    if sentences and sentences[-1].size > _LONGEST_SENTENCE:
        last = sentences[-1]
        cut = max(map(last.unquoted.rstrip(",， ").rfind, ",，")) + 1
        sentences += [Sentence(last.text[cut:], last.unquoted[cut:])] if cut else []
    return sentences


def _instructions_in(typed: _Typed) -> Iterator[tuple[str, bool]]:
    text = typed.sentence.text
    may_ride = typed.closes and not (typed.opens and text.isascii())
    if not (may_ride or cues_in(typed.sentence.unquoted) & _SAYS_HOW):
        return
    if only_asks(typed.sentence, set()):
        return
    for at, clause in enumerate(typed.clauses):
        before = typed.clauses[at - 1 : at]
        kept = [c for c in before if c.opening == "condition"] + [clause]
        cues = set().union(*(c.inner_cues for c in kept))
        # "I'd like to see your plan" tells the agent to do something, but not to see it.
        is_about_the_user = clause.opening == "do" and _speaks_of_oneself(text, clause)
        is_a_half = clause.opening in ("condition", "alternative")
        if cues & _OF_ONE_TASK or is_about_the_user or is_a_half:
            continue
        is_last = typed.is_a_rider and clause is typed.clauses[-1]
        if not (clause.instructs or is_last):
            continue
        # With no verb that we know, only a whole short sentence is sure to be the user's own.
        is_whole = at == 0 or is_unspaced(clause.words[-1])
        is_a_wish = clause.instructs or (typed.is_short and is_whole and not clause.asks)
        rule = rule_from(text, kept)
        if clause.instructs and any(map(_is_a_rule, kept)):
            yield rule, False
        elif is_last and "order" not in clause.cues and is_a_wish:
            yield rule, True


def _is_a_rule(clause: Clause) -> bool:
    return not _SAYS_HOW.isdisjoint(clause.cues)


def _speaks_of_oneself(text: str, clause: Clause) -> bool:
    dropped = tokens(text[clause.typed_at : clause.start])
    return "i" in dropped and not {"you", "us", "we"} & set(dropped)


def _agrees(typed: _Typed, rule: str, share: float, is_a_rider: bool) -> bool:
    text = typed.sentence.text
    wish, stance = stance_of(rule), stance_of(text)
    both = wish.terms & stance.terms
    if bool(wish.rejected & both) != bool(stance.rejected & both):
        return False
    if compare(rule, text) is Relation.OPPOSITE or only_asks(typed.sentence, set()):
        return False
    # Two rules about one thing are not one rule: "short commit messages", and "English" ones.
    is_a_rule_itself = any(clause.cues & DIRECTS for clause in typed.clauses)
    each_says_more = (
        wish.terms - stance.terms - wish.vague and stance.terms - wish.terms - stance.vague
    )
    if is_a_rule_itself and each_says_more and share < _NEARLY_THE_SAME:
        return False
    asking = (c for c in typed.clauses if c.instructs or (c.cues & DIRECTS and not c.asks))
    telling = _content_of(rule) - wish.vague
    shared = (telling & words(text[clause.start : clause.end]) for clause in asking)
    return is_a_rider or stance == wish or any(len(terms) > 1 for terms in shared)


@cache
def _grammar() -> frozenset[str]:
    """The words that are never what an English instruction is about."""
    lone = (p for family, p in entries("terms", "en") if family != "vague" and p.isalpha())
    return frozenset(words(" ".join(lone)))


def _content_of(rule: str) -> set[str]:
    """Its words, less the grammar."""
    terms = key_terms(rule) | words(" ".join(key_terms(rule)))
    return {word for word in words(rule) if word in terms or term_for(word) in terms}


def _conversations(repeats: dict[_Typed, float]) -> int:
    return len({typed.conversation for typed in repeats})


def _closeness(repeats: dict[_Typed, float]) -> float:
    return fsum(share**2 for share in repeats.values())
