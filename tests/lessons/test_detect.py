from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.lessons.lesson import LessonType
from lessond.lessons.offline.detect import detect
from lessond.scopes import Scope
from lessond.text.cues import Exchange, MessageKind
from lessond.text.similarity import Relation, compare

TRIPLES = Path(__file__).resolve().parents[2] / "benchmarks" / "data" / "everyday_triples.tsv"


def read(text, previous=""):
    return detect(Exchange(text, previous))


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("No, use pnpm, not npm.", "Use pnpm, not npm."),
        ("I said pnpm instead of npm", "Use pnpm instead of npm."),
        ("why are you using npm again? we use pnpm here", "Use pnpm."),
        ("why are you using npm again?", "Stop using npm."),
        ("Don't use npm. Use pnpm.", "Don't use npm. Use pnpm."),
        ("you forgot to run the linter", "Run the linter."),
        ("why did you commit without asking me?", "Don't commit without asking me."),
        ("can you please not mock the database in tests?", "Don't mock the database in tests."),
        ("i dont want you to create markdown files", "Don't create markdown files."),
        ("I don't want tests to hit the network", "I don't want tests to hit the network."),
        ("always use --frozen-lockfile pls", "Always use --frozen-lockfile."),
        ("don't use print(), use logging", "Don't use print(), use logging."),
        ("how many times do I have to tell you, no merge commits", "No merge commits."),
        ("no use pnpm not npm", "Use pnpm not npm."),
        ("if a test fails, never delete it", "If a test fails, never delete it."),
        ("Remember this. Releases go out from trunk.", "Releases go out from trunk."),
        ("Can you add to CLAUDE.md that we use uv for scripts?", "Use uv for scripts."),
        (
            "Nice. Next wire up the export, and never use default exports",
            "Never use default exports.",
        ),
        ("never (and I mean never) commit secrets", "Never (and I mean never) commit secrets."),
        ("always use pnpm (not npm, not yarn)", "Always use pnpm (not npm, not yarn)."),
        ("You edited the lockfile again.", "Don't edit the lockfile."),
        ("Fix the test. Also, stop using npm.", "Stop using npm."),
        ("update CLAUDE.md so that you always run the linter", "Always run the linter."),
        ("merge commits again?!", "Avoid merge commits."),
        ("your answers are too long", "Keep your answers short."),
        ("remember you have shell access", "Remember that you have shell access."),
        ("你又没跑测试就提交了", "不要没跑测试就提交。"),
        ("我都说了用 pnpm，不要用 npm", "用 pnpm，不要用 npm。"),
        ("跟你说过多少次了，不要自动提交", "不要自动提交。"),
        ("不是让你用 pnpm 吗", "用 pnpm。"),
        ("你怎么又用 npm", "不要用 npm。"),
        ("别加注释", "别加注释。"),
        ("記住：不要直接推到 main 分支", "不要直接推到 main 分支。"),
        ("帮我把登录页改一下，另外以后不要在代码里写死密钥", "不要在代码里写死密钥。"),
        ("今後は日本語で回答してください", "日本語で回答してください。"),
    ],
)
def test_a_rule_is_the_users_own_words_as_an_instruction(text, rule):
    reading = read(text)
    assert reading.kind.is_signal
    assert reading.durable
    assert reading.lesson.rule == rule


