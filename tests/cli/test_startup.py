"""`inbox` and `status` import only what they use. benchmarks/startup.py times them."""

import subprocess
import sys

import pytest

from lessond.cli.quick import ran_directly

SLOW = {
    *("typer", "click", "sqlite_utils", "structlog", "asyncio", "httpx", "yaml", "markdown_it"),
    *("lessond.agents.registry", "lessond.handlers.decisions", "lessond.llm.model"),
    *("lessond.lessons.policy.phrases", "lessond.memory.judging", "lessond.text.redaction"),
}


def imported_by(home, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lessond", *arguments]
    done = subprocess.run(
        command, env=home.env, input="", capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(("command", "also"), [("inbox", {"pydantic"}), ("status", set())])
def test_it_imports_nothing_slow_and_closes_the_database(home, command, also):
    home.approve(home.keeps_saying())
    home.orders("never push to main.")
    home.app.store.close()
    assert imported_by(home, command) & (SLOW | also) == set()
    assert imported_by(home, command, "--json") & (SLOW | also | {"rich"}) == set()
    assert not (home.data / "lessond.db-wal").exists()


def test_a_service_keeps_neither_the_parser_nor_evolution_in_memory(home):
    unused = {"typer", "lessond.evolution.cases"}
    assert imported_by(home, "run", "--once") & unused == set()


@pytest.mark.parametrize("line", ["inbox --review", "inbox --help", "status -h", "status --json x"])
def test_anything_more_is_left_to_the_full_parser(line):
    assert not ran_directly(line.split())
