"""Connecting Gemini CLI, pi, Hermes and OpenClaw. The real plugins run, in stand-in hosts."""

import json
import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from lessond.agents.agent import HookState
from lessond.agents.registry import AGENTS
from lessond.delivery import connecting
from lessond.hook import prepared
from lessond.scopes import Scope
from tests.support.hermes import install_hermes

SETTINGS = {
    "gemini-cli": (".gemini/settings.json", '{ // mine\n "theme": "x"}'),
    "pi": (".pi/agent/settings.json", '{"theme": "x"}'),
    "hermes": (".hermes/config.yaml", "# mine\nplugins:\n    enabled: []  # none\nmcp_servers:"),
    "openclaw": (".openclaw/openclaw.json", "{plugins: {allow: ['a',], /* mine */ entries: {}}}"),
}
TOOL = "mcp__lessond__auto_improve_search"
MEMORY, NOTICE = "- The cat is called Miso.\n", "A proposal waits."

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def switch(home, name, *, on=True):
    done = connecting.carry_out(home.app, connecting.plan(home.app, AGENTS[name], connect=on))
    connecting.converge(home.app)
    return done.error


def connected(home, name):
    """With a rule, a memory and a notice for the hook to give. Returns the settings file."""
    if name == "hermes":
        install_hermes(home)
    settings = write(home.path / SETTINGS[name][0], SETTINGS[name][1])
    assert switch(home, name) is None
    home.approve(home.orders("indent with tabs."), Scope.GLOBAL)
    write(home.data / prepared.FOLDER / prepared.MEMORY, json.dumps({"": MEMORY}))
    write(home.data / prepared.FOLDER / prepared.NOTICE, json.dumps({"text": NOTICE}))
    return settings


def starts(home):
    return len((home.data / prepared.FOLDER / prepared.STARTS).read_text().splitlines())


def files_with_the_rule(settings):
    return [file for file in settings.parent.rglob("*.md") if "tabs" in file.read_text()]


@pytest.mark.parametrize("name", SETTINGS)
def test_connecting_twice_and_disconnecting_leaves_the_settings_as_they_were(home, name):
    settings = connected(home, name)
    assert AGENTS[name].hook_state(home.env) is HookState.ON
    assert not files_with_the_rule(settings)
    assert not connecting.plan(home.app, AGENTS[name], connect=True).writes
    assert switch(home, name, on=False) is None
    assert AGENTS[name].hook_state(home.env) is HookState.OFF
    assert settings.read_text() == SETTINGS[name][1]
    assert len(files_with_the_rule(settings)) == 1


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("gemini-cli", "settings.json", '{"hooksConfig": {"enabled": false}}'),
        ("gemini-cli", "settings.json", '{"hooksConfig": {"disabled": ["lessond-context"]}}'),
        ("gemini-cli", "extensions/extension-enablement.json", '{lessond: {overrides: ["!/a/*"]}}'),
        ("pi", "settings.json", '{"extensions": ["-extensions/lessond.js"]}'),
        ("hermes", "config.yaml", "plugins: {enabled: [lessond], disabled: [lessond]}"),
        ("hermes", "profiles/later/config.yaml", ""),
        ("openclaw", "openclaw.json", "{plugins: {entries: {lessond: {enabled: true}}}}"),
    ],
)
def test_files_carry_the_rules_again_while_the_agent_would_not_run_the_plugin(
    home, name, file, text
):
    settings = connected(home, name)
    write(settings.parent / file, text)
    home.catch_up()
    assert AGENTS[name].hook_state(home.env) is HookState.WAITING
    assert files_with_the_rule(settings)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_plugin_that_calls_a_lessond_which_is_gone_is_no_connection(home, name, monkeypatch):
    write(home.path / SETTINGS[name][0], "")
    monkeypatch.setattr(sys, "executable", str(home.path / "removed/python"))
    assert switch(home, name) is None
    assert AGENTS[name].hook_state(home.env) is HookState.OFF


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("hermes", "model: [\n", "not valid YAML"),
        ("openclaw", "{plugins: ", "not valid JSON"),
        ("openclaw", "{meta: {lastTouchedVersion: '2026.4.23'}}", "Update OpenClaw"),
    ],
)
def test_settings_that_cannot_take_the_plugin_are_left_alone(home, name, text, problem):
    settings = write(home.path / SETTINGS[name][0], text)
    assert problem in switch(home, name)
    assert list(settings.parent.iterdir()) == [settings] and settings.read_text() == text


