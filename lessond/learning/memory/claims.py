"""A sentence as a subject and its value: "my editor is Helix", "Alice is my manager"."""

import re
from functools import lru_cache
from typing import NamedTuple

from lessond.learning.memory.statements import folded, pattern, terms
from lessond.learning.words import HAN, KANA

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


class Claim(NamedTuple):
    subject: Wording
    value: str
    is_labelled: bool  # "Keyboard: split"

    def competes_with(self, other: "Claim") -> bool:
        """Two names or two numbers for one subject. "Ana" and "vegetarian" can both be true."""
        if not self._differs_from(other) or _HELD_BY_MANY.search(" ".join(self.subject)):
            return False
        return self._is_shaped_like(other) or (self.is_labelled and other.is_labelled)

    def displaces(self, other: "Claim") -> bool:
        """Two values for something that is known to have one."""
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
        """In more than detail: "Berlin, Germany" only adds to "Berlin"."""
        pairs = zip(wording(self.value), wording(other.value), strict=False)
        return self.subject == other.subject and any(a != b for a, b in pairs)

    def _is_shaped_like(self, other: "Claim") -> bool:
        a, b = _SHAPE.match(self.value), _SHAPE.match(other.value)
        return bool(a and b and (a["lead"], bool(a["number"])) == (b["lead"], bool(b["number"])))


@lru_cache(maxsize=4096)
def wording(sentence: str) -> Wording:
    """The words in their order, without what two typings of one sentence may differ in."""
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
