import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lessond.agents.registry import AGENTS
from lessond.delivery import block, deliveries
from lessond.delivery.deliveries import Destination
from lessond.handlers import adding
from lessond.store import journal
from tests.support.home import Home
from tests.support.repositories import add_worktree, commit_all, git, needs_git, untidy

RULE = "Indent with tabs."
OWN = ".claude/rules/lessond.md"

pytestmark = needs_git


def put(path, text="Be brief.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def install(home, *agents):
    for name in agents:
        AGENTS[name].home(home.env).mkdir(parents=True, exist_ok=True)


def add(home, rule=RULE, *, everywhere=False, share=False):
    project = None if everywhere else str(home.project)
    return home.do(adding.add_rule, rule, project, "test", share=share)


def holders(folder, rule=RULE):
    files = (p for p in folder.rglob("*.md") if p.is_file() and not p.is_symlink())
    return {str(path.relative_to(folder)) for path in files if rule in path.read_text()}


def test_every_worktree_gets_the_rule_and_git_sees_nothing(home):
    install(home, "claude-code")
    commit_all(home.project)
    early = add_worktree(home.project, home.path / "early")
    proposal = add(home)
    late = add_worktree(home.project, home.path / "late")
    home.catch_up()
    for checkout in (home.project, early, late):
        assert (holders(checkout), untidy(checkout)) == ({OWN}, [])
    assert "2 worktrees" in home.show(proposal)["notes"][0]

    git(home.project, "worktree", "remove", early)
    home.catch_up()
    assert (early.exists(), home.status()["warnings"], untidy(late)) == (False, [], [])
    home.undo(proposal)
    assert holders(late) == holders(home.project) == set()
    assert "lessond" not in (home.project / ".git/info/exclude").read_text()


def test_a_copy_of_the_repository_does_not_write_in_the_originals_worktrees(home):
    install(home, "claude-code")
    commit_all(original := home.add_project("original"))
    worktree = add_worktree(original, home.path / "fix")
    shutil.copytree(original, home.project, dirs_exist_ok=True)
    add(home)
    assert (holders(home.project), holders(worktree)) == ({OWN}, set())


def test_git_clean_loses_no_rule_and_brings_back_no_deleted_one(home):
    install(home, "claude-code")
    commit_all(home.project)
    add(home), add(home, "Answer in French.")
    lines = home.project_rules.read_text().splitlines(True)
    home.project_rules.write_text("".join(line for line in lines if "French" not in line))
    home.catch_up()
    git(home.project, "clean", "-xfd")
    worktree = add_worktree(home.project, home.path / "fix")
    home.catch_up()
    for checkout in (home.project, worktree):
        assert (holders(checkout), holders(checkout, "French")) == ({OWN}, set())

    add(home, "Answer in French.")
    home.catch_up()
    assert holders(home.project, "French") == holders(worktree, "French") == {OWN}


def test_tidying_a_worktree_takes_the_rule_from_that_one_alone(home):
    install(home, "codex")
    put(home.project / "AGENTS.md")
    commit_all(home.project)
    worktree = add_worktree(home.project, home.path / "fix")
    add(home)
    git(worktree, "checkout", "--", "AGENTS.md")
    home.catch_up()
    assert (untidy(worktree), holders(home.project)) == ([], {"AGENTS.md"})


def test_git_putting_a_file_back_is_no_decision_and_is_not_fought(home):
    install(home, "claude-code", "codex")
    put(home.project / "AGENTS.md")
    commit_all(home.project)
    add(home)
    for mend in (lambda: git(home.project, "stash", "pop"), lambda: add(home)):
        git(home.project, "stash")
        home.catch_up(), home.catch_up()
        assert (untidy(home.project), holders(home.project)) == ([], {OWN})
        assert "git has put the file back" in home.status()["warnings"][0]
        mend()
        home.catch_up()
        assert (holders(home.project), home.status()["warnings"]) == ({"AGENTS.md"}, [])


def test_a_file_that_agents_cannot_read_does_not_count_as_delivered(home):
    install(home, "codex")
    (file := home.project / "AGENTS.md").write_text("# Mine\n", "utf-16")
    add(home)
    assert "save it as UTF-8" in home.status()["warnings"][0]
    file.write_text(file.read_text("utf-16"))
    home.catch_up()
    assert (holders(home.project), home.status()["warnings"]) == ({"AGENTS.md"}, [])


def test_an_agent_installed_later_gets_the_rules_and_a_removed_one_is_not_brought_back(home):
    install(home, "claude-code")
    add(home, everywhere=True)
    install(home, "codex")
    home.catch_up()
    assert holders(home.path / ".codex") == {"AGENTS.md"}
    shutil.rmtree(home.path / ".codex")
    home.catch_up()
    assert (not (home.path / ".codex").exists(), home.status()["warnings"]) == (True, [])


def test_a_new_shared_file_is_not_kept_from_git_and_the_card_says_whose_it_is(home):
    install(home, "codex")
    commit_all(home.project)
    proposal = add(home)
    assert untidy(home.project) == ["?? AGENTS.md"]
    assert "Not lessond's own: AGENTS.md" in home.show(proposal)["notes"][0]


def test_the_teams_file_that_takes_the_place_of_ours_gets_the_rule(home):
    install(home, "codex")
    add(home)
    put(home.project / "AGENTS.md", "# Team\n")
    home.catch_up()
    assert (home.project / "AGENTS.md").read_text().startswith("# Team\n<!-- lessond:begin")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, {"AGENTS.md"}),
        ({"AGENTS.md": "Hi"}, {"AGENTS.md"}),
        ({"CLAUDE.md": "Hi"}, {"AGENTS.md", OWN}),
        ({"CLAUDE.md": "See @AGENTS.md", "AGENTS.md": "Hi"}, {"AGENTS.md"}),
        ({"CLAUDE.md": "See `x @AGENTS.md y`", "AGENTS.md": "Hi"}, {"AGENTS.md", OWN}),
        ({"AGENTS.override.md": "Hi"}, {"AGENTS.override.md", OWN}),
        ({"AGENTS.override.md": "", "AGENTS.md": "Hi"}, {"AGENTS.md"}),
    ],
)
def test_claude_code_gets_no_second_copy_of_what_it_loads_for_codex(home, files, expected):
    install(home, "claude-code", "codex")
    for name, text in files.items():
        put(home.project / name, text)
    add(home)
    assert holders(home.project) == expected


