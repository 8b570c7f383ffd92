"""Find listed phrases in a sentence, in time that does not grow with the list.

The phrases are in `phrases/<language>/<book>.txt`, under `[family]` headings, and are spelled
as `tokens` spells them ("do not", never "don't"; Simplified characters):

    a; b        two phrases             ^       the start of a clause
    (a|b)       either                  $       the end of a clause
    (a|)        optional                ...     up to a few tokens, within one clause
    <verb>      any phrase of that family in the language's classes.txt
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress
from pathlib import Path

from lessond.text.words import HAN, KANA, simplified

BREAK = ","

# Between Chinese characters a space serves as a comma, unless a verb is waiting for its object.
_TOKEN = re.compile(
    rf"[a-z0-9]+(?:['’_./][a-z0-9]+)*|[{HAN}{KANA}]|[,;?，；？。！：]|[.:!](?!\w)|\.\.\."
    rf"|[—–…]| --? |(?<=[{HAN}])(?<![不要别用])[ :!.](?=[{HAN}])|[^\W_{HAN}{KANA}]+"
)
# Anywhere else "please" starts or ends a request, and so stands in for a missing comma.
_MID_CLAUSE_PLEASE = re.compile(r" pl(?:(?<=you pl)|(?<= we pl)|(?<= u pl))(?:ease|s|z)\b")
_CONTRACTIONS = {
    **{
        f"{verb}n't": f"{verb} not"
        for verb in ("do", "does", "did", "is", "are", "was", "were", "has", "have")
    },
    **{f"{verb}n't": f"{verb} not" for verb in ("should", "would", "could", "must", "need")},
    **{f"{who}'s": f"{who} is" for who in ("it", "that", "there", "what", "here")},
    **{f"{who}'ve": f"{who} have" for who in ("i", "you", "we", "should")},
    "can't": "can not",
    "won't": "will not",
    "i'm": "i am",
    "i'd": "i would",
    "you're": "you are",
    "you'll": "you will",
    "they're": "they are",
    "why'd": "why did",
    "let's": "lets",
}
# Without their apostrophes these would be other words.
_EXACT_CONTRACTIONS = {"we're": "we are", "we'll": "we will", "i'll": "i will", "we'd": "we would"}
_RESPELLINGS = {
    "you": "u ya",
    "your": "ur yuor",
    "can not": "cannot",
    "do not": "dnt don;t donot",
    "always": "allways alway alwasy",
    "remember": "remeber rember remmber rememeber",
    "instead": "insted intead instaed",
    "should": "shoud shuold sould shold",
    "forward": "forwards",
    "want to": "wanna",
    "without": "w/o",
    "the": "teh",
    "just": "jsut",
    "hmm": "hm hmmm hmmmm um umm uum uuum uh uhh erm",
    "no": "noo nooo nope nah",
    "ok": "okay",
    "你": "您",
    "?": "？",
    BREAK: "; ， ； 。 ！ ： . : ! ... — – … please pls plz",
    # Emphasis can stand anywhere in a phrase without changing it.
    "": "kindly really actually absolutely literally basically definitely fucking",
}
_STANDARD = {
    **{
        short.replace("'", apostrophe): full
        for short, full in (_CONTRACTIONS | _EXACT_CONTRACTIONS).items()
        for apostrophe in ("'", "’", "" if short in _CONTRACTIONS else "'")
    },
    **{variant: word for word, variants in _RESPELLINGS.items() for variant in variants.split()},
    **dict.fromkeys((" ", " - ", " -- "), BREAK),
}
LANGUAGES = ("en", "zh", "ja")
IDIOM = "idiom"  # hides the phrases that start inside it: "never mind" holds no "never"
OPENER = "opener"  # the clause starts afresh after it: "ok so do not…"

_PHRASES = Path(__file__).with_name("phrases")
_GAP = "..."
_LONGEST_GAP = 10
_STEP = re.compile(rf"\([^()]*\)|<[a-z-]+>|[{HAN}{KANA}^$?]|[^\s(<{HAN}{KANA}^$?]+")

_Steps = tuple["str | list[_Steps]", ...]  # each a token, or a choice
_Match = tuple[int, tuple[str, ...]]  # where a phrase ends, and its families


@dataclass(slots=True)  # neither frozen nor a named tuple, which take twice as long to make
class Located:
    word: str
    start: int
    end: int


def tokens(text: str) -> list[str]:
    """The words and clause breaks of a text, with contractions and common typos spelled out."""
    found = _TOKEN.findall(_fold(text))
    return " ".join(map(_STANDARD.get, found, found)).split()


def located_tokens(text: str) -> list[Located]:
    """The same tokens, each with the start and end of what was typed for it."""
    return [
        Located(token, *match.span())
        for match in _TOKEN.finditer(_fold(text))
        for token in _STANDARD.get(match[0], match[0]).split()
    ]


class Phrasebook:
    """The phrases of one book, such as "cues", in every language."""

    def __init__(self, book: str) -> None:
        self._root = _Node()
        for language in LANGUAGES:
            classes = _classes(language)
            for family, phrase in entries(book, language):
                self._root.add(_parse(phrase, classes), family)

    @cached_property
    def first_tokens(self) -> frozenset[str]:
        return frozenset(self._root.after)

    def families_in(self, sentence: Sequence[str]) -> set[str]:
        """The families of all the phrases that occur among a sentence's tokens."""
        tokens = [BREAK, *sentence, BREAK]
        first = self._root.after
        found: set[str] = set()
        hidden_until = 0
        # Most tokens start nothing, and this is the innermost loop of detection.
        for at in compress(range(len(tokens) - 1), map(first.get, tokens)):
            node = first[tokens[at]]
            if node.needs_more and tokens[at + 1] not in node.after:
                continue
            if at < hidden_until and tokens[at] != BREAK:
                continue
            if not (matches := _walk(node, tokens, at + 1, [])):
                continue
            for end, families in matches:
                if IDIOM in families:
                    hidden_until = max(end, hidden_until)
                elif OPENER in families:
                    _walk(first[BREAK], tokens, end, matches)
            for end, families in matches:
                if end >= hidden_until:
                    found.update(families)
        return found

    def longest_at(self, tokens: Sequence[str], at: int) -> tuple[int, str]:
        """The end and family of the longest phrase that starts at a token, or else `(at, "")`."""
        if at == len(tokens) or (tokens[at] not in self._root.after and self._root.needs_more):
            return at, ""
        matches = _walk(self._root, tokens, at, [])
        end, families = max(matches) if matches else (at, ("",))
        return end, families[0]


