"""A project keeps its rules, memories and history wherever it goes, and no other gets them."""

import json
import shutil
import subprocess

import pytest

from lessond.handlers.forgetting import forget_place
from lessond.places import remote_digest
from tests.support.home import PNPM

REMOTE = "https://ann:hunter2@example.org/acme/shop.git"
RULES = ".claude/rules/lessond.md"


def git(home, folder, *arguments):
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.org")
    subprocess.run(["git", "-C", folder, *identity, *arguments], env=home.env, check=True)


def repository(home, folder, remote=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(home, folder, "init", "-q")
    if remote:
        git(home, folder, "remote", "add", "origin", remote)
    return folder


def given(home, folder):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder), "session_id": "s"})
    return home.run("hook", "claude-code", typed=event).stdout


def has_it_all(home, folder):
    return "pnpm" in (folder / RULES).read_text() and "otter" in given(home, folder)


def has_nothing(home, folder):
    return not (folder / RULES).exists() and given(home, folder) == ""


def places(home):
    with home.app.store.read() as tx:
        return {project for (project,) in tx.select("SELECT project FROM turns")}


def codex_says(home, number, text, folder):
    meta = {"id": f"t{number}", "cwd": str(folder), "git": {"repository_url": REMOTE}}
    said = {"type": "user_message", "message": text}
    records = [{"type": "session_meta", "payload": meta}, {"type": "event_msg", "payload": said}]
    log = home.path / f".codex/sessions/rollout-{number}.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    at = {"timestamp": home.now().isoformat()}
    log.write_text("".join(f"{json.dumps(at | record)}\n" for record in records))


@pytest.fixture
def shop(home):
    """A repository with a rule, which is proposal 1, and a memory, which is proposal 2."""
    repository(home, home.project, REMOTE)
    home.approve(home.orders("use pnpm, not npm."))
    home.approve(home.keeps_saying(["Remember that the staging database is called otter."]))
    return home.project


@pytest.mark.parametrize("name", ["code/store", "archive/2024/店"])
def test_everything_follows_a_move_and_can_still_be_undone(home, shop, name):
    home.json("connect", "--yes")
    home.says("Run the tests.", project=shop / "src")
    (new := home.path / name).parent.mkdir(parents=True, exist_ok=True)
    shop.rename(new)
    assert has_it_all(home, new)
    home.catch_up()
    assert has_it_all(home, new)
    assert (places(home), home.status()["warnings"], shop.exists()) == ({str(new)}, [], False)
    assert b"hunter2" not in home.stored_bytes()
    home.undo(1)
    home.undo(2)
    assert has_nothing(home, new)
    assert not (new / ".claude").exists()
    assert not list(home.data.glob("hook/*/project-*"))


def test_a_folder_without_git_is_found_where_an_agent_next_works(home):
    (home.project / "notes.txt").touch()
    home.approve(home.orders("use pnpm, not npm."))
    (new := home.path / ".far/a/b/c/shop").parent.mkdir(parents=True)
    home.project.rename(new)
    home.catch_up()
    assert any("lessond move-project" in warning for warning in home.status()["warnings"])
    home.says("Hello there.", project=new)
    home.catch_up()
    assert (home.patterns()[0]["place"], home.status()["warnings"]) == (str(new), [])


@pytest.mark.parametrize("was_moved", [True, False])
def test_another_project_under_the_old_name_gets_nothing(home, shop, was_moved):
    new = shop.with_name("store")
    shop.rename(new) if was_moved else shutil.rmtree(shop)
    repository(home, shop)
    assert has_nothing(home, shop)
    home.says("Hello there.")
    home.catch_up()
    assert has_nothing(home, shop)
    assert str(shop) in places(home)
    if not was_moved:
        home.json("move-project", shop, repository(home, new))
    assert has_it_all(home, new) and has_nothing(home, shop)