def gemini_answers(home, version, **event):
    """Run the extension's hook through a shell, from a process that is that Gemini's script."""
    package = {"name": "@google/gemini-cli", "version": version}
    write(home.path / "cli/package.json", json.dumps(package))
    runs_hook = "import subprocess, sys; sys.exit(subprocess.call(['sh', '-c', sys.argv[1]]))"
    script = write(home.path / "cli/bundle/gemini.js", runs_hook)
    hooks = json.loads((home.path / ".gemini/extensions/lessond/hooks/hooks.json").read_text())
    command = hooks["hooks"][event["hook_event_name"]][0]["hooks"][0]["command"]
    sent = json.dumps({"session_id": "s", "cwd": str(home.project), **event}).encode()
    out = subprocess.check_output([sys.executable, script, command], input=sent, env=home.env)
    return json.loads(out or "{}")


OPENING = "<session_context>Linux</session_context>"
MESSAGES = [{"role": "user", "content": f"{OPENING}Go."}, {"role": "user", "content": "Hi"}]
BEFORE_MODEL = {"hook_event_name": "BeforeModel", "llm_request": {"messages": MESSAGES}}


def test_gemini_gets_its_context_in_each_request_and_its_start_is_noted_once(home):
    connected(home, "gemini-cli")
    assert gemini_answers(home, "0.72.0", hook_event_name="SessionStart") == {
        "systemMessage": NOTICE
    }
    for _ in range(2):
        answer = gemini_answers(home, "0.72.0", **BEFORE_MODEL)
        (first,) = answer["hookSpecificOutput"]["llm_request"]["messages"]
        assert first["content"].startswith(OPENING) and first["content"].endswith("\nGo.")
        assert (first["content"].count("tabs"), first["content"].count("Miso")) == (1, 1)
    assert starts(home) == 1


@pytest.mark.parametrize("version", ["0.40.0", "0.9.9", "unknown"])
def test_a_gemini_that_would_lose_its_history_gets_its_context_at_the_start(home, version):
    connected(home, "gemini-cli")
    assert gemini_answers(home, version, **BEFORE_MODEL) == {}
    answer = gemini_answers(home, version, hook_event_name="SessionStart")
    assert "tabs" in answer["hookSpecificOutput"]["additionalContext"]


def test_a_hook_that_is_kept_waiting_gives_up_and_lets_the_agent_go_on(home):
    code = "import lessond.hook as hook; hook._SECONDS = 1; hook.run('gemini-cli')"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], env=home.env, **pipes) as hook:
        assert (hook.wait(60), hook.stdout.read(), hook.stderr.read()) == (0, b"", b"")


@pytest.fixture
def hermes(home):
    """The plugin's callbacks, by the names under which it registers them."""
    write(home.path / ".hermes/.env", "TELEGRAM_HOME_CHANNEL=7\n")
    plugin = connected(home, "hermes").parent / "plugins/lessond/__init__.py"
    callbacks = {}
    add = callbacks.__setitem__
    runpy.run_path(plugin)["register"](SimpleNamespace(register_hook=add, register_middleware=add))
    return callbacks


