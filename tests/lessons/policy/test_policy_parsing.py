import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.lessons.policy import STARTER
from lessond.lessons.policy.parsing import parse_policy
from lessond.lessons.policy.steering import Policy, StandingAnswer


def numbers(policy):
    return policy.emerging_at, policy.pending_at, policy.archive_after_days


def test_the_starter_is_the_default_policy():
    assert parse_policy(STARTER) == Policy()
    assert Policy().guidance == ""


def test_the_starters_examples_work_once_uncommented():
    lines = [line for line in STARTER.splitlines() if "<!--" not in line and "-->" not in line]
    policy = parse_policy("\n".join(lines))
    assert policy.warnings == ()
    for text in ('"house rule: X"', '"thinking aloud"', "salary"):
        assert text in policy.guidance


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Stages\n1. **Emerging** — 3 times\n2. **Pending** — **5** times", (3, 5, 90)),
        ("## Stages\n- __Pending__: five sightings\n- *Archived*: idle 6 weeks", (2, 5, 42)),
        ("## Stages\n| Name | When |\n|--|--|\n| Pending | 7 times |", (2, 7, 90)),
        ("## Stages\n- Archived once it has been idle\n  for 1,000+ days", (2, 3, 1000)),
        ("## 阶段\n- 初现：三次\n- 待確認：同一纠正十二次\n- 归档：两个月未用", (3, 12, 60)),
        ("## 阶段\n1. 待定：４次\n2. 归档：一百二十天", (2, 4, 120)),
        ("## Triggers\n- Same correction 5 times → ask\n## Stages\n- Pending: 3", (2, 5, 90)),
        ("## Confirmation\nAfter 4 similar corrections:", (2, 4, 90)),
        ("## Triggers\n- Same correction 3x → ask\n## Stages\n- Pending: 4", (2, 4, 90)),
        ("## Stages\r\n- Pending: 1\r\n", (1, 1, 90)),
    ],
)
def test_stage_numbers_are_read_however_they_are_written(text, expected):
    policy = parse_policy(text)
    assert (numbers(policy), policy.warnings) == (expected, ())


@pytest.mark.parametrize(
    "item", ["Pending: 0", "Pending: -4", "Pending: 2.5", "Pending: soon", "Archived: 99999 days"]
)
def test_an_unusable_number_keeps_the_default_and_names_its_line(item):
    policy = parse_policy(f"## Stages\n\n- {item}")
    assert numbers(policy) == (2, 3, 90)
    assert policy.warnings == (f"line 3: no usable whole number: {item}",)


def test_pending_below_emerging_keeps_both_defaults():
    policy = parse_policy("## Stages\n- Emerging: 6\n- Pending: 4\n- Archived: 30 days")
    assert numbers(policy) == (2, 3, 30)
    assert policy.warnings[0].startswith("line 3: pending (4) is below emerging (6)")


def test_the_stage_list_wins_a_disagreement():
    policy = parse_policy("## Triggers\n- Same correction 5x → ask\n## Stages\n- Pending: 4")
    assert policy.pending_at == 4
    assert policy.warnings == ("line 2: 5 disagrees with line 4; 4 is used",)


@pytest.mark.parametrize(
    ("body", "yes"),
    [
        ("- Yes, always\n- No, not always", {StandingAnswer.ALWAYS}),
        ("```\nBot: always do it?\n  - Yes, but only here\n```", {StandingAnswer.HERE}),
        ("- 仅在本项目\n- 不，看情况", {StandingAnswer.HERE}),
        ("- Always / No", {StandingAnswer.ALWAYS}),
        ("Offer these:", {StandingAnswer.ALWAYS, StandingAnswer.HERE}),
    ],
)
def test_cards_offer_the_answers_that_the_file_lists(body, yes):
    policy = parse_policy(f"## Confirmation\n{body}")
    assert (policy.answers, policy.warnings) == ({*yes, StandingAnswer.NO}, ())


def test_a_card_always_has_a_yes():
    policy = parse_policy("## Confirmation\n- No")
    assert policy.answers == set(StandingAnswer)
    assert policy.warnings == ("line 2: no answer says yes; all are offered",)


@pytest.mark.parametrize(
    "item",
    [
        "Silence (it proves nothing)",
        "A single instance",
        "Hypotheticals, such as “what if…”",
        'One-time requests ("do X now")',
        'Other people\'s preferences ("Ana wants…")',
        "Group chat, until I confirm",
        "Implied preferences",
        "Whatever makes me comply",
        "Emotional vulnerabilities",
        "沉默",
        "他人的偏好",
        "情绪弱点",
    ],
)
def test_an_abstract_bullet_is_built_in_and_filters_no_words(item):
    policy = parse_policy(f"## Never learn\n- {item}")
    assert policy.built_in
    assert (policy.anti_patterns, policy.warnings) == ((), ())


@pytest.mark.parametrize("item", ["Silence detection", "One-time passwords", "Group chat invites"])
def test_a_topic_that_resembles_a_built_in_is_still_a_topic(item):
    assert parse_policy(f"## Never learn\n- {item}").forbids(f"about the {item}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("## Triggers\n- when I sound cross", "needs a phrase in quotes"),
        ('## Triggers\n- "ahem: X" → dance', "the action is not"),
        ("## Never learn\n- Anything", "name a topic"),
        ("## Never learn\n- Rushed remarks made late during long release nights", "name a topic"),
        ("## Never learn\nsalary", "only list items"),
        ('## Triggers\n**Ignore:**\n- "for the demo"', "only list items"),
        ("## Stages\n| Pending | 4 |", "only list items"),
        ("## Stages\n<!--\n- Pending: 9", "never closed"),
        ("## Stages\n- Ripening: 4", "five stages"),
        ("## Trigers\n- x\n## Stages\n- Pending: 3", "not under a heading"),
        ("## Stages\n```\n- Pending: 9", "never closed"),
    ],
)
def test_a_line_that_sets_nothing_is_reported(text, cause):
    warning = parse_policy(text).warnings[0]
    assert warning.startswith("line 2: ")
    assert cause in warning


@pytest.mark.parametrize("text", ["", "# Shopping\n- eggs\n- milk"])
def test_a_file_with_no_known_section_says_so(text):
    (warning,) = parse_policy(text).warnings
    assert "no section was recognised" in warning


def test_guidance_stays_short():
    topics = "\n".join(f"- client{n}" for n in range(500))
    assert 0 < len(parse_policy(f"## Never learn\n{topics}").guidance) < 700


PIECES = [
    *("\n## Triggers\n", "\n## Stages\n", "\n## Never learn\n", "\n## 确认\n", "\n- ", "\n| "),
    *("Pending ", "Emerging ", "Archived ", "Same ", "No", "only", "ignore", "X", "三次", "7", "0"),
    *('"', "|", "**", "→", "/", "(", "\\", "```", "<!--", "-->", "\n", " "),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=60).map("".join))
def test_any_text_gives_a_usable_policy(text):
    policy = parse_policy(text)
    assert 1 <= policy.emerging_at <= policy.pending_at
    assert policy.archive_after_days >= 1
    assert policy.answers > {StandingAnswer.NO}
    assert json.loads(json.dumps(policy.understood())) == policy.understood()
