import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.delivery.block import BrokenBlockError, rules_in, with_rule, without_rule

documents = st.lists(
    st.sampled_from(["---", "\n", "\r\n", "\r", "# Title", "name: x", " ", "好", "<!-- note -->"])
).map("".join)
TAGS = ["aaaaaa", "bbbbbb", "cccccc"]


@given(documents, st.booleans(), st.permutations(TAGS))
def test_taking_rules_out_in_any_order_restores_the_text(original, near_top, order):
    text = original
    for tag in TAGS:
        text = with_rule(text, tag, f"Rule {tag}.", near_top=near_top)
    for count, tag in enumerate(order):
        assert rules_in(text) == {left: f"Rule {left}." for left in order[count:]}
        text = without_rule(text, tag)
    assert text == original


def test_a_line_that_the_user_added_keeps_the_block():
    text = with_rule("", "aaaaaa", "Ours.").replace("- Ours", "- Theirs.\n- Ours")
    assert "- Theirs.\n<!-- lessond:end -->" in without_rule(text, "aaaaaa")


def test_half_a_block_is_never_guessed_at():
    text = with_rule("", "aaaaaa", "Ours.").replace("<!-- lessond:end -->", "Their text")
    with pytest.raises(BrokenBlockError):
        with_rule(text, "bbbbbb", "More.")


def test_a_rule_that_a_formatter_wrapped_is_still_one_rule():
    text = with_rule(with_rule("", "aaaaaa", "Use pnpm, not npm."), "bbbbbb", "Use tabs.")
    wrapped = text.replace("pnpm, not", "pnpm,\n  not")
    assert rules_in(wrapped) == rules_in(text)
    assert without_rule(wrapped, "aaaaaa") == without_rule(text, "aaaaaa")
