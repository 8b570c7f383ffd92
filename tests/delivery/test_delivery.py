import codecs
import json

import pytest

from lessond.errors import InputError
from lessond.scopes import Scope
from tests.support.hermes import install_hermes
from tests.support.home import PNPM
from tests.support.repositories import git, needs_git

TABS = "indent with tabs."
ENGLISH = "write commit messages in English."


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def notes(home, proposal_id):
    return [file["note"] for file in home.show(proposal_id)["answers"][0]["files"]]


def test_a_rule_for_which_hermes_would_drop_the_whole_file_is_kept_out_of_it(home):
    install_hermes(home)
    soul = home.path / ".hermes/SOUL.md"
    soul.write_text("Be kind.\n")
    proposal = home.orders("always check in with me before deleting files.")
    home.approve(proposal, Scope.GLOBAL)
    assert soul.read_text() == "Be kind.\n"
    assert "check in with me" in home.global_rules.read_text()
    (warning,) = home.status()["warnings"]
    assert f"(proposal {proposal})" in warning and "`check_in`" in warning

    home.undo(proposal)
    home.approve(proposal, Scope.GLOBAL, "Ask me before deleting files.")
    assert "Ask me before" in soul.read_text()


@pytest.fixture
def agents_md(home):
    """Codex's global instructions, a file that the user already has."""
    file = home.path / ".codex/AGENTS.md"
    file.parent.mkdir()
    file.write_text("# Mine\n")
    return file


def test_one_projects_lesson_stays_there_by_default(home):
    home.approve(home.keeps_saying())
    assert home.project_rules.exists()
    assert not home.global_rules.exists()


def test_a_lesson_from_two_projects_is_global_by_default(home):
    home.says(PNPM[0], project=home.add_project("blog"))
    home.approve(home.keeps_saying(PNPM[1:]))
    assert home.global_rules.exists()
    assert not home.project_rules.exists()


def test_a_shared_skill_is_the_default_only_across_projects(home):
    skill = home.add_skill("deploy")
    original = skill.read_text()
    proposal = home.keeps_saying(skill="deploy")
    assert home.patterns()[0]["scope"] == "project"
    home.keeps_saying(PNPM[:1], skill="deploy", project=home.add_project("blog"))
    home.approve(proposal)
    frontmatter, _, body = skill.read_text().partition("<!-- lessond:begin")
    assert frontmatter.endswith("---\n")
    assert body.index("pnpm") < body.index("# Steps")
    home.undo(proposal)
    assert skill.read_text() == original


def test_a_skills_rule_reaches_each_copy_of_the_skill(home, agents_md):
    copies = [home.add_skill("deploy", root=f"{root}/skills") for root in (".claude", ".agents")]
    home.approve(proposal := home.keeps_saying(skill="deploy"), Scope.SKILL)
    assert [copy.read_text().count("pnpm") for copy in copies] == [1, 1]
    home.undo(proposal)
    assert not any("lessond" in copy.read_text() for copy in copies)


def test_a_plugins_skill_is_never_written(home):
    home.add_skill("deploy", root=".claude/plugins/cache/market/tools/1/skills")
    with pytest.raises(InputError, match="project or global"):
        home.approve(home.keeps_saying(skill="deploy"), Scope.SKILL)
    assert home.stages() == ["pending"]


def test_a_project_that_is_not_on_this_machine_is_never_created(home):
    elsewhere = home.path / "laptop/shop"
    home.approve(home.keeps_saying(project=elsewhere))
    assert not elsewhere.parent.exists()
    assert notes(home, 1) == ["undelivered: its folder is not on this machine"]
    assert "undelivered" in home.status()["warnings"][0]
    assert home.patterns()[0]["tier"] == "warm"
    home.undo(1)
    assert home.status()["warnings"] == []


@pytest.mark.parametrize(
    "original",
    [
        b"# Mine\n\nKeep this.\n",
        b"no final line end",
        b"",
        codecs.BOM_UTF8 + b"# Mine\r\n\r\nmixed\nends\r\n",
        "# 我的规则\r\n".encode("utf-16"),
        "caf\xe9\n".encode("latin-1"),
    ],
)
def test_the_users_bytes_never_change_and_undo_restores_the_file(home, agents_md, original):
    agents_md.write_bytes(original)
    agents_md.chmod(0o640)
    first, second = home.orders(TABS), home.orders(ENGLISH)
    home.approve(first, Scope.GLOBAL)
    home.approve(second, Scope.GLOBAL)
    assert agents_md.read_bytes().startswith(original)
    garbled = "undelivered: agents cannot read its encoding; save it as UTF-8"
    expected = ["written", garbled if b"\0" in original else "written"]
    assert notes(home, first) == expected
    home.undo(first)
    assert "tabs" not in home.global_rules.read_text()
    assert notes(home, second) == expected
    home.undo(second)
    assert agents_md.read_bytes() == original
    assert agents_md.stat().st_mode & 0o777 == 0o640
    assert not home.global_rules.parent.exists()