@pytest.mark.parametrize(
    ("text", "standing"),
    [
        ("From now on, run the tests before committing.", True),
        ("going forward please write commit messages in English", True),
        ("remember to always run `make lint` before you push", True),
        ("以后都用中文回答", True),
        ("以後請用繁體中文回答我", True),
        ("Always run the tests before committing.", False),
        ("Never push to main.", False),
        ("每次改完代码都要跑一下测试", False),
    ],
)
def test_only_an_explicit_order_is_standing(text, standing):
    reading = read(text)
    assert reading.durable
    assert reading.lesson.standing is standing


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("From now on use pnpm. Never commit to main.", "Use pnpm. Never commit to main."),
        ("From now on use pnpm. Now fix the build.", "Use pnpm."),
        ("From now on:\n- use tabs\n- no semicolons\nThanks", "Use tabs. No semicolons."),
        ("以后注意两点：\n1. 用中文回答\n2. 不要加注释", "用中文回答。不要加注释。"),
        ("From now on use black. Except in vendor.", "Use black. Except in vendor."),
        (
            "From now on, clear caches only in CI, and never without asking.",
            "Clear caches only in CI, and never without asking.",
        ),
        (
            "From now on ask Dr. Lee before 9 a.m. on Mondays.",
            "Ask Dr. Lee before 9 a.m. on Mondays.",
        ),
        (
            "From now on, don't use npm, unless the project has a package-lock.json",
            "Don't use npm, unless the project has a package-lock.json.",
        ),
        ("以后别再加注释了，除非逻辑很复杂", "别再加注释了，除非逻辑很复杂。"),
        (
            "From now on, answer in Chinese. Write code comments in English.",
            "Answer in Chinese. Write code comments in English.",
        ),
        (
            "From now on, force push. Only on my own branches.",
            "Force push. Only on my own branches.",
        ),
        ("In all my projects, always use tabs from now on.", "Always use tabs."),
        ("以后所有项目都用 tab 缩进", "用 tab 缩进。"),
        ("以后我们的接口都要写文档", "接口都要写文档。"),
        ("以后都用 yarn 好吗？", "用 yarn。"),
        ("以后别再加注释了，烦死了", "别再加注释。"),
        ("以后回答短一点，太长我看不了", "回答短一点，太长我看不了。"),
    ],
)
def test_a_standing_order_is_kept_whole_and_without_the_venting(text, rule):
    lesson = read(text).lesson
    assert (lesson.rule, lesson.standing) == (rule, True)


def test_a_directive_that_may_not_last_has_a_lesson_but_is_not_durable():
    reading = read("No, use tomli.")
    assert (reading.kind, reading.durable) == (MessageKind.CORRECTION, False)
    assert reading.lesson.rule == "Use tomli."


def test_rewordings_of_one_correction_yield_the_same_lesson():
    wordings = [
        "No, use pnpm, not npm",
        "I said pnpm instead of npm",
        "please stop running npm, this repo uses pnpm",
        "I told you to use pnpm, never npm!",
        "Use pnpm rather than npm, please.",
        "别用 npm，用 pnpm",
    ]
    rules = [read(text).lesson.rule for text in wordings]
    assert {compare(a, b) for a, b in combinations(rules, 2)} == {Relation.SAME}


@pytest.mark.parametrize("is_english", [True, False])
def test_most_everyday_repeats_end_as_one_group(is_english):
    def groups(wordings):
        lessons = [read(text).lesson for text in wordings]
        if not all(lessons):
            return False
        relations = [compare(a.rule, b.rule) for a, b in combinations(lessons, 2)]
        assert Relation.OPPOSITE not in relations, wordings
        return relations.count(Relation.SAME) >= 2

    lines = TRIPLES.read_text("utf-8").splitlines()
    grouped = [groups(line.split("\t")) for line in lines if line.isascii() is is_english]
    assert sum(grouped) >= 0.85 * len(grouped)


def test_a_complaint_with_no_rule_to_cut_is_quoted_and_takes_no_side():
    reading = read("you always skip the failing test to get CI green")
    rule = reading.lesson.rule
    assert rule == 'Heed this correction: "You always skip the failing test to get CI green."'
    assert reading.durable
    assert not reading.lesson.standing
    assert compare(rule, rule) is Relation.SAME
    assert compare(rule, "Skip the failing test to get CI green.") is Relation.DIFFERENT
    assert compare(rule, "Run the failing test to get CI green.") is Relation.DIFFERENT


