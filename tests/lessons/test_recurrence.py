"""What is learned from a whole history with no model."""

import pytest

from tests.support.home import PNPM

TASKS = ("Build the login page.", "Speed up the search query.", "Fix the broken export job.")
ZH_TASKS = ("帮我修改首页的布局", "把搜索接口的速度优化一下", "导出任务报错了，修一下")
BLOCK = (
    "<!-- lessond:begin (edit or delete any line; lessond leaves it so) -->\n"
    "Rules that the user has approved:\n"
    "- Always use pnpm, not npm. <!-- lessond:466f13 -->\n"
    "<!-- lessond:end -->\n"
)


def titles_after(home, messages, **setting):
    for text in messages:
        home.says(text, **setting)
    home.catch_up()
    return [proposal["title"] for proposal in home.inbox()]


@pytest.mark.parametrize(
    ("messages", "rule"),
    [
        ([f"{t} Ask any additional questions." for t in TASKS], "Ask any additional questions."),
        ([f"{t} Don't touch the seed data. Thanks!" for t in TASKS], "Don't touch the seed data."),
        ([f"{t}，有不清楚的地方先问我" for t in ZH_TASKS], "有不清楚的地方先问我。"),
    ],
)
def test_a_rider_on_different_requests_is_proposed_once(home, messages, rule):
    assert titles_after(home, messages, days=200) == [rule]
    assert titles_after(home, messages) == [rule]
    assert [pattern["conversations"] for pattern in home.patterns()] == [6]


@pytest.mark.parametrize(
    "messages",
    [
        ["commit and push", "Looks fine. Commit and push.", "commit and push please"] * 2,
        ["Force push now.", "Plan.", "STOP STOP STOP"] * 3,
        [f"{task} Don't write code yet." for task in TASKS],
        [f"{task} Don't change that one." for task in TASKS],
        ["Never commit lock files.", "Never commit .env files.", "Never commit .env files."],
        ["Write commit messages in English.", *["Always keep commit messages short."] * 2],
        [f"{'Carry out the plan that is attached, to the letter. ' * 5}Don't edit the plan file."]
        * 4,
    ],
)
def test_steps_canned_prompts_and_lookalikes_are_not_proposed(home, messages):
    assert titles_after(home, messages) == []


def test_one_conversation_is_no_habit(home):
    riders = [f"{task} Ask any additional questions." for task in TASKS]
    assert titles_after(home, riders, conversation="long") == []


def test_a_rejected_rider_stays_rejected(home):
    riders = [f"{task} Ask any additional questions." for task in TASKS]
    home.reject(home.keeps_saying(riders))
    assert titles_after(home, [rider.replace("Ask any", "Ask me") for rider in riders * 2]) == []


def test_a_vague_rule_does_not_join_two_different_ones(home):
    said = ["Never commit .env files.", "Never commit files.", "Never commit lock files."]
    titles_after(home, said)
    assert "Never commit lock files." in [pattern["rule"] for pattern in home.patterns()]


def test_an_exact_repeat_finds_its_pattern_among_many_that_share_its_words(home):
    places = ["billing", "search", "export", "login", "admin", "mobile", "docs", "worker"]
    longer = [f"Never use lodash helpers in the {place} {place}er package." for place in places]
    titles_after(home, longer)
    home.reject(home.orders("never use lodash."))
    assert titles_after(home, ["From now on, never use lodash."]) == []


def test_an_old_habit_has_its_ninety_days_in_the_inbox(home):
    home.keeps_saying(days=400)
    home.wait(days=89)
    assert len(titles_after(home, [])) == 1
    home.wait(days=2)
    assert (titles_after(home, []), home.stages()) == ([], ["archived"])


def test_the_language_of_replies_is_offered_for_every_project(home):
    assert home.show(home.orders("reply in Chinese."))["answers"][0]["scope"] == "global"


@pytest.mark.parametrize(
    "pasted",
    [
        BLOCK,
        BLOCK.replace("\n", "\r\n"),
        "".join(f"+{line}\n" for line in BLOCK.splitlines()),
        "".join(BLOCK.splitlines(keepends=True)[:3]),
        BLOCK.splitlines(keepends=True)[2],
        "Rules that the user has approved:\n\n- Always use pnpm, not npm.\n",
        "Rules that the user has approved:\nAlways use pnpm, not npm.\n",
        "<lessond-context>\n- Always use pnpm, not npm.\n</lessond-context>\n",
    ],
)
def test_our_own_text_pasted_back_is_no_repeat_but_the_words_beside_it_count(home, pasted):
    home.approve(home.keeps_saying())
    home.wait(days=1)
    said = [f"{pasted}\n{words}" for words in ("add a test", "From now on, never use lodash.")]
    assert titles_after(home, said) == ["Never use lodash."]
    assert home.patterns()[0]["sightings"] == len(PNPM)


@pytest.mark.parametrize(
    "text",
    [
        "Нет, всегда ставь через pnpm.",
        "항상 pnpm을 사용하세요.",
        "これからはいつもpnpmを使ってください。",
        "Nein, installiere die Abhängigkeiten immer mit pnpm.",
        "Siempre instala las dependencias con pnpm, por favor.",
        "Gebruik altijd pnpm in plaats van npm.",
        "Non, installe toujours les dépendances avec pnpm.",
    ],
)
def test_a_language_that_needs_a_model_is_named_in_the_status(home, text):
    titles_after(home, [text] * 5 + list(TASKS))
    (warning,) = home.status()["warnings"]
    assert warning.startswith("5 of your last 8 messages are in a language that needs a model")


def test_english_and_chinese_with_pastes_in_other_languages_give_no_warning(home):
    pasted = "why does this fail?\n```\nОшибка: файл не найден в каталоге проекта\n```"
    titles_after(home, [*TASKS, *ZH_TASKS, *[pasted] * 6, "pnpm lint", "ok"])
    assert home.status()["warnings"] == []


def test_what_was_pasted_beside_a_lesson_does_not_outlive_retention(home):
    minutes = "The quokka merger closes soon. " * 12
    home.approve(home.orders(f"never use lodash.\n\n{minutes}"))
    home.configure(logs={"retention_days": 1})
    home.days_pass(3)
    home.app.store.compact()
    assert b"quokka" not in home.stored_bytes()
    assert home.patterns()[0]["headline"].startswith("Corrected 1 time")


def test_a_conversation_stays_relevant_once_its_words_are_blurred(home):
    home.says("tidy the lodash imports")
    home.approve(home.orders("never use lodash."))
    home.configure(logs={"retention_days": 1})
    home.days_pass(3)
    assert "in 2 relevant conversations before" in home.patterns()[0]["headline"]


@pytest.mark.parametrize("glob", ["~/work/secret", "~/work/*", "~/wo*/secret/**", "~/disk/secret"])
@pytest.mark.parametrize("cwd", ["disk/secret/src", "work/secret/src"])
def test_an_ignored_project_is_ignored_through_a_link(home, glob, cwd):
    (home.path / "disk/secret/src").mkdir(parents=True)
    (home.path / "work").symlink_to(home.path / "disk")
    home.configure(logs={"ignore": [glob]})
    titles_after(home, PNPM, project=home.path / cwd)
    assert home.status()["turns"] == 0
