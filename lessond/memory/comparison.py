"""Deciding whether two texts say the same thing, or cannot both be true.

A repeat is thrown away, so only the same words in the same order make one. A clash is only shown
to the user, so a likely one is enough.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lessond.memory.notes import folded, pattern, sentences_of, terms
from lessond.text.similarity import Relation, compare
from lessond.text.words import HAN, KANA, stem

Wording = tuple[str, ...]

_SPELLED_OUT = {
    r"\bcan(?:'t|not)\b": "can not",
    r"\bwon't\b": "will not",
    r"n't\b": " not",
    r"'m\b": " am",
    r"'re\b": " are",
    r"\b(?:the )?user's\b": "my",
    r"\btime zone\b": "timezone",
    r"\b(?:an?|the)\b(?= \w)|(?<=我)的|(?<=我们)的": "",
}
# Every symbol but punctuation counts: C is not C++, nor UTC+8 UTC-8.
_WORD = re.compile(
    rf"""[^\W{HAN}{KANA}]+(?:[.:]\d+)*|-(?=\d)|[^\s.,;:!"'`*()\-。，、；：！“”（）]"""
)

_FORMS = (
    pattern(r"(?P<value>.{2,40}?) (?:\ is\ |是) (?P<subject>(?:my\ |our\ |我们?的).{1,40})$"),
    pattern(
        r"""(?P<subject> .{0,30}? (?: \b(?:lives?\ in|based\ in|works?\ (?:at|for)|reports?\ to)\b
                                    | \b(?:is|are)\ (?:called|named)\b | 住在 | 叫 ))
            \ ?(?P<value>.+)"""
    ),
    pattern(
        r"""(?P<subject>.{2,60}?)
            (?: \ (?:is|are)\  | (?P<label>:\ |：) | (?<![凡都但还就总可要不])是 ) (?P<value>.+)"""
    ),
)
_HOLDS_ONE_VALUE = pattern(
    r"""(?: \b(?: name | timezone | editor | shell | os | birthday | pronouns | database | version
               | port | (?:lives?|based)\ in | works?\ (?:at|for) | (?:favou?rite|default)\ \w+ )
          | 名\ 字 | 时\ 区 | 编\ 辑\ 器 | 系\ 统 | 生\ 日 | 数\ 据\ 库 | 版\ 本 | 端\ 口 | 住\ 在
          | ^我\ 叫 )$"""
)
_HELD_BY_ONE_PERSON = pattern(
    r"(?:\b(?:manager|boss|lead|cto)|领\ 导|老\ 板|经\ 理|主\ 管|上\ 司)$"
)
_HELD_BY_MANY = pattern(
    r"""(?: \b(?:colleague|teammate|friend|client|customer|son|daughter|brother|sister|neighbou?r)
          | 同\ 事 | 朋\ 友 | 客\ 户 | 同\ 学 | 儿\ 子 | 女\ 儿 )$"""
)
_SHAPE = re.compile(
    rf"(?P<lead>(?:(?:an?|the|on|at|in) )*)(?:(?P<number>\d)|[A-Z]|(?!一?个)[{HAN}]{{2,3}}$)"
)
_DESCRIBES = pattern(r".*\b(?:in|on|at|with|to|for|by|from|very|too|not)\b")
_LONGEST_EXCHANGE = 24  # in words; the search for one tries every way to cut the sentence
_EXCHANGE = re.compile(r"(.* |)(\S.*) (\S.*) (\S.*)( .*|)\n\1\4 \3 \2\5")
_MUTUAL = frozenset({"and", "or", "with", "is", "和", "与", "跟", "或", "是"})
_DISLIKES = pattern(r"\b(?:hate|dislike)s?\b|讨\ 厌")
_LIKES = pattern(r"\b(?:like|love|enjoy)s?\b|喜\ 欢|爱")
_NEGATION = pattern(r"\b(?:not|never|no\ longer|no|不\ 再|不|没)\b")
_IDLE = frozenset({"do", "does", "any", "anymore", "了"})
_VERSION = pattern(r"\d+(?:\.\d+)+")
_QUANTITY = pattern(
    r"""\d+(?:[.:]\d+)* | \b(?:one|two|three|four|five|six|seven|eight|nine|ten)\b
      | \b(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b | [一二两三四五六七八九十]
      | (?<=prefer\ )\w+(?=\ \w+$) | (?<=prefers\ )\w+(?=\ \w+$)  # "prefer dark mode"
    """
)


