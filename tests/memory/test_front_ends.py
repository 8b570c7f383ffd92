import asyncio
import json
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from lessond.api import Memory
from lessond.cli.quick import ran_directly
from lessond.memory.briefing import context
from tests.support.home import eventually


def test_the_command_line(home, improve):
    improve.jot("city", "I live in Berlin.")
    home.json("memory", "save", "lang", "Writes C++.", "--sub", "ontology")
    assert home.run("memory", "get", "lang").stdout == "Writes C++.\n"
    assert "lang" in home.run("memory", "search", "c++").stdout
    assert "Add --yes" in home.run("memory", "review").stdout
    assert list(improve.texts("permanent")) == ["lang"]
    assert "lessond undo 1" in home.run("memory", "review", "--yes").stdout
    assert "memory/city.md" in home.run("memory", "review-log").stdout
    assert [gone["key"] for gone in home.json("memory", "cleanup-reviewed")] == ["city"]
    missing = home.run("memory", "delete", "lang", "--user", "bob")
    assert (missing.returncode, missing.stderr) == (1, "lessond: There is no memory 'lang'.\n")


def test_the_python_api_and_the_context_share_the_configured_user(home, monkeypatch):
    monkeypatch.setenv("LESSOND_HOME", str(home.data))
    home.data.mkdir()
    (home.data / "config.toml").write_text('[memory]\nuser = "alice"\n')
    Memory().save("editor", "Helix")
    assert Memory(user="alice").get("editor")["content"] == "Helix"
    assert "- editor: Helix\n" in context(home.env, "/", None, 100)


def test_the_context_holds_what_applies_to_the_project(home, memory, improve):
    home.approve(home.orders("use pnpm, not npm."))
    home.says("Our team uses Jira. I live in Berlin.", hours=1)
    home.catch_up()
    memory().review()
    improve.jot("unreviewed", "Temporary words.")
    here = context(home.env, str(home.project), None, 500)
    elsewhere = context(home.env, str(home.add_project("blog")), None, 500)
    words = ("pnpm", "Jira", "Berlin", "Temporary")
    assert [word in here for word in words] == [True, True, True, False]
    assert [word in elsewhere for word in words] == [False, False, True, False]
    (rule,) = (line for line in here.splitlines(keepends=True) if "pnpm" in line)
    hook = json.loads(home.run("context", "--hook", "--project", home.project).stdout)
    assert hook["hookSpecificOutput"]["additionalContext"] == here.replace(rule, "")


def test_the_context_imports_nothing_slow_and_creates_nothing(home):
    program = "from lessond.cli.quick import *; assert ran_directly(['context'])"
    command = [sys.executable, "-X", "importtime", "-c", program]
    done = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert imported.isdisjoint({"pydantic", "sqlite_utils", "structlog", "typer"})
    assert (done.stdout, home.data.exists()) == ("", False)


@pytest.mark.parametrize("more", [["--help"], ["--budget", "x"], ["--budget=-1"], ["--user"]])
def test_help_and_mistakes_are_left_to_the_full_parser(more):
    assert not ran_directly(["context", *more])


def test_the_server_without_its_extra_names_the_install_command(home):
    (home.path / "mcp.py").write_text("raise ImportError('not installed')")  # shadows the package
    done = home.run("mcp")
    assert (done.returncode, done.stdout) == (1, "")
    assert "pip install '.[mcp]'" in done.stderr


def test_gemini_cli_is_given_an_object_beside_a_list(home):
    env = home.env | {"GEMINI_CLI": "1"}
    server = StdioServerParameters(command=sys.executable, args=["-m", "lessond", "mcp"], env=env)

    async def session():
        async with Client(server) as client:
            return await client.call_tool("auto_improve_search", {"query": "helix"})

    result = asyncio.run(session())
    assert (result.content[0].text, result.structured_content) == ("[]", {})


def test_the_official_client_calls_every_tool_while_the_daemon_writes(home, improve):
    arguments = ["-m", "lessond", "mcp"]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, env=home.env, cwd=home.project
    )
    called = set()

    async def session():
        async with Client(server) as client:

            async def call(name, **arguments):
                called.add(name := f"auto_improve_{name}")
                home.says(f"Host{len(called)} is our build server.", hours=1)
                result = await client.call_tool(name, arguments)
                text = result.content[0].text
                assert result.is_error == text.startswith("ERROR:")
                return json.loads(text) if text[0] in "[{" else text

            assert (await call("save", key="editor", content="Helix"))["saved"]
            assert (await call("get", key="editor"))["content"] == "Helix"
            assert (await call("search", query="helix"))[0]["key"] == "editor"
            assert (await call("delete", key="editor"))["deleted"]
            assert await call("get", key="editor") == "There is no memory 'editor'."
            assert (await call("save", key="../x", content="y")).startswith("ERROR: '../x'")
            assert await call("save", key="x") == "ERROR: content: Field required"
            eventually(lambda: improve.texts("temporary"))
            assert await call("list_pending")
            assert "promoted" in (await call("review"))["summary"]
            assert len(await call("review_log")) == 1
            assert await call("cleanup") == []
            assert await call("cleanup_reviewed")
            assert await call("list_rules") == []
            return {tool.name: tool.description for tool in (await client.list_tools()).tools}

    home.says("Hello.")
    with home.daemon():
        tools = asyncio.run(session())
    assert tools.keys() == called
    for name in ("save", "review", "delete"):
        assert "only when the user explicitly asks" in tools[f"auto_improve_{name}"]
