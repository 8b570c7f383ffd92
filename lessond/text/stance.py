"""What a rule asks for and what it rejects, as sets of terms."""

import re
from dataclasses import dataclass
from functools import lru_cache

from lessond.text.phrasebook import BREAK, phrasebook, tokens
from lessond.text.words import is_unspaced, stem

_ENGLISH = ('Heed this correction: "', '"')
_CHINESE = ("注意这条纠正：「", "」")
_LONGEST_READ = 600
_LONGEST_NOT_BRITISH = 6
_PLACES = frozenset({"for", "in", "on", "to"})
_REWORDINGS = (
    (re.compile(r"\bleave ([^,.;]+) alone\b", re.IGNORECASE), r"never edit \1"),
    (re.compile("(?:不要|不能|别|別)再?(?:[没沒]有?|不)([^，。,]+?)就([^，。,]+)"), r"\2之前\1"),
    (re.compile(r"\b([Cc])\+\+"), r"\1pp"),
    (re.compile(r"\b([CcF])#"), r"\1sharp"),
    (re.compile("[删刪](?!除)"), "删除"),
    (re.compile("提交"), " commit "),  # Chinese uses both, and tool calls only this
    # A force-push is a term of its own, so that a rule about pushing does not match it.
    (
        re.compile(r"force[ -]push|push (?:--force|-f)\b|[强強](?:制|行)? ?(?:推送?|push)", re.I),
        "forcepush",
    ),
)
_VERBS_OF_CHOICE = frozenset({"use", "用", "使", "采", "写", "加", "放", "跑"})
_SYNONYMS = {
    stem(variant): word
    for word, variants in {
        "reply": "answer respond response",
        "ask": "confirm confirmation permission approval",
        "delet": "remove",
        "short": "shorter brief concise terse",
        "long": "longer verbose lengthy wordy",
        "indent": "indentation",
        "doc": "documentation",
        "edit": "change modify touch",
        "复": "答 覆",
    }.items()
    for variant in variants.split()
}


@dataclass(frozen=True, slots=True)
class Stance:
    """Terms are English stems, or single characters of a script without spaces."""

    wanted: frozenset[str]
    rejected: frozenset[str]
    setting: frozenset[str]  # when it applies: "committing" in "test before committing"
    order: str  # "before" or "after" the setting, if the rule says
    vague: frozenset[str]  # those of its terms that say little

    @property
    def terms(self) -> frozenset[str]:
        return self.wanted | self.rejected | self.setting


def quoted(complaint: str) -> str:
    """A rule that only quotes the user, for a complaint that cannot be turned into an order."""
    opening, closing = _CHINESE if any(map(is_unspaced, complaint)) else _ENGLISH
    return f"{opening}{complaint}{closing}"


def is_quoted(rule: str) -> bool:
    return rule.startswith((_ENGLISH[0], _CHINESE[0]))


def unquoted(rule: str) -> str:
    """The user's words alone, as the words around them are no part of what a rule is about."""
    return rule.removeprefix(_ENGLISH[0]).removeprefix(_CHINESE[0])


@lru_cache(maxsize=4096)
def stance_of(rule: str) -> Stance:
    reader = _Reader()
    for family, word in parts_of(rule):
        reader.take(family, word)
    return reader.stance()


@lru_cache(maxsize=4096)
def parts_of(rule: str) -> tuple[tuple[str, str], ...]:
    """Each piece of a rule with its grammatical family; a term's is "term" or "vague"."""
    grammar = phrasebook("terms")
    read = tokens(_plainly(unquoted(rule)[:_LONGEST_READ]))
    words = [BREAK, *(BREAK if token == "?" else token for token in read), BREAK]
    parts: list[tuple[str, str]] = []
    at = 0
    while at < len(words):
        end, family = grammar.longest_at(words, at)
        if words[end - 1] == BREAK:  # a phrase may look at a clause's end, but not swallow it
            end -= 1
        if words[at] == BREAK:
            parts.append(("break", BREAK))
        if family in ("", "word", "vague"):
            family = "vague" if family == "vague" else "term"
            parts += [(family, word) for word in words[at : max(end, at + 1)] if word != BREAK]
        else:
            parts.append((family, words[at]))
        at = max(end, at + 1)
    return tuple(parts)


