"""The sentences that a person wrote in a message, apart from what they pasted or quoted."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from lessond.learning.lists import BULLET, with_lists_spelt_out

# People put their own words before or after what they paste, seldom in the middle.
_HEAD, _TAIL = 500, 300
_FAR = 20_000
# The middle is searched only for these, which a pasted log or document seldom holds.
_LANDMARKS = (
    *("from now on", "going forward", "in the future,", "next time,", "i told you"),
    *("please remember", "please always", "please never"),
)
_UNSPACED_LANDMARKS = ("以后", "以後", "今后", "今後", "下次", "记住", "記住", "说过", "說過")
_NEAR = 300
_STOPS = ("\n", ". ", "? ", "! ", "。", "？", "！")

_TAGGED = re.compile(r"<([a-z][\w-]{2,30})(?: [^<>\n]{0,200})?>")
_PASTED_LINE = re.compile(
    r"""\s*(?: [>$❯⏺⎿│|{}+] | //|/\* | \#{1,6}[ ] | @@ | --[ ]     # quotes, prompts, code, diffs
      | \[?\d{2,4}[-:/]\d\d[-:/]\d\d | \d+[ ]*[+|→] | \d+:\d+[ ]     # timestamps, line numbers
      | (?:\w*(?:Error|Exception|Warning)|error|warning|fatal|hint|note|npm[ ]\w+)[:!]
      | \[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED)\b
      | at[ ]\S+[ ]?\( | File[ ]" | Traceback | [\w./\\-]+\.\w+:\d+:
      | (?:Assistant|AI|System|Claude|ChatGPT):
    )""",
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""`[^`]{1,300}` | "[^"]{1,300}" | “[^“”]{1,300}” | 「[^「」]{1,300}」 | ‘[^‘’]{1,300}’
      | '(?<!\w')[^']{1,300}'(?!\w) | https?://[!-~]+ | \[Image[^\]]{0,20}\]""",
    re.VERBOSE,
)
_MAY_QUOTE = re.compile(r"""[`"“「‘'/\[]""")
_SENTENCE_END = re.compile(
    r"""\. (?<!e\.g\.) (?<!i\.e\.) (?<!\.\.) (?<!vs\.)
           (?<!\b(?:Dr|Mr|Ms|St|Mt)\.) (?<!\bMrs\.) (?<!\bProf\.)
           (?! (?: (?<=\.[a-zA-Z]\.) | (?<=\betc\.) ) \s+ [a-z] )  # "9 a.m. on Mondays"
           \s+
      | !\s+ | \?(?:\s+|(?![ -~])) | 。 | ！ | ？[？！]*""",
    re.VERBOSE,
)
_LEAD_IN = re.compile(rf"{BULLET}|@[\w-]+\s+")


class Sentence(NamedTuple):
    text: str
    unquoted: str  # of the same length, each quotation turned into one meaningless word
    listed: bool = False  # in an item of a list

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(text, _unquoted(text))

    @property
    def introduces(self) -> bool:
        return self.text.rstrip("* ").endswith((":", "："))

    @property
    def size(self) -> int:
        """In bytes, by which English and Chinese take about the same room to say a thing."""
        return len(self.text.encode(errors="replace"))


def own_sentences(message: str) -> Iterator[Sentence]:
    for line in _excerpt(with_lists_spelt_out(_without_blocks(message))).splitlines():
        if not line or is_pasted(line):
            continue
        line = line.strip()
        if lead_in := _LEAD_IN.match(line):  # a bullet, or who is addressed
            line = line[lead_in.end() :]
        unquoted, listed = _unquoted(line), bool(lead_in)
        start = 0
        for end in _SENTENCE_END.finditer(unquoted):
            yield Sentence(line[start : end.end()], unquoted[start : end.end()], listed)
            start = end.end()
        if start < len(line):
            yield Sentence(line[start:], unquoted[start:], listed)


def _unquoted(text: str) -> str:
    if not _MAY_QUOTE.search(text):  # several times quicker than finding that nothing is quoted
        return text
    return _QUOTED.sub(lambda quotation: "q" * len(quotation[0]), text)


def _without_blocks(message: str) -> str:
    for fence in ("```", '"""'):
        if fence in message:
            message = "\n".join(message.split(fence)[::2])
    if "</" in message and (tag := _TAGGED.search(message, 0, _FAR)):
        _, closed, rest = message.rpartition(f"</{tag[1]}>")
        if closed:
            return f"{message[: tag.start()]}\n{rest}"
    return message


def _excerpt(text: str) -> str:
    """Both ends of a long text and a landmark, in whole sentences: half may say the opposite."""
    if len(text) <= _HEAD + _TAIL:
        return text
    head, tail = text[:_HEAD], text[-_TAIL:]
    head_end = max(head.rfind(mark) for mark in ("\n", ". ", "? ", "。"))
    tail_starts = [at for mark in ("\n", ". ", "? ", "。") if (at := tail.find(mark)) >= 0]
    tail_start = len(text) - _TAIL + min(tail_starts, default=_TAIL) + 1
    middle = _at_a_landmark(text[head_end + 1 : min(tail_start, _FAR)])
    return f"{text[: head_end + 1]}\n{middle}\n{text[tail_start:]}"


def _at_a_landmark(text: str) -> str:
    """The first sentence that sounds like a standing order, if it is the user's own."""
    lowered = text.replace("İ", "I").lower()  # the one letter that would grow
    landmarks = _LANDMARKS if text.isascii() else _LANDMARKS + _UNSPACED_LANDMARKS
    for at in sorted(at for at in map(lowered.find, landmarks) if at >= 0):
        line_start = text.rfind("\n", 0, at) + 1
        start = max(text.rfind(stop, 0, at) for stop in _STOPS) + 1
        end = min((to for stop in _STOPS if (to := text.find(stop, at)) >= 0), default=len(text))
        before = text[line_start:at]
        is_quoted = before.count('"') % 2 or before.count("“") > before.count("”")
        if end - start <= _NEAR and not is_quoted and not is_pasted(text[line_start : end + 1]):
            return text[start : end + 1]
    return ""


def is_pasted(line: str) -> bool:
    if line.startswith(("    ", "\t")) or line.rstrip().endswith(("{", ");", '",', "*/")):
        return True
    return _PASTED_LINE.match(line) is not None
