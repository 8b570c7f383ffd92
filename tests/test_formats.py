"""Every release opens what an earlier one stored. The homes under formats/ are never changed."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from lessond.memory.operations import Operations
from lessond.scopes import Scope
from lessond.skills import scoring
from lessond.store.database import Store
from tests.support.fake_model import FakeModel
from tests.support.fake_reader import Reader
from tests.support.home import PNPM


@pytest.fixture
def version_1(home):
    shutil.copytree(Path(__file__).with_name("formats") / "version_1", home.data)
    home.moved = datetime(2026, 12, 26, tzinfo=UTC) - home.now()
    return home


def schema_of(path):
    Store(path).close()
    with closing(sqlite3.connect(path)) as database:
        return sorted(database.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL"))


def test_it_ends_up_with_the_schema_of_a_new_database(version_1, tmp_path):
    assert schema_of(version_1.data / "lessond.db") == schema_of(tmp_path / "new.db")


def test_everything_in_it_is_still_there(version_1):
    home = version_1
    assert [(p["rule"], p["stage"], p["sightings"]) for p in home.patterns()[:3]] == [
        ("Always use pnpm, not npm.", "confirmed", 3),
        ("Never use lodash.", "archived", 1),
        ("用中文回复。", "pending", 1),
    ]
    approved = home.show(2)
    assert [quote["text"] for quote in approved["evidence"]] == list(PNPM)
    assert approved["pattern"]["before"]["repeats"] == 3
    assert approved["pattern"]["votes"] == {"total": 1, "helped": 1}
    assert [proposal["kind"] for proposal in home.inbox()] == ["evolution", "rule", "improve"]
    assert "+5. Give the release date." in home.show(1)["diff"]
    assert "-TODO" in home.show(5)["diff"]
    assert home.status()["evolution"]["last"]["verdict"] == "improved"
    assert scoring.history(home.app, "deploy")["scores"]
    memory = Operations(home.app, None, "test")
    assert memory.search("helix")[0]["key"] == "editor"
    assert [note["key"] for note in memory.list_pending()] == ["timezone"]


def test_learning_and_deciding_go_on_from_where_they_were(version_1):
    home = version_1
    home.says("From now on, never use lodash.")
    home.catch_up()
    assert home.stages()[:2] == ["confirmed", "archived"]
    home.approve(4, Scope.GLOBAL)
    assert "用中文回复。" in home.global_rules.read_text()


def test_a_model_reads_it_again_without_undoing_a_decision(version_1):
    home = version_1
    with FakeModel(Reader()) as model:
        home.configure(llm={"base_url": model.url})
        before = [(p["rule"], p["stage"], p["sightings"]) for p in home.patterns()[:3]]
        home.catch_up()
    assert PNPM[0] in model.script.texts
    assert [(p["rule"], p["stage"], p["sightings"]) for p in home.patterns()[:3]] == before


def test_a_secret_that_format_1_let_through_is_redacted(version_1):
    with closing(sqlite3.connect(version_1.data / "lessond.db")) as database, database:
        database.execute("UPDATE turns SET text = text || ' DB_PASSWORD=correcthorsebattery'")
    assert version_1.status()["turns"]
    assert b"correcthorsebattery" not in version_1.stored_bytes()