def term_for(word: str) -> str:
    root = stem(word)
    if len(root) > _LONGEST_NOT_BRITISH and root.endswith("is"):  # "apologise", but not "raise"
        return f"{root[:-1]}z"
    return _SYNONYMS.get(root, root)


def _plainly(rule: str) -> str:
    """Reword the turns of phrase whose sense cannot be read from left to right."""
    for turn_of_phrase, plain in _REWORDINGS:
        rule = turn_of_phrase.sub(plain, rule)
    return rule


class _Reader:
    """Walks a rule from left to right, filing each term under the side that is open."""

    def __init__(self) -> None:
        self._sides: dict[str, set[str]] = {"wanted": set(), "rejected": set(), "setting": set()}
        self._clause: list[tuple[str, str]] = []
        self._side = "wanted"
        self._naming_an_alternative = False
        self._has_a_verb = False
        self._order = ""
        self._vague: set[str] = set()

    def take(self, family: str, word: str) -> None:
        if family == "break":
            self._close_clause()
        elif self._side == "ignored":
            return
        elif family in ("term", "vague"):
            self._clause.append((self._side, term_for(word)))
            if family == "vague":
                self._vague.add(term_for(word))
        elif family in ("against", "instead"):
            follows_a_choice = bool(self._clause or self._sides["wanted"])
            self._naming_an_alternative = follows_a_choice and word in (
                "not",
                "instead",
                "rather",
                "over",
            )
            if family == "against" and is_unspaced(word) and not self._has_a_verb:
                self._file_as_setting()  # the topic of "密码不要打印" is not asked for
            self._side = "rejected"
        elif family == "exception":
            self._take_exception(word)
        elif family in ("before", "after", "circumstance"):
            self._take_setting(family, word)
        elif family == "reason":
            self._side = "ignored"
        elif self._ends_a_rejection(family, word):
            self._side = "wanted"
        self._has_a_verb = family != "break" and (self._has_a_verb or word in _VERBS_OF_CHOICE)

    def stance(self) -> Stance:
        wanted, rejected, setting = self._sides.values()
        # "Single quotes, not double quotes" takes no side on quotes.
        both = wanted & rejected
        wanted, rejected = wanted - both, rejected - both
        setting = (setting | both) - wanted - rejected
        for_it, against_it = frozenset(wanted), frozenset(rejected)
        return Stance(for_it, against_it, frozenset(setting), self._order, frozenset(self._vague))

    def _ends_a_rejection(self, family: str, word: str) -> bool:
        """Whether the word is a "but", or like the "for" of "tabs, not spaces, for indents"."""
        turns = family == "turn" or (self._naming_an_alternative and word in _PLACES)
        return turns and any(side == "rejected" for side, _ in self._clause)

    def _take_exception(self, word: str) -> None:
        forbids = self._side == "rejected" or bool(self._sides["rejected"] and not self._clause)
        if forbids and not self._clause:
            self._sides["setting"] |= self._sides["rejected"]
            self._sides["rejected"].clear()
        self._file_as_setting()
        self._side = "wanted" if forbids or word == "only" else "rejected"
        self._order = "before"

    def _take_setting(self, family: str, word: str) -> None:
        if family != "circumstance":
            self._order = family
        if word.isascii():
            self._side = "setting"
        else:  # Chinese puts the marker after the setting
            self._file_as_setting()

    def _file_as_setting(self) -> None:
        self._clause = [("setting", term) for _, term in self._clause]

    def _close_clause(self) -> None:
        for side, term in self._clause:
            self._sides[side].add(term)
        self._clause, self._side, self._naming_an_alternative = [], "wanted", False
