"""Making a person's words safe to show, and to put in an instruction file."""

import re
from collections.abc import Mapping
from typing import Any

from lessond.errors import InputError

Json = dict[str, Any]  # a result as `--json` prints it and the Python API returns it

MAX_RULE_CHARS = 500

# Controls, spaces of no width, direction overrides, lone surrogates and invisible tag characters.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2060-\u2064\ufeff\u202a-\u202e\u2066-\u2069"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_TERMINAL_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_CODE_OR_IMPORT = re.compile(
    r"""
    (?<!`)(?P<fence>`++).+?(?<!`)(?P=fence)(?!`)
  | (?<!\S)(?P<opening>[(\[*_~]*+)(?P<mention>@[\w~./][^\s`，。、；：！？（）]*+)
    """,
    re.VERBOSE,
)
_OUR_COMMENT = re.compile(r"<(?=!-- lessond:)")


def visible(text: str) -> str:
    """The text with control and invisible characters shown as escapes."""
    lines = text.replace("\r\n", "\n")
    return _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), lines)


def excerpt(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_rule(text: str) -> str:
    """The words on one line, with any @path set off as code, since agents import a bare one.

    Text that matters only in some instruction files is escaped when the line is written.
    """
    from lessond.text.redaction import redact  # here, so that `status` starts quickly

    line = " ".join(_UNSEEN.sub("", " ".join(_TERMINAL_ESCAPE.sub("", text).split())).split())
    line = _OUR_COMMENT.sub("&lt;", line)
    # Redaction can take away a backtick, and new backticks can give away a secret.
    while (safer := _without_imports(redact(line))) != line:
        line = safer
    return line


def typed_rule(text: str) -> str:
    """A rule in the user's own wording. One that is too long is refused rather than cut."""
    if len(text) > MAX_RULE_CHARS:
        raise InputError(f"A rule holds at most {MAX_RULE_CHARS} characters. Shorten it.")
    if not (rule := as_rule(text)):
        raise InputError("The wording is empty. Give the rule as one sentence.")
    return rule


def estimate_tokens(text: str) -> int:
    """About four ASCII characters make a token; any other character is one."""
    narrow = len(text.encode("ascii", "ignore"))
    return -(-narrow // 4) + len(text) - narrow


def _without_imports(line: str) -> str:
    has_stray_backtick = "`" in _CODE_OR_IMPORT.sub("", line)

    def set_off(found: re.Match[str]) -> str:
        if not (mention := found["mention"]):
            return found[0]
        if has_stray_backtick or line.startswith("`", found.end()):
            return f"{found['opening']}\\{mention}"  # new backticks would pair with those
        path = _without_punctuation(mention, found["opening"])
        return f"{found['opening']}`{path}`{mention[len(path) :]}"

    return _CODE_OR_IMPORT.sub(set_off, line)


def _without_punctuation(mention: str, opening: str) -> str:
    """The path without the punctuation, emphasis marks or brackets that follow it."""
    path = mention.partition("](")[0].rstrip(".,;:!?")
    if "*" in opening or "/*" not in path:
        path = path.rstrip("*")
    path = path.rstrip("~_" if "_" in opening else "~")
    for pair in ("()", "[]", '""'):
        if not path.rstrip(pair[1]).count(pair[0]):
            path = path.rstrip(pair[1])
    return path.rstrip(".,;:!?")


def by_reason(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {reason.replace('_', ' ')}" for reason, n in sorted(counts.items()))
