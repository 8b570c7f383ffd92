import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.text import phrasebook
from lessond.text.cues import WEIGHTS, cues_in
from lessond.text.phrasebook import LANGUAGES, entries, located_tokens, tokens

BOOKS = sorted(Path(phrasebook.__file__).with_name("phrases").glob("*/*.txt"))


@pytest.mark.parametrize("book", BOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_phrase_can_match(book):
    """A slip in a phrase is otherwise silent: it just never matches."""
    language = book.parent.name
    classes = {f"<{name}>" for name, _ in entries("classes", language)}
    for _, phrase in entries(book.stem, language):
        assert not {"(", ")", "|"} & set(re.sub(r"\([^()]*\)", "", phrase)), phrase
        assert set(re.findall(r"<[a-z]+>", phrase)) <= classes, phrase
        for word in re.sub(r"<[a-z]+>|\.\.\.|[()|^$]", " ", phrase).split():
            assert "".join(tokens(word)) == word, phrase


def test_every_weight_has_cues():
    families = {family for language in LANGUAGES for family, _ in entries("cues", language)}
    assert set(WEIGHTS) - families == {"method", "attached"}  # which are derived from others


def test_spellings_of_a_phrase_are_one():
    assert tokens("Don't") == tokens("dont") == tokens("DON’T") == tokens("do not")
    assert tokens("記住") == tokens("记住")


def test_a_clause_starts_after_small_talk():
    assert "prohibition" in cues_in("ok so um don't squash")
    assert "prohibition" not in cues_in("the others don't squash")


def test_an_idiom_hides_the_cue_inside_it():
    assert "prohibition" in cues_in("别用")
    assert "prohibition" not in cues_in("分别用")


def test_a_gap_stays_within_its_clause():
    assert "rider" in cues_in("don't push the tag yet")
    assert "rider" not in cues_in("don't push, the tag is yet to come")


@given(st.text())
def test_located_tokens_are_the_same_tokens(text):
    located = located_tokens(text)
    assert [token.word for token in located] == tokens(text)
    assert all(0 <= token.start < token.end <= len(text) for token in located)
