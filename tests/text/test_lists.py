import pytest

from lessond.lessons.offline.detect import detect
from lessond.text.cues import Exchange
from lessond.text.similarity import Relation, compare


def lesson_of(text):
    return detect(Exchange(text)).lesson


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (
            "From now on, never do the following:\n- commit to main\n- skip the tests",
            "Never commit to main. Never skip the tests.",
        ),
        ("From now on, don't:\n- Use sudo\n- no emojis", "Never use sudo. No emojis."),
        ("**From now on, avoid:**\r\n\r\n* long functions", "Avoid long functions."),
        ("以后禁止：\n1. 使用 any 类型\n2. 删除测试", "不要使用 any 类型。不要删除测试。"),
        ("以後不要做這些事：\n- 跳過測試", "不要跳過測試。"),
        (
            "From now on, run these before committing:\n1. ruff check\n2. pytest",
            "Run these before committing: ruff check; pytest.",
        ),
        (
            "From now on, in Python files:\n- use type hints\n- use double quotes",
            "In Python files: use type hints; use double quotes.",
        ),
        (
            "From now on, don't edit these files:\n- uv.lock\n- yarn.lock",
            "Don't edit these files: uv.lock; yarn.lock.",
        ),
        (
            "From now on never do these in production:\nrun migrations\nuse sudo",
            "Never do these in production: run migrations; use sudo.",
        ),
        (
            "以后在生产环境不要执行以下命令：\n- 删除数据库\n- 使用 sudo",
            "在生产环境不要执行以下命令：删除数据库；使用 sudo。",
        ),
    ],
)
def test_a_list_keeps_the_sense_of_its_lead_in(text, rule):
    lesson = lesson_of(text)
    assert (lesson.rule, lesson.standing) == (rule, True)


@pytest.mark.parametrize("bullet", ["- ", "1. ", ""])
@pytest.mark.parametrize(
    "lead_in",
    [
        "Never:",
        "From now on, don't do any of this:",
        "Remember, these are forbidden:",
        "Things you should never do:",
        "Stop doing these things:",
        "Here is what you keep doing wrong:",
        "Bad habits to drop from now on:",
        f"{'The deploy went through and the checks are green. ' * 12}\nFrom now on, never:",
    ],
)
def test_what_a_list_forbids_is_never_asked_for(lead_in, bullet):
    lesson = lesson_of(f"{lead_in}\n" + f"{bullet}always use sudo\n" * 20)
    assert lesson is None or compare(lesson.rule, "Always use sudo.") is Relation.OPPOSITE


@pytest.mark.parametrize("between", ["```\nnpm i\n```\n", "- npm i\n- "])
def test_what_to_do_instead_is_not_turned_round(between):
    assert "Use pnpm instead." in lesson_of(f"Don't do this:\n{between}use pnpm instead").rule