phrasebook = cache(Phrasebook)


def entries(book: str, language: str) -> Iterator[tuple[str, str]]:
    """Each phrase of a book, with its family."""
    path = _PHRASES / language / f"{book}.txt"
    family = ""
    for line in path.read_text("utf-8").splitlines() if path.exists() else ():
        line = line.partition("#")[0].strip()
        if line.startswith("["):
            family = line.strip("[]")
        else:
            yield from ((family, phrase.strip()) for phrase in line.split(";") if phrase)


class _Node:
    """A point in a trie. It branches when first reached, as most spellings never occur."""

    def __init__(self) -> None:
        self.families: tuple[str, ...] = ()
        self._onward: list[tuple[str, _Steps, str]] = []

    def add(self, steps: _Steps, family: str) -> None:
        if not steps:
            self.families += (family,)
        elif isinstance(steps[0], str):
            self._onward.append((steps[0], steps[1:], family))
        else:
            for choice in steps[0]:
                self.add(choice + steps[1:], family)

    @cached_property
    def after(self) -> dict[str, "_Node"]:
        children: dict[str, _Node] = {}
        for token, rest, family in self._onward:
            if token not in children:
                children[token] = _Node()
            children[token].add(rest, family)
        return children

    @cached_property
    def needs_more(self) -> bool:
        """Whether only a particular next token can make a match from here."""
        return not self.families and _GAP not in self.after


def _fold(text: str) -> str:
    """The text in lower case and Simplified Chinese, with every character where it was."""
    # The Turkish İ is the one letter that grows when lower-cased.
    text = text.lower() if text.isascii() else simplified(text.replace("İ", "I").lower())
    if " pl" not in text:
        return text
    return _MID_CLAUSE_PLEASE.sub(lambda please: " " * len(please[0]), text)


@cache
def _classes(language: str) -> dict[str, list[_Steps]]:
    classes: dict[str, list[_Steps]] = {"^": [(BREAK,)], "$": [(BREAK,), ("?",)]}
    for name, phrase in entries("classes", language):
        classes.setdefault(f"<{name}>", []).append(_parse(phrase, classes))
    return classes


def _parse(phrase: str, classes: dict[str, list[_Steps]]) -> _Steps:
    return tuple(
        [_parse(choice, classes) for choice in step[1:-1].split("|")]
        if step.startswith("(")
        else classes.get(step, step)
        for step in _STEP.findall(phrase)
    )


def _walk(node: _Node, tokens: Sequence[str], at: int, matches: list[_Match]) -> list[_Match]:
    """Add to `matches` every phrase that continues from a node."""
    while True:
        if node.families:
            matches.append((at, node.families))
        after = node.after
        if _GAP in after:
            beyond = after[_GAP].after
            for resume, token in enumerate(tokens[at : at + _LONGEST_GAP], at + 1):
                if token in beyond:
                    _walk(beyond[token], tokens, resume, matches)
                if token == BREAK:
                    break
        if at == len(tokens) or tokens[at] not in after:
            return matches
        node = after[tokens[at]]
        at += 1
