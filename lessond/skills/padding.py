"""Recognises lines that add nothing: placeholders, keyword lists and repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from lessond.skills.outline import BodyLine, LineKind
from lessond.skills.vocabulary import Wording, wording_of

_UNWRITTEN = (
    r"(?:tbd|tba|(?-i:TODO|FIXME|WIP)|(?:\w+ ){0,3}(?:coming soon|goes here)|under construction"
    r"|to be (?:determined|added|written|done|completed|filled(?: in)?|defined|documented)"
    r"|[^\W\d]{0,4}待(?:补充|補充|完善|填写|填寫|添加)|待定|敬请期待|暂无内容)"
)
_ONLY_PLACEHOLDER = re.compile(rf"(?:(?:{_UNWRITTEN}|todo|placeholder|占位符?)\W*+)++", re.I)
_OPENS_UNWRITTEN = re.compile(rf"(?:[^:：]{{0,30}}[:：]\W*+)?{_UNWRITTEN}\s*(?:[:：.。\]]|$)", re.I)
_UNWRITTEN_CUE = re.compile("tb[da]|todo|fixme|wip|soon|goes|constr|to be|placeh|待|暂无|占位")
_ORNAMENT = re.compile(r"[\W\d_]*")
_SEPARATOR = re.compile(r"[,，、;；]| [/·] ")
_CODE_SIGNS = re.compile(r"[(){}\[\]=<>$/\\|]|--?\w|\w[._]\w")
_ONLY_WORDS = re.compile(r"[\W\d]*+[A-Za-z][a-z ]++\.?")
_KEYWORDS_LABEL = re.compile(
    r"\W*(?:key ?words?|trigger words|关键[词字]|触发词)[\s*]*(?:[:：]|$)", re.I
)
_ADDRESS = re.compile(r"(?<=://)[^\s)>`\"'\u3000-\uffff]+")
_CODE_SPAN = re.compile(r"`[^`]*`")
_NUMBER = re.compile(r"\d+")
_SHORTEST_LIST = 6
_SHORTEST_TEMPLATE = 5  # words
_FEWEST_COPIES = 4
_LONGEST_PLACEHOLDER = 16


class Padding(Enum):
    PLACEHOLDER = auto()
    KEYWORDS = auto()
    REPEAT = auto()


def worded_lines(lines: Iterable[BodyLine]) -> Iterator[tuple[BodyLine, Wording, Padding | None]]:
    """Yield each line of prose or code with its words, and what kind of padding it is, if any."""
    # The words inside an address say nothing.
    worded = [
        (line, wording_of(_ADDRESS.sub("", line.text)))
        for line in lines
        if line.kind in (LineKind.PROSE, LineKind.CODE)
    ]
    copies = set(_copies_among(worded))
    seen: set[frozenset[str] | str] = set()
    for line, wording in worded:
        is_copy = line.number in copies
        # A true reference can be this regular, so copies that hold code cost nothing.
        if not wording.words or (is_copy and (line.fence or "`" in line.text)):
            continue
        padding = padding_in(line.text, wording, code=line.kind is LineKind.CODE)
        # Prose that is only reordered is a repeat. Entries of a reference may differ by a digit.
        is_prose = len(wording.terms) >= 4 and "`" not in line.text and "|" not in line.text
        key = wording.terms if is_prose else _bare(line.text)
        if is_labelled_keywords(line):
            padding = Padding.KEYWORDS
        elif is_copy or (key in seen and wording.words >= 6 and not line.fence):
            padding = padding or Padding.REPEAT
        seen.add(key)
        yield line, wording, padding


def is_labelled_keywords(line: BodyLine) -> bool:
    """Whether the line is a list that its author has headed "Keywords"."""
    labels = (line.text, *(heading.title for heading in line.headings[-1:]))
    return any(map(_KEYWORDS_LABEL.match, labels)) and len(_SEPARATOR.findall(line.text)) >= 3


def _copies_among(lines: Iterable[tuple[BodyLine, Wording]]) -> Iterator[int]:
    """Yield the numbers of the lines that repeat one sentence with a single word changed.

    An entry in a real reference changes two things: the command, and what it is for.
    """
    by_shape: dict[object, list[tuple[BodyLine, Wording]]] = defaultdict(list)
    for line, wording in lines:
        if wording.words >= _SHORTEST_TEMPLATE and wording.terms:
            by_shape[wording.words, wording.glue, wording.common_words[:1]].append((line, wording))
    for alike in by_shape.values():
        if len(alike) < _FEWEST_COPIES:
            continue
        uses = Counter(word for line, wording in alike for word in _all_words(line, wording))
        fixed = {word for word, count in uses.items() if count >= _FEWEST_COPIES}
        copies = [
            line.number
            for line, wording in alike
            if len(_all_words(line, wording) - fixed) <= 1 + wording.words // 10
            and _is_sentence(line)
        ]
        if len(copies) >= _FEWEST_COPIES:
            yield from copies


def padding_in(text: str, wording: Wording, *, code: bool = False) -> Padding | None:
    if wording.lorem * 4 > wording.words or (
        wording.words <= _LONGEST_PLACEHOLDER and _is_placeholder(text)
    ):
        return Padding.PLACEHOLDER
    if code and looks_like_code(text):
        return None
    return Padding.KEYWORDS if _is_keyword_list(text, wording) else None


def is_only_placeholder(text: str) -> bool:
    """Whether the line could be deleted without losing even a note to its author."""
    return bool(_ONLY_PLACEHOLDER.fullmatch(_bare(text)))


def _is_keyword_list(text: str, wording: Wording) -> bool:
    """Whether the line is many short items, or a run of words, with little that joins them."""
    if (
        wording.words < _SHORTEST_LIST
        or wording.glue * 7 > wording.words
        or text.lstrip().startswith("|")
    ):
        return False
    items = len(_SEPARATOR.findall(text)) + 1
    if items >= _SHORTEST_LIST:
        return wording.words <= items * 3
    if len(wording.terms) >= max(5, wording.words - 2) and _ONLY_WORDS.fullmatch(text):
        return True
    return not wording.glue and len(text.split()) >= 10 and not _CODE_SIGNS.search(text)


def looks_like_code(text: str) -> bool:
    return bool(_CODE_SIGNS.search(text))


def without_code(text: str) -> str:
    return _CODE_SPAN.sub(" ", text) if "`" in text else text


def _all_words(line: BodyLine, wording: Wording) -> frozenset[str]:
    return wording.terms.union(wording.common_words, _NUMBER.findall(_bare(line.text)))


def _is_sentence(line: BodyLine) -> bool:
    """Whether the line is prose. Commands or data that differ in one word are not copies."""
    if line.kind is LineKind.CODE and looks_like_code(line.text):
        return False
    prose = wording_of(without_code(line.text))
    return prose.words >= 3 and prose.glue > 0


def _is_placeholder(text: str) -> bool:
    if not _UNWRITTEN_CUE.search(text.lower()):
        return False
    bare = _bare(text)
    return bool(_OPENS_UNWRITTEN.match(bare) or _ONLY_PLACEHOLDER.fullmatch(bare))


def _bare(text: str) -> str:
    return _ORNAMENT.sub("", text, count=1)
