"""Every reader gives the agent's commands and edits in the same terms."""

import json

import pytest

from lessond.agents.actions import Command, Edit
from lessond.agents.reading import read_whole
from lessond.agents.records import FoundLog
from tests.agents.logs import (
    TIME,
    claude_reply,
    claude_tool,
    claude_user,
    codex_event,
    codex_meta,
    followed,
    pi_header,
    pi_message,
    plain,
    write,
)

LONG = "cat > notes <<EOF\n" + "a long line\n" * 40 + "EOF"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n keep\n-old\n+new\n*** End Patch"
RAN = [(Command(LONG, "/work/shop"), False), (Edit("/work/shop/a.py", "new"), False)]
REFUSED = (Command("npm i", "/work/shop"), True)
CHANGE = {"old_string": "keep\nold", "new_string": "keep\nnew"}


def item(kind, **fields):
    return {"timestamp": TIME, "type": "response_item", "payload": {"type": kind, **fields}}


def ran(command):
    done = {"type": "CommandExecution", "command": ["/bin/sh", "-lc", command]}
    return codex_event("item_completed", item=done | {"cwd": "file:///work/my%20shop"})


def script(source, *events, output="Script completed"):
    call = item("custom_tool_call", name="exec", call_id="c1", input=source)
    return (
        codex_meta("t"),
        call,
        *events,
        item("custom_tool_call_output", call_id="c1", output=output),
    )


def gemini_call(number, name, arguments, status="success"):
    call = {"name": name, "args": arguments, "status": status}
    return {"id": f"m{number}", "type": "gemini", "toolCalls": [call]}


def hermes_call(name, **arguments):
    call = {"id": "c1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "tool_calls": [call]}


def pi_call(name, **arguments):
    call = {"type": "toolCall", "id": "c1", "name": name, "arguments": arguments}
    return pi_message("assistant", [call])


PI = [
    pi_header(),
    pi_call("bash", command=LONG),
    pi_message("toolResult", "Command exited with code 1", toolCallId="c1", isError=True),
    pi_call("edit", path="a.py", edits=[{"oldText": "keep\nold", "newText": "keep\nnew"}]),
    pi_call("bash", command="npm i"),
    pi_message("toolResult", "Use pnpm.", toolCallId="c1", isError=True),
]
FAILED = {"type": "tool_result", "tool_use_id": "t1", "is_error": True}
LOGS = {
    "claude-code": [
        claude_user("u1", "go"),
        claude_reply(claude_tool("Read", file_path="a.py"), claude_tool("Bash", command=LONG)),
        claude_user("u2", [FAILED | {"content": "Exit code 1\nPermission to use x"}]),
        claude_reply(claude_tool("Edit", file_path="/work/shop/a.py", **CHANGE)),
        claude_reply(claude_tool("Bash", command="npm i")),
        claude_user("u3", [FAILED | {"content": "PreToolUse:Bash hook error: use pnpm"}]),
    ],
    "codex": [
        codex_meta("t"),
        item("local_shell_call", call_id="c1", action={"command": ["zsh", "-lc", LONG]}),
        codex_event("exec_command_end", call_id="c1", command=["zsh", "-lc", LONG]),
        item("custom_tool_call", name="apply_patch", call_id="c2", input=PATCH),
        item("function_call", name="exec_command", call_id="c3", arguments='{"cmd": "npm i"}'),
        item("function_call_output", call_id="c3", output="exec command rejected by user"),
    ],
    "gemini-cli": [
        {"sessionId": "s1", "projectHash": "ab", "startTime": TIME},
        {"type": "user", "content": "<session_context>working in the directory: /work/shop"},
        gemini_call(1, "run_shell_command", {"command": LONG}, "scheduled"),
        gemini_call(1, "run_shell_command", {"command": LONG}),
        gemini_call(2, "replace", {"file_path": "a.py", **CHANGE}),
        gemini_call(3, "run_shell_command", {"command": "npm i"}, "cancelled"),
    ],
    "hermes": [
        {"role": "session_meta", "platform": "cli", "cwd": "/work/shop"},
        hermes_call("terminal", command=LONG),
        {"role": "tool", "tool_call_id": "c1", "content": '{"output": "BLOCKED", "error": null}'},
        hermes_call("patch", patch=PATCH),
        hermes_call("terminal", command="npm i"),
        {"role": "tool", "tool_call_id": "c1", "content": '{"status": "blocked"}'},
    ],
    "openclaw": PI,
    "pi": PI,
    "plain": [
        plain(LONG, "tool", project="/work/shop"),
        plain("new", "tool", path="a.py"),
        plain("npm i", "tool", refused=True),
    ],
}


@pytest.fixture
def did(log):
    def actions(agent, *records):
        found = FoundLog(str(write(log, *records)), agent, "")
        batch = read_whole(found, lambda cwd: False, with_actions=True)
        assert not batch.skipped_lines
        return [(action.effect, action.refused) for action in batch.actions]

    return actions


@pytest.mark.parametrize("agent", LOGS)
def test_whole_commands_and_edits_are_read_with_whether_they_were_refused(did, agent):
    assert did(agent, *LOGS[agent]) == [*RAN, REFUSED]


def test_every_command_of_a_script_is_read_from_its_text(did):
    source = (
        "// don't stop\nawait tools.exec_command({workdir: 'web', cmd: 'echo \\'}\\''});"
        f"await tools.apply_patch({json.dumps(PATCH)}); await tools.exec_command({{cmd: `ls`}})"
    )
    assert [effect for effect, _ in did("codex", *script(source))] == [
        Command("echo '}'", "/work/shop/web"),
        Edit("/work/shop/a.py", "new"),
        Command("ls", "/work/shop"),
    ]


def test_events_say_what_a_script_ran_and_a_refusal_ends_it(did):
    source = (
        "run({cmd: 'ls'}); for (n of all) run({cmd: `rm ${n}`}); run({cmd: 'npm i'}, {cmd: 'x'})"
    )
    output = "Script failed\nScript error:\nCommand blocked by PreToolUse hook: use pnpm"
    assert did("codex", *script(source, ran("ls"), ran("rm a"), ran("rm b"), output=output)) == [
        *((Command(text, "/work/my shop"), False) for text in ("ls", "rm a", "rm b")),
        REFUSED,
    ]


def test_a_command_that_outlasts_its_script_counts_once(did):
    assert len(did("codex", *script("run({cmd: 'make'})"), ran("make"))) == 1


def test_adding_commands_to_a_plain_log_leaves_its_messages_alone(log):
    before = followed(write(log, plain("go"), plain("stop"))).ids
    after = followed(
        write(log, plain("ls", "tool"), plain("go"), plain("ls", "tool"), plain("stop"))
    )
    assert (after.ids, after.skipped) == (before, 0)
