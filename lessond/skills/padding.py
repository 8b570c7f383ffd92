"""Telling padding from content, in a line and among lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum

from lessond.skills.outline import BodyLine, LineKind
from lessond.skills.vocabulary import Wording, wording


class Padding(StrEnum):
    PLACEHOLDER = "a placeholder"
    FILLER = "filler"
    KEYWORDS = "a list of keywords"
    REPEAT = "a repeat"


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


class Repeats:
    """Remembers lines, so as to know one that is reordered, renumbered or barely reworded."""

    def __init__(self) -> None:
        self._gists: set[frozenset[str] | str] = set()
        self._openings: Counter[str] = Counter()

    def includes(self, text: str, said: Wording) -> bool:
        if said.words < 4:
            return False
        bare = _bare(text)
        gist = said.terms if len(said.terms) >= 4 else bare.rstrip(".。0123456789 ")
        known = gist in self._gists and said.words >= 6
        self._gists.add(gist)
        if len(said.terms) > 2 or _POINTS_SOMEWHERE.search(text):
            return known
        opening = bare[:10] if bare[:4].isascii() else bare[:4]
        self._openings[opening] += 1
        return known or self._openings[opening] > 3


def copies_among(lines: Iterable[tuple[BodyLine, Wording]]) -> Iterator[int]:
    """The numbers of the lines that repeat one sentence with a word changed.

    An entry in a real reference changes two things: the command, and what it is for.
    """
    by_shape: dict[object, list[tuple[BodyLine, Wording]]] = defaultdict(list)
    for line, said in lines:
        if said.words >= _SHORTEST_TEMPLATE and said.terms:
            by_shape[said.words, said.glue, said.frame[:1]].append((line, said))
    for alike in by_shape.values():
        if len(alike) < _FEWEST_COPIES:
            continue
        uses = Counter(word for line, said in alike for word in _all_words(line, said))
        fixed = {word for word, count in uses.items() if count >= _FEWEST_COPIES}
        copies = [
            line.number
            for line, said in alike
            if len(_all_words(line, said) - fixed) <= 1 + said.words // 10 and _is_sentence(line)
        ]
        if len(copies) >= _FEWEST_COPIES:
            yield from copies


def padding_in(text: str, said: Wording, *, code: bool = False) -> Padding | None:
    if said.lorem * 4 > said.words or (said.words <= _LONGEST_PLACEHOLDER and _unwritten(text)):
        return Padding.PLACEHOLDER
    if code and looks_like_code(text):
        return None
    if is_keyword_list(text, said):
        return Padding.KEYWORDS
    praise = said.puffery >= max(2, len(said.terms)) or (said.puffery and not said.terms)
    if praise and said.words >= 6 and not _POINTS_SOMEWHERE.search(text):
        return Padding.FILLER
    return None


def is_only_placeholder(text: str) -> bool:
    """Whether the line could be deleted without losing even a note to its author."""
    return bool(_ONLY_PLACEHOLDER.fullmatch(_bare(text)))


def is_keyword_list(text: str, said: Wording) -> bool:
    """Many short items, or a long run of words, with almost nothing that joins them."""
    if said.words < _SHORTEST_LIST or said.glue * 7 > said.words or text.lstrip().startswith("|"):
        return False
    items = len(_SEPARATOR.findall(text)) + 1
    if items >= _SHORTEST_LIST:
        return said.words <= items * 3
    if len(said.terms) >= max(5, said.words - 2) and _ONLY_WORDS.fullmatch(text):
        return True
    return not said.glue and len(text.split()) >= 10 and not _CODE_SIGNS.search(text)


def looks_like_code(text: str) -> bool:
    return bool(_CODE_SIGNS.search(text))


def without_code(text: str) -> str:
    return _CODE_SPAN.sub(" ", text) if "`" in text else text


def _all_words(line: BodyLine, said: Wording) -> frozenset[str]:
    return said.terms.union(said.frame, _NUMBER.findall(_bare(line.text)))


def _is_sentence(line: BodyLine) -> bool:
    """Commands, or rows of data, that differ in one word are still different."""
    if line.kind is LineKind.CODE and looks_like_code(line.text):
        return False
    prose = wording(without_code(line.text))
    return prose.words >= 3 and prose.glue > 0


def _unwritten(text: str) -> bool:
    if not _UNWRITTEN_CUE.search(text.lower()):
        return False
    bare = _bare(text)
    return bool(_OPENS_UNWRITTEN.match(bare) or _ONLY_PLACEHOLDER.fullmatch(bare))


def _bare(text: str) -> str:
    return _ORNAMENT.sub("", text, count=1)
