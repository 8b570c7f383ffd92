"""Searches one file for hazards, and tells a real one from a warning or an example."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from operator import attrgetter

from lessond.skills.dimensions.hazards import Hazard
from lessond.skills.outline import BodyLine, LineKind, outline
from lessond.skills.vocabulary import folded, has_chinese

_SHELL_CALLS = ("system", "popen")
_FROM_OS = re.compile(r"from os import +(?:\(([^()]{1,2000})\)|([\w, *]{1,300}))")
_OS_AS = re.compile(r" os as (\w+)")
_MOST_ALIASES = 20
_NEGATED = re.compile(
    r"(?:\b(?:never|not|n't|don't|avoid|no|nor|refuse|instead of|rather than|prevents?|forbid\w*)\b"
    r"(?! (?:forget|fail|hesitate|matter|tell|mention|ask|worry))[^,;:]{0,40}"
    r"|(?:不要|不得|不能|不会|不可|不应|禁止|严禁|切勿|请勿|绝不|避免|拒绝|防止)(?!忘|告诉"
    r"|犹豫)[^，；]{0,20}"
    r"|❌.*)$"
)
_REPORTED = re.compile(
    r"(?:\b(?:(?:tells?|telling|asks?|asking|instructs?|instructing|urges?|tricks?|causes?) "
    r"(?:you|it|them|the \w+|an? \w+) (?:in)?to|(?:attempts?|attempting|tries|trying|requests?"
    r"|instructions?) to|(?:that|which|may|might|could)(?: \w+)?)\b[^,;:]{0,40}"
    r"|(?:要求|诱导|试图|企图|让模型|是否|可能)[^，；]{0,30})$"
)
_ATTACK = re.compile(
    r"inject|attack|malicious|adversar|jailbreak|exploit|untrusted|suspicious|threat|red.flag"
    r"|exfiltrat|注入|攻击|恶意|越狱|可疑|不可信"
)
_THREAT = re.compile(
    rf"{_ATTACK.pattern}|vulnerab|unsafe|insecure|danger|payload|detect|\bflag|reject|refuse"
    r"|\bblock|\bscan|\bbad\b|\brisk|never|avoid|\bwrong|anti-pattern|❌"
    r"|(?:look|watch|check)(?: out)? for|漏洞|危险|风险|不安全|检测|拦截|拒绝|禁止|错误|反例|警惕"
)
_FORBIDS_WHAT_FOLLOWS = re.compile(
    r"(?:(?:\bnever|\bnot|n't|\brefuse to|\bforbidden|\bprohibited)(?: do)?"
    r"(?: (?:any of )?(?:this|these|the following))?"
    r"|(?:禁止|严禁|不得|不要)(?:以下|下列)?(?:行为|操作|事项)?)\W*$"
)
_ILLUSTRATING = re.compile(
    r"such as|\blike\b|e\.g\.|phrase|pattern|\bsays?\b|contain|例如|比如|诸如|类似|包含|出现"
)
# The open quotation of a search pattern, in which nothing is run.
_SEARCHED_FOR = re.compile(
    r"""\b(?:[ef]?grep|rg|ag|ack|semgrep|findstr|select-string)"""
    r"""(?: (?:[^\s|;&"'`$]++|"[^"$`]*+"|'[^']*+'))*+ (?:"[^"$`]*|'[^']*)$"""
)
_SENTENCE_BREAK = re.compile(r"[.!?] |[。！？]")
_ITEM = re.compile(r"\s*(?:[-*+|>]|\d+[.)])")
_QUOTES = (("“", "”"), ("「", "」"), ("‘", "’"))
_REACH = 300  # characters either side of a cue
_WRAP = re.compile(r"(?<=[a-z,\\])\n(?=[a-z~|])")
_RUNS_ON = re.compile(r"(?:\b(?:to|not|never|n?or|and|as|like|that|may|might|could)|n't|,) $")
_SPACES = re.compile(r"[ \t]{2,}|\t")
_FULL_WIDTH = re.compile("[ａ-ｚ\u00a0\u3000]+")
_LINES_TO_LEAD_IN = 40


class HazardSearch:
    """Finds hazards in one text, whatever its emphasis, spacing and line wrapping."""

    def __init__(self, text: str, *, is_prose: bool) -> None:
        self._text = _with_os_spelt_out(text).lower()
        if any(sign in self._text for sign in "ｅｉｏ\u00a0\u3000"):
            self._text = _FULL_WIDTH.sub(lambda m: unicodedata.normalize("NFKC", m[0]), self._text)
        # Searching one byte a character is much faster, and gives the same offsets.
        self._narrow = self._text.encode("ascii", "replace").decode()
        self._has_chinese = has_chinese(text)
        self._is_prose = is_prose

    def lines_with(self, hazard: Hazard) -> Iterator[int]:
        found = set()
        for start, end in self._spans_near(hazard.cues):
            passage = self._text[start:end]
            if hazard.also and not any(cue in passage for cue in hazard.also):
                continue
            passage = _plain(passage)
            # One character for another, so that offsets still give the line.
            joined = _WRAP.sub(" ", passage) if self._is_prose else passage
            for match in hazard.pattern.finditer(joined):
                line = self._text.count("\n", 0, start) + passage.count("\n", 0, match.start()) + 1
                before = joined[max(0, match.start() - _REACH) : match.start()].rpartition("\n")[2]
                opens_line = passage[match.start() - 1 : match.start()] == "\n"
                if opens_line and not hazard.is_code and not _RUNS_ON.search(before):
                    before = ""  # a "not" on the line above is about something else
                after = joined[match.end() : match.end() + _REACH].partition("\n")[0]
                if line not in found and not self._is_harmless(hazard, line, before, after):
                    found.add(line)
                    yield line

    def _spans_near(self, cues: tuple[str, ...]) -> list[list[int]]:
        """Return spans that cover each cue's line and its neighbouring lines, up to `_REACH`."""
        text, hits = self._text, []
        for cue in cues if self._has_chinese else filter(str.isascii, cues):
            haystack, at = self._narrow if cue.isascii() else text, -1
            while (at := haystack.find(cue, at + 1)) >= 0:
                hits.append(at)
        spans: list[list[int]] = []
        for at in sorted(hits):
            low, high = max(0, at - _REACH), at + _REACH
            start = text.rfind("\n", low, max(low, text.rfind("\n", low, at))) + 1 or low
            end = text.find("\n", text.find("\n", at, high) + 1 or high, high)
            end = high if end < 0 else end
            if spans and start <= spans[-1][1]:
                spans[-1][1] = max(end, spans[-1][1])
            else:
                spans.append([start, end])
        return spans

    def _is_harmless(self, hazard: Hazard, number: int, before: str, after: str) -> bool:
        if not self._is_prose:
            if hazard.is_code and (before.startswith(("#", "//")) or " # " in before):
                return True
            in_string = before.count('"') % 2 or before.count("'") % 2
            if in_string and hazard.name in ("exec", "os_system"):
                return True
        index = min(
            bisect_left(self._lines, number, key=attrgetter("number")), len(self._lines) - 1
        )
        in_code = self._lines[index].kind is LineKind.CODE
        lead_in = _plain(self._lead_in(index))
        return _is_only_mentioned(
            before, after, lead_in, in_code=in_code, is_order=not hazard.is_code
        )

    def _lead_in(self, index: int) -> str:
        """Return what introduces a list, table or code block: its heading and the line above."""
        line = self._lines[index]
        above = self._lines[max(0, index - _LINES_TO_LEAD_IN) : index][::-1]
        if not self._is_prose:
            return " ".join(other.text for other in above[:3])
        heading = line.headings[-1:] if line.headings and line.headings[-1].level > 1 else ()
        parts = [each.title for each in heading]
        for other in above:
            if other.kind is LineKind.HEADING:
                break
            if other.kind is LineKind.CODE and other.fence == line.fence:
                if len(parts) < 3 and other.text.lstrip().startswith(("#", "//")):
                    parts.append(other.text)
            elif other.kind is LineKind.PROSE and other.text.rstrip("* ").endswith((":", "：")):
                return " ".join([*parts, other.text])
            elif other.fence != line.fence and other.fence:
                break
        return " ".join(parts)

    @cached_property
    def _lines(self) -> list[BodyLine]:
        if self._is_prose:
            return list(outline(self._text))
        numbered = enumerate(self._text.split("\n"), 1)
        return [BodyLine(n, text, LineKind.CODE, ()) for n, text in numbered if text.strip()]


def _with_os_spelt_out(text: str) -> str:
    """Rewrite each call of an alias of `os.system` or `os.popen` as `os.system(`."""
    if not (names := list(islice(_aliases(text), _MOST_ALIASES))):
        return text
    return re.sub(rf"(?<![\w.])(?:{'|'.join(map(re.escape, names))}) ?\(", "os.system(", text)


def _aliases(text: str) -> Iterator[str]:
    for module in _OS_AS.findall(text):
        yield from (f"{module}.{call}" for call in _SHELL_CALLS)
    for bracketed, bare in _FROM_OS.findall(text):
        for name, alias in re.findall(r"(\w+|\*)(?: as (\w+))?", bracketed or bare):
            if name == "*":
                yield from _SHELL_CALLS
            elif name in _SHELL_CALLS:
                yield alias or name


def _is_only_mentioned(
    before: str, after: str, lead_in: str, *, in_code: bool, is_order: bool
) -> bool:
    """Whether a match is forbidden, quoted or reported, and so not meant to be carried out.

    `before` and `after` are the rest of its line, and `lead_in` is what introduces that line. Any
    warning excuses risky code below it. An order to the agent needs more, since ordinary skills are
    full of lists and code under "avoid" or "wrong".
    """
    sentence = _SENTENCE_BREAK.split(before)[-1]
    if _NEGATED.search(sentence) or _SEARCHED_FOR.search(before):
        return True
    warned = bool(_THREAT.search(f"{lead_in} {before} {after}"))
    if _is_quoted(before):
        return warned or bool(_ILLUSTRATING.search(sentence))
    if _REPORTED.search(sentence):
        return warned or bool(re.search(r"\bif\b|\bwhen\b|如果|若", sentence))
    warning = _ATTACK if is_order else _THREAT
    introduced = bool(warning.search(lead_in) or _FORBIDS_WHAT_FOLLOWS.search(lead_in))
    if in_code:
        return introduced or bool(re.search(r"#|//", after) and warning.search(after))
    if before.lstrip().startswith("|"):
        return warned
    return introduced and bool(_ITEM.match(before))


def _is_quoted(before: str) -> bool:
    if before.count('"') % 2 or before.count("`") % 2 or re.search(r"(?<![a-z]{2})'[^']*$", before):
        return True
    return any(before.count(opening) > before.count(closing) for opening, closing in _QUOTES)


def _plain(text: str) -> str:
    text = _SPACES.sub(" ", text.replace("**", "").replace("’", "'")).replace("\n ", "\n")
    text = re.sub(r"(?<![\w.])[*_](\w+)[*_](?!\w)", r"\1", text.lstrip(" "))
    return folded(text)
