"""The words that a person typed, out of Hermes's user and tool rows."""

import re
from contextlib import suppress
from pathlib import Path

from lessond.agents.fields import mapping, parse, string, text_of, without_injected
from lessond.errors import InputError
from lessond.text.files import read_text

SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
STEERING = "[OUT-OF-BAND USER MESSAGE"
DENIAL = "Reason given by the user:"

_STRUCTURED = "\0json:"
_GENERATED = re.compile(
    r"\[(?:System:|SYSTEM:|IMPORTANT:|CONTEXT COMPACTION|CONTEXT SUMMARY\]|ASYNC DELEGATION"
    r"|PRIOR CONTEXT|Your active task list|Continuing toward |The work looks complete"
    r"|Background process |Session was just handed off|Delivered from )"
    r"|Continue from the compressed conversation context"
    r"|You've reached the maximum number of tool-calling iterations"
    r"|You just executed tool calls but returned an empty response"
    r"|Review the conversation above and (?:consider|update)"
    r"|\(The user sent a message with no text content\)|\[The user shared a location"
    r"|\[Content of [^\n]*\]:\n|\[Recent channel messages\]|\[/[a-z-]+\] "
)
_NOTE = re.compile(
    r"\[(?:System note:|Note: model was|Replying to|The user (?:sent|attached)|Triggering message"
    r"|If you need a closer look|voice message could not|Voice (?:input|channel now)"
    r"|User (?:attached|sent) )"
)
# These quote text that may hold any bracket, so they are known by how they end.
_QUOTING_NOTE = re.compile(
    r'\[Replying to[^"\n]*".{0,500}"\]\n\n'
    r"|\[The user \w+ an image.*?\]\n(?=\[If you need a closer look)",
    re.DOTALL,
)
_ATTACHMENT = re.compile(r"\[Content of [^\n]*\]:\n")
_SAVED_AT = re.compile(r"is also saved at: ([^\n]*)\]$", re.MULTILINE)
# A text file ends with a line break, and a blank line is put between it and the caption.
_CAPTION = re.compile(r"\n\n\n((?!def |class |func )[^\s#][^\n]{0,1023})\Z")
_ATTACHMENT_BYTES = 1 << 20
_LEARN = re.compile(
    r"\[/learn\] .*?\nTHE REQUEST:\n(?!the workflow we just went through)(.*)"
    r"\n\nThe request is open-ended",
    re.DOTALL,
)
_NEW_MESSAGE = "\n[New message]\n"
_SENDER = re.compile(r"\[[^\]\n]{1,64}\] ")
_APPENDED = re.compile(
    r"\n+(?:\[Runtime note:|--- (?:Attached Context|Context Warnings) ---|<memory-context>"
    r"|\[Your active task list).*",
    re.DOTALL,
)
_SKILL = re.compile(r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"]+)" skill( bundle)?')
_STEERED = re.compile(
    r"^\[OUT-OF-BAND USER MESSAGE[^\]]*\](.*?)\[/OUT-OF-BAND USER MESSAGE\]\s*", re.DOTALL | re.M
)
_REASON = re.compile(rf'{DENIAL} (?:"(.*)"|(.*?)(?: Do NOT |$))', re.DOTALL)


def decoded(content: object) -> str:
    if isinstance(content, bytes):
        content = content.decode(errors="replace")
    if isinstance(content, str) and content.startswith(_STRUCTURED):
        content = parse(content.removeprefix(_STRUCTURED))
    return text_of(content)


def in_user_row(text: str, *, from_chat: bool) -> tuple[str, str]:
    """The skill that the row invokes, if any, and what was typed."""
    row, text, skill = text, text.strip(), ""
    while _NOTE.match(text):
        text = text[_end_of_note(text) :].lstrip()
    if text.startswith("[Recent channel messages]"):
        text = text.rpartition(_NEW_MESSAGE)[2]
    if invoked := _SKILL.match(text):
        skill, text = invoked[1], _skill_instruction(text, bundle=bool(invoked[2]))
    elif request := _LEARN.match(text):
        text = request[1]
    elif text.startswith(STEERING):
        text = "\n".join(_steering(text))
    if from_chat and not _GENERATED.match(text) and (sender := _SENDER.match(text)):
        text = text[sender.end() :]
    if has_attachment(text):
        text = _caption(row)
    text = without_injected(_APPENDED.sub("", text))
    return skill, "" if _GENERATED.match(text) else text


def has_attachment(text: str) -> bool:
    return "[Content of " in text and bool(
        re.search(rf"(?:^|\] ){_ATTACHMENT.pattern}", text, re.M)
    )


def was_refused(result: str) -> bool:
    """Whether a tool's result says that an approval, a deny rule or a hook stopped the call."""
    fields = mapping(parse(_STEERED.sub("", result)))
    return (
        fields.get("status") in ("blocked", "pending_approval")
        or string(fields.get("error") or result).startswith("BLOCKED")
        or fields.keys() == {"error"}
    )


def in_tool_row(text: str) -> list[str]:
    """Why the user refused the call, and what they typed while it ran."""
    if STEERING not in text and DENIAL not in text:
        return []
    result = _STEERED.sub("", text)
    fields = parse(result)
    outcomes = fields.values() if isinstance(fields, dict) else [result]
    # A page or file that the tool fetched may hold the same words, but does not open with them.
    refusals = [o for o in outcomes if isinstance(o, str) and o.startswith("BLOCKED:")]
    reasons = [found[1] or found[2] for found in map(_REASON.search, refusals[:1]) if found]
    return [words for words in (*reasons, *_steering(text)) if words]


def _caption(row: str) -> str:
    """What was typed with a text file, whose content Hermes runs into the message."""
    notes, *files = _ATTACHMENT.split(row)
    last = files[-1] if files else ""
    # Hermes keeps the files for a day, and while it does they show exactly where they end.
    for path in _SAVED_AT.findall(notes):
        with suppress(InputError, ValueError):
            content = read_text(Path(path), _ATTACHMENT_BYTES).rstrip()
            if content and last.startswith(content):
                return last.removeprefix(content).strip()
    caption = _CAPTION.search(last)
    return caption[1] if caption else ""


def _end_of_note(text: str) -> int:
    if note := _QUOTING_NOTE.match(text):
        return note.end()
    depth = 0
    for bracket in re.finditer(r"[\[\]]", text):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            return bracket.end()
    return text.rfind("]") + 1 or len(text)


def _steering(text: str) -> list[str]:
    """Hermes appends steering to a result. Markers further up are part of the tool's output."""
    messages: list[str] = []
    end = len(text)
    for block in reversed(list(_STEERED.finditer(text))):
        if block.end() != end:
            break
        messages.insert(0, block[1].strip())
        end = block.start()
    return messages


def _skill_instruction(text: str, *, bundle: bool) -> str:
    if bundle:
        return text.partition("\nUser instruction: ")[2].partition("\n\n[Loaded as part of the ")[0]
    _, marker, instruction = text.rpartition("alongside the skill invocation: ")
    return instruction if marker else ""
