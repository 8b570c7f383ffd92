"""The sentences that a person wrote in a message, apart from what they pasted or quoted."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from lessond.text.phrasebook import phrasebook, tokens
from lessond.text.words import is_unspaced

BULLET = r"(?:[-*•]|\d{1,2}[.)])\s+|\d{1,2}[、）]"

_NEVER = r"never|don['’]?t|do not|not to|(?:must|should)(?: not|n['’]t)|avoid|no more|stop doing"
_THESE = r"(?:(?:any|either|all) of )?(?:th[eo]se|the following)(?: things)?|any of this"
_NEVER_ZH = "禁止|[严嚴]禁|不[要许許准得能该該]|不允[许許]|(?<![特区區分类類级級])[别別]|避免"
_THESE_ZH = "(?:以下|下列|下面|如下|[这這][些样樣几幾])"
_FORBIDS = (
    rf"\b(?:{_NEVER})(?: ever)?(?: do| doing)?(?: (?:{_THESE})(?: again)?[:.]?| this(?: again)?:|:)"
    r"|\b(?:forbidden|banned|prohibited|not allowed|off.limits|don['’]ts)(?: \w+)?:"
    rf"|(?:{_NEVER_ZH})再?[做有]?的?{_THESE_ZH}?[件种種]?(?:做|事[情项項]?|操作|行[为為])?了?[:：]"
)
_BLAMES = (
    r"\b(?:(?:doing|did|do|get|got) wrong|bad (?:habits|examples?)|mistakes|anti-?patterns)\b"
    r"[^\n.:]{0,30}:|(?:[坏壞][习習][惯慣]|反例|[错錯][误誤](?:做法|示[范範])|毛病)[^\n。]{0,6}[:：]"
)
_LIST = re.compile(
    rf"(?P<lead_in>(?:(?P<forbids>{_FORBIDS})|{_BLAMES})[* \r]*\n)"
    rf"(?:(?P<items>(?:\s{{0,20}}(?:{BULLET}).*\n?)+)"
    r"|(?P<lines>(?:[^\n]*[^\s:：][ \r]*(?:\n|$))+))",
    re.I,
)
# How the line of every lead-in ends. Trying `_LIST` at each character of a paste is slow.
_ENDS_A_LEAD_IN = re.compile(
    r"(?:[:：]|(?:th[eo]se|following|things|this|again)\.?)\Z", re.IGNORECASE
)
_LONGEST_ENDING = len("following.")
_ITEM = re.compile(rf"^([ \t]*(?:{BULLET}))(?:always )?(\S.*)", re.M | re.I)
_SPEAKS_FOR_ITSELF = re.compile(
    rf"(?:{_NEVER}|no|stop|you|instead)\b|{_NEVER_ZH}|你|改[用成]|[应應][该該]|.* instead\W*$", re.I
)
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
        """Its length in bytes, in which English and Chinese take about the same room."""
        return len(self.text.encode(errors="replace"))


def own_sentences(message: str) -> Iterator[Sentence]:
    """The sentences that the writer typed, without code blocks, pasted lines and bullets."""
    for line in _excerpt(_with_lists_spelt_out(_without_blocks(message))).splitlines():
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


def is_pasted(line: str) -> bool:
    if line.startswith(("    ", "\t")) or line.rstrip().endswith(("{", ");", '",', "*/")):
        return True
    return _PASTED_LINE.match(line) is not None


def less_its_prohibition(lead_in: str) -> str:
    """A list's lead-in without its "never:", which `own_sentences` has moved into each item."""
    found = _LIST.search(f"{lead_in}\n- item")
    return lead_in[: found.start()] if found else lead_in


def _with_lists_spelt_out(message: str) -> str:
    """Rewrite each item under a lead-in such as "Never:" as a prohibition of its own.

    An item that cannot safely be rewritten is dropped, so that it is not taken for an order.
    """
    has_a_list = any(map(_leads_in, message.split("\n")[:-1]))
    return _LIST.sub(_spelt_out, message) if has_a_list else message


def _leads_in(line: str) -> bool:
    ending = line.rstrip("* \r")[-_LONGEST_ENDING:]
    return bool(_ENDS_A_LEAD_IN.search(ending) and _LIST.search(f"{line}\n- item"))


def _spelt_out(found: re.Match[str]) -> str:
    if lines := found["lines"]:
        # Without bullets, there is no telling where the list ends.
        kept = filter(_SPEAKS_FOR_ITSELF.match, lines.splitlines(keepends=True))
        return found["lead_in"] + "".join(kept)

    def reworded(item: re.Match[str]) -> str:
        if _SPEAKS_FOR_ITSELF.match(item[2]):
            return item[0]
        return item[1] + _forbidding(item[2], found["forbids"]) if found["forbids"] else ""

    return found["lead_in"] + _ITEM.sub(reworded, found["items"])


def _forbidding(action: str, lead_in: str) -> str:
    if is_unspaced(lead_in):
        return f"不要{action}" if is_unspaced(action) else f"不要 {action}"
    words = tokens(action)
    if phrasebook("openings").longest_at(words, 0)[1] == "imperative" and words[1:2] != ["of"]:
        return f"Never {action[0].lower()}{action[1:]}"
    return f"Avoid {action}"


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
    """Both ends of a long text, and any sentence between them that sounds like a standing order.

    It cuts only between sentences, because half of one may say the opposite of the whole.
    """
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