def test_a_later_claude_md_brings_claude_code_its_own_file(home):
    install(home, "claude-code", "codex")
    add(home)
    put(home.project / "CLAUDE.md")
    home.catch_up()
    assert holders(home.project) == {"AGENTS.md", OWN}


def test_a_read_only_file_of_codexs_does_not_cost_claude_code_the_rule(home):
    install(home, "claude-code", "codex")
    put(home.project / "AGENTS.md").chmod(0o444)
    add(home)
    assert holders(home.project) == {OWN}


def test_codexs_fallback_file_is_used_and_not_hidden(home):
    put(home.path / ".codex/config.toml", 'project_doc_fallback_filenames = ["../x", "TEAM.md"]')
    put(home.project / "TEAM.md")
    add(home)
    assert holders(home.path / "code") == {"shop/TEAM.md"}


def test_where_any_new_file_would_hide_one_the_user_is_told_to_connect(home):
    install(home, "codex", "pi")
    put(home.project / "CLAUDE.md")
    add(home)
    assert holders(home.project) == {"CLAUDE.md"}
    (warning,) = home.status()["warnings"]
    assert "would hide CLAUDE.md from pi; `lessond connect codex`" in warning


def test_a_projects_rule_never_lands_in_a_global_file(home):
    (home.project / "AGENTS.md").symlink_to(put(home.path / ".codex/AGENTS.md"))
    add(home)
    assert holders(home.path / ".codex") == set()


@pytest.mark.parametrize("target", ["../../.profile", "../blog/AGENTS.md", "deploy.sh"])
def test_a_link_that_comes_with_a_branch_is_not_written_through(home, target):
    install(home, "codex")
    add(home)
    (home.project / "AGENTS.md").unlink()
    (home.project / "AGENTS.md").symlink_to(file := put(home.project / target))
    home.catch_up()
    assert file.read_text() == "Be brief.\n"
    assert "no instruction file of this project" in home.status()["warnings"][0]


