import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.text.similarity import Relation, compare, key_terms
from tests.support.shared import DATA, needs_shared_data

EVERYDAY = Path(__file__).resolve().parents[2] / "benchmarks" / "data" / "everyday_pairs.jsonl"


def judged(path):
    pairs = map(json.loads, path.read_text("utf-8").splitlines())
    return [(pair["relation"], compare(pair["a"], pair["b"])) for pair in pairs]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Use pnpm.", "Use pnpm, not npm."),
        ("Don't use npm.", "Use pnpm, not npm."),
        ("Reply in Chinese, not English.", "Don't reply in English."),
        ("Test before merging.", "Never merge without testing."),
        ("Don't use `any`.", "不要用 any"),
        ("用中文回答", "说中文"),
        ("提交信息用英文写", "commit 信息用英文"),
        ("Speak English.", "Reply in English."),
        ("Don't force-push.", "Never push --force."),
        ("不要删除注释", "別刪除註釋"),
        ("Leave the lockfile alone.", "Never touch the lockfile."),
        ("Don't apologise.", "Stop apologizing."),
        ("不要没跑测试就提交", "提交前先跑测试"),
        ("密码不能打印到日志里", "日志不要打印密码"),
    ],
)
def test_rewordings_are_the_same(a, b):
    assert compare(a, b) is Relation.SAME


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("use tabs not spaces", "use spaces not tabs"),
        ("Use npm.", "Use pnpm, not npm."),
        ("Use single quotes, not double quotes.", "Use double quotes, not single quotes."),
        ("Never push without asking.", "Push without asking."),
        ("要写注释", "别写注释"),
        ("Use pnpm, not npm.", "Use bun, not pnpm."),
        ("Reply in Chinese.", "Always answer in English."),
        ("Use tabs for indentation.", "Indent with spaces."),
        ("Use tabs for indentation.", "Use spaces."),
        ("Use tabs.", "Use spaces."),
        ("提交信息和文档标题用中文", "提交信息和文档标题用英文"),
    ],
)
def test_reversals_are_opposite(a, b):
    assert compare(a, b) is Relation.OPPOSITE


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Use pnpm.", "Don't use npm."),
        ("Use pnpm, not npm.", "Use yarn, not npm."),
        ("Use tabs in Makefiles.", "Use spaces."),
        ("Never use tabs in C++ files.", "Use tabs in C files."),
        ("Support Python 3.11.", "Support Python 3.12."),
        ("Always follow ADR 7.", "Always follow ADR 12."),
        ("Don't use port 3000.", "Don't use port 8080."),
        ("Wrap Python at 80 columns.", "Wrap Markdown at 100 columns."),
        ("Lint before committing.", "Lint after committing."),
        ("Test before merging.", "Merge before testing."),
        ("Never commit.", "Never commit without asking."),
        ("Don't add comments.", "Add comments to every public API function."),
        ("提交信息用中文", "文档标题用英文"),
        ("Reply in Chinese.", "Write comments in Chinese."),
        ("Reply in Chinese.", "Write comments in English."),
        ("Reply in Chinese.", "Write code in English."),
        ("Never push to main.", "Never force push to main."),
        ("Use pnpm for scripts.", "Use uv for scripts."),
        ("保留注释不要删", "不要保留注释"),
        ("", ""),
    ],
)
def test_near_misses_stay_apart(a, b):
    assert compare(a, b) is Relation.DIFFERENT


def test_most_everyday_rewordings_join_and_nothing_else_does():
    outcomes = judged(EVERYDAY)
    same = [said for truth, said in outcomes if truth == Relation.SAME]
    assert same.count(Relation.SAME) >= 0.8 * len(same)
    assert all(said in (truth, Relation.DIFFERENT) for truth, said in outcomes)


@needs_shared_data
def test_hard_pairs_are_seldom_wrongly_joined():
    joined = [
        t for t, said in judged(DATA / "corrections" / "pairs.jsonl") if said is Relation.SAME
    ]
    assert Relation.OPPOSITE not in joined
    assert joined.count(Relation.DIFFERENT) <= 2


TERMS = st.sampled_from(["tabs", "pnpm", "docstrings", "rebase", "mocks", "注释", "缩进"])
GRAMMAR = st.sampled_from(
    ["use", "not", "never", "before", "without", "instead of", ",", "不要", "前"]
)
RULES = st.lists(TERMS | GRAMMAR, max_size=6).map(" ".join) | st.text(max_size=30)


@given(RULES, RULES)
def test_comparison_is_symmetric_and_related_rules_share_a_key(a, b):
    relation = compare(a, b)
    assert relation is compare(b, a)
    assert relation is Relation.DIFFERENT or key_terms(a) & key_terms(b)


@given(RULES)
def test_a_rule_with_any_terms_is_the_same_as_itself(rule):
    assert compare(rule, rule) is (Relation.SAME if key_terms(rule) else Relation.DIFFERENT)


@given(st.lists(TERMS, min_size=1, max_size=4).map(" and ".join))
def test_forbidding_a_thing_is_the_opposite_of_asking_for_it(thing):
    assert compare(f"Always use {thing}.", f"Never use {thing}.") is Relation.OPPOSITE


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Indent YAML files with 2 spaces.", "Indent YAML files with 4 spaces."),
        ("Keep lines under 80 characters.", "Keep lines under 120 characters."),
        ("Never let a line exceed 80 characters.", "Never let a line exceed 120 characters."),
        ("Keep test coverage above 80%.", "Keep test coverage above 90%."),
        ("Use Python 3.11.", "Use Python 3.12."),
        ("每行不要超过 80 个字符。", "每行不要超过 120 个字符。"),
    ],
)
def test_another_number_for_the_same_limit_reverses_it(a, b):
    assert compare(a, b) is compare(b, a) is Relation.OPPOSITE
