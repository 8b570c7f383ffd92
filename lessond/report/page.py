"""The report as one HTML file that loads nothing and runs nothing."""

import base64
import hashlib
import os
import re
from dataclasses import dataclass
from datetime import datetime
from importlib import resources
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lessond.app import App
from lessond.errors import InputError, LessondError
from lessond.lessons.effectiveness import ENOUGH_CONVERSATIONS
from lessond.lessons.policy import stage_rules
from lessond.report import figures
from lessond.report.contents import Contents
from lessond.store.own_files import write_privately
from lessond.text.display import counted, excerpt, visible
from lessond.text.redaction import redact

_DIFF_LINES = 200
_DIFF_LINE_CHARS = 2000

_CODE = re.compile(r"`([^`\n]+)`")
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")
_FILE_HEADER = re.compile(r"^--- .*\n\+\+\+ (.*)\n(?=@@ )", re.MULTILINE)
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_KINDS = {"+": "added", "-": "removed"}


@dataclass(frozen=True)
class DiffLine:
    kind: str  # file, place, added, removed or same
    text: str


@dataclass(frozen=True)
class Diff:
    lines: list[DiffLine]
    left_out: int


def shown(text: str) -> str:
    """Call it before cutting a text: half a secret is no longer recognised."""
    return visible(redact(text))


def around_code(text: str) -> list[str]:
    """Prose and `code` by turns, starting with prose."""
    return _CODE.split(shown(text))


def language(text: str) -> str | None:
    """Without it a browser may draw Chinese with Japanese glyphs, and read it out as English."""
    if _KANA.search(text):
        return "ja"
    return "zh" if _HAN.search(text) else None


def day(time: datetime | str) -> str:
    local = (datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone()
    return f"{local.day} {local:%b %Y}"


def read_diff(unified: str) -> Diff:
    lines = []
    for position, part in enumerate(_FILE_HEADER.split(shown(unified))):
        if position % 2:
            lines.append(DiffLine("file", part))
        elif part:
            lines += map(_diff_line, part.removesuffix("\n").split("\n"))
    return Diff(lines[:_DIFF_LINES], len(lines[_DIFF_LINES:]))


def _diff_line(line: str) -> DiffLine:
    if hunk := _HUNK.match(line):
        return DiffLine("place", f"from line {hunk[1]}")
    text = line[1:] if len(line) <= _DIFF_LINE_CHARS else f"{line[1:_DIFF_LINE_CHARS]}…"
    return DiffLine(_KINDS.get(line[:1], "same"), text)


def render(app: App, contents: Contents) -> str:
    style = resources.files(__package__).joinpath("templates/page.css").read_text("utf-8")
    page = _templates(app).get_template("page.html")
    return page.render(
        vars(contents),
        headline=contents.headline,
        stage_rules=stage_rules(app),
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )


def write(app: App, contents: Contents, output: Path | None = None) -> Path:
    """Replace the file in one step, with one that only its owner can read."""
    path = Path(os.path.realpath(output or app.folders.data / "report.html"))
    if path.exists() and not path.is_file():
        raise InputError(f"{output or path} is not a regular file. Name one, such as report.html.")
    page = render(app, contents)
    try:
        write_privately(path, page.encode())
    except OSError as error:
        raise LessondError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed. Check its folder."
        ) from error
    return path


def _templates(app: App) -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_printed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(figures=figures, enough=ENOUGH_CONVERSATIONS, read_diff=read_diff)
    templates.filters.update(
        around_code=around_code,
        counted=counted,
        day=day,
        excerpt=lambda words, limit: excerpt(shown(words), limit),
        language=language,
        score=lambda value: f"{value:.2f}",
        short=app.short,
        thousands=lambda number: f"{number:,}",
    )
    return templates


def _printed(value: object) -> object:
    """Every value that a template prints comes through here, so none can skip redaction."""
    return value if isinstance(value, Markup | int | float) else shown(str(value))
