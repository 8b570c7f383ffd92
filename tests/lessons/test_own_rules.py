import codecs

import pytest

from lessond.errors import LessondError
from lessond.handlers.forgetting import forget_place
from tests.support.fake_model import FakeModel
from tests.support.fake_reader import Reader
from tests.support.home import PNPM

MINE = "# Style\n\n- Be brief. Use tabs for indentation.\n- Sign commits.\n"
SPACES = "use spaces for indentation."


@pytest.fixture
def mine(home):
    file = home.project / "CLAUDE.md"
    file.write_text(MINE)
    return file


@pytest.mark.parametrize(
    "name",
    [
        *("code/shop/CLAUDE.md", "code/shop/AGENTS.md", "code/shop/.claude/rules/js/tools.md"),
        *("code/CLAUDE.md", ".claude/CLAUDE.md", ".codex/AGENTS.md"),
    ],
)
def test_a_lesson_that_a_file_holds_is_a_repeat_and_no_proposal(home, name):
    file = home.path / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("Use pnpm, not npm.\n")
    for text in (*PNPM, "From now on, use pnpm, not npm."):
        home.says(text)
    home.catch_up()
    (pattern,) = home.patterns()
    assert (home.inbox(), pattern["sightings"]) == ([], 4)
    assert str(file) in pattern["headline"]


def test_a_rule_of_another_project_is_still_news_here(home):
    (home.add_project("blog") / "CLAUDE.md").write_text("Use pnpm, not npm.\n")
    home.says(PNPM[0], project=home.add_project("blog"))
    assert home.show(home.keeps_saying())["kind"] == "rule"


def test_writing_the_rule_oneself_withdraws_its_proposal(home, mine):
    proposal = home.keeps_saying()
    mine.write_text("Use pnpm, not npm.\n")
    home.catch_up()
    assert home.show(proposal)["state"] == "withdrawn"


def test_a_line_that_the_user_removes_is_not_offered_back_until_it_is_taught_again(home, mine):
    mine.write_text("Use pnpm, not npm.\n")
    for text in PNPM:
        home.says(text)
    home.catch_up()
    mine.write_text(MINE)
    home.catch_up()
    assert (home.inbox(), home.stages()) == ([], ["archived"])
    assert home.show(home.keeps_saying())["kind"] == "rule"


@pytest.mark.parametrize(
    "saved",
    [
        MINE.encode(),
        MINE.replace("\n", "\r\n").encode(),
        MINE.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + MINE.rstrip().encode(),
        codecs.BOM_UTF16_LE + MINE.encode("utf-16-le"),
    ],
)
def test_a_contradiction_replaces_just_that_sentence_and_undo_puts_it_back(home, mine, saved):
    mine.write_bytes(saved)
    proposal = home.orders(SPACES)
    shown = home.show(proposal)
    assert shown["kind"] == "replace"
    assert "+- Be brief. Use spaces for indentation.\n" in shown["diff"]
    assert mine.read_bytes() == saved

    home.approve(proposal)
    home.catch_up()
    codec = "utf-16-le" if saved.startswith(codecs.BOM_UTF16_LE) else "utf-8"
    assert mine.read_bytes() == saved.replace("tabs".encode(codec), "spaces".encode(codec))
    assert (home.stages(), home.status()["warnings"]) == (["confirmed"], [])
    assert (home.project_rules.exists(), home.show(proposal)["diff"]) == (False, shown["diff"])

    home.undo(proposal)
    home.catch_up()
    assert mine.read_bytes() == saved
    assert [(p["id"], p["kind"]) for p in home.inbox()] == [(proposal, "replace")]


def test_a_sentence_that_two_agents_files_hold_is_replaced_in_both(home, mine):
    copy = home.project / "AGENTS.md"
    copy.write_text("Use tabs for indentation.\n")
    proposal = home.orders(SPACES)
    assert len(home.show(proposal)["answers"][0]["files"]) == 2
    home.approve(proposal)
    assert ["Use spaces for" in file.read_text() for file in (mine, copy)] == [True, True]
    home.undo(proposal)
    assert (mine.read_text(), copy.read_text()) == (MINE, "Use tabs for indentation.\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "Use tabs for indentation, and never commit to main.",
            "Use spaces for indentation, and never commit to main.",
        ),
        (
            "Sign all release commits; use tabs for indentation.",
            "Sign all release commits; Use spaces for indentation.",
        ),
    ],
)
def test_the_other_half_of_a_sentence_stays(home, mine, before, after):
    mine.write_text(before)
    proposal = home.orders(SPACES)
    home.approve(proposal)
    home.catch_up()
    assert (mine.read_text(), home.stages()) == (after, ["confirmed"])
    home.undo(proposal)
    assert mine.read_text() == before


