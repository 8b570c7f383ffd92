"""What an agent is told at the start of a session, marked so that it is known if it comes back."""

import re
from collections.abc import Iterable

from lessond.learning.display import as_rule, estimate_tokens, excerpt

_OPENING = "<lessond-context>\nWhat the user has approved or asked to be remembered:\n"
_CLOSING = "</lessond-context>\n"
_MORE = "There is more: `lessond memory search QUERY`.\n"
_LONGEST_LINE = 600
_MISFITS = 20  # after so many lines that do not fit, the budget counts as full
_OURS = re.compile(
    r"<lessond-context>.*?(?:</lessond-context>|\Z)"
    r"|<!-- lessond:begin.*?(?:<!-- lessond:end -->|(?!.*<!-- lessond:end)(?=\n\s*\n)|\Z)"
    # Copied from a rendered page or an agent's reply, a list has lost its marks.
    r"|(?:Rules that the user has approved|What the user has approved or asked to be remembered):"
    r"[^\n]*\n\s*[^\n]*(?:\n[^\n\w]*(?:\d+\W+)?[-*•+] [^\n]*|\n[^\n]*[.。](?=\n|\Z))*"
    r"|^[^\n]*<!-- lessond:[0-9a-f]{6} -->[^\n\w]*(?:escaped -->)?",
    re.DOTALL | re.MULTILINE,
)
# Lines that only our commands and cards have. From the first to the last is taken for one paste.
_PRINTED = re.compile(
    r"""^(?: \#\d+\W+(?:(?:New\ rule|Reversal|Replace\ a\ rule\ of\ your\ own),\ said\ \d
                      | (?:Reword\ or\ r|R)etire\ a\ rule)
           | (?:Approved|Rejected)\ \#\d+:\  | Pattern\ \d+:\ \w+,\ (?:global|project|skill)
           | (?:ID\ +Kind\ +Proposal | Pattern\ +Stage\ +Scope | Sighting\ +When | When\ +Became)\b
           | In\ [\d,]+\ messages?\ of\ yours,\ this
           | \ +\d+\ conversations?;\ (?:lessond|not\ prop)
           | (?:Always|Only\ here|Replace):\ lessond\ approve | This\ is\ pattern\ \d+:\ lessond
           | \d{4}-\d\d-\d\d[,\ ][\d:\ ]*[\w-]+:\s“ )""",
    re.MULTILINE | re.VERBOSE,
)
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")


def briefing(entries: Iterable[str], budget: int) -> str:
    """As many entries as fit, the first first. Reads no more of them than it has to."""
    room = budget - estimate_tokens(_OPENING + _MORE + _CLOSING)
    lines, misfits = [], 0
    for entry in entries:
        line = f"- {excerpt(as_rule(entry), _LONGEST_LINE)}\n".replace("</lessond", "&lt;/lessond")
        if (cost := estimate_tokens(line)) <= room:
            lines.append(line)
            room -= cost
        elif (misfits := misfits + 1) == _MISFITS:
            break
    return "".join([_OPENING, *lines, _MORE if misfits else "", _CLOSING]) if lines else ""


def without_our_text(message: str) -> str:
    """A message without any briefing, delivered rules, card or output that was pasted into it."""
    if "  " in message or "lessond" in message or "#" in message:
        printed = list(_PRINTED.finditer(message))
        if printed:
            end = _BLANK_LINE.search(message, printed[-1].end())
            message = message[: printed[0].start()] + (message[end.start() :] if end else "")
    return _OURS.sub("", message) if "lessond" in message or "has approved" in message else message