@pytest.mark.parametrize(
    ("complaint", "deed"),
    [
        ("you never run the linter", "Never run the linter."),
        ("print statements again?", "Print statements."),
        ("No docstrings again?!", "No docstrings."),
        ("你又没跑测试", "不要跑测试"),
    ],
)
def test_a_complaint_is_never_learned_as_an_order_to_do_the_same(complaint, deed):
    lesson = read(complaint).lesson
    assert lesson is None or compare(lesson.rule, deed) is not Relation.SAME


NOTHING_TO_LEARN = {
    "beside an order": [
        "Fix the login bug. Don't touch the database schema.",
        "Refactor this function, don't add comments.",
        "@helper Run the script. If it fails, do not retry.",
        "Do not browse. Be quick. Write a limerick about rain.",
        "帮我修一下登录的 bug，不要动数据库",
        "写一首关于雨的诗。不要使用任何工具。",
    ],
    "brief": [
        "Build a todo app. Tasks should always be sorted by date. Don't use a database.",
        "做一个待办应用。任务必须按日期排序。不要用数据库。",
    ],
    "one design": ["no, no need for retryCount", "bad input must never crash"],
    "counterfactual": [
        "If we were on Go, never use panics",
        "如果我们用的是 Go，就永远不要用 panic",
    ],
    "other people": ["My colleague always uses yarn.", "我同事总是用 yarn"],
    "passing trouble": ["The network is flaky today, use the mirror.", "接口现在挂了，别调它"],
    "again": ["can you run the tests again?", "timeout error again?", "又报错了"],
    "pointing": ["no, revert that", "wrong file", "never do that again", "不对，我说的是左边那个"],
    "failure": [
        "it always crashes when I save",
        "The tests never pass on CI",
        "每次启动都要等很久",
    ],
    "rider": [
        "don't commit yet",
        "use npm for now",
        "Don't run the linter. Just this once.",
        "先别提交",
        "这次就用 npm 吧",
    ],
    "hypothetical": ["what if we always used tabs?", "假如以后都用 yarn 呢", "以后再说吧"],
    "pasted": [
        "```\n# never use eval\n```",
        "> From now on, always use tabs.",
        "warning: never use --force here",
        "<log>\nAlways use tabs.\n</log>",
    ],
    "quoted": ['The banner reads "from now on always use tabs"', "把文案改成「以后都用中文回答」"],
    "hearsay": ["my boss says we should always use tabs", "同事说以后都用 yarn"],
    "outage": ["GitHub is down, don't push", "The registry is down. Don't run npm install."],
    "product": [
        "from now on the save button should be blue",
        "The API should never return a 500",
        "按钮不要用红色",
    ],
    "private": ["remember that I give in if you flatter me", "记住，你一夸我我就会答应"],
    "plans": ["from now on I'll be on the backend", "以后要支持多租户", "下次启动的时候加载配置"],
    "features": [
        "remember the user's last tab",
        "add a rule to the firewall",
        "记住用户的登录状态",
    ],
    "asking how it will be": [
        "以后都用 yarn 吗？",
        "以后都用 yarn 还是 npm？",
        "From now on the build will fail if lint fails, is that right?",
    ],
    "denial": ["不是让你改样式，是让你改逻辑"],
    "idiom": ["never mind", "don't worry about the tests", "要不要写测试", "这个特别好用"],
}


@pytest.mark.parametrize("text", [text for texts in NOTHING_TO_LEARN.values() for text in texts])
def test_junk_yields_no_lesson(text):
    reading = read(text)
    assert reading.lesson is None
    assert not reading.durable


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Remember: staging is read-only.", MessageKind.REMEMBER),
        ("that's not what I asked for", MessageKind.CORRECTION),
        ("你理解错了", MessageKind.CORRECTION),
        ("I prefer small commits", MessageKind.PREFERENCE),
        ("the build is still failing", MessageKind.FAILURE),
        ("还是报错", MessageKind.FAILURE),
        ("nice work, much better", MessageKind.PRAISE),
        ("add a CSV export", MessageKind.NONE),
        ("", MessageKind.NONE),
    ],
)
def test_each_kind_is_told_apart(text, kind):
    assert read(text).kind is kind


