"""The manual and the sample config keep up with the code."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest
import typer
from pydantic import BaseModel

from lessond.cli.root import cli
from lessond.config.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = (ROOT / "config.example.toml").read_text()


def commands(group, prefix="lessond"):
    for name, command in getattr(group, "commands", {}).items():
        yield f"{prefix} {name}", command
        yield from commands(command, f"{prefix} {name}")


def test_the_sample_config_holds_the_defaults():
    assert Settings.model_validate(tomllib.loads(EXAMPLE)) == Settings()


def test_the_sample_config_shows_every_key_and_loads_with_all_of_them_on():
    tables = tomllib.loads(re.sub(r"^# (?=\[[\w.]+\]$|\w+ = )", "", EXAMPLE, flags=re.MULTILINE))
    Settings.model_validate(tables)
    for name, field in Settings.model_fields.items():
        kinds = (*get_args(field.annotation), field.annotation)
        section = next(kind for kind in kinds if issubclass(kind, BaseModel))
        other_roles = {"detect", "actor", "reflect"} if name == "llm" else set()
        assert tables[name].keys() == section.model_fields.keys() - other_roles


def test_every_command_has_help_json_and_a_place_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text()
    for name, command in commands(typer.main.get_command(cli)):
        assert command.help, name
        if not hasattr(command, "commands"):
            assert any("--json" in option.opts for option in command.params), name
            assert name.removeprefix("lessond ") in manual, name


def test_the_help_lists_every_command_with_its_whole_summary(home):
    shown = " ".join(home.run("--help").stdout.split())
    for name, command in typer.main.get_command(cli).commands.items():
        summary = " ".join(command.help.partition("\n\n")[0].split())
        assert f" {name} {summary}" in shown
    assert shown.index(" inbox ") < shown.index(" detect ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
