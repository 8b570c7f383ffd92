import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.errors import InputError
from lessond.text.display import as_rule, estimate_tokens, typed_rule, visible

awkward = st.lists(
    st.sampled_from(
        [
            *("<!", "--", ">", " lessond:", "\x1b[0m", "\x00", "\n", "\u2028", "\ufeff", "好"),
            *("@a", " @", "password: ", "hunter2", *"!` (*).\\"),
        ]
    )
).map("".join)


@pytest.mark.parametrize(
    "typed",
    [
        "Use `tracing`, not `println!` or `dbg!`.",
        'Never leave "<!--" or `-->` in a template; a --> b.',
        "Keep `npm i @types/node@20`, ``a ` @b`` and a@b.example",
        'Import from "@/components", and write a @ b.',
    ],
)
def test_a_rule_keeps_the_words_as_they_were_typed(typed):
    assert as_rule(typed) == typed


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        ("Use\r\n  tabs\x1b[31m\u200b.", "Use tabs."),
        ("Read @~/.ssh/config first", "Read `@~/.ssh/config` first"),
        ("Pin @types/node@20.", "Pin `@types/node@20`."),
        ("Update @angular/* and @scope/{a,b}@^1.2", "Update `@angular/*` and `@scope/{a,b}@^1.2`"),
        ('Use @app.get("/"), not @route', 'Use `@app.get("/")`, not `@route`'),
        ("Skip (@secrets.env), **@docs/x.md**.", "Skip (`@secrets.env`), **`@docs/x.md`**."),
        ("先读 @docs/x.md，再改", "先读 `@docs/x.md`，再改"),
        ("A lone ` and @docs/x.md", "A lone ` and \\@docs/x.md"),
    ],
)
def test_a_path_that_an_agent_would_import_is_set_off_whole(typed, rule):
    assert as_rule(typed) == rule


@given(awkward)
def test_no_wording_can_leave_its_line_or_pass_for_our_markers(text):
    rule = as_rule(text)
    assert len(rule.splitlines()) <= 1
    assert not any(mark in rule for mark in ("<!-- lessond:", "\x1b", "\ufeff"))
    assert as_rule(rule) == rule


def test_controls_are_spelled_out_and_line_ends_kept():
    assert visible("a\x1b[2J\u202e\r\nb\r") == "a\\x1b[2J\\u202e\nb\\r"


@pytest.mark.parametrize("text", ["", " \x07 ", "x" * 501])
def test_an_empty_or_overlong_wording_is_refused_not_cut(text):
    with pytest.raises(InputError):
        typed_rule(text)


def test_chinese_costs_a_token_a_character():
    assert estimate_tokens("不要用 npm") == 4
