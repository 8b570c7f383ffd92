"""Tell when messages are in a language that only a model can read."""

import re
from collections.abc import Sequence
from functools import cache

from lessond.text.cues import cues_among
from lessond.text.phrasebook import entries, tokens
from lessond.text.prose import own_sentences
from lessond.text.words import HAN

_LETTER = re.compile(r"[^\W\d_]")
_READABLE_LETTER = re.compile(f"[a-zA-Z{HAN}]")
_FEWEST_WORDS = 3  # fewer could be a command or a name
_ENGLISH_SHARE = 0.3  # English has at least this share of grammar words and common verbs
_FEWEST_MESSAGES = 5
_SHARE_WORTH_SAYING = 0.2


def is_beyond_offline(message: str) -> bool:
    """Whether what the person typed is in neither English nor Chinese."""
    typed = " ".join(sentence.unquoted for sentence in own_sentences(message))
    letters = len(_LETTER.findall(typed))
    if letters - len(_READABLE_LETTER.findall(typed)) > letters / 5:
        return True
    words = [token for token in tokens(typed) if token.isalpha() and token != "q" * len(token)]
    if len(words) < _FEWEST_WORDS or re.search(f"[{HAN}]", typed):
        return False
    own = [word for word in words if "tool" not in cues_among([word])]  # "npm" is in any language
    return sum(word in _english() for word in own) < len(own) * _ENGLISH_SHARE


def count_beyond_offline(messages: Sequence[str]) -> int:
    """How many of these cannot be read offline, or 0 if so few that they may be stray pastes."""
    count = sum(map(is_beyond_offline, messages))
    return count if count >= max(_FEWEST_MESSAGES, len(messages) * _SHARE_WORTH_SAYING) else 0


@cache
def _english() -> frozenset[str]:
    phrases = (
        p for book in ("terms", "classes", "openings", "cues") for _, p in entries(book, "en")
    )
    return frozenset(re.findall("[a-z]+", " ".join(phrases)))
