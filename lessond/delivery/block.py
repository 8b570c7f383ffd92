"""The marked block in which approved rules live, in a SKILL.md or an instruction file.

Every edit touches one line, or adds or removes the whole block, so the rest of the file and
whatever the user has done to the other lines stay byte for byte.
"""

import re
from dataclasses import dataclass

from lessond.errors import LessondError

_BEGIN = "<!-- lessond:begin (edit or delete any line; lessond leaves it so) -->"
_HEADING = "Rules that the user has approved:"
_END = "<!-- lessond:end -->"
_ESCAPED = "<!-- escaped -->"

_MARKER = re.compile(r"^[ \t]*<!-- lessond:(begin|end)\b[^\n]*?-->[ \t]*(?:\r?\n|\Z)", re.M)
# A formatter may wrap a bullet, so one runs on until the next bullet, blank line or tag.
_RULE = re.compile(
    r"^[ \t]*(?:[-*+] +(?P<item>(?:(?!<!-- lessond:|\n[ \t]*(?:[-*+] |\r?\n))[\s\S])*)"
    r"|(?P<line>[^\n]*?))<!-- lessond:(?P<tag>[0-9a-f]{6}) -->(?P<rest>[^\r\n]*)\r?\n",
    re.M,
)
# In a skill, Claude Code attaches @path, runs !`command` and ```!, and fills in $1 and $ARGUMENTS.
# It does so even inside code, so only a backslash stops it.
_LIVE_IN_A_SKILL = re.compile(
    r"(?:(?<![^\s。、？！])(?=\\*+(?:@\S|!`))|(?<=```)(?=\\*+!)"
    r"|(?<!\\)(?=\\*+\$(?:ARGUMENTS|[0-9]+(?![A-Za-z0-9_]))))(\\*+)"
)
_FRONTMATTER = re.compile(r"\s*---[ \t]*\r?\n.*?^---[ \t]*(?:\r?\n|\Z)", re.S | re.M)
# Nothing, or just the frontmatter that has an editor load a file of ours.
_BARE = re.compile(r"(?:---\r?\n(?:alwaysApply|applyTo): .*\n---)?")


class BrokenBlockError(LessondError):
    def __init__(self) -> None:
        super().__init__(
            "its lessond:begin and lessond:end lines do not form one pair, so nothing was "
            "written. Restore the missing line, or delete the block"
        )


@dataclass(frozen=True)
class _Parts:
    above: str
    begin: str
    body: str
    end: str
    below: str

    def with_body(self, body: str) -> str:
        return self.above + self.begin + body + self.end + self.below

    def outside(self) -> str:
        if self.end.endswith("\n"):
            return self.above + self.below
        # The file had no final line end, so the one above the block is ours.
        return self.above.removesuffix("\r\n" if self.begin.endswith("\r\n") else "\n")


def rules_in(text: str) -> dict[str, str]:
    """Each rule as it now reads, by its tag."""
    parts = _split(text)
    lines = _RULE.finditer(parts.body if parts else "")
    return {found["tag"]: _wording(found) for found in lines}


def with_rule(text: str, tag: str, rule: str, *, near_top: bool = False) -> str:
    """Add a rule's line. `near_top` is for a skill, which is also read in a way of its own."""
    newline = _newline_of(text)
    line = _line(tag, rule, in_skill=near_top) + newline
    if parts := _split(text):
        return text if tag in rules_in(text) else parts.with_body(parts.body + line)
    return with_block(text, f"{_BEGIN}{newline}{_HEADING}{newline}{line}{_END}", near_top=near_top)


def with_block(text: str, block: str, *, near_top: bool) -> str:
    """Put a block in a text that has none: just below its frontmatter, or else at its end."""
    if not block:
        return text
    position = len(text)
    if near_top:
        frontmatter = _FRONTMATTER.match(text)
        position = frontmatter.end() if frontmatter else 0
    above, below, block = text[:position], text[position:], block.rstrip("\r\n")
    if above and not above.endswith("\n"):
        return above + _newline_of(text) + block
    return above + block + _newline_of(text) + below


def without_rule(text: str, tag: str) -> str:
    parts = _split(text)
    if parts is None or tag not in rules_in(text):
        return text
    body = _RULE.sub(lambda line: "" if line["tag"] == tag else line[0], parts.body)
    return parts.outside() if body.strip() in ("", _HEADING) else parts.with_body(body)


def block_of(text: str) -> str:
    """The block with its markers, or "" where there is no whole one."""
    parts = _split_if_whole(text)
    return parts.begin + parts.body + parts.end if parts else ""


def without_block(text: str) -> str:
    parts = _split_if_whole(text)
    return parts.outside() if parts else text


def is_only_rules(text: str) -> bool:
    return bool(text and _BARE.fullmatch(without_block(text).strip()))


def _line(tag: str, rule: str, *, in_skill: bool) -> str:
    written = _LIVE_IN_A_SKILL.sub(r"\1\1\\", rule) if in_skill else rule
    # Four more spaces make the item a code block, where nothing is imported and no comment hides.
    # Backticks are not enough: in a plain item, Claude Code imports from between them.
    indent = " " * 4 if "@" in rule or "<!--" in rule else ""
    return f"- {indent}{written} <!-- lessond:{tag} -->{_ESCAPED if written != rule else ''}"


def _wording(line: re.Match[str]) -> str:
    rest = line["rest"].replace(_ESCAPED, "")
    rule = " ".join(f"{line['item'] or line['line'] or ''} {rest}".split())
    if rest == line["rest"]:
        return rule
    return _LIVE_IN_A_SKILL.sub(lambda found: found[0][: len(found[0]) // 2], rule)


def _newline_of(text: str) -> str:
    return "\r\n" if "\n" in text and text.partition("\n")[0].endswith("\r") else "\n"


def _split(text: str) -> _Parts | None:
    markers = list(_MARKER.finditer(text)) if "lessond:" in text else []
    if not markers:
        return None
    if [marker[1] for marker in markers] != ["begin", "end"]:
        raise BrokenBlockError
    begin, end = markers
    return _Parts(
        text[: begin.start()], begin[0], text[begin.end() : end.start()], end[0], text[end.end() :]
    )


def _split_if_whole(text: str) -> _Parts | None:
    try:
        return _split(text)
    except BrokenBlockError:
        return None
