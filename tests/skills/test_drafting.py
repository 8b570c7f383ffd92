import json

import pytest

from lessond.errors import LessondError
from lessond.handlers import decisions
from lessond.handlers.forgetting import forget_pattern, forget_place
from lessond.lessons import workflows
from lessond.scopes import Scope
from lessond.skills.drafting.rounds import MOST_OPEN
from lessond.store import proposals
from lessond.telegram.card import render
from tests.support.fake_drafter import ASKED, DRAFT, Drafter, with_step
from tests.support.fake_model import Failure, FakeModel

BETTER = "Cuts a release. Use when the user asks to ship a version, bump it or tag it."


@pytest.fixture
def drafter(home):
    with FakeModel(script := Drafter()) as fake:
        home.configure(llm={"base_url": fake.url, "model": "scripted"})
        yield script


def ask(home, texts=ASKED, name="ship", **setting):
    """Each text in a conversation of its own, in which the agent then does the work."""
    for number, text in enumerate(texts):
        talk = {"conversation": f"{name}{number}", **setting}
        home.says(text, **talk)
        home.says("go ahead", ran=f"make bump PART={('minor', 'patch')[number % 2]}", **talk)
        home.says("thanks", ran=f"git tag --sign v1.{number}.0", **talk)
        home.says("bye now", ran="make unrelated", **talk)
    home.catch_up()


def installed(home):
    found = home.path.rglob("SKILL.md")
    return sorted(str(path.parent.relative_to(home.path)) for path in found)


def kinds(home):
    return [proposal["kind"] for proposal in home.inbox()]


def test_three_conversations_give_a_draft_from_the_words_commands_and_lessons(home, drafter):
    rule = {"rule": "Ask before pushing a tag."}
    drafter.notice = lambda text, prompt: [rule] * ("before you push" in text)
    ask(home, ASKED[:2])
    assert not drafter.prompts["draft"]
    ask(home, ASKED[2:], "later")
    home.catch_up()
    (prompt,) = drafter.prompts["draft"]
    assert [list(talk["said"].values()) for talk in prompt["conversations"]] == [[a] for a in ASKED]
    ran = prompt["conversations"][1]["ran"]
    assert list(ran.values()) == ["make bump PART=patch", "git tag --sign v1.1.0"]
    assert list(prompt["lessons"].values()) == [rule["rule"]]
    shown = home.show(1)
    assert (shown["kind"], [quote["text"] for quote in shown["evidence"]]) == ("skill", list(ASKED))
    assert "+1. Raise the version with `make bump PART=<part>`" in shown["diff"]
    with home.app.store.read() as tx:
        proposal = proposals.get(tx, 1)
        card = render(home.app, proposal, decisions.view(home.app, tx, proposal)).html
    assert "make bump PART=&lt;part&gt;" in card
    assert ASKED[2] in card
    assert not installed(home)


def test_one_conversation_a_saved_prompt_and_a_paste_do_not_count(home, drafter):
    for text in ASKED:
        home.says(text, conversation="one")
    for number in range(3):
        home.says(f"Ship {number}. " + "Bump the version, write the changelog and tag it. " * 5)
        home.says(f"```\nShip it and tag it {number}\nas the runbook says\n```\nwhat is this?")
    home.catch_up()
    assert drafter.prompts["draft"] == []


def test_offline_nothing_is_drafted(home):
    ask(home)
    assert "skill" not in kinds(home)


def test_workflows_that_were_worded_apart_are_counted_together(home, drafter):
    drafter.jobs = lambda text: [f"Release: {text[:20]}"] * (text in ASKED)
    ask(home)
    assert not kinds(home)
    drafter.group = lambda prompt: {"groups": [{"ids": list(prompt["workflows"])}]}
    drafter.jobs = lambda text: ["Release it."] * ("Ship" in text)
    ask(home, ["Ship this one as well, please."], "more")
    assert len(home.show(1)["evidence"]) == 4


@pytest.mark.parametrize(
    ("step", "objection"),
    [
        ("Publish with `npm publish`.", "nowhere in the evidence"),
        ("Sign with `git tag --sign --force <tag>`.", "nowhere in the evidence"),
        ("Then run `make unrelated`.", "nowhere in the evidence"),
        ("Pass --no-verify to git.", "nowhere in the evidence"),
        ("Sign with `git tag --sign v1.1.0`.", "only one conversation"),
        ("Close #412 afterwards.", "one occasion"),
        ("Log in with the token ghp_" + "a1B2c3D4e5F6" * 3, "secret"),
        ("Begin with !`make bump PART=<part>`.", "never put !"),
        ("Work in /home/mira/shop.", "home folder"),
        ("Write down each change in full. " * 80, "too long"),
    ],
)
def test_a_draft_that_the_evidence_does_not_bear_out_is_sent_back(home, drafter, step, objection):
    drafter.draft = lambda prompt: DRAFT if "objections" in prompt else with_step(step)
    ask(home)
    assert objection in " ".join(drafter.prompts["draft"][1]["objections"])
    assert step[:20] not in home.show(1)["diff"]


