import uuid

import pytest

from tests.agents.logs import TIME, followed, write
from tests.agents.logs import codex_event as event
from tests.agents.logs import codex_meta as meta


def item(**payload):
    return {"timestamp": TIME, "type": "response_item", "payload": payload}


def message(text, role="user"):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def turn(number, text, timestamp=TIME):
    return [
        event("task_started", turn_id=str(uuid.UUID(int=number))),
        item(**message(text)),
        event("user_message", timestamp, message=text),
    ]


def paginated(number, text):
    said = {"type": "UserMessage", "id": "i1", "content": [{"type": "text", "text": text}]}
    return event("item_completed", turn_id=str(uuid.UUID(int=number)), item=said)


def test_flat_rollouts_give_prompts_without_injected_items(reading):
    read = reading(
        {"id": "t1", "timestamp": TIME, "instructions": "Be brief."},
        message("<environment_context><cwd>/work/shop</cwd></environment_context>"),
        message("# AGENTS.md instructions for /work/shop"),
        message("I used npm.", role="assistant"),
        message("pnpm"),
        message("pnpm"),
    )
    assert (read.agent, read.texts) == ("codex", ["pnpm", "pnpm"])
    assert (read.messages[0].cwd, read.messages[0].previous) == ("/work/shop", "I used npm.")


def test_a_migrated_rollout_repeats_nothing(log):
    follower = followed(write(log, meta("t1"), *turn(1, "tabs")))
    write(log, meta("t1", history_mode="paginated"), paginated(1, "tabs"), paginated(2, "tabs"))
    assert follower.follow(log).texts == ["tabs", "tabs"]


def test_a_prompt_announced_in_both_ways_counts_once(reading):
    assert reading(meta("t1"), *turn(1, "tabs"), paginated(1, "tabs")).texts == ["tabs"]


@pytest.mark.parametrize("records", [turn, lambda *args: turn(*args)[1:]], ids=["ids", "no ids"])
def test_a_fork_adds_only_its_own_turns(tmp_path, records):
    parent = write(tmp_path / "a.jsonl", meta("t1"), *records(1, "tabs"))
    copied = records(1, "tabs", "2026-04-01T00:00:00Z")
    headers = [meta("t2", forked_from_id="t1"), meta("t1")]
    fork = write(tmp_path / "b.jsonl", *headers, *copied, *records(2, "tabs"))
    assert [turn.conversation for turn in followed(parent, fork).messages] == ["t1", "t2"]


@pytest.mark.parametrize("source", ["exec", {"subagent": "review"}])
def test_unattended_threads_give_nothing_even_when_forked_from_a_person(reading, source):
    headers = [meta("t2", source=source, forked_from_id="t1"), meta("t1")]
    assert reading(*headers, *turn(1, "Always use tabs.")).texts == []


def test_editor_context_and_canned_prompts_are_left_out(reading):
    read = reading(
        meta("t1"),
        *turn(1, "# Context from my IDE setup:\na.py\n## My request for Codex:\nrename it"),
        *turn(2, "Implement the plan."),
        event("entered_review_mode"),
        *turn(3, "Review the changes."),
        event("exited_review_mode"),
        *turn(4, "fix those"),
    )
    assert read.texts == ["rename it", "fix those"]


@pytest.mark.parametrize(
    "use",
    [
        message("<skill>\n<name>pdf</name>\n<path>/s/pdf/SKILL.md</path></skill>"),
        {"type": "function_call", "name": "shell", "arguments": '{"cmd": "cat /s/pdf/SKILL.md"}'},
    ],
)
def test_a_skill_is_in_use_once_injected_or_read(reading, use):
    assert reading(meta("t1"), item(**use), *turn(1, "A4")).messages[0].skill == "pdf"


def test_patches_and_scripts_are_reduced_to_their_subject(reading):
    patch = "*** Begin Patch\n*** Add File: a.py\n+BODY\n*** End Patch"
    script = 'await tools.exec_command({cmd:"make test"})'
    calls = [item(type="custom_tool_call", name="exec", input=text) for text in (patch, script)]
    assert reading(meta("t1"), *calls).calls == ["exec a.py", "exec make test"]
