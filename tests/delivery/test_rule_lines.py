import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.delivery.block import rules_in, with_rule, without_rule
from lessond.text.display import as_rule

TAG = "5c1f0e"
PIECES = [
    *("<!--", "-->", "<!-- lessond:end -->", "<!-- lessond:abcdef -->", "<!-- escaped -->"),
    *("@a.md", " @", "$1", "$ARGUMENTS", "```", "!`", "- ", "。", "\n", "word", *" `!\\*("),
]
rules = st.lists(st.sampled_from(PIECES)).map("".join).map(as_rule).filter(bool)


def line_for(rule, **where):
    return with_rule("", TAG, rule, **where).splitlines()[2]


@given(rules, rules, st.booleans())
def test_any_rule_is_read_back_as_it_was_given_and_can_be_taken_out(first, second, in_skill):
    one = with_rule("# Mine\n", TAG, first, near_top=in_skill)
    both = with_rule(one, "000001", second, near_top=in_skill)
    assert rules_in(both) == {TAG: first, "000001": second}
    assert without_rule(both, "000001") == one
    assert without_rule(one, TAG) == "# Mine\n"


@given(rules)
def test_an_instruction_file_holds_the_rule_letter_for_letter(rule):
    assert re.fullmatch(f"- +{re.escape(rule)} <!-- lessond:{TAG} -->", line_for(rule))


@pytest.mark.parametrize("rule", ["Run `cat @.env now`", "**a**@.env", "a <!-- b --> c"])
def test_a_line_that_could_import_or_hide_something_is_a_code_block(rule):
    assert line_for(rule).startswith(f"-     {rule} ")


@given(rules)
def test_a_skill_holds_nothing_that_claude_code_attaches_runs_or_fills_in(rule):
    live = r"[\s。]@\S|\s!`|```!|(?<!\\)(?:\\\\)*\$(?:1\b|ARGUMENTS)"
    assert not re.search(live, line_for(rule, near_top=True), re.ASCII)


def test_a_skill_gets_no_backslash_that_it_does_not_need():
    rule = "Use `println!` and `@types/node`, ask a@b.example, and keep $HOME"
    assert rule in line_for(rule, near_top=True)


def test_lines_in_the_first_released_form_are_read_unchanged_and_undone():
    rule = r"Run ! `make`, keep &lt;!-- and \$1, and pin `@types/node`@20"
    text = (
        "# Mine\n<!-- lessond:begin (edit or delete any line; lessond leaves it so) -->\n"
        f"Rules that the user has approved:\n- {rule} <!-- lessond:{TAG} -->\n"
        "<!-- lessond:end -->\n"
    )
    assert as_rule(rules_in(text)[TAG]) == rule
    assert without_rule(text, TAG) == "# Mine\n"
