"""The commands and edits in the JavaScript through which Codex calls its tools.

Events report what a script did, with its loops and variables worked out. Older rollouts have none,
and a refused command never has one, so the script's own text stands in for what they leave out.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from lessond.agents.actions import Command, Edit, effects_of
from lessond.agents.fields import Record, mapping, parse, string
from lessond.agents.records import LoggedAction
from lessond.hook.calls import added_in_diff, command_line, resolved

_STRING = r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | `(?:[^`\\]|\\.)*+` """
_TOKEN = re.compile(
    rf"""//[^\n]* | (?P<end>\}})
    | (?:["']?\b(?P<key>cmd|command|workdir)["']?\s*:\s*)? (?P<string>{_STRING})""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
REFUSAL = re.compile(
    r"(?:\A|Script error:\s*)(?:Error: )?(?:\w+ failed[^\n]*?)?"
    r"(?:\bRejected\(|(?:exec command|patch) rejected|(?:Command|Tool call) blocked by)"
)


@dataclass
class Script:
    call_id: str
    unreported: list[LoggedAction] = field(default_factory=list)  # found in its text alone
    reported: bool = False  # an event has told of something that it did
    running: bool = True

    def account_for(self, effect: Command | Edit) -> LoggedAction | None:
        """Take the action that an event reports out of those that were only written down."""
        self.reported = True
        found = next((a for a in self.unreported if _subject(a.effect) == _subject(effect)), None)
        if found:
            self.unreported.remove(found)
        return found


def written_in(script: str, cwd: str) -> list[Command | Edit]:
    effects: list[Command | Edit] = []
    arguments: Record = {}
    for token in _TOKEN.finditer(script):
        if token["end"]:
            effects += effects_of("shell", arguments, cwd)
            arguments = {}
        elif token["key"]:
            arguments[token["key"]] = _value(token["string"])
        elif "*** Begin Patch" in (token["string"] or ""):
            effects += effects_of("apply_patch", _value(token["string"]), cwd)
    return effects


def reported_by(event: Record, cwd: str) -> list[Command | Edit]:
    if text := command_line(event.get("command")):
        folder = string(event.get("cwd"))
        if folder.startswith("file://"):
            folder = unquote(folder.removeprefix("file://"))
        return [Command(text, folder or cwd or None)]
    return [
        Edit(resolved(path, cwd), _added(change))
        for path, change in mapping(event.get("changes")).items()
    ]


def is_computed(effect: Command | Edit) -> bool:
    return "${" in _subject(effect)


def _subject(effect: Command | Edit) -> str:
    return effect.text if isinstance(effect, Command) else effect.path


def _added(change: Record) -> str:
    if change.get("type") == "add":
        return string(change.get("content")).removesuffix("\n")
    return added_in_diff(string(change.get("unified_diff")))


def _value(literal: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        code = escape[1]
        return string(parse(f'"\\{code}"')) if len(code) > 1 else _ESCAPED.get(code, code)

    return string(parse(literal)) or _ESCAPE.sub(unescaped, literal[1:-1])