def test_a_symlinked_file_is_written_through_and_shared_agents_get_one_block(home, agents_md):
    link = home.path / ".gemini/GEMINI.md"
    link.parent.mkdir()
    link.symlink_to(agents_md)
    home.approve(home.orders(TABS), Scope.GLOBAL)
    assert link.is_symlink()
    assert link.read_text().count("tabs") == 1


def test_a_hard_linked_file_stays_one_file_through_approval_and_undo(home, agents_md):
    agents_md.write_text("Be kind.\n")
    twin = home.path / ".gemini/GEMINI.md"
    twin.parent.mkdir()
    twin.hardlink_to(agents_md)
    home.approve(proposal := home.orders(TABS), Scope.GLOBAL)
    assert twin.samefile(agents_md)
    assert twin.read_text().count("tabs") == 1
    home.undo(proposal)
    assert twin.samefile(agents_md)
    assert twin.read_text() == "Be kind.\n"


def test_a_card_says_where_a_link_leads(home, agents_md):
    (elsewhere := home.project / "NOTES.md").write_text("Be kind.\n")
    (home.project / "AGENTS.md").symlink_to(elsewhere)
    assert notes(home, home.orders(TABS)) == [f"a link to {elsewhere}"]


def test_corrections_to_different_agents_are_one_pattern_that_teaches_them_all(home, agents_md):
    at = home.now().isoformat()
    logs = {
        ".codex/sessions/rollout-1.jsonl": [
            {"type": "session_meta", "payload": {"id": "t1", "cwd": str(home.project)}},
            {
                "type": "event_msg",
                "timestamp": at,
                "payload": {"type": "user_message", "message": PNPM[0]},
            },
        ],
        **{
            f".openclaw/agents/main/sessions/{n}.jsonl": [
                {
                    "type": "session",
                    "version": 3,
                    "id": f"s{n}",
                    "cwd": str(home.path / ".openclaw/workspace"),
                },
                {
                    "type": "message",
                    "id": f"m{n}",
                    "timestamp": at,
                    "message": {"role": "user", "content": PNPM[n]},
                },
            ]
            for n in (1, 2)
        },
    }
    for name, records in logs.items():
        (home.path / name).parent.mkdir(parents=True, exist_ok=True)
        (home.path / name).write_text("".join(f"{json.dumps(r)}\n" for r in records))
    home.logs.mkdir(parents=True)
    home.approve(home.keeps_saying([]))
    for file in (agents_md, home.path / ".openclaw/workspace/AGENTS.md", home.global_rules):
        assert "pnpm" in file.read_text()


def test_a_line_that_the_user_edits_or_deletes_is_respected(home):
    home.approve(home.orders(TABS))
    home.approve(home.keeps_saying())
    lines = home.project_rules.read_text().replace("with tabs", "with hard tabs").splitlines(True)
    home.project_rules.write_text("".join(line for line in lines if "pnpm" not in line))
    home.says(PNPM[0])
    home.approve(home.orders(ENGLISH))
    home.catch_up()
    text = home.project_rules.read_text()
    assert ("hard tabs" in text, "pnpm" in text, "English" in text) == (True, False, True)
    assert "hard tabs" in home.patterns()[0]["rule"]
    assert notes(home, 2) == ["you deleted its line"]


def test_a_read_only_file_waits_and_an_undo_meanwhile_cancels_the_write(home, agents_md):
    agents_md.chmod(0o444)
    home.approve(home.orders(TABS), Scope.GLOBAL)
    home.approve(home.orders(ENGLISH), Scope.GLOBAL)
    assert notes(home, 1) == ["written", "undelivered: the file is read-only"]
    home.undo(1)
    agents_md.chmod(0o644)
    home.catch_up()
    assert ("tabs" in agents_md.read_text(), "English" in agents_md.read_text()) == (False, True)


def test_a_damaged_block_is_reported_and_left_alone(home):
    home.approve(home.orders(TABS))
    damaged = home.project_rules.read_text().replace("<!-- lessond:end -->", "My notes")
    home.project_rules.write_text(damaged)
    home.approve(home.orders(ENGLISH))
    assert home.project_rules.read_text() == damaged
    assert "do not form one pair" in notes(home, 2)[0]


