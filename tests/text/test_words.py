import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.text.words import simplified, stem, words


@pytest.mark.parametrize(
    "forms",
    [
        "merge Merges merged MERGING",
        "commit commits committed committing",
        "dependency dependencies",
        "class classes",
        "address addresses addressed",
        "bias biases",
        "add adds added adding",
        "string strings",
        "Écrit écrit",
    ],
)
def test_inflections_are_one_word(forms):
    assert len(words(forms)) == 1


@pytest.mark.parametrize("word", ["address", "addresses", "class", "classes", "passed"])
def test_a_double_s_survives_being_stemmed_twice(word):
    assert stem(stem(word)) == stem(word)


def test_punctuation_and_scripts_separate_words():
    assert words('{"cmd":"pnpm_run —lint"}用npm装') == words("cmd pnpm run lint 用 npm 装")


def test_chinese_becomes_simplified_pairs():
    assert words("單元測試") == {"单元", "元测", "测试"}


def test_encoded_blobs_are_left_out():
    assert words("key " + "A1b2" * 100) == {"key"}


@given(st.text(), st.text())
def test_the_words_of_a_conversation_are_those_of_its_turns(first, second):
    found = words(f"{first}\n{second}")
    assert found == words(first) | words(second)
    assert all(word.split() == [word] for word in found)


@given(st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF)))
def test_folding_keeps_offsets_and_is_final(text):
    folded = simplified(text)
    assert len(folded) == len(text)
    assert simplified(folded) == folded


def test_numbers_ids_and_clauses_leave_nothing_in_memory():
    words("look at ticket 一")
    tracemalloc.start()
    try:
        for number in range(2000):
            words(f"Look at ticket {number}, a{number:x}1: 先看{chr(0x4E00 + number)}这个问题")
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 20 * 2000
