"""Works out what a skill's description tells an agent that is choosing among skills."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from lessond.skills.frontmatter import MAX_DESCRIPTION
from lessond.skills.padding import Padding, padding_in
from lessond.skills.vocabulary import folded, terms, wording_of, wordlist
from lessond.text.words import words as words_of

FEWEST_WORDS = 8
SAY_WHAT = "Say in the description, in sentences, what the skill does and to what."
SAY_WHEN = "Add “Use when …” to the description, in the words that a user would type."

_EXCLUSION = re.compile(
    r"\b(?:not (?:for|intended|meant|suitable|when)|(?:do not|don't|never|not to|should not"
    r"|shouldn't)(?: be)? (?:use|trigger|invoke|activate)d?(?= (?:this|it|for|when|if|on|to)\b)"
    r"|does(?: not|n't) (?:cover|handle|apply)|skip (?:this |it )?(?:for|when|if)|out of scope"
    r"|use \S+(?: skill)? instead)\b"
    r"|不适用|不适合|不用于|不要用于|不负责|不处理|不触发|请勿用于|请改用"
)
_OCCASION = re.compile(
    r"\b(?:(?:use[ds]?|using|invoked?|activates?|triggers?|triggered|apply|load)(?: \S+){0,3}? "
    r"(?:if|for|before|after|on|during)|when(?:ever)?|any ?time|(?:run|call)(?: this| it)? "
    r"(?:before|after)|use (?:this skill|this|it) to|triggers?(?=:| include))\b"
    r"|当.{2,80}?时|[时候][，,]?(?:请|应)?(?:使用|触发|调用|激活)|适用于|适用场景|用于|触发"
    r"|用户(?:说|提到|要求|需要|想|询问)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？；])|\n\s*\n")
_CATCH_ALL = re.compile(
    r"\b(?:for (?:anything|everything)(?! \w)|(?:any|every|all) (?:tasks?|requests?|questions?)"
    r"(?=[.,!]|$)|all-in-one|swiss army|no matter what)|(?:任何|所有|一切)(?:任务|请求|问题)(?:都"
    r"|[。，]|$)"
    r"|万能|无所不能"
)
_ANY_OCCASION = (
    "use user skill agent claude task request work need want ask help"
    " 使用 用户 技能 任务 请求 工作 需要 要求 帮助 适用 场景 用于"
)
_LONGEST_TITLE = 12  # words; "Git set-up: keys, tokens, signing" is terse rather than stuffed


@dataclass(frozen=True)
class Description:
    words: int  # how many are not padding
    subject: frozenset[str]  # specific words, apart from what it rules out
    says_when: bool
    says_when_not: bool
    stuffed: bool  # padded, repetitive or too long
    catch_all: bool  # it claims every task

    @property
    def is_detailed(self) -> bool:
        return self.words >= FEWEST_WORDS and bool(self.subject) and not self.stuffed


def read_description(text: str, body_terms: frozenset[str] = frozenset()) -> Description:
    """Find the description's subject, and whether it says when to use the skill and when not.

    A cue such as "use when" counts only if its sentence names something specific or repeats a word
    from an earlier sentence. A bare list of triggers must also share a word with the body. A
    sentence need not, since it may use the user's words where the body uses the expert's.
    """
    plain = folded(text[: MAX_DESCRIPTION * 4])
    words = padded = 0
    subject: set[str] = set()
    earlier_words: set[str] = set()
    says_when = says_when_not = False
    for sentence in dict.fromkeys(" ".join(part.split()) for part in _SENTENCE_END.split(plain)):
        wording = wording_of(sentence)
        padding = padding_in(sentence, wording)
        # "Use when a, b, c or d" is a sentence. Without the "or" it is only a list.
        is_list = padding is Padding.KEYWORDS or len(re.findall("[,，、]", sentence)) >= 5
        if padding is Padding.KEYWORDS:
            is_joined = re.search(r"\b(?:or|and)\b|[或和等时]", sentence) and wording.words <= 40
            is_a_title = sentence == plain.strip() and wording.words <= _LONGEST_TITLE
            padding = None if is_joined or is_a_title else padding
        if padding:
            padded += wording.words
            continue
        if exclusion := _EXCLUSION.search(sentence):
            says_when_not |= bool(terms(sentence[exclusion.start() :]) - subject)
            sentence = sentence[: exclusion.start()]
        named, everyday = terms(sentence), words_of(sentence) - _empty_words()
        is_specific = (
            _agrees_with_body(named, body_terms)
            if is_list
            else bool(named or everyday & earlier_words)
        )
        gives_occasion = not says_when and is_specific and bool(_OCCASION.search(sentence))
        says_when |= gives_occasion
        if wording.terms or gives_occasion or not words:
            words += wording.words
        subject |= named
        earlier_words |= everyday
    catch_all = bool(_CATCH_ALL.search(plain))
    stuffed = padded > max(words, 8) or _is_repetitive(plain) or len(text) > MAX_DESCRIPTION
    return Description(words, frozenset(subject), says_when, says_when_not, stuffed, catch_all)


@cache
def _empty_words() -> set[str]:
    return words_of(" ".join([_ANY_OCCASION, *wordlist("glue")]))


def _agrees_with_body(named: frozenset[str], body_terms: frozenset[str]) -> bool:
    # A Chinese description of an English body, or the reverse, shares no words with it.
    scripts = Counter(map(str.isascii, body_terms))
    comparable = {term for term in named if scripts[term.isascii()] * 3 > len(body_terms)}
    return (bool(named) and len(comparable) < 2) or not comparable.isdisjoint(body_terms)


def _is_repetitive(text: str) -> bool:
    tokens = re.findall(r"[a-z]+|\w\w", text)
    return len(tokens) >= 12 and len(set(tokens)) < 0.4 * len(tokens)