@pytest.mark.parametrize(
    "text",
    [
        "## Never do these\n\n- Use tabs for indentation.\n- Use spaces for indentation.\n",
        "Things to avoid:\n\n- Use spaces for indentation.\n",
        "| Topic | Rule |\n|---|---|\n| Style | Use tabs for indentation. |\n",
    ],
)
def test_a_line_whose_meaning_lies_around_it_is_left_alone(home, mine, text):
    mine.write_text(text)
    assert home.show(home.orders(SPACES))["kind"] == "rule"


def test_said_of_all_projects_it_replaces_the_line_and_goes_everywhere(home, mine):
    proposal = home.orders(f"in all my projects, {SPACES}")
    assert str(home.global_rules) in home.show(proposal)["diff"]
    home.approve(proposal)
    assert ["Use spaces" in file.read_text() for file in (mine, home.global_rules)] == [True, True]
    home.undo(proposal)
    assert (mine.read_text(), home.global_rules.exists()) == (MINE, False)


def test_init_names_the_rules_that_had_to_be_repeated(home, mine):
    mine.write_text("Use pnpm, not npm.\n")
    for text in PNPM:
        home.says(text)
    assert f"(3 conversations; {mine})" in home.run("init").stdout


def test_undo_keeps_the_users_other_edits_and_refuses_one_to_that_line(home, mine):
    proposal = home.orders(SPACES)
    home.approve(proposal)
    mine.write_text(f"Hello.\n{mine.read_text()}")
    home.undo(proposal)
    assert mine.read_text() == f"Hello.\n{MINE}"
    home.approve(proposal, text="Indent with four spaces.")
    mine.write_text(edited := mine.read_text().replace("four", "two"))
    with pytest.raises(LessondError, match="it read: Use tabs for indentation"):
        home.undo(proposal)
    assert mine.read_text() == edited


def test_a_line_that_went_before_the_approval_changes_nothing(home, mine):
    proposal = home.orders(SPACES)
    mine.write_text("Sign commits.\n")
    with pytest.raises(LessondError, match="no longer says"):
        home.approve(proposal)
    home.catch_up()
    assert (mine.read_text(), home.show(proposal)["kind"]) == ("Sign commits.\n", "rule")


def test_keeping_ones_own_line_is_asked_once(home, mine):
    home.reject(home.orders(SPACES))
    home.says(f"From now on, {SPACES}")
    home.catch_up()
    assert (home.inbox(), mine.read_text()) == ([], MINE)


def test_an_exception_for_one_project_leaves_the_global_line_alone(home):
    home.says("hello")
    (home.path / ".claude/CLAUDE.md").write_text(MINE)
    proposal = home.orders("in this project use spaces for indentation.")
    assert home.show(proposal)["kind"] == "rule"


def test_the_model_is_shown_the_rules_and_says_which_is_repeated_or_contradicted(home, mine):
    lessons = {
        "提交没签名": {"rule": "Sign commits."},
        "缩进改一下": {"rule": "用空格缩进。", "against": "Use tabs for indentation."},
    }
    with FakeModel(Reader(lambda text, prompt: [lessons[text]])) as model:
        home.configure(llm={"base_url": model.url})
        proposal = home.keeps_saying([*lessons] * 3)
    assert [(p["kind"], p["title"]) for p in home.inbox()] == [("replace", "用空格缩进。")]
    home.approve(proposal)
    assert mine.read_text() == MINE.replace("Use tabs for indentation.", "用空格缩进。")


def test_forgetting_the_project_leaves_none_of_its_lines_behind(home, mine):
    mine.write_text("Use tabs for indentation, because of Zanzibar.\n")
    home.approve(home.orders(SPACES))
    forget_place(home.app, "project", str(home.project))
    assert b"Zanzibar" not in home.stored_bytes()
