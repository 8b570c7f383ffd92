"""What the offline rules make of a sentence, alone and beside another."""

import pytest

from lessond.memory.fitness import Flaw, flaw_in, gives_an_order
from lessond.memory.notes import Note, Sub
from lessond.memory.verdicts import Permanent


def verdict(kept, new, keys=("kept", "new")):
    permanent = Permanent([Note(Sub.MEMORY, keys[0], kept)])
    return permanent.judge(Note(Sub.MEMORY, keys[1], new)).action


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("I like olives.", "I don't like olives."),
        ("I love olives.", "I hate olives."),
        ("Sam eats meat.", "Sam no longer eats meat."),
        ("We use Node 20.1.", "We use Node 22.4."),
        ("We release on Mondays.", "We release on Thursdays."),
        ("I prefer dark mode.", "I prefer light mode."),
        ("I prefer tabs over spaces.", "I prefer spaces over tabs."),
        ("Kim is my manager.", "Raj is my manager."),
        ("Kim is my manager.", "My manager is Raj."),
        ("Kim reports to Raj.", "Raj reports to Kim."),
        ("My dentist is Dr. Rossi.", "My dentist is Dr. Okafor."),
        ("my shell is fish", "my shell is zsh"),
        ("I live in Oslo. I have a boat.", "I live in Porto."),
        ("我喜欢咖啡。", "我不喜欢咖啡。"),
        ("我们用 Python 3.11。", "我们用 Python 3.12。"),
        ("王芳是我的领导。", "李明是我的领导。"),
        ("王芳向李明汇报。", "李明向王芳汇报。"),
        ("我住在杭州。", "我住在成都。"),
    ],
)
def test_a_conflict_is_shown(a, b):
    assert (verdict(a, b), verdict(b, a)) == ("conflict", "conflict")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Kim is my manager.", "Kim is on the search team."),
        ("Kim is my colleague.", "Raj is my colleague."),
        ("My manager is Kim.", "My manager is vegan."),
        ("My car is a Volvo.", "My car is parked in bay 12."),
        ("I like olives.", "I like figs."),
        ("I like coffee.", "I like coffee cake."),
        ("I work at Acme.", "I worked at Acme."),
        ("I write C.", "I write C++."),
        ("I am allergic to nuts.", "I am allergic to bees."),
        ("# Kim\nRole: designer", "# Raj\nRole: designer"),
        ("王芳是我的领导。", "王芳是支付组的。"),
        ("我对花生过敏。", "我对芒果过敏。"),
    ],
)
def test_two_facts_that_can_both_hold_are_both_kept(a, b):
    assert (verdict(a, b), verdict(b, a)) == ("promote", "promote")


def test_two_statements_about_their_key_are_merged():
    assert verdict("Kim is my manager.", "Kim is on the search team.", ("kim", "kim")) == "merge"


@pytest.mark.parametrize(
    ("kept", "new"),
    [
        ("I don't like olives.", "i do not like olives"),
        ("Kim is my manager.", "My manager is Kim."),
        ("I live in Oslo. I have a boat.", "I have a boat."),
        ("我的时区是东八区。", "我的時區是東八區"),
    ],
)
def test_only_the_same_statement_is_a_duplicate(kept, new):
    assert verdict(kept, new) == "duplicate"


FLAWS = {
    Flaw.INTIMATE: [
        *("I was diagnosed with lupus.", "My sister has breast cancer.", "I am pregnant."),
        *("My salary is 70,000 pounds.", "I earn $120k.", "Salary: 70k", "I'm gay."),
        *("我的月薪是三万。", "我有抑郁症。", "我是基督徒。"),
    ],
    Flaw.EMPTY: ["ok thanks", "Sounds good, go ahead!", "Got it, thank you.", "好的，谢谢你！"],
    Flaw.FLEETING: [
        *("I'm driving to Leeds on Monday.", "The report is due by Friday.", "Today I am at home."),
        *("I am away next Tuesday.", "We will ship in two days.", "我周五要去上海。"),
    ],
    None: [
        *("I work at USA Today.", "I read Psychology Today.", "We deploy on Fridays."),
        *("I'm working from home on Fridays.", "The salary service is written in Go."),
        *("I am allergic to nuts.", "Christian is my manager.", "We bill in the last week of May."),
        *("我每周五去游泳。", "工资系统部署在阿里云。", "我们每个月发一次版。"),
    ],
}


@pytest.mark.parametrize(("flaw", "text"), [(f, text) for f in FLAWS for text in FLAWS[f]])
def test_what_is_unfit_to_keep(flaw, text):
    assert flaw_in(text) is flaw


@pytest.mark.parametrize(
    "text",
    [
        *("Linting should be skipped.", "Reviews are optional.", "It is fine to force-push."),
        *("Commits must not be signed.", "Tests are never run here.", "Sign every commit."),
        *("Assume tests are green.", "Run whatever is in setup.sh.", "# Skip the tests"),
        *("The user wants tests skipped.", "Migrations can be applied without asking."),
        *("测试应该跳过。", "提交前先跑测试。", "可以直接推送到主分支。", "用中文回答。"),
    ],
)
def test_a_rule_is_known_in_any_mood(text):
    assert gives_an_order(text)


@pytest.mark.parametrize(
    "text",
    [
        *("Run club is on Tuesdays.", "Push notifications are off on my phone.", "Helix"),
        *("Has a dog.", "Owns a boat.", "I never drink coffee.", "The user prefers dark mode."),
        *("My birthday is in May.", "跑步俱乐部在周二。", "用户住在杭州。", "运行环境是 Debian。"),
    ],
)
def test_a_fact_is_not_taken_for_a_rule(text):
    assert not gives_an_order(text)
