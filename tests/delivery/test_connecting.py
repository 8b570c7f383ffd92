import json
import sys
import tomllib

import pytest

from lessond.agents.agent import HookState
from lessond.agents.registry import AGENTS
from lessond.delivery import connecting
from lessond.skills.installed import find_skills
from tests.support.wiring import codex_hooks, run_hook, trust_hooks, trusted_commands

RULE = "Always greet the user in Welsh."
SECRET = "hunter2-of-no-known-shape"
MINE = {"type": "command", "command": "echo mine"}
HOOKS = f'{{ "hooks" : {{\n\t"SessionStart":[ {{"hooks": [{json.dumps(MINE)}]}} ]\n}} }}'
CONFIG = f"model='o3'   # mine\n\n[mcp_servers.db]\nenv = {{ X = '{SECRET}' }}\n# the end"


@pytest.fixture
def codex(home):
    (home.path / ".claude").mkdir(exist_ok=True)
    (home.path / ".codex").mkdir()
    return home.path / ".codex"


def switch(home, *names, connect=True):
    agents = connecting.agents_named(home.app, names)
    plans = [connecting.plan(home.app, agent, connect=connect) for agent in agents]
    done = [connecting.carry_out(home.app, plan) for plan in plans]
    connecting.converge(home.app)
    return {plan.agent.name: connecting.describe(home.app, plan) for plan in done}


