"""Copies count once, whether they are stored or read on demand with the agent's actions."""

import random
import subprocess
from datetime import timedelta

import pytest

from lessond.agents.records import MessageSequence
from lessond.app.copies import copies_in
from lessond.app.history import Action, history
from lessond.handlers.status import status
from tests.agents.logs import append, as_lines, claude_queue, codex_event, codex_meta, plain, write

TALK = [
    ("add a cart", "npm i", "I added the cart."),
    ("No, use pnpm, not npm.", "pnpm i", "Switched to pnpm."),
    ("now test it", "pnpm test", "All 12 tests pass."),
    ("ship it", "git push", "Shipped."),
]


def log_talk(home, name, talk=TALK):
    home.configure(logs={"paths": [str(home.path / "talks")]})
    lines = [
        plain(text, role, conversation=name, project=str(home.project))
        for exchange in talk
        for text, role in zip(exchange, ("user", "tool", "assistant"), strict=True)
    ]
    return write(home.path / f"talks/{name}.jsonl", *lines)


def steps(home):
    return [s.effect.text if isinstance(s, Action) else s.text for s in history(home.app)]


def test_history_is_in_order_and_a_copy_adds_only_what_follows_it(home):
    log_talk(home, "a", TALK[:3])
    log_talk(home, "b")
    assert steps(home) == [text for exchange in TALK for text in exchange[:2]]
    assert not home.app.folders.database.exists()


def test_a_copy_that_is_read_bit_by_bit_is_taken_back(home):
    log_talk(home, "a")
    for length in (2, 4):
        log_talk(home, "b", TALK[:length])
        home.catch_up()
    assert status(home.app)["turns"] == 4
    assert [pattern["sightings"] for pattern in home.json("patterns")] == [1]


def test_copies_are_counted(home):
    log_talk(home, "a"), log_talk(home, "b")
    home.catch_up()
    assert status(home.app)["passed_over"] == {"copied": 4}


def test_a_routine_with_stock_replies_is_no_copy(home):
    for name in "ab":
        log_talk(home, name, [(said, ran, "Done.") for said, ran, _ in TALK])
    assert len(steps(home)) == 16


def test_the_same_correction_of_the_same_slip_is_no_copy(home):
    for name in "abc":
        log_talk(home, name, TALK[:2])
    assert len(steps(home)) == 12


@pytest.mark.parametrize("seed", range(20))
def test_in_whatever_order_copies_are_read_each_message_counts_once(seed):
    order = [name for name in "abc" for _ in range(6)]
    random.Random(seed).shuffle(order)
    known, read, kept = {}, dict.fromkeys("abc", 0), set()
    for name in order:
        read[name] = end = read[name] + 1
        kept.add(f"{name}{end}")
        runs = [MessageSequence(f"run {end}", [f"{name}{n}" for n in range(end - 2, end + 1)])]
        kept -= set(copies_in("agent", runs if end >= 3 else [], known))
    assert sorted(name[1] for name in kept) == list("123456")


@pytest.mark.parametrize("operation", ["popAll", "popOne"])
def test_an_order_taken_back_from_the_queue_leaves_no_proposal(home, operation):
    log, order = home.says("add a cart"), "From now on, always use tabs."
    append(log, as_lines(claude_queue("enqueue", order, home.now().isoformat())))
    home.catch_up()
    assert home.inbox()
    append(log, as_lines(claude_queue(operation, order)))
    home.catch_up()
    assert (home.inbox(), status(home.app)["turns"], steps(home)) == ([], 1, ["add a cart"])


def test_a_long_text_that_recurs_word_for_word_is_no_habit(home):
    text = "No, use pnpm, not npm. " + "The build has these steps, in this order. " * 6
    for days in range(4):
        home.says(text, days=days)
    home.catch_up()
    assert [pattern["sightings"] for pattern in home.json("patterns")] == [1]


def test_history_is_redacted_and_leaves_out_what_is_ignored_or_forgotten(home):
    private, old = home.add_project("private"), home.add_project("old")
    home.configure(logs={"ignore": [str(private)]})
    home.says("one", ran="login --password=hunter2hunter2 now", hours=1)
    home.says("two", ran="ls private", project=private, hours=1)
    home.says("three", ran="ls old", project=old, hours=1)
    home.catch_up()
    home.json("forget", "--project", str(old), "--yes")
    home.moved = timedelta(hours=1)
    home.says("four", ran="ls new", project=old)
    command, *rest = steps(home)
    assert ("hunter2" not in command, rest) == (True, ["one", "ls new", "four"])


def test_history_leaves_out_a_removed_worktree_of_an_ignored_project(home):
    url = "https://example.org/ann/shop.git"
    for command in (["init", "-q"], ["remote", "add", "origin", url]):
        subprocess.run(["git", *command], cwd=home.project, env=home.env, check=True)
    meta = codex_meta("t", cwd=str(home.path / "gone"), git={"repository_url": url})
    write(home.path / ".codex/sessions/a.jsonl", meta, codex_event("user_message", message="hi"))
    assert steps(home) == ["hi"]
    home.configure(logs={"ignore": [str(home.project)]})
    assert steps(home) == []


def test_turns_shows_actions_only_when_asked(home):
    log = str(log_talk(home, "a", TALK[:1]))
    assert [row["text"] for row in home.json("turns", log)] == ["add a cart"]
    _, row = home.json("turns", log, "--actions")
    assert (row["kind"], row["text"], row["folder"]) == ("command", "npm i", str(home.project))