class Claim(NamedTuple):
    """A sentence that gives a subject a value, such as "My editor is Vim"."""

    subject: Wording
    value: str
    is_labelled: bool  # "Keyboard: split"

    def competes_with(self, other: "Claim") -> bool:
        """Whether one subject has two names or two numbers, unlike "Ana" and "vegetarian"."""
        if not self._differs_from(other) or _HELD_BY_MANY.search(" ".join(self.subject)):
            return False
        return self._is_shaped_like(other) or (self.is_labelled and other.is_labelled)

    def displaces(self, other: "Claim") -> bool:
        """Whether they give two values to something that is known to have only one."""
        subject = " ".join(self.subject)
        if not self._differs_from(other):
            return False
        if _HELD_BY_ONE_PERSON.search(subject):
            return self._is_shaped_like(other)
        described = _DESCRIBES.match(self.value) or _DESCRIBES.match(other.value)
        return bool(_HOLDS_ONE_VALUE.search(subject)) and (
            self._is_shaped_like(other) or not described
        )

    def _differs_from(self, other: "Claim") -> bool:
        """Whether the values really differ. "Berlin, Germany" only adds to "Berlin"."""
        pairs = zip(wording(self.value), wording(other.value), strict=False)
        return self.subject == other.subject and any(a != b for a, b in pairs)

    def _is_shaped_like(self, other: "Claim") -> bool:
        a, b = _SHAPE.match(self.value), _SHAPE.match(other.value)
        return bool(a and b and (a["lead"], bool(a["number"])) == (b["lead"], bool(b["number"])))


@lru_cache(maxsize=4096)
def wording(sentence: str) -> Wording:
    """Split a sentence into words, without its case, punctuation, articles and contractions."""
    text = folded(sentence).casefold()
    for short, full in _SPELLED_OUT.items():
        text = re.sub(short, full, text)
    return tuple(_WORD.findall(text))


@lru_cache(maxsize=4096)
def claim_in(sentence: str) -> Claim | None:
    plain = folded(sentence).rstrip(".!。！")
    for form in _FORMS:
        if found := form.match(plain):
            is_labelled = bool(found.groupdict().get("label"))
            return Claim(wording(found["subject"]), found["value"], is_labelled)
    return None


def topic_of(sentence: str) -> str:
    """What to name a note after: the words before its value, or else all of it."""
    for form in _FORMS[1:]:
        if (found := form.match(folded(sentence))) and terms(found["subject"]):
            return sentence[: found.end("subject")]
    return sentence


def repeats(text: str, known: str) -> bool:
    """Whether every sentence of `text` is one of `known`."""
    gists = set(map(_gist, sentences_of(known)))
    return bool(sentences_of(text)) and gists.issuperset(map(_gist, sentences_of(text)))


def clashes(text: str, known: str) -> bool:
    """Whether the two texts probably cannot both be true."""
    return any(_displaces(a, b) or _competes(a, b) for a, b in _pairs(text, known))


def supersedes(text: str, known: str) -> bool:
    """Whether nothing of `known` can be true if `text` is."""
    displaced = {b for a, b in _pairs(text, known) if _displaces(a, b)}
    return bool(displaced) and displaced == set(sentences_of(known))


def _gist(sentence: str) -> tuple[Wording, ...]:
    """Return a key that is the same for "Alice is my manager" and "My manager is Alice"."""
    claim = claim_in(sentence)
    return (claim.subject, wording(claim.value)) if claim else (wording(sentence),)


def _pairs(text: str, known: str) -> Iterator[tuple[str, str]]:
    """Sentences that may be about one thing, leaving out any that both texts have."""
    new, old = ({_gist(s): s for s in sentences_of(each)} for each in (text, known))
    for a in (new[gist] for gist in new.keys() - old.keys()):
        others = (old[gist] for gist in old.keys() - new.keys())
        yield from ((a, b) for b in others if _share_a_word(a, b))


def _share_a_word(a: str, b: str) -> bool:
    # Terms are pairs of characters in Chinese, so 我去 and 我不去 share none.
    return bool(terms(a) & terms(b)) or (not a.isascii() and wording(a)[:1] == wording(b)[:1])


def _displaces(a: str, b: str) -> bool:
    first, second = claim_in(a), claim_in(b)
    if first and second and first.displaces(second):
        return True
    (stems_a, denies_a), (stems_b, denies_b) = _affirmed(a), _affirmed(b)
    return (stems_a == stems_b and denies_a != denies_b) or _alike_but_for(_VERSION, a, b)


def _competes(a: str, b: str) -> bool:
    first, second = claim_in(a), claim_in(b)
    if first and second and first.competes_with(second):
        return True
    return _alike_but_for(_QUANTITY, a, b) or _exchanged(a, b) or compare(a, b) is Relation.OPPOSITE


def _affirmed(sentence: str) -> tuple[list[str], bool]:
    """Its stems without the negation, and whether there was one."""
    text = _LIKES.sub("like", _DISLIKES.sub("not like", " ".join(wording(sentence))))
    rest, negations = _NEGATION.subn("", text)
    return [stem(word) for word in rest.split() if word not in _IDLE], negations % 2 == 1


def _alike_but_for(part: re.Pattern[str], a: str, b: str) -> bool:
    first, second = " ".join(wording(a)), " ".join(wording(b))
    return first != second and part.sub("#", first) == part.sub("#", second)


def _exchanged(a: str, b: str) -> bool:
    """Whether two parts have swapped places: "Alice reports to Bob", "Bob reports to Alice"."""
    first, second = wording(a), wording(b)
    if len(first) > _LONGEST_EXCHANGE or sorted(first) != sorted(second):
        return False
    found = _EXCHANGE.fullmatch(f"{' '.join(first)}\n{' '.join(second)}")
    return found is not None and _MUTUAL.isdisjoint(found[3].split())
