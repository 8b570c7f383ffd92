"""Read the rules in the user's own instruction files, and find the one that a pattern repeats."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from lessond.agents.agent import Env, expand
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery.block import block_of
from lessond.errors import InputError
from lessond.lessons import sightings
from lessond.lessons.patterns import OwnLine, Pattern, PatternVerdict
from lessond.store import journal
from lessond.store.database import ReadTx
from lessond.text.clauses import clauses_of
from lessond.text.cues import cues_in
from lessond.text.files import read_text, signature
from lessond.text.markdown import block_tokens
from lessond.text.prose import Sentence
from lessond.text.redaction import redact
from lessond.text.similarity import Relation, compare, key_terms
from lessond.text.stance import parts_of

_MAX_BYTES = 1 << 20
_IMPORT_DEPTH = 4  # as far as Claude Code follows them
_LONGEST = 400
_LONGEST_COMMANDS = 160  # a longer block of code is an example, not an order
_IMPORT = re.compile(r"(?<!\S)@([\w~./-]+\.mdc?)\b")
_FRONTMATTER = re.compile(r"---\r?\n.*?\n---\r?\n", re.DOTALL)
_SENTENCE = re.compile(r"\S.*?(?:(?<!e\.g)(?<!i\.e)[.!?](?=\s)|[。！？]|\Z)", re.DOTALL)
_JOINT = re.compile(r"[,;]\s+and\s+|;\s+|[，；]")
_CELL = re.compile(r"\s*((?:\\\||[^|\s])(?:(?:\\\||[^|])*[^|\s])?)")
_BARE_BAN = re.compile(r"never|do not|don['’]t|不要|禁止", re.IGNORECASE)
_MARKER = re.compile(r"[\s>]*(?:(?:[-*+•]|\d+[.)])\s+)*")

_PROJECTS_SEARCHED = 5
_SIGHTINGS_WEIGHED = 20


@dataclass(frozen=True)
class OwnRule:
    """One sentence of an instruction file that the user wrote."""

    path: str
    line: int
    text: str  # on one line, and redacted
    project: str | None  # None for a file that holds everywhere
    span: "Span | None" = field(default=None, compare=False)


@dataclass(frozen=True)
class Span:
    """Where a sentence stands in the text of its file."""

    start: int
    end: int
    text: str
    under: str = ""  # its heading, and the words that lead into its list
    means: str = ""  # the rule in full, if part of its meaning lies around it


def own_rules(env: Env, project: str | None) -> list[OwnRule]:
    """List the rules that hold in a project, its own first, or with None only the global ones."""
    everywhere = _files(env, None)
    is_here = project and Path(project).is_absolute() and os.path.isdir(project)
    here = _files(env, Path(project)) if project and is_here else {}
    places = {**dict.fromkeys(here, project), **dict.fromkeys(everywhere)}
    return [
        rule
        for path, place in places.items()
        for rule in _rules_in(path, signature(Path(path)), place)
    ]


def unreadable(env: Env, project: str | None) -> Iterator[str]:
    """Say why each of a project's instruction files, or each global one, cannot be read."""
    for path in _files(env, Path(project) if project else None):
        try:
            read_text(Path(path), _MAX_BYTES)
        except InputError as error:
            yield str(error)


def sentences_in(text: str) -> Iterator[Span]:
    """Yield the sentences that mean what they say, so that another can take their place."""
    return (span for span in _statements_in(text) if not span.means)


def _statements_in(text: str) -> Iterator[Span]:
    """Yield sentences, table rows and short commands, but not headings or our block."""
    text = re.sub(r"\r(?!\n)", "\n", text)
    front = _FRONTMATTER.match(text)
    for hidden in filter(None, (front and front[0], block_of(text))):
        text = text.replace(hidden, re.sub(r"[^\n]", " ", hidden), 1)
    starts = [0, *(newline.end() for newline in re.finditer("\n", text)), len(text)]
    heading = lead_in = columns = ""
    for token, then in pairwise([*block_tokens(text.replace("\r", " ")), None]):
        if not (token and token.map):
            continue
        first, last = token.map
        whole = Span(starts[first], starts[last], _tidy(text[starts[first] : starts[last]]))
        content, under = then.content if then else "", " > ".join(filter(None, (heading, lead_in)))
        if token.type == "heading_open":
            heading, lead_in = _tidy(content), ""
        elif token.type == "thead_open":
            columns = whole.text
        elif token.type == "tr_open" and whole.text != columns and len(whole.text) <= _LONGEST:
            names, cells = (_CELL.findall(row) for row in (columns, whole.text))
            means = "; ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=False))
            yield replace(whole, under=under, means=means or whole.text)
        elif token.type == "fence" and under and 0 < len(token.content) <= _LONGEST_COMMANDS:
            commands = ", ".join(f"`{line}`" for line in token.content.split("\n") if line.strip())
            means = _tidy(f"{(lead_in or heading).rstrip(':：*')}: {commands}")
            yield replace(whole, under=heading, means=means)
        elif token.type == "paragraph_open":
            ban = next(filter(_forbids, (lead_in, heading)), "") if token.level else ""
            # People often write a rule to a line with no bullet, which Markdown runs together.
            breaks = [n for n in range(first + 1, last) if _opens_a_sentence(text, starts[n])]
            for opening, closing in zip([first, *breaks], [*breaks, last], strict=True):
                for span in _sentences_between(text, starts[opening], starts[closing]):
                    # Under "Never do these", an item means the opposite of what it says.
                    means = _barred(ban, span.text) if ban and not _forbids(span.text) else ""
                    yield replace(span, under=under if token.level else heading, means=means)
            if not token.level:
                lead_in = _tidy(content) if content.rstrip("*").endswith((":", "：")) else ""


