import os

import pytest

from lessond.agents.registry import AGENTS
from lessond.delivery.targets import Target, targets


@pytest.fixture
def project(home):
    (home / "shop").mkdir()
    return home / "shop"


def put(path, text="Be brief.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def files(found, folder):
    return {os.path.relpath(target.path, folder): target.agents for target in found}


def test_every_agent_has_its_global_file(home, env):
    assert files(targets(AGENTS, env, None), home) == {
        ".claude/rules/lessond.md": ("claude-code",),
        ".codex/AGENTS.md": ("codex",),
        ".openclaw/workspace/AGENTS.md": ("openclaw",),
        ".hermes/SOUL.md": ("hermes",),
        ".gemini/GEMINI.md": ("gemini-cli",),
        ".pi/agent/AGENTS.md": ("pi",),
    }


def test_agents_that_share_a_file_share_a_target_and_the_lowest_cap(env, project):
    assert targets(AGENTS, env, project) == [
        Target(project / ".claude/rules/lessond.md", ("claude-code",), None, None),
        Target(project / "AGENTS.md", ("codex", "hermes", "pi"), 20_000, 32 * 1024),
        Target(project / "GEMINI.md", ("gemini-cli",), None, None),
    ]


def test_linked_files_are_one_target(env, project):
    (project / "GEMINI.md").symlink_to(put(project / "AGENTS.md"))
    found = targets(["codex", "gemini-cli"], env, project)
    assert files(found, project) == {"AGENTS.md": ("codex", "gemini-cli")}


@pytest.mark.parametrize(("override", "chosen"), [("Hi", "AGENTS.override.md"), ("", "AGENTS.md")])
def test_codex_gets_the_file_that_it_loads(env, project, override, chosen):
    put(project / "AGENTS.md")
    put(project / "AGENTS.override.md", override)
    assert files(targets(["codex"], env, project), project) == {chosen: ("codex",)}


@pytest.mark.parametrize("existing", ["CLAUDE.md", ".cursorrules", ".cursor/rules/style.mdc"])
def test_no_new_file_hides_one_that_an_installed_agent_loads(home, env, project, existing):
    put(project / existing)
    assert files(targets(["codex"], env, project), project) == {"AGENTS.md": ("codex",)}
    (home / ".hermes").mkdir()
    assert files(targets(["codex"], env, project), project) == {"AGENTS.override.md": ("codex",)}
    assert files(targets(["hermes"], env, project), project) == {existing: ("hermes",)}


def test_a_project_s_rule_never_lands_in_a_global_file(home, env, project):
    (project / "AGENTS.md").symlink_to(put(home / ".codex/AGENTS.md"))
    assert targets(["codex"], env, project) == []
    assert targets(["claude-code"], env, home) == []


def test_openclaw_has_a_file_only_in_its_workspace(home, env, project):
    assert targets(["openclaw"], env, project) == []
    config = "{\n// workspace: '/old',\nagents: {defaults: {workspace: '~/shop'}}}"
    put(home / ".openclaw/openclaw.json", config)
    for scope in (project, None):
        assert files(targets(["openclaw"], env, scope), project) == {"AGENTS.md": ("openclaw",)}


def test_gemini_s_renamed_context_file_is_used(home, env, project):
    put(home / ".gemini/settings.json", '{"context": {"fileName": ["../out.md", "NOTES.md"]}}')
    assert files(targets(["gemini-cli"], env, project), project) == {"NOTES.md": ("gemini-cli",)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_on_windows_are_read(home, env, project, encoding):
    for path, settings in {
        ".gemini/settings.json": '// Mine\r\n{"context": {"fileName": "NOTES.md"}}',
        ".openclaw/openclaw.json": "// workspace: '/old'\r\n{workspace: '~/shop'}",
    }.items():
        put(home / path).write_text(settings, encoding)
    found = targets(["gemini-cli", "openclaw"], env, project)
    assert files(found, project) == {"NOTES.md": ("gemini-cli",), "AGENTS.md": ("openclaw",)}


def test_a_project_s_skill_folders_lie_in_it_and_global_ones_at_home(home, env, tmp_path):
    for scope, folder in ((None, home), (tmp_path / "shop", tmp_path / "shop")):
        roots = [root for agent in AGENTS.values() for root in agent.skill_roots(env, scope)]
        assert {folder / ".claude/skills", folder / ".agents/skills"} <= set(roots)
        assert all(root.is_relative_to(folder) for root in roots)
