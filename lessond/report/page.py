"""The report as one HTML file that loads nothing and runs nothing."""

import base64
import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from importlib import resources
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lessond.app import App
from lessond.errors import InputError, LessondError
from lessond.guards.audit.verdicts import summary
from lessond.lessons.effectiveness import ENOUGH_CONVERSATIONS, Side
from lessond.lessons.policy import stage_rules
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
_MARKS = 30
_POINTS = 20
# These three are in the units of the drawings' SVG view boxes.
_MARK_PITCH = 8
_LINE_WIDTH = 96
_LINE_HEIGHT = 28


@dataclass(frozen=True)
class DiffLine:
    kind: str  # file, place, added, removed or same
    text: str


@dataclass(frozen=True)
class Diff:
    lines: list[DiffLine]
    left_out: int


def read_diff(unified: str) -> Diff:
    lines = []
    for position, part in enumerate(_FILE_HEADER.split(_shown(unified))):
        if position % 2:
            lines.append(DiffLine("file", part))
        elif part:
            lines += map(_diff_line, part.removesuffix("\n").split("\n"))
    return Diff(lines[:_DIFF_LINES], len(lines[_DIFF_LINES:]))


def render(app: App, contents: Contents) -> str:
    style = resources.files(__package__).joinpath("templates/page.css").read_text("utf-8")
    page = _templates(app).get_template("page.html")
    return page.render(
        vars(contents),
        headline=contents.headline,
        audit_summary=summary,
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


def _shown(text: str) -> str:
    """Redact a text for the page. Do it before cutting: half a secret is not recognised."""
    return visible(redact(text))


def _around_code(text: str) -> list[str]:
    """Split a text into prose and `code` alternately, starting with prose."""
    return _CODE.split(_shown(text))


def _language(text: str) -> str | None:
    """Name the language, or a browser may draw Chinese with Japanese glyphs."""
    if _KANA.search(text):
        return "ja"
    return "zh" if _HAN.search(text) else None


def _day(time: datetime | str) -> str:
    local = (datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone()
    return f"{local.day} {local:%b %Y}"


def _diff_line(line: str) -> DiffLine:
    if hunk := _HUNK.match(line):
        return DiffLine("place", f"from line {hunk[1]}")
    text = line[1:] if len(line) <= _DIFF_LINE_CHARS else f"{line[1:_DIFF_LINE_CHARS]}…"
    return DiffLine(_KINDS.get(line[:1], "same"), text)


def _templates(app: App) -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_printed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        marks=_marks,
        most_marks=_MARKS,
        score_line=_score_line,
        enough=ENOUGH_CONVERSATIONS,
        read_diff=read_diff,
    )
    templates.filters.update(
        around_code=_around_code,
        counted=counted,
        day=_day,
        excerpt=lambda words, limit: excerpt(_shown(words), limit),
        language=_language,
        score=lambda value: f"{value:.2f}",
        short=app.short,
        thousands=lambda number: f"{number:,}",
    )
    return templates


def _printed(value: object) -> object:
    """Every value that a template prints comes through here, so none can skip redaction."""
    return value if isinstance(value, Markup | int | float) else _shown(str(value))


def _marks(side: Side, *, repeated: bool) -> str:
    """Draw the latest conversations as an SVG path: a stroke for a correction, or else a dot."""
    shape = "2v12" if repeated else "8h0"
    return "".join(
        f"M{_MARK_PITCH * position + 2} {shape}"
        for position, conversation in enumerate(side.conversations[-_MARKS:])
        if conversation.repeated is repeated
    )


def _score_line(scores: Iterable[float]) -> list[str]:
    """Plot scores on a scale fixed at 0 to 1, so that a wobble does not look like a leap."""
    latest = list(scores)[-_POINTS:]
    step = _LINE_WIDTH / max(1, len(latest) - 1)
    return [
        f"{_LINE_WIDTH - step * (len(latest) - position):.0f},{_LINE_HEIGHT * (1 - score):.1f}"
        for position, score in enumerate(latest, 1)
    ]