def test_two_projects_that_swap_names_keep_their_own(home, shop):
    blog = repository(home, home.add_project("blog"))
    home.approve(home.orders("write commit messages in English.", project=blog))
    spare = shop.rename(shop.with_name("spare"))
    blog.rename(shop)
    spare.rename(blog)
    home.catch_up()
    assert has_it_all(home, blog)
    assert "pnpm" not in (shop / RULES).read_text() and "otter" not in given(home, shop)


@pytest.mark.parametrize("name", ["shop", "fresh"])
def test_a_new_clone_is_the_same_project(home, shop, name):
    shutil.rmtree(shop)
    clone = repository(home, shop.with_name(name), "git@example.org:acme/shop")
    home.catch_up()
    assert has_it_all(home, clone)


@pytest.mark.parametrize("doubt", ["two clones", "another disk"])
def test_a_clone_gets_nothing_while_there_is_doubt(home, shop, doubt):
    clone = repository(home, shop.with_name("one"), REMOTE)
    if doubt == "two clones":
        repository(home, shop.with_name("two"), REMOTE)
    else:
        with home.app.store.write() as tx:
            tx.execute("UPDATE projects SET device = device + 1")
    shutil.rmtree(shop)
    home.catch_up()
    assert has_nothing(home, clone)
    assert any("cannot be found" in warning for warning in home.status()["warnings"])


def test_forgetting_a_moved_project_covers_its_old_logs(home, shop):
    new = shop.rename(shop.with_name("store"))
    home.catch_up()
    home.says("An old message that was never read.", hours=1)
    codex_says(home, 1, PNPM[0], home.path / ".codex/worktrees/1/shop")
    forget_place(home.app, "project", str(new))
    assert not any(word in home.stored_bytes() for word in (b"code/shop", b"code/store"))
    home.catch_up()
    assert places(home) == set()


@pytest.mark.parametrize("worktrees", ["123", "111"])
@pytest.mark.parametrize("is_cloned_later", [False, True])
def test_codexs_removed_worktrees_count_for_their_repository(home, worktrees, is_cloned_later):
    for number, (name, text) in enumerate(zip(worktrees, PNPM, strict=True)):
        codex_says(home, number, text, home.path / f".codex/worktrees/{name}/shop")
    if is_cloned_later:
        home.catch_up()
    repository(home, home.project, REMOTE)
    home.catch_up()
    assert [(p["scope"], p["place"]) for p in home.patterns()] == [("project", str(home.project))]
    home.approve(home.inbox()[0]["id"])
    assert "pnpm" in (home.project / "AGENTS.md").read_text()


@pytest.mark.parametrize("seen_by", ["lessond", "the hook"])
@pytest.mark.parametrize("is_ignored", [False, True])
def test_any_agents_worktree_is_known_once_seen(home, seen_by, is_ignored):
    git(home, repository(home, home.project), "commit", "-qm", "Start", "--allow-empty")
    home.says("Hello there.")
    home.catch_up()
    git(home, home.project, "worktree", "add", "-q", worktree := home.path / "fix")
    home.catch_up() if seen_by == "lessond" else given(home, worktree)
    for text in PNPM:
        home.says(text, project=worktree / "src")
    git(home, home.project, "worktree", "remove", worktree)
    home.configure(logs={"ignore": [str(home.project)] * is_ignored})
    home.catch_up()
    assert [p["place"] for p in home.patterns()] == ([] if is_ignored else [str(home.project)])


def test_an_ignored_projects_removed_worktree_is_ignored(home):
    repository(home, home.project, REMOTE)
    home.configure(logs={"ignore": ["~/code/*"]})
    codex_says(home, 1, PNPM[0], home.path / ".codex/worktrees/1/shop")
    home.catch_up()
    assert home.status()["turns"] == 0


def test_a_remote_is_the_same_however_it_is_written():
    forms = (REMOTE, "git@example.org:acme/shop.git", "ssh://git@Example.org:22/acme/shop/")
    assert len(set(map(remote_digest, forms))) == 1
    assert remote_digest("git@example.org:acme/blog.git") != remote_digest(REMOTE)
