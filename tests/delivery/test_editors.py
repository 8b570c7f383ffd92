"""Rules and hooks for OpenCode, Cursor and Copilot."""

import json
import subprocess
import sys

import pytest

from lessond.agents.agent import HookState
from lessond.agents.registry import AGENTS
from lessond.hook import prepared
from lessond.scopes import Scope
from tests.delivery.test_plugins import MEMORY, needs_node, starts, switch, write
from tests.support.wiring import run_hook

HOMES = {"opencode": ".config/opencode", "cursor": ".cursor", "copilot": ".copilot"}
HOOKS = '{"version": 1, "hooks": {"preToolUse": [{"command": "mine"}]}}'
GUARD = {
    "id": 1,
    "project": "",
    "says": "No npm.",
    "checks": [{"kind": "command", "commands": ["npm"]}],
}


def install(home, *names):
    for name in names:
        (home.path / HOMES[name]).mkdir(parents=True, exist_ok=True)


def approve(home, scope):
    home.approve(proposal := home.orders("indent with tabs."), scope)
    return proposal


def holders(home):
    files = (f for f in home.path.rglob("*.md*") if not f.is_relative_to(home.data))
    return {str(f.relative_to(home.path)) for f in files if "tabs" in f.read_text()}


def connected(home, name, scope=Scope.GLOBAL):
    install(home, name)
    assert switch(home, name) is None and AGENTS[name].hook_state(home.env) is HookState.ON
    approve(home, scope)
    guards = {"guards": [GUARD], "reminders": [], "paused_until": 0, "pass_until": 0}
    write(home.data / prepared.FOLDER / prepared.MEMORY, json.dumps({"": MEMORY}))
    write(home.data / prepared.FOLDER / prepared.GUARDS, json.dumps(guards))


def answer(home, file, name, **event):
    hook = json.loads((home.path / file).read_text())["hooks"][name][-1]
    done = run_hook(hook["command"], home.project, hook_event_name=name, **event)
    assert done.returncode == 0
    return json.loads(done.stdout or "null")


def test_opencodes_global_file_is_not_made_where_it_would_hide_claudes(home):
    install(home, "opencode")
    write(home.path / ".claude/CLAUDE.md", "Mine.\n")
    approve(home, Scope.GLOBAL)
    assert holders(home) == {".claude/CLAUDE.md"}


@pytest.mark.parametrize(
    ("name", "scope", "file", "switch_on"),
    [
        ("cursor", Scope.PROJECT, ".cursor/rules/lessond.mdc", "alwaysApply: true"),
        ("copilot", Scope.GLOBAL, ".copilot/instructions/lessond.instructions.md", 'applyTo: "**"'),
    ],
)
def test_an_editors_own_file_has_frontmatter_and_goes_with_its_last_rule(
    home, name, scope, file, switch_on
):
    install(home, name)
    proposal, path = approve(home, scope), (home.path if name == "copilot" else home.project) / file
    home.catch_up()
    assert path.read_text().startswith(f"---\n{switch_on}\n---\n<!-- lessond:begin")
    home.undo(proposal)
    assert not path.exists()


def test_copilot_gets_nothing_again_that_it_loads_from_claudes_file(home):
    connected(home, "copilot", Scope.PROJECT)
    assert holders(home) == {str(home.project_rules.relative_to(home.path))}
    context = answer(home, ".copilot/hooks/lessond.json", "SessionStart")["additionalContext"]
    assert "Miso" in context and "tabs" not in context


@pytest.mark.parametrize("tool", ["Bash", "run_in_terminal"])
def test_copilot_is_stopped_by_a_guard_and_by_nothing_else(home, tool):
    connected(home, "copilot")
    file = ".copilot/hooks/lessond.json"
    denied = answer(home, file, "PreToolUse", tool_name=tool, tool_input={"command": "npm i"})
    assert denied["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert answer(home, file, "PreToolUse", tool_name=tool, tool_input=7) is None


def test_cursor_is_answered_in_its_own_form_and_only_by_its_own_hook(home):
    connected(home, "cursor")
    file, event = ".cursor/hooks.json", {"cursor_version": "3", "conversation_id": "c"}
    context = answer(home, file, "sessionStart", **event)["additional_context"]
    assert (context.count("tabs"), context.count("Miso")) == (1, 1)
    call = event | {"tool_name": "Shell", "tool_input": {"command": "npm i"}}
    assert answer(home, file, "preToolUse", **call)["permission"] == "deny"
    assert answer(home, file, "preToolUse", **event) == {"permission": "allow"}
    for name, out in (("SessionStart", ""), ("preToolUse", '{"permission": "allow"}\n')):
        sent = json.dumps(call | {"hook_event_name": name})
        assert home.run("hook", "claude-code", typed=sent).stdout == out
    assert starts(home) == 1


def test_cursor_goes_on_when_lessond_is_gone_and_keeps_its_other_hooks(home, monkeypatch):
    hooks = write(home.path / ".cursor/hooks.json", HOOKS)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(home.path / "it's gone/python"))
        assert switch(home, "cursor") is None
    assert AGENTS["cursor"].hook_state(home.env) is HookState.OFF
    assert answer(home, ".cursor/hooks.json", "preToolUse") == {"permission": "allow"}
    assert switch(home, "cursor") is None
    assert len(json.loads(hooks.read_text())["hooks"]["preToolUse"]) == 2
    assert switch(home, "cursor", on=False) is None
    assert hooks.read_text() == HOOKS and not (home.path / ".cursor/mcp.json").exists()


OPENCODE = """
const hooks = await (await import(process.argv[1])).Lessond({ directory: process.cwd() });
const sessionID = "s", systems = [["Be."], ["Be."]], errors = [];
for (const system of systems)
  await hooks["experimental.chat.system.transform"]({ sessionID }, { system });
for (const command of ["npm i", "ls"])
  await hooks["tool.execute.before"]({ tool: "bash", sessionID }, { args: { command } })
    .catch((e) => errors.push(e.message));
console.log(JSON.stringify([systems, errors]));
"""


@needs_node
def test_opencodes_plugin_gives_each_request_the_context_and_stops_a_guarded_call(home):
    connected(home, "opencode")
    source = (home.path / ".config/opencode/plugins/lessond.js").read_text()

    def run(text):
        command = ["node", "--input-type=module", "-e", OPENCODE, write(home.path / "p.mjs", text)]
        return json.loads(subprocess.check_output(command, cwd=home.project))

    systems, (error,) = run(source)
    assert [(s.count("Be."), s.count("tabs"), s.count("Miso")) for (s,) in systems] == [
        (1, 1, 1)
    ] * 2
    assert "No npm." in error and starts(home) == 1
    assert run(source.replace(sys.executable, "/gone")) == [[["Be."], ["Be."]], []]
