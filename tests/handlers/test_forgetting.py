"""After `forget`, a search of every byte and every name in the data folder finds nothing."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from lessond.app.history import log_finder
from lessond.errors import InputError, LessondError
from lessond.evolution.evolving import sole_evolver
from lessond.handlers import backup, ingest
from lessond.handlers.forgetting import forget_pattern, forget_place
from lessond.memory.operations import Operations
from lessond.scopes import Scope
from lessond.skills.improve.proposal import improve_skill
from tests.agents import logs
from tests.evolution.world import BODY, EXTRA, SMALL, Script, evolve
from tests.support.fake_model import FakeModel
from tests.support.home import PNPM

RULE = "From now on, never mention bluebird."
FACT = "Remember that Bluebird runs in the north datacentre."
TALK = "0199aaaa-5ec2-7e70-b1ac-0123456789ab"


def found(home, *words):
    """Where any of these words is, by file."""
    return {
        (str(path.relative_to(home.data)), word)
        for path in home.data.rglob("*")
        for word in words
        if word in path.name.lower()
        or (path.is_file() and word.encode() in path.read_bytes().lower())
    }


def forget(home, place, name):
    return forget_place(home.app, place, str(name))


def notes(home, layer):
    return list(home.data.glob(f"users/*/improve/*/{layer}/*.md"))


@pytest.fixture
def client(home):
    return home.add_project("zephyr")


@pytest.fixture
def memory(home):
    return Operations(home.app, None, "test")


@pytest.mark.parametrize("below", ["api", "api/.git", "docs/deep/er"])
def test_a_project_is_everything_in_its_folder_and_below(home, client, below):
    (client / below).mkdir(parents=True)
    home.approve(home.keeps_saying([RULE], project=client / below.removesuffix("/.git")))
    home.keeps_saying(project=home.add_project("zephyr-two"))
    assert home.json("forget", "--yes", "--project", client)["turns"] == 1
    assert not found(home, "bluebird", "zephyr/")
    assert not list(client.rglob("*.md"))
    assert [pattern["sightings"] for pattern in home.patterns()] == [3]


@pytest.mark.parametrize("spelling", ["code/zephyr/", "link", "~/code/zephyr"])
@pytest.mark.parametrize("deleted", [False, True])
def test_a_project_is_found_however_its_folder_is_named(home, client, spelling, deleted):
    (home.path / "link").symlink_to(client)
    home.approve(home.keeps_saying([RULE], project=client))
    if deleted:
        shutil.rmtree(client)
    assert home.json("forget", "--yes", "--project", spelling)["turns"] == 1
    assert not found(home, "bluebird", "zephyr")


def test_a_folder_inside_a_project_that_was_not_a_repository_then_is_forgotten_too(home, client):
    (client / "api").mkdir()
    home.keeps_saying([RULE], project=client / "api")
    (client / ".git").mkdir()
    forget(home, "project", client)
    assert not found(home, "bluebird", "zephyr")


def claude_code(home, cwd):
    folder = home.logs / str(cwd).replace("/", "-")
    place = {"sessionId": TALK, "cwd": str(cwd)}
    records = logs.claude_user("u1", RULE, **place), logs.claude_reply("Bluebird it is.") | place
    logs.write(folder / f"{TALK}.jsonl", *records)


def codex(home, cwd):
    logs.write(
        home.path / f".codex/sessions/2026/03/04/rollout-2026-03-04T05-06-07-{TALK}.jsonl",
        logs.codex_meta(TALK, cwd=str(cwd)),
        logs.codex_event("user_message", message=RULE),
        logs.codex_event("agent_message", message="Bluebird it is."),
    )


def pi(home, cwd):
    folder = home.path / ".pi/agent/sessions" / f"-{str(cwd).replace('/', '-')}--"
    header = logs.pi_header(TALK) | {"cwd": str(cwd)}
    logs.write(folder / f"2026-03-04_{TALK}.jsonl", header, logs.pi_message("user", RULE))


def hermes(home, cwd):
    (home.path / ".hermes").mkdir()
    with closing(sqlite3.connect(home.path / ".hermes/state.db")) as database, database:
        database.executescript("""
            CREATE TABLE sessions(id PRIMARY KEY, source, parent_session_id, cwd);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, session_id, role, content, timestamp);
        """)
        database.execute("INSERT INTO sessions VALUES (?, 'cli', NULL, ?)", [TALK, str(cwd)])
        database.execute("INSERT INTO messages VALUES (1, ?, 'user', ?, 1772600000)", [TALK, RULE])


def plain(home, cwd):
    said = logs.plain(RULE, conversation=TALK, project=str(cwd), timestamp=logs.TIME)
    home.configure(logs={"paths": [str(logs.write(home.path / "logs/all.jsonl", said).parent)]})


@pytest.mark.parametrize("place", ["project", "conversation"])
@pytest.mark.parametrize("agent", [claude_code, codex, pi, hermes, plain])
def test_no_cursor_or_path_of_a_log_names_it_even_after_the_next_run(home, client, agent, place):
    agent(home, client)
    home.moved = datetime.fromisoformat(logs.TIME) + timedelta(days=1) - home.now()
    home.catch_up()
    assert found(home, TALK)
    assert forget(home, place, client if place == "project" else TALK).messages == 1
    assert not found(home, "bluebird", "zephyr", TALK)
    home.catch_up()
    with home.app.store.write() as tx:
        tx.execute("DELETE FROM logs")
    home.catch_up()
    assert not found(home, "bluebird", "zephyr", TALK)


@pytest.mark.parametrize("place", ["project", "conversation"])
@pytest.mark.parametrize("fate", ["kept", "deleted by hand", "expired", "cleaned up", "approved"])
def test_a_note_leaves_no_index_row_key_or_copy_whatever_became_of_it(
    home, client, memory, place, fate
):
    home.says(FACT, project=client, conversation=TALK)
    home.says("I live in Berlin.", hours=1)
    home.catch_up()
    if fate == "approved":
        home.approve(1)
    memory.review()
    assert memory.search("bluebird")
    if fate == "deleted by hand":
        for note in notes(home, "*"):
            if "bluebird" in note.name:
                note.unlink()
    elif fate == "expired":
        home.undo(max(change["id"] for change in home.json("memory", "changes")))
        home.days_pass(12)
    elif fate == "cleaned up":
        memory.cleanup_reviewed()
    forget(home, place, client if place == "project" else TALK)
    assert not found(home, "bluebird", "datacentre", "zephyr", TALK)
    assert len(memory.review_log()) == 1
    assert fate == "expired" or memory.search("berlin")


@pytest.mark.parametrize("left_by", [".scratch", "tmpk3j_x9aa"])
def test_the_copy_of_the_database_that_a_stopped_backup_left_goes(home, left_by):
    home.keeps_saying([RULE], conversation=TALK)
    home.app.store.close()
    (home.data / left_by).mkdir()
    shutil.copy(home.data / "lessond.db", home.data / left_by)
    forget(home, "conversation", TALK)
    assert not found(home, "bluebird", TALK)


@pytest.mark.parametrize("what", ["project", "conversation", "pattern"])
def test_data_that_a_restore_set_aside_goes_if_it_holds_a_copy(home, client, what):
    def restore(file):
        home.app.store.close()
        return backup.restore(home.env, home.path / file, home.now).previous

    home.keeps_saying()
    backup.back_up(home.app, home.path / "early.zip")
    innocent = restore("early.zip")
    home.keeps_saying([RULE], project=client, conversation=TALK)
    backup.back_up(home.app, home.path / "late.zip")
    holding = restore("late.zip")
    name = {"project": client, "conversation": TALK, "pattern": 2}[what]
    assert f"It deletes all of {holding}" in home.run("forget", f"--{what}", name).stderr
    assert holding.exists()
    assert home.json("forget", "--yes", f"--{what}", name)["older_copies"] == [str(holding)]
    assert not found(home, "bluebird")
    assert innocent.exists()


def test_a_backup_that_was_saved_in_the_data_folder_stays(home):
    home.keeps_saying([RULE], conversation=TALK)
    backup.back_up(home.app, home.data / "mine.zip")
    forget(home, "conversation", TALK)
    assert (home.data / "mine.zip").exists()


@pytest.mark.parametrize("decision", ["open", "approve", "reject"])
@pytest.mark.parametrize("what", ["project", "conversation"])
def test_edits_that_a_model_made_of_a_correction_go_with_it(home, client, what, decision):
    skill, script = home.add_skill("release-notes", BODY), Script()
    script.edits[1] = EXTRA | {"reason": "Bluebird was left out.", "replace": "5. Thank Bluebird."}
    said = "No, always thank the bluebird team."
    home.says(said, project=client, conversation=TALK, skill="release-notes", minutes=1)
    home.catch_up()
    with FakeModel(script) as model:
        home.configure(llm={"base_url": model.url, "model": "scripted"}, evolution=SMALL)
        proposal = evolve(home, skill)["proposal"]
    if decision != "open":
        getattr(home, decision)(proposal)
    home.json("report")
    written = skill.read_text()
    with sole_evolver(home.app), pytest.raises(LessondError, match="nothing was deleted"):
        forget(home, "conversation", TALK)
    forget(home, what, client if what == "project" else TALK)
    assert not found(home, "bluebird", "zephyr", TALK)
    assert skill.read_text() == written


def test_a_projects_own_skill_leaves_no_score_proposal_or_copy(home, client):
    body = "# Steps\n\nCall bluebird from /home/ann/bin/call.\n\nTODO\n"
    skill = home.add_skill("zephyr-deploy", body, root="code/zephyr/.claude/skills")
    home.says("Deploy it.", project=client)
    home.catch_up()
    home.approve(improve_skill(home.app, skill, 5, offline=True)["proposal"])
    home.catch_up()
    forget(home, "project", client)
    assert not found(home, "bluebird", "zephyr")
    home.catch_up()
    assert not found(home, "bluebird", "zephyr")


def test_a_rule_is_gone_from_the_copies_of_a_skill_that_held_it(home):
    skill = home.add_skill("deploy", "# Steps\n\nRun /home/ann/bin/ship.\n\nTODO\n")
    home.approve(home.keeps_saying([RULE], skill="deploy"), scope=Scope.SKILL)
    home.approve(improve_skill(home.app, skill, 5, offline=True)["proposal"])
    forget_pattern(home.app, 1)
    assert not found(home, "bluebird")
    assert "bluebird" not in skill.read_text()


def test_a_rule_for_the_project_alone_is_taken_out_though_it_was_said_elsewhere_too(home, client):
    home.says(PNPM[0])
    home.approve(home.keeps_saying(PNPM, project=client), scope=Scope.PROJECT)
    assert list(client.rglob("*.md"))
    forget(home, "project", client)
    assert not found(home, "zephyr")
    assert list(client.iterdir()) == []
    assert [pattern["sightings"] for pattern in home.patterns()] == [1]


def test_what_the_daemon_had_read_but_not_yet_stored_does_not_come_back(home):
    home.keeps_saying([RULE], conversation=TALK)
    home.says("Bluebird is late again.", conversation=TALK)
    home.says(PNPM[0])
    intake = ingest.Intake(home.app)
    for log in ingest.changed_logs(home.app, log_finder(home.app)):
        intake.read(log)
    forget(home, "conversation", TALK)
    intake.commit()
    home.catch_up()
    assert not found(home, "bluebird", TALK)
    assert home.status()["turns"] == 1


def test_nothing_is_left_while_the_daemon_runs(home, client, telegram):
    home.keeps_saying([RULE, FACT], project=client, conversation=TALK)
    with home.daemon():
        home.json("forget", "--yes", "--project", client)
        assert not found(home, "bluebird", "zephyr", TALK)
    assert not found(home, "bluebird", "zephyr", TALK)


def test_asking_first_and_a_wrong_name_change_nothing(home, client):
    home.approve(home.keeps_saying([RULE], project=client))
    before = json.dumps(home.show(1))
    assert home.run("forget", "--project", client).returncode == 2
    assert home.run("forget", "--yes", "--project", "").returncode == 2
    with pytest.raises(InputError, match="Nothing is stored"):
        forget(home, "project", str(client)[:-1])
    assert json.dumps(home.show(1)) == before
    assert list(client.rglob("*.md"))


def test_a_folder_of_worktrees_is_forgotten_without_the_rest_of_their_project(home):
    tree, entry = home.path / "trees/acme", home.project / ".git/worktrees/acme"
    for folder in (tree, entry):
        folder.mkdir(parents=True)
    (tree / ".git").write_text(f"gitdir: {entry}\n")
    (entry / "commondir").write_text("../..\n")
    home.says("From now on, never mention Bluebird.", project=tree)
    home.says("Add the login page.")
    home.catch_up()
    assert home.patterns()[0]["place"] == str(home.project)
    forget_place(home.app, "project", str(tree.parent))
    home.catch_up()
    assert (home.status()["turns"], b"luebird" in home.stored_bytes()) == (1, False)
