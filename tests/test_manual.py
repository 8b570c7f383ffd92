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

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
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


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each relative link on a page."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), file


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {file for file, _ in links(ROOT / "README.md")} == set()


def test_each_page_that_a_file_mentions_exists():
    files = [*PAGES, ROOT / "Makefile", *ROOT.glob("*.toml"), *ROOT.glob("systemd/*")]
    for folder in ("lessond", "benchmarks", "tests"):
        files += ROOT.glob(f"{folder}/**/*.py")
    # A path after "@" or "/" belongs to a test's invented project.
    mention = re.compile(r"(?<![\w@/])docs/[\w/-]+\.(?:md|png)")
    mentioned = [(file, path) for file in files for path in mention.findall(file.read_text())]
    assert [(file, path) for file, path in mentioned if not (ROOT / path).exists()] == []


def test_every_file_that_the_architecture_names_is_there():
    named = re.findall(r"`([\w/]+(?:/|\.py|\.txt))`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 40
    assert [n for n in named if not ((ROOT / "lessond" / n).exists() or (ROOT / n).exists())] == []
