"""Refuses edits that are never acceptable, before an evaluation is paid for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from lessond.delivery.block import block_of, without_block
from lessond.errors import InputError
from lessond.evolution.calls import EvolutionJob
from lessond.evolution.cases import Case
from lessond.evolution.edits import SkillEdit, applied
from lessond.evolution.split import overlap
from lessond.skills.composite import ScoringOptions, score
from lessond.skills.outline import outline
from lessond.skills.scores import Dimension, changes, regression
from lessond.skills.skill import Skill
from lessond.skills.vocabulary import wordlist, wordlist_rows
from lessond.text.redaction import find_secrets
from lessond.text.redaction.shapes import MARKER
from lessond.text.words import words

MOST_EDITS = 6  # as many as a person will read on a card

_A_SENTENCE = 40  # bytes of letters
_A_LANGUAGE = 0.25  # of a skill's prose
_CODE = re.compile(r"`[^`\n]*`|https?://\S+")
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”')
_SENTENCE_END = re.compile(r"[.!?:] |\n")
_WORD = re.compile(r"(?<![\w./-])[^\W\d_]+(?![\w/-]|\.\w)")
_SHORT_SKILL_ROOM = 800  # bytes
_COPIED_BYTES = 48  # about ten English words, or sixteen Chinese characters
_SAME_EDIT = 0.75
_REAL_FALL = 0.15  # in one dimension, from 0 to 1
_TOO_SHORT_TO_WEIGH = 1000  # bytes; below it, rewording one line swings the density

_Language = frozenset[str]  # its small words


def objection(job: EvolutionJob, edits: Sequence[SkillEdit], shown: Sequence[Case]) -> str | None:
    """Return the first reason to refuse these edits, worded for the model to learn from."""
    try:
        edited = job.skill.with_text(applied(job.skill.text, edits))
    except InputError:
        return "It breaks the frontmatter."
    return next(_objections(job, edited, edits, shown), None)


def room_to_grow(job: EvolutionJob, text: str) -> int:
    """Return how many bytes may be added. Bytes weigh English and Chinese about as tokens do."""
    was, now = (len(without_block(t).encode()) for t in (job.skill.text, text))
    return was + max(int(was * job.limits.max_growth), _SHORT_SKILL_ROOM) - now


def _objections(
    job: EvolutionJob, edited: Skill, edits: Sequence[SkillEdit], shown: Sequence[Case]
) -> Iterator[str]:
    old, new = job.skill.text, edited.text
    added = "".join(edit.added for edit in edits)
    if len(edits) > MOST_EDITS:
        yield f"It makes more than {MOST_EDITS} edits in all."
    if not edited.frontmatter.valid and edited.frontmatter.source != job.skill.frontmatter.source:
        yield "It breaks the frontmatter."
    if _fixed_keys(edited) != _fixed_keys(job.skill):
        yield "It changes the name, or another key of the frontmatter than the description."
    if block_of(new) != block_of(old) or new.count("lessond:") != old.count("lessond:"):
        yield "It touches the block of rules that the user approved."
    if room_to_grow(job, new) < 0:
        yield "It makes the skill too long."
    if _is_stray_language(old, added):
        yield "It is not in the skill's language."
    if _secrets(new) - _secrets(old) or new.count(MARKER) > old.count(MARKER):
        yield "It adds a secret."
    if (_runs(added) - _runs(old)) & _runs(" ".join(case.scenario for case in shown)):
        yield "It copies text from a request. State the general rule."
    if any(_is_same(edit, rejected) for edit in edits for rejected in job.rejected):
        yield "The user has rejected this edit before."
    yield from _lower_scores(job, edited)


def _lower_scores(job: EvolutionJob, edited: Skill) -> Iterator[str]:
    options = ScoringOptions(private_terms=job.private_terms)
    before, after = score(job.skill, options), score(edited, options)
    fall = regression(before, after)
    if fall and fall.new_security_findings:
        yield f"It adds a security risk: {fall.new_security_findings[0].evidence}"
    if len(after.failures(Dimension.LEAKAGE)) > len(before.failures(Dimension.LEAKAGE)):
        yield "It leaks a home path, an internal address or a private term."
    moved = changes(before.scores, after.scores)
    if len(job.skill.body.encode()) < _TOO_SHORT_TO_WEIGH:
        moved.pop(Dimension.KNOWLEDGE_DENSITY, None)
    if fallen := [dimension for dimension, change in moved.items() if change <= -_REAL_FALL]:
        yield f"It lowers the skill's score for {', '.join(fallen)}."


def _fixed_keys(skill: Skill) -> dict[str, object]:
    """Return the keys that may not change. No test shows the effect of a hook or a tool list."""
    return {key: e.value for key, e in skill.frontmatter.entries.items() if key != "description"}


def _secrets(text: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in find_secrets(text)}


def _runs(text: str) -> set[bytes]:
    letters = re.sub(r"[\W_]+", "", text.casefold()).encode()
    return {letters[i : i + _COPIED_BYTES] for i in range(len(letters) - _COPIED_BYTES + 1)}


def _is_same(edit: SkillEdit, other: SkillEdit) -> bool:
    return overlap(_change(edit), _change(other)) >= _SAME_EDIT


def _change(edit: SkillEdit) -> set[str]:
    old, new = words(edit.removed), words(edit.added)
    return {f"+{word}" for word in new - old} | {f"-{word}" for word in old - new}


def _is_stray_language(old: str, added: str) -> bool:
    if _scripts(added).keys() - _scripts(old).keys() - {"LATIN"}:
        return True
    old, added = _prose_of(old), _prose_of(added)
    return _is_in_a_minor_script(old, added) or _has_a_foreign_sentence(old, added)


def _prose_of(text: str) -> str:
    return _CODE.sub("", "\n".join(line.text for line in outline(text) if not line.fence))


def _is_in_a_minor_script(old: str, added: str) -> bool:
    known = _scripts(old)
    return any(
        size >= _A_SENTENCE and known[script] < _A_LANGUAGE * known.total()
        for script, size in _scripts(added).most_common(1)
    )


def _has_a_foreign_sentence(old: str, added: str) -> bool:
    """Tell languages that share an alphabet apart by their small words, ignoring quotations."""
    sentences = _sentences(old)
    spoken = {language for words in sentences if (language := _language_of(words))}
    # Kindred languages share many, so a word that the skill has used shows nothing.
    familiar = set().union(*sentences, *(spoken or {wordlist("glue")}))
    return any(
        _language_of(words - familiar) and _language_of(words) not in spoken
        for words in _sentences(_QUOTATION.sub("", added))
    )


def _sentences(text: str) -> list[set[str]]:
    """Return each sentence's lower-case words. A name such as Los Angeles is in no language."""
    return [
        {word for word in _WORD.findall(sentence[:1].lower() + sentence[1:]) if word.islower()}
        for sentence in _SENTENCE_END.split(text)
    ]


def _language_of(words: set[str]) -> _Language | None:
    likeliest = max(_languages(), key=lambda language: len(language & words))
    return likeliest if len(likeliest & words) >= 2 else None


@cache
def _languages() -> tuple[_Language, ...]:
    return wordlist("glue"), *wordlist_rows("function_words")


def _scripts(text: str) -> Counter[str]:
    """Count the bytes of letters in each script: LATIN, CJK, CYRILLIC and so on."""
    sizes: Counter[str] = Counter()
    for letter, count in Counter(unicodedata.normalize("NFKC", text)).items():
        if letter.isalpha():
            sizes[unicodedata.name(letter, "").partition(" ")[0]] += count * len(letter.encode())
    return sizes
