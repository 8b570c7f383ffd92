"""Read one message without a language model.

Fitted weights say whether it is a signal and whether it lasts; cues say what kind it is, where
its lesson stands, and when there must be none.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise, repeat
from math import exp, fsum, sqrt
from operator import mul
from pathlib import Path
from typing import NamedTuple

from lessond.lessons.lesson import Reading
from lessond.lessons.offline.extraction import lesson_in, remark_in
from lessond.text.clauses import clauses_of
from lessond.text.cues import (
    REACTS,
    Exchange,
    MessageKind,
    cues_among,
    lasting_odds,
    mark_riders,
    signal_odds,
)
from lessond.text.phrasebook import BREAK, tokens
from lessond.text.prose import Sentence, own_sentences

Gram = str | tuple[str, str]  # a token, or two in a row

WEIGHTS_FILE = Path(__file__).with_name("weights.tsv")

_LAST_WORDS = 120  # characters of the agent's message in which a question is still open
_SUREST = 4.0  # log-odds; a pile of cues says no more than one certain cue
_FEWEST_GRAMS = 8

_PREFERS = frozenset({"standing", "habit", "convention", "personal", "manner", "taste", "advice"})
_EMPTY_MESSAGE = Reading(MessageKind.NONE, False, 0.95)

# All in log-odds.
_HOLDS_A_LESSON = 2.0  # a rule that can be cut is evidence too, more so the less else is said
_TRUST_IN_THE_RULE = 0.5  # of what the rule's own cues say of whether it lasts
_HOPELESS = -2.4  # cues that speak against a signal; wording is not weighed, as it seldom wins
_WORTH_QUOTING = 0.8  # how sure it must be that a message lasts, to keep it with no rule cut


class Features(NamedTuple):
    """What the fitted weights are applied to: one message's sentences, cues and tokens."""

    sentences: list[Sentence]
    cues: list[set[str]]  # of each sentence
    tokens: list[str]  # of all the sentences, with a break around each
    answers: bool  # a question that the agent has just asked
    by_cues: float  # the log-odds of a signal, going by the hand-set weights

    def measures(self) -> dict[str, float]:
        measures = dict.fromkeys(chain(*self.cues), 1.0)
        measures["any message"] = 1.0
        measures["answers a question"] = self.answers
        measures["signal by cues"] = min(self.by_cues, _SUREST)
        measures["lasting by cues"] = min(max(map(lasting_odds, self.cues), default=0), _SUREST)
        return measures

    def grams(self) -> Iterator[Gram]:
        return chain(dict.fromkeys(self.tokens), pairwise(self.tokens))

    def gram_share(self) -> float:
        """What each gram counts for, so that a long message cannot win on length alone."""
        return 1 / sqrt(max(2 * len(self.tokens), _FEWEST_GRAMS))


def features_of(message: Exchange) -> Features:
    return _features_among(own_sentences(message.text), _ends_by_asking(message.previous))


class LinearModel(NamedTuple):
    measures: dict[str, float]
    grams: dict[Gram, float]

    def odds(self, features: Features) -> float:
        """Log-odds, shifted so that above zero the answer is yes."""
        wording = sum(filter(None, map(self.grams.get, features.grams())))
        # Cues come in the order of a set, which varies between runs; fsum does not depend on it.
        measures = features.measures()
        measured = fsum(map(mul, map(self.measures.get, measures, repeat(0)), measures.values()))
        return measured + wording * features.gram_share()


class Models(NamedTuple):
    signal: LinearModel  # that a message corrects, states a preference or asks to be remembered
    durable: LinearModel  # that it holds a lesson for other tasks


@cache
def shipped_models() -> Models:
    models = Models(LinearModel({}, {}), LinearModel({}, {}))
    for line in WEIGHTS_FILE.read_text("utf-8").splitlines():
        if line.startswith("#"):
            continue
        name, *weights = line.split("\t")
        first, _, second = name.partition(" ")
        for model, weight in zip(models, map(float, weights), strict=True):
            if name.startswith("["):
                model.measures[name.strip("[]")] = weight
            else:
                model.grams[(first, second) if second else first] = weight
    return models


def detect(message: Exchange) -> Reading:
    return reading_of(features_of(message), shipped_models())


def reading_of(features: Features, models: Models) -> Reading:
    sentences, cues = features.sentences, features.cues
    if not sentences:
        return _EMPTY_MESSAGE
    anywhere: set[str] = set().union(*cues)
    odds = features.by_cues if features.by_cues < _HOPELESS else models.signal.odds(features)
    with_a_rule = odds + _HOLDS_A_LESSON / len(sentences)
    finding = lesson_in(sentences, cues) if with_a_rule > 0 else None
    if finding:
        odds = with_a_rule
    if odds <= 0:
        return Reading(_kind_of_other(anywhere), False, _probability(-odds))

    kind = _kind_of_signal(anywhere)
    lasting = models.durable.odds(features)
    if finding:
        lasting += _TRUST_IN_THE_RULE * finding.odds
        if lasting > 0 or finding.lesson.standing:
            return Reading(kind, True, _probability(min(odds, max(lasting, 0))), finding.lesson)
        return Reading(kind, False, _probability(odds), finding.lesson)
    if lasting > _WORTH_QUOTING and (
        remark := remark_in(sentences, cues, _most_lasting(sentences, models))
    ):
        return Reading(kind, True, _probability(min(odds, lasting)), remark)
    return Reading(kind, False, _probability(odds))


def _features_among(own: Iterable[Sentence], answers: bool = False) -> Features:
    sentences = list(own)
    cues: list[set[str]] = []
    run, size = [BREAK], 0
    for sentence in sentences:
        words = tokens(sentence.unquoted)
        cues.append(cues_among(words))
        if "standing" in cues[-1]:
            _mark_announcement(sentence, cues[-1])
        size += sentence.size
        run += words
        if run[-1] != BREAK:
            run.append(BREAK)
    if answers and cues:
        cues[0].discard("refusal")  # "no" is then only an answer
    if len(cues) > 1:
        mark_riders(cues)
    return Features(sentences, cues, run, answers, signal_odds(cues, size))


def _mark_announcement(sentence: Sentence, cues: set[str]) -> None:
    """Let "from now on" reach other sentences only if its own does not hold the order."""
    if sentence.introduces:
        cues |= {"announcement", "lead-in"}
    elif "memo" not in cues and any(c.words and not c.points for c in clauses_of(sentence)):
        cues.discard("announcement")


def _ends_by_asking(previous: str) -> bool:
    ending = previous[-_LAST_WORDS:]
    return "?" in ending or "？" in ending


def _most_lasting(sentences: list[Sentence], models: Models) -> int:
    if len(sentences) == 1:
        return 0
    alone = [models.durable.odds(_features_among([sentence])) for sentence in sentences]
    return alone.index(max(alone))


def _probability(odds: float) -> float:
    return round(1 / (1 + exp(-odds)), 2)


def _kind_of_signal(cues: set[str]) -> MessageKind:
    if "memo" in cues:
        return MessageKind.REMEMBER
    forbids = "prohibition" in cues and not cues & {"standing", "habit"}
    if cues & _PREFERS and not (forbids or cues & REACTS):
        return MessageKind.PREFERENCE
    return MessageKind.CORRECTION


def _kind_of_other(cues: set[str]) -> MessageKind:
    if "failure" in cues:
        return MessageKind.FAILURE
    return MessageKind.PRAISE if "praise" in cues else MessageKind.NONE