def test_at_the_token_budget_room_is_asked_for_and_nothing_is_cut(home):
    home.configure(delivery={"token_budget": 52})
    home.approve(home.orders(TABS))
    home.approve(home.orders(ENGLISH))
    assert "English" not in home.project_rules.read_text()
    (question,) = home.inbox()
    assert question["title"] == "Retire: Indent with tabs."
    home.approve(question["id"])
    assert "English" in home.project_rules.read_text()
    assert "tabs" not in home.project_rules.read_text()


def test_a_rule_is_not_written_past_what_the_agent_loads(home, agents_md):
    agents_md.write_text("规" * 11_000)
    home.approve(home.orders(TABS), Scope.GLOBAL)
    assert "loads only 32,768 bytes" in notes(home, 1)[1]


@needs_git
def test_our_own_file_stays_out_of_commits_and_undo_leaves_no_trace(home):
    git(home.project, "init")
    git(home.project, "commit", "--allow-empty", "-m", "Start")
    worktree = home.path / "code/shop-fix"
    git(home.project, "worktree", "add", worktree)
    (home.project / "src").mkdir()
    before = tree(home.project)
    for text, folder in zip(PNPM, (home.project, home.project / "src", worktree), strict=True):
        home.says(text, project=folder)
    home.approve(home.keeps_saying([]))
    assert home.project_rules.exists()
    assert git(home.project, "--no-optional-locks", "status", "--porcelain") == ""
    home.undo(1)
    assert tree(home.project) == before


@needs_git
def test_a_file_of_ours_that_the_user_writes_in_is_theirs_to_commit(home, agents_md):
    git(home.project, "init")
    home.approve(home.orders(TABS))
    with (home.project / "AGENTS.md").open("a") as file:
        file.write("Run make before you commit.\n")
    home.catch_up()
    assert git(home.project, "status", "--porcelain") == "?? AGENTS.md\n"


@needs_git
def test_a_tracked_target_is_warned_about(home, agents_md):
    (home.project / "AGENTS.md").write_text("# Team\n")
    git(home.project, "init")
    git(home.project, "add", "AGENTS.md")
    assert notes(home, home.orders(TABS)) == ["tracked by git, so it can be committed"]


def test_a_project_folder_that_cannot_be_looked_at_stops_nothing(home):
    install_hermes(home)
    home.approve(home.keeps_saying(project=f"/{'x' * 300}"))
    assert [note.partition(":")[0] for note in notes(home, 1)] == ["undelivered"]


def test_a_hand_edit_with_a_stray_byte_or_a_secret_is_stored_without_them(home):
    token = "ghp_" + "a1B2c3" * 6
    home.approve(home.orders(TABS))
    edited = home.project_rules.read_bytes().replace(b"tabs", b"tabs, caf\xe9, " + token.encode())
    home.project_rules.write_bytes(edited)
    home.approve(home.orders(ENGLISH))
    assert "redacted" in home.patterns()[0]["rule"]
    assert token.encode() in home.project_rules.read_bytes()
    assert token.encode() not in home.stored_bytes()


def test_a_rule_moves_to_the_file_that_has_come_to_hide_its_own(home, agents_md):
    home.approve(home.orders(TABS), Scope.GLOBAL)
    (override := agents_md.with_name("AGENTS.override.md")).write_text("# Instead\n")
    home.catch_up()
    assert ("tabs" in override.read_text(), agents_md.read_text()) == (True, "# Mine\n")


def test_later_evidence_does_not_move_the_project_that_was_shown(home):
    proposal = home.orders("in this project, use pnpm, not npm.")
    home.keeps_saying(["In this project, always use pnpm."], project=home.add_project("blog"))
    home.approve(proposal, Scope.PROJECT)
    assert home.project_rules.exists()


def test_a_projects_own_skill_has_no_say_over_its_namesake_elsewhere(home):
    blog = home.add_project("blog")
    for project in ("shop", "blog"):
        home.add_skill("deploy", root=f"code/{project}/.claude/skills")
    home.approve(home.keeps_saying(skill="deploy"))
    home.approve(home.keeps_saying(skill="deploy", project=blog))
    assert "pnpm" in (blog / ".claude/skills/deploy/SKILL.md").read_text()


def test_always_warns_of_the_project_rule_that_it_would_retire(home):
    home.approve(home.keeps_saying())
    proposal = home.orders("use npm, not pnpm.", project=home.add_project("blog"))
    assert "Retires the opposite rule" in home.show(proposal)["notes"][0]
    home.approve(proposal)
    assert home.stages() == ["confirmed", "confirmed"]


def test_the_question_about_room_goes_when_there_is_room(home):
    home.configure(delivery={"token_budget": 52})
    home.approve(home.orders(TABS))
    home.approve(home.orders(ENGLISH))
    home.configure(delivery={"token_budget": 1500})
    home.catch_up()
    assert (home.inbox(), notes(home, 2)) == ([], ["written"])