@pytest.mark.parametrize(
    "reply",
    [
        {"skip": True},
        "no JSON",
        with_step("Announce it.", source="S99"),
        DRAFT | {"name": "../../escape"},
        DRAFT | {"steps": [{"text": "Do it well.", "from": ["S1"]}] * 2, "result": ""},
    ],
)
def test_a_failed_draft_is_not_proposed_or_paid_for_again(home, drafter, reply):
    drafter.draft = lambda prompt: reply
    ask(home)
    calls = len(drafter.prompts["draft"])
    home.catch_up()
    assert (kinds(home), len(drafter.prompts["draft"])) == ([], calls)
    drafter.draft = lambda prompt: DRAFT
    ask(home, [f"{text} Again." for text in ASKED], "again")
    assert kinds(home) == ["skill"]


def test_drafting_waits_for_the_model_and_leaves_the_budget_to_lessons(home, drafter):
    drafter.draft = lambda prompt: Failure(401)
    ask(home)
    drafter.draft = lambda prompt: DRAFT
    home.configure(llm={"daily_tokens": 300})
    calls = len(drafter.prompts["draft"])
    home.catch_up()
    assert len(drafter.prompts["draft"]) == calls
    home.configure(llm={"daily_tokens": 300_000})
    home.catch_up()
    assert kinds(home) == ["skill"]


def test_few_drafts_wait_at_once(home, drafter):
    drafter.jobs = lambda text: [f"Job {n}." for n in range(MOST_OPEN + 1) if text in ASKED]
    drafter.draft = lambda prompt: DRAFT | {"name": f"cut-release-{prompt['workflow'][4]}"}
    ask(home)
    assert len(kinds(home)) == MOST_OPEN
    home.reject(1)
    home.catch_up()
    assert len(kinds(home)) == MOST_OPEN


def test_a_rejected_draft_does_not_come_back_in_any_wording(home, drafter):
    ask(home)
    home.reject(1)
    ask(home, [f"{text} Again." for text in ASKED], "again")
    assert len(drafter.prompts["draft"]) == 1
    drafter.jobs = lambda text: ["Put out a version."] * ("Ship" in text)
    drafter.draft = lambda prompt: {"covered_by": next(iter(prompt["skills"]))}
    ask(home, [f"{text} Once more." for text in ASKED], "more")
    assert (kinds(home), len(home.show(1)["evidence"])) == ([], 9)


@pytest.mark.parametrize(
    ("agents", "scope", "roots"),
    [
        ([], None, ["code/shop/.claude"]),
        ([".codex", ".gemini"], None, ["code/shop/.agents", "code/shop/.claude"]),
        ([".codex", ".gemini", ".hermes"], Scope.GLOBAL, [".agents", ".claude", ".hermes"]),
    ],
)
def test_approval_installs_it_once_for_each_agent_and_undo_removes_it(
    home, drafter, agents, scope, roots
):
    for agent in agents:
        (home.path / agent).mkdir()
    ask(home)
    home.approve(1, scope)
    assert installed(home) == [f"{root}/skills/cut-release" for root in roots]
    home.undo(1)
    assert (installed(home), list(home.project.iterdir())) == ([], [])
    home.approve(1, scope)
    assert len(installed(home)) == len(roots)


def test_a_job_of_several_projects_is_global_and_a_shared_folder_gets_one_copy(home, drafter):
    for folder in (".codex", ".agents/skills", ".claude"):
        (home.path / folder).mkdir(parents=True)
    (home.path / ".claude/skills").symlink_to(home.path / ".agents/skills")
    ask(home, ASKED[:2])
    ask(home, ASKED[2:], "other", project=home.add_project("blog"))
    home.approve(1)
    assert installed(home) == [".agents/skills/cut-release"]


def test_nothing_is_written_over_a_skill_or_through_a_link_out_of_the_project(home, drafter):
    ask(home)
    theirs = home.add_skill("cut-release")
    with pytest.raises(LessondError, match="exists already"):
        home.approve(1)
    theirs.unlink()
    theirs.parent.rmdir()
    (home.project / ".claude").symlink_to(home.add_project("elsewhere"))
    with pytest.raises(LessondError, match="--scope global"):
        home.approve(1)
    assert (installed(home), kinds(home)) == ([], ["skill"])


def test_undo_keeps_a_skill_that_the_user_has_edited(home, drafter):
    ask(home)
    home.approve(1)
    file = home.project / ".claude/skills/cut-release/SKILL.md"
    file.write_text(file.read_text() + "Mine.\n")
    with pytest.raises(LessondError, match="has changed"):
        home.undo(1)
    file.unlink()
    home.undo(1)
    assert kinds(home) == ["skill"]


