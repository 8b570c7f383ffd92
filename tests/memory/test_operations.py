import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lessond.errors import InputError, LessondError
from lessond.memory.briefing import context
from lessond.memory.forgetting import rebuild_index


def keys(found):
    return [memory["key"] for memory in found]


def test_get_prefers_the_permanent_layer_and_falls_back(memory, improve):
    improve.jot("editor", "Emacs")
    assert memory().get("editor")["layer"] == "temporary"
    memory().save("editor", "Helix")
    assert memory().get("editor")["content"] == "Helix"
    with pytest.raises(LessondError, match="no memory 'editor' in ontology"):
        memory().get("editor", "ontology")


def test_users_are_isolated_in_private_folders(home, memory):
    memory("alice").save("editor", "Helix")
    assert keys(memory("alice").search("helix")) == ["editor"]
    assert memory("bob").search("helix") == []
    folders = [path for path in (home.data / "users").rglob("*") if path.is_dir()]
    assert {folder.stat().st_mode & 0o777 for folder in folders} == {0o700}


@pytest.mark.parametrize("name", ["../x", "a/b", "..", ".hidden", "", "a\0", "a\n", "长" * 70])
def test_a_key_or_user_cannot_leave_its_folder(memory, name):
    for attempt in (lambda: memory().save(name, "text"), lambda: memory(name)):
        with pytest.raises(InputError, match="cannot be a"):
            attempt()


@pytest.mark.parametrize("key", ["my notes", "Q&A (old)", "我的\u3000笔记"])
def test_a_file_is_read_whatever_its_owner_named_it(home, memory, improve, key):
    with pytest.raises(InputError, match="cannot be a new key"):
        memory().save(key, "text")
    improve.write("permanent", key, "The kiln is electric.")
    assert keys(memory().search("kiln")) == [key]
    assert "kiln" in context(home.env, "/", None, 100)
    memory().save(key, "The kiln burns gas.")
    assert memory().get(key)["content"] == "The kiln burns gas."
    memory().delete(key)
    assert improve.texts("permanent") == {}


def test_a_link_is_not_followed(home, memory, improve):
    outside = home.path / "diary.md"
    outside.write_text("private words")
    improve.jot("other", "x").with_name("link.md").symlink_to(outside)
    assert memory().search("private") == []
    with pytest.raises(InputError, match="link"):
        memory().get("link")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("password: " + "hunter2" + "Xy!9", "password"),
        ("key sk-" + "ant-api03-" + "aB3dE6gH9jK2" * 4, "api key"),
        ("card " + "4539 1488 " + "0343 6467", "card number"),
        ("x" * (256 * 1024 + 1), "256 KiB"),
        (" \n", "empty"),
    ],
    ids=lambda value: value[:8],
)
def test_save_refuses_and_says_why(memory, improve, content, complaint):
    with pytest.raises(InputError, match=complaint):
        memory().save("k", content)
    assert improve.texts("permanent") == {}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("部署", ["deploy"]),
        ("猫", ["pet"]),
        ("C++", ["cpp"]),
        ("foo-bar", ["flag"]),
        ("deploying scripts", ["deploy"]),
        ("postgre", ["db"]),
        ("%", ["db"]),
        ('"bar" NEAR(', ["flag", "apart"]),
    ],
)
def test_search_finds(memory, improve, query, expected):
    improve.jot("deploy", "周五不做生产部署", sub="ontology")
    improve.jot("pet", "我家的貓叫小白")
    improve.jot("cpp", "Writes C++ daily")
    improve.jot("c", "Learned C at school")
    improve.jot("flag", "Pass foo-bar")
    improve.jot("apart", "A bar comes before foo, and after a good many other words as well")
    improve.write("permanent", "db", "PostgreSQL, 100%")
    assert keys(memory().search(query)) == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from('"*^:()-+ANDORé部\0\ud800 '), min_size=1).filter(str.strip))
def test_a_query_is_only_text(memory, improve, query):
    improve.jot("k", "zzz")
    assert memory().search(query) == []


def test_hand_edits_are_picked_up_and_the_index_can_be_rebuilt(home, memory, improve):
    mine = memory()
    file = improve.write("permanent", "editor", "Helix")
    improve.jot("binary", "").write_bytes(b"\xff\0")
    assert keys(mine.search("helix")) == ["editor"]
    file.write_text("Kakoune")
    assert (keys(mine.search("helix")), keys(mine.search("kakoune"))) == ([], ["editor"])
    with home.app.store.write() as tx:
        tx.execute("DELETE FROM memory_terms")
    rebuild_index(home.app)
    assert keys(mine.search("kakoune editors")) == ["editor"]
    file.unlink()
    assert mine.search("kakoune") == []


def test_a_secret_typed_into_a_file_is_neither_indexed_nor_given_out(home, memory, improve):
    secret = "ghp_" + "aB3dE6gH9jK2" * 3
    file = improve.write("permanent", "login", f"GitHub: {secret}")
    assert secret not in str([memory().search("github"), memory().get("login")])
    file.unlink()
    assert secret.encode() not in home.stored_bytes()


def test_the_users_delete_leaves_no_copy(home, memory, agent, improve, model):
    model.verdicts = lambda item: {"verdict": "promote", "why": item["text"]}
    improve.jot("pet", "The ferret is called Zanzibar.")
    memory().review()
    agent().save("pet", "Zanzibar the ferret is three.")
    memory().save("other", "Unrelated words.")
    assert keys(memory().search("zanzibar")) == ["pet", "pet"]
    memory().delete("pet")
    assert b"zanzibar" not in home.stored_bytes().lower()
    assert keys(memory().search("unrelated")) == ["other"]
    with pytest.raises(LessondError, match="no longer be undone"):
        home.undo(2)


def test_cleanup_takes_only_old_temporary_files(memory, improve):
    improve.jot("old", "x", days_old=8)
    improve.jot("new", "x", days_old=6)
    improve.write("permanent", "kept", "x", days_old=900)
    assert keys(memory().cleanup()) == ["old"]
    assert keys(memory().list_pending()) == ["new"]
    assert improve.texts("permanent") == {"kept": "x"}
    with pytest.raises(InputError, match="retention_days"):
        memory().cleanup(-1)


def test_another_tools_review_log_is_honoured(home, memory, improve):
    improve.jot("absorbed", "x", days_old=2)
    os.utime(improve.jot("edited", "x"), (2e9, 2e9))
    names = '["memory/absorbed.md", "memory/edited.md"]'
    log = f'{{"ts": "{home.now().isoformat()}", "files_absorbed": {names}}}\n{{"ts": tor'
    (improve.root / "review_log.jsonl").write_text(log)
    assert keys(memory().cleanup_reviewed()) == ["absorbed"]
    memory().review()
    assert len(memory().review_log()) == 2
    assert (improve.root / "review_log.jsonl").read_text().startswith(f"{log}\n")
