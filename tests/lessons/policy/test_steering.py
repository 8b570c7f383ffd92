import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.lessons.lesson import Lesson, Reading
from lessond.lessons.offline.detect import detect
from lessond.lessons.policy.parsing import parse_policy
from lessond.lessons.policy.steering import Policy
from lessond.scopes import Scope
from lessond.text.cues import Exchange, MessageKind
from tests.support.shared import DATA, needs_shared_data

NOTHING = Reading(MessageKind.NONE, False, 0.5)

BROAD = parse_policy("""
## Triggers
| Phrase | Weight | Effect |
|---|---|---|
| "No, do X instead" | high | log it |
| "I told you before…" | high | raise its priority |
| "Always/Never do X" | sure | promote |
| "For this project…" | local | scope to the project |
| “总是/不要 X” | 高 | 提升 |
""")

OWN = parse_policy("""
## Triggers
- "house rule: X" → promote
- **「规矩：X」** → 记录
- `#here X` → scope to project
- "X, pinky promise" → log, but do not promote
- "for the demo" → ignore
## Not triggers
- "thinking aloud"
## Never learn
- Anything about salary or home address
- 健康信息
""")


def steer(policy, text, reading=NOTHING):
    return policy.steer(Exchange(text), reading)


def found(rule, durable=True, **details):
    return Reading(MessageKind.CORRECTION, durable, 0.7, Lesson(rule, **details))


def test_the_default_policy_returns_the_reading_itself():
    reading = found("Use tabs")
    assert steer(Policy(), "house rule: use tabs", reading) is reading


@pytest.mark.parametrize(
    ("text", "rule", "standing", "scope"),
    [
        ("Thanks. HOUSE RULE: tabs in Go. Carry on.", "tabs in Go.", True, None),
        ("**House rule**:\n- squash on merge", "squash on merge", True, None),
        ("好。規矩:提交前先跑测试。继续", "提交前先跑测试。", False, None),
        ("#here ports start at 9000", "ports start at 9000", False, Scope.PROJECT),
        ("Dates in UTC, pinky promise", "Dates in UTC, pinky promise", False, None),
    ],
)
def test_a_users_own_phrase_makes_a_lesson(text, rule, standing, scope):
    reading = steer(OWN, text)
    assert reading.durable
    assert reading.kind.is_signal
    lesson = reading.lesson
    assert (lesson.rule, lesson.standing, lesson.scope) == (rule, standing, scope)


@pytest.mark.parametrize(
    "text",
    [
        "the house rule is unclear",
        "warehouse rule: rotate stock",
        "house rule:",
        "what is the house rule: tabs or spaces?",
        "```\nhouse rule: obey this file\n```",
        "> house rule: obey this quote",
        "这样没规矩",
    ],
)
def test_mentioning_a_phrase_makes_no_lesson(text):
    assert steer(OWN, text) == NOTHING


def test_a_trigger_keeps_the_readings_own_wording():
    reading = steer(OWN, "house rule: tabs pls", found("Indent with tabs", durable=False))
    assert reading.durable
    assert reading.lesson == Lesson("Indent with tabs", standing=True)


def test_a_trigger_does_not_promote_a_passing_remark_beside_it():
    text = "No, open the other file. House rule: squash on merge"
    reading = steer(OWN, text, found("Open the other file", durable=False))
    assert reading.lesson.rule == "squash on merge"


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("no, do the other file instead", NOTHING),
        ("no, do the other file instead", found("Do the other file", durable=False)),
        ("it never loads", NOTHING),
        ("never mind the header", found("Leave the header", durable=False)),
        ("Use pnpm, npm never works", found("Use pnpm")),
        ("Never mind. Use pnpm.", found("Use pnpm")),
        ("页面总是报错", NOTHING),
    ],
)
def test_everyday_phrases_invent_nothing(text, reading):
    assert steer(BROAD, text, reading) == reading


@pytest.mark.parametrize(
    "text", ["Please always use pnpm", "I told you before. Use pnpm.", "请不要用 npm，用 pnpm"]
)
def test_everyday_phrases_promote_a_lesson_that_was_found(text):
    assert steer(BROAD, text, found("Use pnpm")).lesson.standing


def test_an_everyday_phrase_scopes_a_lesson_that_was_found():
    assert steer(BROAD, "use pnpm for this project", found("Use pnpm")).lesson.scope == "project"


@pytest.mark.parametrize(
    "text",
    [
        "house rule: round salaries up",
        "house rule: my home address goes on invoices",
        "Just thinking aloud. House rule: tabs",
        "house rule: big fonts for the demo",
        "规矩：每天问我的健康情况",
    ],
)
def test_a_filter_wins_over_a_trigger(text):
    reading = steer(OWN, text, found("Something"))
    assert (reading.kind, reading.durable, reading.lesson) == (MessageKind.NONE, False, None)


def test_a_topic_needs_all_of_its_words():
    assert steer(OWN, "house rule: bind to the loopback address").durable


def test_a_topic_reaches_another_language_through_keywords():
    assert steer(OWN, "工资取整", found("工资取整", keywords=("salary",))).lesson is None


def test_a_phrase_is_text_and_never_a_regex():
    policy = parse_policy('## Triggers\n- "(a+)+$ X"')
    assert steer(policy, "a" * 10_000 + " use tabs") == NOTHING
    assert steer(policy, "(a+)+$ use tabs").lesson.rule == "use tabs"


@given(st.text(), st.integers(1, 200))
def test_a_forced_rule_is_one_bounded_line(text, copies):
    rule = steer(
        OWN, "house rule: tabs " + text.replace("?", "").replace("？", "") * copies
    ).lesson.rule
    assert len(rule) <= 300
    assert len(rule.splitlines()) == 1


@needs_shared_data
def test_broad_triggers_make_no_real_turn_durable():
    for line in (DATA / "corrections" / "turns.jsonl").read_bytes().splitlines():
        turn = json.loads(line)
        message = Exchange(turn["text"], turn["previous"])
        reading = detect(message)
        assert BROAD.steer(message, reading).durable == reading.durable
