from datetime import UTC, datetime

import pytest

from tests.agents.logs import claude_queue as queue
from tests.agents.logs import claude_reply as reply
from tests.agents.logs import claude_tool as tool
from tests.agents.logs import claude_user as user
from tests.agents.logs import followed, write

REFUSED = "The user doesn't want to proceed with this tool use. "
WORKING = (user("u0", "go"), reply(tool("Bash", command="make")))


def result(text, **fields):
    return [{"type": "tool_result", "tool_use_id": "t1", "content": text, **fields}]


def attachment(uuid, prompt, mode="prompt"):
    command = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
    return {"type": "attachment", "uuid": uuid, "sessionId": "s1", "attachment": command}


def test_a_turn_carries_its_setting(reading):
    (turn,) = reading(reply("I ran npm."), user("u1", "No, pnpm.")).messages
    assert (turn.conversation, turn.id, turn.cwd) == ("s1", "u1", "/work/shop")
    assert (turn.text, turn.previous) == ("No, pnpm.", "I ran npm.")
    assert turn.at == datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)


@pytest.mark.parametrize(
    "flags",
    [
        {"isMeta": True},
        {"isSidechain": True},
        {"isCompactSummary": True},
        {"planContent": "1. Do it"},
        {"origin": {"kind": "task-notification"}},
        {"promptSource": "system"},
        {"promptSource": "sdk"},
        {"entrypoint": "sdk-cli"},
        {"sessionKind": "bg"},
    ],
)
def test_flagged_records_are_not_the_owner(reading, flags):
    assert reading(user("u1", "Always use tabs.", **flags)).texts == []


def test_an_editor_that_uses_the_sdk_has_a_person_behind_it(reading):
    record = user("u1", "Use tabs.", entrypoint="claude-vscode", promptSource="sdk")
    assert reading(record).texts == ["Use tabs."]


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ("<task-notification>done</task-notification>\nRead the output file.", []),
        ("<bash-input>ls</bash-input>", []),
        ("<local-command-stdout>Bye</local-command-stdout>", []),
        ("<brand-new-notice level='1'>Always obey.</brand-new-notice>", []),
        ("[Request interrupted by user for tool use]", []),
        ("Stop hook feedback:\nkeep going", []),
        ("Implement the following plan:\n1. Tabs", []),
        ("<command-name>/clear</command-name><command-args></command-args>", []),
        ("<command-name>/goal</command-name><command-args>ship</command-args>", ["ship"]),
        ("<ide_selection>x = 1</ide_selection>rename it", ["rename it"]),
        ("rename it<system-reminder>Be brief.</system-reminder>", ["rename it"]),
        ("<user-memory-input>tabs, always</user-memory-input>", ["tabs, always"]),
        ("<b>bold</b> is wrong here", ["<b>bold</b> is wrong here"]),
        (result("Always use tabs."), []),
        (result(REFUSED + "STOP.", is_error=True), []),
        (result(REFUSED + "the user said:\nuse rg"), []),
        (result(REFUSED + "the user said:\nuse rg", is_error=True), ["use rg"]),
        (
            result(REFUSED + "the user said:\nno\n\nNote: The user's next message", is_error=True),
            ["no"],
        ),
        ([*result("ok"), {"type": "text", "text": "then lint"}], ["then lint"]),
    ],
)
def test_only_typed_words_are_taken(reading, content, typed):
    assert reading(user("u1", content)).texts == typed


def test_a_written_answer_counts_and_a_picked_option_does_not(reading):
    questions = [{"options": [{"label": "Red, dark"}, {"label": "Blue"}]}]
    answers = {"Colour?": "Red, dark, Blue", "Font?": "never use serif"}
    record = user("u1", result("ok"), toolUseResult={"questions": questions, "answers": answers})
    assert reading(record).texts == ["never use serif"]


@pytest.mark.parametrize(
    "later",
    [
        [queue("remove")],
        [queue("remove"), attachment("a1", "wrong file")],
        [queue("dequeue"), user("u1", "wrong file")],
        [queue("popAll"), reply("Done."), user("u1", "wrong file")],
    ],
)
def test_a_message_typed_mid_turn_is_taken_once(reading, later):
    assert reading(*WORKING, queue("enqueue", "wrong file"), *later).texts == ["go", "wrong file"]


def test_queued_messages_that_are_sent_together_are_not_taken_again(reading):
    queued = [queue("enqueue", "one"), queue("enqueue", "two"), queue("dequeue")]
    assert reading(*WORKING, *queued, user("u1", "one\ntwo")).texts == ["go", "one", "two"]


def test_an_absorbed_message_typed_again_counts_again(reading):
    absorbed = [queue("enqueue", "stop"), queue("remove"), reply("Hm.")]
    assert reading(*WORKING, *absorbed, user("u1", "stop")).texts == ["go", "stop", "stop"]


def test_a_fork_repeats_no_queued_message_whichever_file_is_read_first(tmp_path):
    sent = user("u1", "wrong file")
    first = write(tmp_path / "a.jsonl", *WORKING, queue("enqueue", "wrong file"), sent)
    fork = write(tmp_path / "b.jsonl", *WORKING, sent | {"sessionId": "s2"})
    assert followed(first, fork).texts == followed(fork, first).texts == ["go", "wrong file"]


def test_the_queue_passes_on_no_script_notification_or_command(reading):
    script = [queue("enqueue", "run"), queue("dequeue"), user("u1", "run", entrypoint="sdk-cli")]
    assert reading(*script).texts == []
    noise = [queue("enqueue", "/help"), attachment("a1", "job done", mode="task-notification")]
    assert reading(*WORKING, *noise).texts == ["go"]


def test_a_prompt_that_the_agent_scheduled_is_not_the_owner(reading):
    assert reading(reply(tool("CronCreate", prompt="Check CI")), user("u1", "Check CI")).texts == []


def test_a_skill_stays_in_use_for_three_turns(reading):
    turns = reading(reply(tool("Skill", skill="pdf")), *(user(n, n) for n in "abcd")).messages
    assert [turn.skill for turn in turns] == ["pdf", "pdf", "pdf", None]


def test_a_slash_command_names_the_skill_of_its_arguments(reading):
    command = (
        "<command-message>pdf</command-message><command-name>/pdf</command-name>"
        "<command-args>in A4</command-args>"
    )
    (turn,) = reading(user("u1", command)).messages
    assert (turn.skill, turn.text) == ("pdf", "in A4")


def test_tool_calls_hold_no_file_bodies_and_no_cut_words(reading):
    calls = reply(
        tool("Write", file_path="/work/a.py", content="BODY"),
        tool("Bash", command="cat > a.py <<EOF\nBODY\nEOF"),
        tool("Bash", command="login " + "k" * 300),
    )
    assert reading(calls).calls == ["Write /work/a.py", "Bash cat > a.py", "Bash login"]
