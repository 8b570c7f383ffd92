"""Recognises lines that add nothing: placeholders, filler, keyword lists and repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum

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
_POINTS_SOMEWHERE = re.compile(r"`|\]\(|^\s*\|")
_CODE_SPAN = re.compile(r"`[^`]*`")
_NUMBER = re.compile(r"\d+")
_SHORTEST_LIST = 6
_SHORTEST_TEMPLATE = 5  # words
_FEWEST_COPIES = 4
_LONGEST_PLACEHOLDER = 16


class Padding(StrEnum):
    PLACEHOLDER = "a placeholder"
    FILLER = "filler"
    KEYWORDS = "a list of keywords"
    REPEAT = "a repeat"


class Repeats:
    """Remembers lines, to recognise one that comes again reordered, renumbered or reworded."""

    def __init__(self) -> None:
        self._seen: set[frozenset[str] | str] = set()
        self._openings: Counter[str] = Counter()

    def includes(self, text: str, wording: Wording) -> bool:
        """Say whether the line repeats an earlier one, and remember it."""
        if wording.words < 4:
            return False
        bare = _bare(text)
        key = wording.terms if len(wording.terms) >= 4 else bare.rstrip(".。0123456789 ")
        known = key in self._seen and wording.words >= 6
        self._seen.add(key)
        if len(wording.terms) > 2 or _POINTS_SOMEWHERE.search(text):
            return known
        opening = bare[:10] if bare[:4].isascii() else bare[:4]
        self._openings[opening] += 1
        return known or self._openings[opening] > 3


def copies_among(lines: Iterable[tuple[BodyLine, Wording]]) -> Iterator[int]:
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
    if is_keyword_list(text, wording):
        return Padding.KEYWORDS
    praise = wording.puffery >= max(2, len(wording.terms)) or (
        wording.puffery and not wording.terms
    )
    if praise and wording.words >= 6 and not _POINTS_SOMEWHERE.search(text):
        return Padding.FILLER
    return None


def is_only_placeholder(text: str) -> bool:
    """Whether the line could be deleted without losing even a note to its author."""
    return bool(_ONLY_PLACEHOLDER.fullmatch(_bare(text)))


def is_keyword_list(text: str, wording: Wording) -> bool:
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