def test_a_file_that_says_the_rule_already_is_not_given_it_again(home):
    install(home, "claude-code", "codex")
    put(home.project / "CLAUDE.md", f"- {RULE}\n")
    add(home)
    assert holders(home.project) == {"CLAUDE.md", "AGENTS.md"}
    put(home.project / "CLAUDE.md")
    home.catch_up()
    assert holders(home.project) == {OWN, "AGENTS.md"}


def test_a_shared_rule_goes_in_the_teams_file_and_stays_there_once_committed(home):
    install(home, "claude-code")
    put(home.project / "CLAUDE.md")
    commit_all(home.project)
    proposal = add(home, share=True)
    assert untidy(home.project) == [" M CLAUDE.md"]
    assert "Shared with your team in CLAUDE.md" in home.show(proposal)["notes"][0]
    commit_all(home.project)
    worktree = add_worktree(home.project, home.path / "fix")
    home.catch_up()
    assert holders(home.project) == holders(worktree) == {"CLAUDE.md"}


def test_the_files_and_exclude_lines_of_format_1_move_over(home):
    install(home, "claude-code")
    commit_all(home.project)
    proposal = add(home)
    install(home, "codex")
    put(home.project / "AGENTS.md", "# Added since\n")
    tag, override = deliveries.tag_of(RULE), home.project / "AGENTS.override.md"
    put(override, block.with_rule("", tag, RULE))
    exclude = home.project / ".git/info/exclude"
    put(exclude, f"# lessond\n/AGENTS.override.md\n{exclude.read_text()}mine\n")
    with home.app.store.write() as tx:
        place = Destination(override, ("codex",), str(home.project))
        deliveries.add_written(tx, 1, place, tag, RULE, home.now())
        journal.own(tx, override)
    home.catch_up()
    assert holders(home.project) == {"AGENTS.md"}
    assert "lessond" not in exclude.read_text() and exclude.read_text().endswith("mine\n")
    home.undo(proposal)
    assert (home.project / "AGENTS.md").read_text() == "# Added since\n"


def test_a_renamed_context_file_cannot_steer_a_write_out_of_the_project(home):
    names = {"context": {"fileName": ["../out.md", "NOTES.md"]}}
    put(home.path / ".gemini/settings.json", json.dumps(names))
    add(home)
    assert [path.startswith("shop/") for path in holders(home.path / "code")] == [True]


def _first(folder, *names):
    return [name for name in names if (folder / name).exists()][:1]


LOADS = {
    "claude-code": lambda folder: _first(folder, "CLAUDE.md", "AGENTS.md") + _first(folder, OWN),
    "codex": lambda folder: _first(folder, "AGENTS.override.md", "AGENTS.md"),
    "gemini-cli": lambda folder: _first(folder, "GEMINI.md"),
}
NAMES = ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "GEMINI.md"]
STEPS = st.lists(st.sampled_from([*NAMES, *LOADS, "clean"]), max_size=5)


@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(before=STEPS, after=STEPS)
def test_whatever_comes_and_goes_each_agent_loads_the_rule_once(tmp_path_factory, before, after):
    home, agents, mine = Home(tmp_path_factory.mktemp("home")), set(), set()
    for step in [*before, "add", *after]:
        if step in LOADS:
            install(home, step)
            agents.add(step)
        elif step == "add":
            proposal = add(home)
        elif step == "clean":
            shutil.rmtree(home.project)
            home.project.mkdir()
            mine.clear()
        elif step not in mine:
            put(home.project / step)
            mine.add(step)
    home.do(lambda app, tx: None)
    for agent in agents:
        assert len(holders(home.project) & {*LOADS[agent](home.project)}) == 1, agent
    home.undo(proposal)
    assert {p.name: p.read_text() for p in home.project.iterdir()} == dict.fromkeys(
        mine, "Be brief.\n"
    )