def test_show_counts_uses_and_the_times_that_the_steps_were_spelled_out_anyway(home, drafter):
    ask(home)
    home.approve(1)
    home.wait(hours=1)
    log = home.says("Ship it and tag it.", conversation="used")
    # The user says nothing after the skill is loaded.
    reply = home.says("x", conversation="used", skill="cut-release").read_text().splitlines()[:-1]
    log.write_text("\n".join([*reply, ""]))
    home.says("another release please", skill="cut-release")
    home.says("Ship it: bump, changelog, tag.")
    home.catch_up()
    assert home.show(1)["notes"] == [
        "Since approval: used in 2 conversations. You spelled out the steps without it in 1."
    ]


@pytest.fixture
def overlooked(home, drafter):
    """A skill for the job is installed, and no agent loads it."""
    for text in ("Which version of Python is this?", "Tag that issue as a bug.", "Fix the header."):
        home.says(text)
    drafter.draft = lambda prompt: {"covered_by": "release"}
    drafter.describe = lambda prompt: {"description": BETTER}
    drafter.loads = lambda description, text: description == BETTER and "Ship" in text
    return [home.add_skill("release", root=root) for root in (".claude/skills", ".agents/skills")]


def test_an_overlooked_skill_gets_a_description_that_was_tested(home, drafter, overlooked):
    before = overlooked[0].read_text()
    ask(home)
    assert kinds(home) == ["description"]
    assert "for 2 of 2 requests of yours that should load it (0 with" in home.show(1)["notes"][1]
    (written,), (old, new) = drafter.prompts["describe"], drafter.prompts["choose"]
    assert old["requests"] == new["requests"]
    assert written["requests"] == [ASKED[1]]
    assert ASKED[1] not in new["requests"].values()
    home.approve(1)
    for file in overlooked:
        assert file.read_text() == before.replace("Use for release.", BETTER)
    home.undo(1)
    home.reject(1)
    ask(home, [f"{text} Again." for text in ASKED], "again")
    assert (overlooked[0].read_text(), kinds(home)) == (before, [])


@pytest.mark.parametrize(
    "loads",
    [
        lambda description, text: False,
        lambda description, text: "Ship" in text,
        lambda description, text: description == BETTER and "header" not in text,
    ],
)
def test_a_description_that_does_no_better_is_not_proposed(home, drafter, overlooked, loads):
    drafter.loads = loads
    ask(home)
    calls = len(drafter.prompts["choose"])
    home.catch_up()
    assert kinds(home) == []
    assert 0 < calls == len(drafter.prompts["choose"])


def test_a_skill_that_is_used_keeps_its_description(home, drafter, overlooked):
    ask(home, skill="release")
    assert (kinds(home), drafter.prompts["choose"]) == ([], [])


@pytest.mark.parametrize("decide", ["show", "approve", "reject"])
def test_forgetting_a_project_leaves_nothing_of_its_workflow(home, drafter, decide):
    ask(home)
    getattr(home, decide)(1)
    forget_place(home.app, "project", str(home.project))
    stored = home.stored_bytes().lower()
    assert not [word for word in (b"changelog", b"make bump", b"cut-release") if word in stored]


def test_forgetting_a_conversation_or_lesson_takes_the_draft_that_was_made_from_it(home, drafter):
    drafter.notice = lambda text, prompt: [{"rule": "Say goodbye."}] * (text == "Farewell then.")
    home.says("Farewell then.", conversation="ship0")
    ask(home)
    forget_pattern(home.app, 1)
    assert kinds(home) == []
    home.catch_up()
    assert kinds(home) == ["skill"]
    forget_place(home.app, "conversation", "ship2")
    home.catch_up()
    assert kinds(home) == []
    assert b"before you push" not in home.stored_bytes()


def test_a_project_that_is_now_ignored_is_not_sent(home, drafter):
    ask(home, ASKED[:2])
    home.configure(logs={"ignore": [str(home.project)]})
    ask(home, ASKED[2:], "other", project=home.add_project("blog"))
    assert drafter.readings[-1]["workflows"] == {}
    assert ASKED[0] not in json.dumps(drafter.prompts)


def test_evidence_expires_unless_its_draft_waits(home, drafter):
    drafter.jobs = lambda text: ["Release."] * (text in ASKED) + ["Other."] * (text == ASKED[0])
    ask(home)
    home.wait(days=181)
    home.days_pass(9)
    with home.app.store.read() as tx:
        assert [(w.steps, w.conversations) for w in workflows.every(tx)] == [("Release.", 3)]
    home.reject(1)
    home.days_pass(1)
    assert home.show(1)["evidence"] == []