@pytest.mark.parametrize(
    ("platform", "key", "is_private"),
    [
        ("tui", "", True),
        ("telegram", "agent:main:telegram:dm:7", True),
        ("telegram", "agent:main:telegram:dm:8", False),
        ("telegram", "agent:main:telegram:group:7", False),
    ],
)
def test_hermes_keeps_memory_from_groups_and_strangers(
    home, hermes, monkeypatch, platform, key, is_private
):
    session = {"HERMES_SESSION_KEY": key, "HERMES_SESSION_CHAT_ID": key[-1:]}
    context = SimpleNamespace(get_session_env=session.get)
    monkeypatch.setitem(sys.modules, "gateway.session_context", context)
    monkeypatch.setenv("TELEGRAM_HOME_CHANNEL", key[-1:])  # each has sent /sethome
    request = {"messages": [{"role": "system", "content": "Be kind."}, MESSAGES[1]]}
    for _ in range(2):
        sent = hermes["llm_request"](request, "s", platform, "chat_completions")["request"]
        system, user = sent["messages"]
        assert system["content"].startswith("Be kind.") and user == MESSAGES[1]
        assert (system["content"].count("tabs"), "Miso" in system["content"]) == (1, is_private)
    assert starts(home) == 1
    assert (hermes["pre_tool_call"](TOOL, {}, "s") is None) == is_private
    assert hermes["pre_tool_call"]("terminal", {}, "s") is None
    assert (NOTICE in (hermes["transform_llm_output"]("Done.", "s") or "")) == is_private


def in_node(home, plugin, script):
    """What a script returns, given the plugin's export and a place for its handlers."""
    copy = write(home.path / "plugin.mjs", plugin.read_text())
    source = f"""import plugin from {json.dumps(copy.as_uri())};
        const handlers = {{}}, on = (name, handler) => {{ handlers[name] = handler; }};
        console.log(JSON.stringify(await (async () => {{ {script} }})()));"""
    command = ["node", "--input-type=module", "-e", source]
    return json.loads(subprocess.check_output(command, env=home.env, cwd=home.project))


@needs_node
def test_openclaw_decides_at_each_turn_whether_memory_may_be_given(home):
    plugin = connected(home, "openclaw").parent / "extensions/lessond/index.js"
    script = """
        plugin.register({ on, config: { commands: { ownerAllowFrom: ["telegram:7"] } } });
        const seen = [];
        for (const [senderId, key] of [["7", "main"], ["8", "main"], ["7", "telegram:group:1"]]) {
          const ctx = { sessionId: "s", sessionKey: `agent:main:${key}`, senderId,
                        channel: "telegram", trigger: "user", workspaceDir: process.cwd() };
          const { appendSystemContext: text } = await handlers.before_prompt_build({}, ctx);
          const blocks = async (toolName) => !!(await handlers.before_tool_call({ toolName }, ctx));
          seen.push([text.includes("tabs"), text.includes("Miso"),
                     await blocks("lessond__auto_improve_get"), await blocks("exec")]);
        }
        return seen;"""
    owner, stranger, group = in_node(home, plugin, script)
    assert owner == [True, True, False, False]
    assert stranger == group == [True, False, True, False]
    assert starts(home) == 1


@needs_node
@pytest.mark.parametrize("hook_works", [True, False])
def test_pi_gets_its_context_and_goes_on_if_the_hook_is_gone(home, hook_works):
    plugin = connected(home, "pi").parent / "extensions/lessond.js"
    if not hook_works:
        plugin.write_text(plugin.read_text().replace(sys.executable, str(home.path / "gone")))
    script = """
        plugin({ on });
        const shown = [], sections = {};
        const ctx = { cwd: process.cwd(), hasUI: true, ui: { notify: (text) => shown.push(text) },
                      sessionManager: { getSessionId: () => "s" } };
        await handlers.session_start({}, ctx);
        await handlers.before_agent_start({ systemPromptOptions: { sections } }, ctx);
        return [shown, sections.lessond ?? "", await handlers.tool_call({}, ctx) ?? null];"""
    shown, context, blocked = in_node(home, plugin, script)
    assert (shown, context.count("tabs"), blocked) == ([NOTICE] * hook_works, hook_works, None)
