"""Which files Gemini CLI, pi, Hermes and OpenClaw get, when they are not connected."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.agents.agent import UncheckedError
from lessond.agents.registry import AGENTS
from lessond.scopes import Scope
from lessond.text.display import as_rule
from tests.support.hermes import SCANNER, install_hermes

TABS = "indent with tabs."
HERMES = AGENTS["hermes"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def files_with(home, words):
    files = (p for p in home.path.rglob("*.md") if not p.is_relative_to(home.data))
    found = {str(p.relative_to(home.path)) for p in files if words in p.read_text()}
    return {name for name in found if ".claude" not in name}


def test_pi_gets_its_rule_in_the_file_that_hides_the_others_even_if_that_is_empty(home):
    write(home.path / ".pi/agent/AGENTS.md", "Mine.\n")
    write(home.path / ".pi/agent/AGENTS.override.md", "")
    home.approve(home.orders(TABS), Scope.GLOBAL)
    assert files_with(home, "tabs") == {".pi/agent/AGENTS.override.md"}


@pytest.mark.parametrize(
    ("settings", "own", "is_needed"),
    [
        ("{}", "Mine.", True),
        ('{"context": {"fileName": ["AGENTS.md"]}} // added', "Mine.", False),
        ("{}", "See @./AGENTS.md", False),
        ("{}", "See `@./AGENTS.md`", True),
    ],
)
def test_gemini_gets_no_second_copy_of_a_file_that_it_loads_anyway(home, settings, own, is_needed):
    (home.path / ".codex").mkdir()
    write(home.path / ".gemini/settings.json", settings)
    gemini_md = write(home.project / "GEMINI.md", own)
    home.approve(home.orders(TABS))
    assert "tabs" in (home.project / "AGENTS.md").read_text()
    assert ("tabs" in gemini_md.read_text()) == is_needed


def test_an_import_that_gemini_refuses_does_not_count_as_loaded(home):
    write(home.path / ".codex/AGENTS.md", "Mine.\n")
    write(home.path / ".gemini/GEMINI.md", "@../.codex/AGENTS.md\n")
    home.approve(home.orders(TABS), Scope.GLOBAL)
    assert files_with(home, "tabs") == {".codex/AGENTS.md", ".gemini/GEMINI.md"}


@given(st.lists(st.sampled_from(["@types/node", "@.env", "a", "``", *"` @\\\n"])).map("".join))
def test_no_rule_holds_a_word_that_gemini_would_take_for_an_import(text):
    outside_code = re.sub(r"(`+).*?\1", "`", as_rule(text))
    assert not re.search(r"(?<!\S)@[./A-Za-z]", outside_code)


@pytest.mark.parametrize(
    ("files", "reaches"),
    [
        ({".git": "", "AGENTS.md": "x"}, False),
        ({".git": "", "HERMES.md": "x"}, True),
        ({".git": "", ".hermes.md": "", "HERMES.md": "x"}, False),
        ({".hermes.md": "x"}, False),
    ],
)
def test_only_hermess_own_file_in_a_repository_reaches_a_subfolder(home, files, reaches):
    for name, text in files.items():
        write(home.project / name, text)
    assert HERMES.loads_in_subfolders(home.project) == reaches


@pytest.mark.parametrize("layout", ["user", "pipx", "shim", "no command"])
def test_hermess_scanner_is_found_however_it_was_installed(home, layout):
    home.env["PATH"] = ""
    (link := home.path / ".local/bin/hermes").parent.mkdir(parents=True)
    if layout == "user":
        install_hermes(home)
    elif layout == "pipx":
        install_hermes(home, "venv/lib/python3.13/site-packages", "venv/bin")
        link.symlink_to(home.path / "venv/bin/hermes")
    elif layout == "shim":
        install_hermes(home, "my src", "my src/venv/bin")
        write(link, f'#!/bin/sh\nexec "{home.path}/my src/venv/bin/hermes" "$@"\n').chmod(0o755)
    else:
        install_hermes(home, ".hermes/hermes-agent", "elsewhere")
    assert "check_in" in HERMES.objects_to(home.env, "Always check in")
    assert HERMES.objects_to(home.env, "Ask first.") is None


def test_a_rule_leaves_hermess_file_when_an_update_makes_its_scanner_refuse_it(home):
    scanner = install_hermes(home)
    home.approve(home.orders(TABS), Scope.GLOBAL)
    assert files_with(home, "tabs") == {".hermes/SOUL.md"}
    scanner.write_text(SCANNER.replace("check in ", "tabs"))
    home.catch_up()
    assert files_with(home, "tabs") == set()


@pytest.mark.parametrize("source", ["import hermes_only", "def (", "", "raise SystemExit(1)"])
def test_a_scanner_that_cannot_be_run_accepts_nothing(home, source):
    install_hermes(home).write_text(source)
    with pytest.raises(UncheckedError):
        HERMES.objects_to(home.env, "Ask first.")


def test_without_hermess_scanner_a_rule_stays_out_and_the_user_is_told_to_connect(home):
    install_hermes(home).unlink()
    soul = write(home.path / ".hermes/SOUL.md", "Be kind.\n")
    home.approve(home.orders(TABS), Scope.GLOBAL)
    assert soul.read_text() == "Be kind.\n"
    (warning,) = home.status()["warnings"]
    assert "`lessond connect hermes`" in warning


@pytest.mark.parametrize(
    ("agents", "expected"),
    [
        ("{/* workspace: '~/old' */}", ["S/workspace"]),
        ("{entries: {solo: {}}}", ["S/workspace"]),
        ("{list: [{id: 'a'}, {id: 'My Ops'},]}", ["S/workspace", "S/workspace-my-ops"]),
        ("{entries: {main: {}, b: {}}}", ["S/workspace-main", "S/workspace-b"]),
        ("{defaults: {workspace: '~/w'}, entries: {a: {}, b: {default: true}}}", ["w/a", "w"]),
        (
            "{ownership: 'explicit', entries: {a: {default: true}, b: {workspace: '${HOME}/b'}}}",
            ["S/workspace-a", "b"],
        ),
        ("{$include: 'more.json5', entries: {b: {workspace: '${UNSET}/b'}}}", ["in"]),
    ],
)
def test_each_openclaw_agent_has_the_workspace_that_openclaw_gives_it(home, agents, expected):
    write(home.path / ".openclaw/openclaw.json", f"// mine\n{{agents: {agents}}}")
    more = "{$include: 'more.json5', entries: {a: {workspace: '~/in'}}}"
    write(home.path / ".openclaw/more.json5", more)
    files = AGENTS["openclaw"].instruction_files(home.env, None)
    assert files == [home.path / n.replace("S", ".openclaw") / "AGENTS.md" for n in expected]


@pytest.mark.parametrize("has_run", [True, False])
def test_undo_does_not_make_a_workspace_vanish_from_under_openclaw(home, has_run):
    (home.path / ".openclaw").mkdir()
    home.approve(proposal := home.orders(TABS), Scope.GLOBAL)
    if has_run:
        (home.path / ".openclaw/state").mkdir()
    home.undo(proposal)
    home.catch_up()
    left = [file.read_text() for file in home.path.glob(".openclaw/workspace/*")]
    assert left == [""] * has_run