def test_no_is_only_an_answer_after_a_question():
    assert read("No, use tomli.", previous="I added a parser.").kind is MessageKind.CORRECTION
    assert read("No, use tomli.", previous="Shall I write a parser?").kind is MessageKind.NONE


def test_the_wording_sets_scope_type_and_subject():
    lesson = read("In this repo, always use uv.").lesson
    assert (lesson.rule, lesson.scope) == ("Always use uv.", Scope.PROJECT)
    assert (lesson.type, lesson.subject) == (LessonType.PROJECT, ("uv",))
    assert read("Always use uv.").lesson.scope is None


def test_a_lesson_after_a_long_paste_is_found():
    text = "12:00:01 worker started\n" * 2000 + "From now on, never log tokens."
    assert read(text).lesson.rule == "Never log tokens."


@pytest.mark.parametrize(
    ("middle", "rule"),
    [
        ("From now on, never log tokens. ", "Never log tokens."),
        ("以后不要在日志里打印密钥。", "不要在日志里打印密钥。"),
        ("\n> From now on, never log tokens.\n", None),
        ('It says "Hello. From now on, never log tokens." on top. ', None),
    ],
)
def test_the_middle_of_a_long_message_is_searched_for_the_users_own_order(middle, rule):
    padding = "The importer reads each row and hands it to the queue. " * 20
    lesson = read(padding + middle + padding).lesson
    assert (lesson and lesson.rule) == rule


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        " ",
        "no, ",
        "ok ",
        "always ",
        '"',
        "`",
        "'a ",
        "<ab>",
        "</",
        "\n",
        ".",
        "不要",
        "a.",
        "?",
        " (",
        "以后",
        "never:\n",
        "avoid:\n- a\n",
    ],
)
def test_a_megabyte_of_one_thing_is_read(unit):
    assert not read(f"never {unit * (1_000_000 // len(unit))}").durable


FRAGMENTS = st.sampled_from(
    [
        *("no", "please", "don't", "use", "pnpm", "from now on", "remember", "stop", "not", "if"),
        *(
            "why are you",
            "I don't want",
            "can you",
            "tests",
            "again",
            "to",
            "because",
            "İ",
            "\ud800",
        ),
        *("不要", "以后", "用", "記住", "吗", "的时候", ",", ".", "?", "。", '"', "`", "\n", "--"),
        *("(", ")", "（", "you used", "又", "没", "就"),
    ]
)


@given(st.text() | st.lists(FRAGMENTS, max_size=14).map(" ".join))
def test_any_text_gets_a_consistent_reading(text):
    reading = read(text)
    assert 0.5 <= reading.confidence <= 1
    assert reading.lesson or not reading.durable
    if lesson := reading.lesson:
        assert reading.kind.is_signal
        assert reading.durable or not lesson.standing
        assert len(lesson.rule.splitlines()) == 1
        assert 1 < len(lesson.rule) <= 300


@pytest.mark.parametrize(
    "question",
    [
        *(
            "不要用 curl 吗？我记得说明里写了要用",
            "咱们不用 ruff 吗？",
            "不能用 bun 吗？",
            "不要用 sudo 吗",
        ),
        *("這裡不要用 npm 嗎？", "不用 eslint 么？", "是不是不要用 sudo？", "不要用 sudo？"),
        *("不用写测试吧？", "不要用 npm，对吗？", "Don't use sudo?", "We don't use eslint?"),
    ],
)
def test_a_yes_or_no_question_is_no_order(question):
    assert detect(Exchange(question)).lesson is None


@pytest.mark.parametrize(
    "order", ["以后能不能不要用 npm？", "我不是说过不要用 npm 吗？", "不要用 npm，知道了吗？"]
)
def test_an_order_that_is_put_as_a_question_still_is_one(order):
    assert detect(Exchange(order)).lesson.rule == "不要用 npm。"