def _barred(ban: str, item: str) -> str:
    words = re.sub(r"^\W+|\W+$", "", ban)
    return f"{words} {item}" if _BARE_BAN.fullmatch(words) else f"{words}: {item}"


def _tidy(text: str) -> str:
    return redact(" ".join(text.encode(errors="replace").decode().split()))


def line_for(rule: OwnRule, relation: Relation) -> OwnLine:
    return OwnLine(rule.path, rule.text, rule.project, relation)


def still_stands(app: App, tx: ReadTx, line: OwnLine) -> bool:
    """Whether the line is still in its file. It counts as there while we are writing that file."""
    found = {(rule.path, rule.text) for rule in own_rules(app.env, line.project)}
    return (line.path, line.text) in found or journal.is_planned(tx, Path(line.path))


def own_line_of(app: App, tx: ReadTx, pattern: Pattern) -> OwnLine | None:
    """Find the sentence that already says what a pattern does, or that it would replace."""
    projects = sightings.projects(tx, pattern.id)
    linked = pattern.own_line
    found = [linked] if linked and still_stands(app, tx, linked) else []
    found = [line for line in found if line.relation is Relation.SAME or _can_go(app.env, line)]
    for project in projects[:_PROJECTS_SEARCHED]:
        related = _related_to(pattern.rule, own_rules(app.env, project))
        # A model that has seen these sentences is the better judge of a contradiction.
        if related and (related[1] is Relation.SAME or pattern.verdict is not PatternVerdict.HABIT):
            found.append(line_for(*related))
    return next((line for line in found if _bears_on(tx, line, pattern, projects)), None)


def _can_go(env: Env, line: OwnLine) -> bool:
    rules = (rule for rule in own_rules(env, line.project) if rule.text == line.text)
    return not any(rule.span and rule.span.means for rule in rules)


def _related_to(rule: str, among: list[OwnRule]) -> tuple[OwnRule, Relation] | None:
    """Find the sentence that already says this rule, or else one that says the opposite."""
    terms = key_terms(rule)
    plain = (own for own in among if not (own.span and own.span.means))  # only a model reads those
    near = [own for own in plain if not terms.isdisjoint(key_terms(own.text))]
    found = [(own, compare(rule, own.text)) for own in near]
    for wanted in (Relation.SAME, Relation.OPPOSITE):
        for own, relation in found:
            if relation is wanted:
                return own, relation
    return None


def _forbids(text: str) -> bool:
    return any(family == "against" for family, _ in parts_of(text))


def _opens_a_sentence(text: str, at: int) -> bool:
    if text[at] in "-*•":  # a bullet that Markdown does not know, or one before a no-break space
        return text[at + 1 : at + 2].isspace()
    return text[at].isalpha() and not text[at].islower() and text[at - 2 : at - 1] != ","


def _sentences_between(text: str, start: int, end: int) -> Iterator[Span]:
    marker = _MARKER.match(text, start)
    for found in _SENTENCE.finditer(text, marker.end() if marker else start, end):
        sentence = found[0].rstrip()
        if len(sentence) <= _LONGEST and not sentence.endswith((":", "：", ":**")):
            for part_start, part_end in _orders_in(sentence):
                at = found.start()
                yield Span(at + part_start, at + part_end, _tidy(sentence[part_start:part_end]))


def _orders_in(sentence: str) -> Iterator[tuple[int, int]]:
    """Split "Use tabs, and never commit to main" in two, so that one half can be replaced."""
    start = 0
    for joint in _JOINT.finditer(Sentence.of(sentence).unquoted):
        parts = sentence[start : joint.start()], sentence[joint.end() :]
        before, after = map(key_terms, parts)
        openings = (next(clauses_of(Sentence.of(part)), None) for part in parts)
        is_new = len(after) > 1 and before and before.isdisjoint(after)
        if is_new and all(clause and clause.instructs for clause in openings):
            yield start, joint.start()
            start = joint.end()
    yield start, len(sentence)


def _files(env: Env, project: Path | None) -> dict[str, None]:
    """List the instruction files that exist, and those that they import, by their real paths."""
    found: dict[str, None] = {}
    paths = [path for agent in AGENTS.values() for path in agent.instruction_files(env, project)]
    for _ in range(_IMPORT_DEPTH + 1):
        real = dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isfile(path))
        new = [path for path in real if path not in found]
        found |= real
        paths = [
            Path(path).parent / expand(name, env)
            for path in new
            for name in _imports_in(path, signature(Path(path)))
        ]
    return found


@lru_cache(maxsize=256)
def _imports_in(path: str, version: str | None) -> list[str]:
    return _IMPORT.findall(_text(path))


@lru_cache(maxsize=256)
def _rules_in(path: str, version: str | None, project: str | None) -> list[OwnRule]:
    text = _text(path)
    return [
        OwnRule(path, text.count("\n", 0, span.start) + 1, span.means or span.text, project, span)
        for span in _statements_in(text)
    ]


def _text(path: str) -> str:
    # A file that cannot be read holds no rule that we know of, and must not stop the learning.
    with suppress(InputError):
        return read_text(Path(path), _MAX_BYTES)
    return ""


def _bears_on(tx: ReadTx, line: OwnLine, pattern: Pattern, projects: list[str | None]) -> bool:
    if line.relation is Relation.SAME:
        return line.project is None or projects == [line.project]
    # An undo could not bring back a secret, and "in this project" only asks for an exception.
    seen = sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values()
    is_an_exception = all("project" in cues_in(sighting.source.text) for sighting in seen)
    return "[redacted" not in line.text and not (line.project is None and is_an_exception)
