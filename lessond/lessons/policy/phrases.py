"""Find a user's phrases and topics in a message."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lessond.lessons.lesson import LONGEST_RULE
from lessond.text.words import HAN, KANA, simplified, words

# Words that name no topic: "anything about salary" is about salary.
_FILLER = frozenset(
    words(
        """a about all always an any anyone anything are as at be by concerning content data detail
        discussion do don ever everything for from i in info information involving is issue it
        learn matter me mention message my never no not of on or our please record regarding
        related remember s say someone something store stuff t talk that the their thing this to
        topic use user we what when with you your"""
    )
)
_CHINESE_FILLER = re.compile(
    "任何|所有|一切|关于|有关|相关|涉及|方面|信息|资讯|内容|话题|事情|情况|状况|数据(?!库)|讨论"
    "|用户|我们|我|不要|永不|绝不|(?<!机器)(?<!深度)学习|记录|记住|的|^[与跟和]|等$"
)

# What anyone says when correcting. The detector already weighs these words in their context.
_EVERYDAY = frozenset(
    words(
        """a about actually again already always am an and are ask asked at avoid be before better
        but by can change code codebase correct d did didn do does doesn doing don earlier ever
        every file fix for forget forward from future going have hate here how i if in incorrect
        instead is isn it just keep know last let like ll love m make many me mean meant mentioned
        more must my need never next no nope not now of on once only over please prefer preference
        previously project quit rather re remember repo repository right s said say should so stop
        style sure t tell than that the think this time to told try use using ve wait want was way
        we what when why will with won would wrong you your"""
    )
)
_EVERYDAY_CHINESE = re.compile(
    "应该|告诉|之前|以前|以后|今后|从今|往后|现在|开始|下次|上次|每次|已经|总是|始终|永远|一直|一律"
    "|从来|从不|绝不|一定|必须|务必|禁止|停止|其实|实际上|为什么|怎么|如果|假如|记住|记得|喜欢|偏好"
    "|希望|风格|项目|仓库|文件|使用|改为|改成|换成|对于|针对|多少|正确|代替|而"
    "|[不别对错是的了过我你您们这那此本该个样里中在请要用做改说讲跟和就都再又还更早先老遍次起搞]"
)
_MARK = re.compile(r"[^\w\s,.!?;'\"/、。-]|!!|(?<!\w)/")
_PLACEHOLDER = re.compile(r"(?<![A-Za-z0-9])[XYZ](?![A-Za-z0-9])|\.{3,}|…+|(?<=.)\[\w+\]")

_LETTER = f"[^\\W_{HAN}{KANA}]"
_TOKEN = re.compile(f"{_LETTER}+|[^\\s,.、。'\"*]")
_BETWEEN_TOKENS = r"[\s,.、。'\"*]{0,4}"
_CHOICE = re.compile(r"(\w+(?:/\w+)+)")
_PRO_VERB = re.compile(r"(?:(?<= )do(?:ing)? |(?<=.)做)(?=[XYZ]\b)")  # "never do X": any verb
_UNSPACED = re.compile(f"[{HAN}{KANA}]+")
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？\n]")
_LEADING_PUNCTUATION = " \t\n,.:;!*-—，。：；！、"
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {ord("’"): ord("'")}


def folded(text: str) -> str:
    """Give wide, curly and Traditional characters their plain forms, one character for one."""
    return text if text.isascii() else simplified(text).translate(_NARROW)


def content_words(text: str) -> set[str]:
    return words(_CHINESE_FILLER.sub(" ", folded(text))) - _FILLER


@dataclass(frozen=True, slots=True)
class Occurrence:
    """The sentence in which a phrase was found, cut at the phrase's ends."""

    before: str
    phrase: str
    after: str  # the next sentence, if the phrase ends its own

    @property
    def sentence(self) -> str:
        return (self.before + self.phrase + self.after).strip()

    @property
    def sequel(self) -> str:
        return self.after.lstrip(_LEADING_PUNCTUATION).rstrip()


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words in order, with gaps where the user wrote a placeholder."""

    text: str
    distinctive: bool = field(compare=False)  # more than the everyday words of correcting
    open_ended: bool = field(compare=False)  # something must follow it
    parts: tuple[re.Pattern[str], ...] = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Phrase | None":
        """None if `text` holds nothing to look for."""
        pieces = _PLACEHOLDER.split(_PRO_VERB.sub("", folded(text)))
        parts = tuple(_pattern(piece) for piece in pieces if _TOKEN.search(piece))
        if not parts:
            return None
        distinctive = not _is_everyday(" ".join(pieces))
        open_ended = not _TOKEN.search(pieces[-1]) or pieces[-1].rstrip().endswith(":")
        return cls(text, distinctive, open_ended, parts)

    def occurrences(self, text: str) -> Iterator[Occurrence]:
        # Each hit looks no further than a rule is long, which keeps the whole search linear.
        haystack = folded(text)
        first, *others = self.parts
        for hit in first.finditer(haystack):
            start, end = hit.span()
            limit = _sentence_end(text, end)
            for part in others:
                if not (found := part.search(haystack, end, limit)):
                    break
                end = found.end()
            else:
                before = _SENTENCE_END.split(text[max(0, start - LONGEST_RULE) : start])[-1]
                ahead = text[end : end + LONGEST_RULE]
                sequel_at = end + len(ahead) - len(ahead.lstrip(_LEADING_PUNCTUATION))
                yield Occurrence(
                    before, text[start:end], text[end : _sentence_end(text, sequel_at)]
                )

    def occurs_in(self, text: str) -> bool:
        return any(self.occurrences(text))


@dataclass(frozen=True, slots=True)
class Topic:
    """A subject named in plain words. It occurs in a text that holds all of those words."""

    text: str
    stems: frozenset[str]
    runs: frozenset[str]  # of a script without spaces

    @classmethod
    def parse(cls, text: str) -> "Topic | None":
        """None if `text` names nothing in particular."""
        bare = _CHINESE_FILLER.sub(" ", folded(text))
        stems = words(_UNSPACED.sub(" ", bare)) - _FILLER
        runs = _UNSPACED.findall(bare)
        return cls(text, frozenset(stems), frozenset(runs)) if stems or runs else None

    def occurs_in(self, text: str) -> bool:
        haystack = folded(text)
        return all(run in haystack for run in self.runs) and self.stems <= words(haystack)


def _is_everyday(phrase: str) -> bool:
    """Whether `phrase` is ordinary speech, with no word or mark chosen to be a signal."""
    rest = _EVERYDAY_CHINESE.sub(" ", phrase)
    return not _MARK.search(phrase) and words(rest) <= _EVERYDAY


def _pattern(piece: str) -> re.Pattern[str]:
    """The user's text is escaped and every repeat is bounded, so nothing can backtrack far."""
    steps = []
    for index, chunk in enumerate(_CHOICE.split(piece)):
        if index % 2:
            steps.append("(?:" + "|".join(map(_literal, chunk.split("/"))) + ")")
        elif literal := _literal(chunk):
            steps.append(literal)
    inside_a_word = f"(?<={_LETTER}){_LETTER}"
    body = _BETWEEN_TOKENS.join(steps)
    return re.compile(f"(?!{inside_a_word}){body}(?!{inside_a_word})", re.IGNORECASE)


def _literal(text: str) -> str:
    return _BETWEEN_TOKENS.join(map(re.escape, _TOKEN.findall(text)))


def _sentence_end(text: str, start: int) -> int:
    limit = start + LONGEST_RULE + 1
    found = _SENTENCE_END.search(text, start, limit)
    return found.end() if found else min(limit, len(text))