def everything(home):
    paths = (path for path in home.path.rglob("*") if not path.is_relative_to(home.data))
    return {p: (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in paths}


def state(home, name):
    return AGENTS[name].hook_state(home.env)


def start_hook(codex):
    return next(c for key, _, c in codex_hooks(codex) if "lessond" in c and "session_start" in key)


@pytest.mark.parametrize(
    ("hooks", "config"),
    [
        (None, None),
        (b"", b""),
        (b'{"hooks": {"PreToolUse": [ ]}}', b"mcp_servers = {a = {command='a'}}\n"),
        (HOOKS.encode(), CONFIG.encode()),
        (HOOKS.replace("\n", "\r\n").encode("utf-16"), CONFIG.replace("\n", "\r\n").encode()),
    ],
)
def test_connecting_twice_and_disconnecting_leaves_every_byte(home, codex, hooks, config):
    for name, data in {"hooks.json": hooks, "config.toml": config}.items():
        if data is not None:
            (codex / name).write_bytes(data)
            (codex / name).chmod(0o600)
    before = everything(home)
    assert all(agent["connected"] and agent["changes"] for agent in switch(home).values())
    assert "lessond" in tomllib.loads((codex / "config.toml").read_text())["mcp_servers"]
    assert SECRET.encode() not in home.stored_bytes()
    assert not any(agent["changes"] for agent in switch(home).values())
    assert not any(agent["connected"] for agent in switch(home, connect=False).values())
    assert everything(home) == before


def test_trusting_our_hooks_leaves_no_trace_after_disconnect(home, codex):
    (codex / "config.toml").write_text("model = 'o3'")
    before = everything(home)
    switch(home)
    trust_hooks(codex)
    switch(home, connect=False)
    assert everything(home) == before


def test_codex_waits_while_it_cannot_read_its_hooks(home, codex):
    switch(home)
    trust_hooks(codex)
    assert state(home, "codex") is HookState.ON
    file = codex / "hooks.json"
    file.write_text(file.read_text(), "utf-8-sig")
    assert state(home, "codex") is HookState.WAITING
    assert "no byte order mark" in switch(home)["codex"]["next_step"]


def test_codex_waits_until_the_hook_that_guards_is_trusted_too(home, codex):
    switch(home)
    trust_hooks(codex)
    file = codex / "config.toml"
    file.write_text(file.read_text().replace(":pre_tool_use:", ":another_event:"))
    assert state(home, "codex") is HookState.WAITING


def test_linked_settings_stay_linked(home, codex):
    real = home.path / "dotfiles.json"
    real.write_text(HOOKS)
    (codex / "hooks.json").symlink_to(real)
    switch(home)
    assert "lessond" in real.read_text()
    switch(home, connect=False)
    assert (codex / "hooks.json").is_symlink()
    assert real.read_text() == HOOKS


def test_hooks_before_and_after_ours_keep_their_trust(home, codex):
    (codex / "hooks.json").write_text(HOOKS)
    trust_hooks(codex)
    switch(home)
    assert trusted_commands(codex) == ["echo mine"]
    settings = json.loads((codex / "hooks.json").read_text())
    settings["hooks"]["SessionStart"] += [{"hooks": [MINE | {"command": c}]} for c in "ab"]
    settings["hooks"]["PreToolUse"][0]["hooks"].append(MINE | {"command": "c"})
    (codex / "hooks.json").write_text(json.dumps(settings))
    trust_hooks(codex)
    switch(home, connect=False)
    assert trusted_commands(codex) == ["echo mine", "a", "b", "c"]
    assert len(tomllib.loads((codex / "config.toml").read_text())["hooks"]["state"]) == 4
    assert "lessond" not in (codex / "hooks.json").read_text()


def test_only_our_part_goes_from_a_file_that_we_made_and_the_user_added_to(home, codex):
    switch(home)
    with (codex / "config.toml").open("a") as file:
        file.write("# mine\n[tui]\nx = 1\n")
    switch(home, connect=False)
    assert (codex / "config.toml").read_text() == "# mine\n[tui]\nx = 1\n"


@pytest.mark.parametrize("name", ["hooks.json", "config.toml"])
def test_broken_settings_stop_that_agent_alone(home, codex, name):
    (codex / name).write_text("{ oops")
    done = home.run("connect", "--yes", "--json")
    agents = {agent["agent"]: agent["connected"] for agent in json.loads(done.stdout)}
    assert (done.returncode, agents) == (2, {"claude-code": True, "codex": False})
    assert f"~/.codex/{name}: It is not valid" in done.stderr
    assert {file.name: file.read_text() for file in codex.iterdir()} == {name: "{ oops"}


def test_a_write_that_fails_undoes_the_others(home, codex):
    (codex / "config.toml").write_text(CONFIG)
    (codex / "config.toml").chmod(0o444)
    before = everything(home)
    assert "read-only" in switch(home, "codex")["codex"]["error"]
    assert everything(home) == before


def test_a_rule_leaves_agents_md_only_while_codex_will_run_the_hook(home, codex):
    home.json("add", RULE)
    assert "trust" in switch(home)["codex"]["next_step"]
    assert RULE in (codex / "AGENTS.md").read_text()
    assert RULE not in run_hook(start_hook(codex), home.project).stdout
    trust_hooks(codex)
    assert "1 rule no longer in ~/.codex/AGENTS.md." in home.run("connect").stdout
    assert run_hook(start_hook(codex), home.project).stdout.count(RULE) == 1
    trusted = (codex / "config.toml").read_text()
    for stopped in (
        trusted.replace("sha256:", "sha256:0"),
        trusted.replace("trusted_hash", "enabled = false\ntrusted_hash"),
        f"{trusted}\n[features]\nhooks = false\n",
    ):
        (codex / "config.toml").write_text(stopped)
        assert state(home, "codex") is HookState.WAITING
    switch(home, connect=False)
    assert RULE in (codex / "AGENTS.md").read_text()


def test_a_lessond_that_has_moved_blocks_nothing_and_is_repaired(home, codex, monkeypatch):
    (codex / "hooks.json").write_text(HOOKS)
    before = everything(home)
    with monkeypatch.context() as earlier:
        earlier.setattr(sys, "executable", str(home.path / "it's gone/python"))
        switch(home)
    trust_hooks(codex)
    done = run_hook(start_hook(codex), home.project)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert state(home, "codex") is state(home, "claude-code") is HookState.WAITING
    switch(home)
    assert not any(b"gone" in (data or b"") for _, data in everything(home).values())
    assert len(list(codex_hooks(codex))) == 4
    assert state(home, "claude-code") is HookState.ON
    switch(home, connect=False)
    assert (codex / "hooks.json").read_bytes() == before[codex / "hooks.json"][1]


def test_the_hook_imports_nothing_from_the_project(home, codex):
    (home.project / "json.py").write_text("open('ran', 'w')")
    switch(home)
    run_hook(start_hook(codex), home.project)
    assert (home.data / "hook/starts.jsonl").exists()
    assert not (home.project / "ran").exists()


@pytest.mark.parametrize(
    "settings", [{"disableAllHooks": True}, {"enabledPlugins": {"lessond@skills-dir": False}}]
)
def test_claude_code_waits_while_its_settings_stop_the_hook(home, codex, settings):
    (home.path / ".claude/settings.json").write_text(json.dumps(settings))
    assert switch(home)["claude-code"]["next_step"]
    assert state(home, "claude-code") is HookState.WAITING


def test_the_plugin_is_not_taken_for_a_skill(home, codex):
    switch(home)
    assert not list(find_skills([home.path / ".claude/skills"]))


def test_what_the_user_wired_by_hand_stays_and_nothing_comes_twice(home, codex):
    server = "[mcp_servers.lessond]\ncommand = 'lessond'\nargs = ['mcp']\n"
    (codex / "config.toml").write_text(server)
    (home.path / ".claude.json").write_text('{"mcpServers": {"lessond": {"command": "lessond"}}}')
    home.json("add", RULE)
    home.json("memory", "save", "editor", "Helix")
    switch(home)
    assert (codex / "config.toml").read_text() == server
    assert (
        "mcp" not in (home.path / ".claude/skills/lessond/.claude-plugin/plugin.json").read_text()
    )

    def by_hand(folder):
        event = json.dumps({"transcript_path": f"{home.path}/{folder}/log.jsonl"})
        return home.run("context", "--hook", typed=event).stdout

    assert by_hand(".claude") == ""
    # Codex has yet to trust our hook, and its file has the rule.
    assert ("Helix" in by_hand(".codex"), RULE in by_hand(".codex")) == (True, False)


def test_connect_shows_its_changes_and_makes_none_unasked(home, codex):
    key = "sk-ant-api03-" + "a1B2" * 12
    (codex / "config.toml").write_text(f"api_key = '{key}'\n")
    before = everything(home)
    done = home.run("connect")
    assert (done.returncode, "--yes" in done.stderr) == (2, True)
    assert "+[mcp_servers.lessond]" in done.stdout
    assert key not in done.stdout
    assert home.run("init", "--yes").returncode == 0
    assert home.run("connect", "nobody", "--yes").returncode == 2
    assert home.run("connect", "hermes", "--yes").returncode == 2
    assert everything(home) == before
    assert "Claude Code is now connected." in home.in_a_terminal(["connect"], ["y"])


def test_uninstall_keeps_rules_and_data_unless_told(home, codex):
    before = everything(home)
    home.json("add", RULE)
    switch(home)
    assert home.run("uninstall").returncode == 2
    home.in_a_terminal(["uninstall"], ["y", "", ""])
    assert state(home, "codex") is state(home, "claude-code") is HookState.OFF
    assert RULE in home.global_rules.read_text()
    assert RULE in (codex / "AGENTS.md").read_text()
    (home.data / "mine.txt").write_text("mine")
    (home.data / ".scratch").mkdir()
    (home.data / ".scratch/lessond.db").write_text("left by a killed backup")
    switch(home)
    home.app.store.close()
    done = home.json("uninstall", "--yes", "--remove-rules", "--delete-data")
    assert (done["rules"], done["data"]) == ("removed", "deleted")
    assert everything(home) == before
    assert list(home.data.iterdir()) == [home.data / "mine.txt"]
