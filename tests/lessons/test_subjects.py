import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.lessons.lesson import LessonType, subject_of, type_of
from lessond.text.words import words


def comes_up(rule, conversation):
    return any(words(term) <= words(conversation) for term in subject_of(rule))


@pytest.mark.parametrize(
    ("rule", "relevant", "irrelevant"),
    [
        ("Use pnpm, not npm.", "npm install left-pad", "use the blue icon, not the red"),
        ("Update the changelog.", "cat CHANGELOG.md", "update the readme"),
        ("Write commit messages in English.", "git commit -m fix", "write a message to Ana"),
        ("Never run terraform without asking me.", "terraform plan", "tell me a joke"),
        ("不要删除注释。", "這段註釋是什麼意思", "不要用红色"),
    ],
)
def test_a_subject_tells_relevant_conversations_from_others(rule, relevant, irrelevant):
    assert comes_up(rule, relevant)
    assert not comes_up(rule, irrelevant)


@pytest.mark.parametrize(
    "rule", ["Reply in Chinese.", "Keep your answers short.", "Call me Pri.", "用中文回答。"]
)
def test_a_rule_for_every_conversation_has_no_subject(rule):
    assert subject_of(rule) == ()


@pytest.mark.parametrize(
    ("rule", "lesson_type"),
    [
        ("Indent with tabs.", LessonType.FORMAT),
        ("Use pnpm.", LessonType.TECHNICAL),
        ("Stop apologizing.", LessonType.COMMUNICATION),
        ("My name is Priya.", LessonType.PERSON),
    ],
)
def test_a_rule_has_a_type(rule, lesson_type):
    assert type_of(rule) is lesson_type


@given(st.text())
def test_no_term_matches_every_conversation(rule):
    subject = subject_of(rule)
    assert len(subject) <= 4
    assert all(words(term) for term in subject)
