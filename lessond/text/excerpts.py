"""How much of a message is kept, sent and quoted: its writer's words, and little of any paste."""

import re
from itertools import groupby

from lessond.text.display import excerpt
from lessond.text.prose import is_pasted, own_sentences
from lessond.text.words import words

LONGEST_QUOTE = 300
CUT = "[…]"

_OURS = re.compile(
    r"<lessond-(?:context|rules)>.*?(?:</lessond-(?:context|rules)>|\Z)"
    r"|<!-- lessond:begin.*?(?:<!-- lessond:end -->|(?!.*<!-- lessond:end)(?=\n\s*\n)|\Z)"
    # Copied from a rendered page or an agent's reply, a list has lost its marks.
    r"|(?:Rules that the user has approved|What the user has approved or asked to be remembered):"
    r"[^\n]*\n\s*[^\n]*(?:\n[^\n\w]*(?:\d+\W+)?[-*•+] [^\n]*|\n[^\n]*[.。](?=\n|\Z))*"
    r"|lessond stopped this, because it breaks a rule.*?(?:a terminal of their own\.|\n\s*\n|\Z)"
    r"|^[^\n]*<!-- lessond:[0-9a-f]{6} -->[^\n\w]*(?:escaped -->)?",
    re.DOTALL | re.MULTILINE,
)
# Lines that only our commands and cards have. From the first to the last is taken for one paste.
_PRINTED = re.compile(
    r"""^(?: \#\d+\W+(?:(?:New\ rule|Reversal|Replace\ a\ rule\ of\ your\ own),\ said\ \d
                      | (?:Reword\ or\ r|R)etire\ a\ (?:rule|guard)
                      | (?:Guard|Reminder)\ for\ a\ rule)
           | (?:Approved|Rejected)\ \#\d+:\  | Pattern\ \d+:\ \w+,\ (?:global|project|skill)
           | (?:ID\ +Kind\ +Proposal | Pattern\ +Stage\ +Scope | Sighting\ +When | When\ +Became)\b
           | In\ [\d,]+\ messages?\ of\ yours,\ this
           | \ +\d+\ conversations?;\ (?:lessond|not\ prop)
           | (?:Always|Only\ here|Replace):\ lessond\ approve | This\ is\ pattern\ \d+:\ lessond
           | \d{4}-\d\d-\d\d[,\ ][\d:\ ]*[\w-]+:\s“ )""",
    re.MULTILINE | re.VERBOSE,
)
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_NESTED_ITEM = re.compile(r"\s+(?:[-*•]|\d{1,2}[.)])\s+\w")
_PASTE_KEPT = 200  # enough to tell what kind of thing it was
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")


def without_our_text(message: str) -> str:
    """A message without any briefing, delivered rules, card or output that was pasted into it."""
    if "  " in message or "lessond" in message or "#" in message:
        printed = list(_PRINTED.finditer(message))
        if printed:
            end = _BLANK_LINE.search(message, printed[-1].end())
            message = message[: printed[0].start()] + (message[end.start() :] if end else "")
    return _OURS.sub("", message) if "lessond" in message or "has approved" in message else message


def trimmed(text: str, paste_kept: int = _PASTE_KEPT) -> str:
    """The message without lessond's own text, and with only the first lines of each paste."""
    text = without_our_text(text)
    if len(text) <= paste_kept:
        return text

    def opening(paste: str, closing: str = "") -> str:
        if len(paste) <= paste_kept:
            return paste
        whole_lines = paste[: paste.rfind("\n", 0, paste_kept) + 1]
        # A fence that has lost its opening line must lose its closing one too.
        return f"{whole_lines}{CUT}{closing if whole_lines else ''}"

    text = _FENCED.sub(lambda block: opening(block[0], "\n```"), text)
    runs = groupby(text.split("\n"), _is_of_a_paste)
    return "\n".join(opening("\n".join(run)) if pasted else "\n".join(run) for pasted, run in runs)


def both_ends(text: str, limit: int) -> str:
    """A long text without its middle, since people write before or after what they paste."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n{CUT}\n{text[-half:]}"


def quote_around(text: str, claimed: str) -> str | None:
    """The sentence in which the writer used these words. None if they did not, or only pasted them.

    Case and spacing may differ, since a model does not copy them reliably.
    """
    letters = "".join(claimed.split())[:LONGEST_QUOTE]
    if len(letters) < 2:
        return None
    typed = trimmed(text, paste_kept=0)
    spelling = r"\s*".join("['’]" if c in "'’" else re.escape(c) for c in letters)
    found = re.search(spelling, typed, re.IGNORECASE)
    if found is None:
        return None
    if len(typed) <= LONGEST_QUOTE // 2:
        return " ".join(typed.split())
    start = max((end.end() for end in _SENTENCE_END.finditer(typed, 0, found.start())), default=0)
    closing = _SENTENCE_END.search(typed, found.end() - 1)
    sentence = typed[start : closing.end() if closing else None]
    return excerpt(sentence if len(sentence) <= LONGEST_QUOTE else found[0], LONGEST_QUOTE)


def quote_for(text: str, rule: str) -> str:
    """The sentences of a message that are most like a rule, for when no quote came with it."""
    if len(text) <= LONGEST_QUOTE // 2:
        return " ".join(text.split())
    wanted = words(rule)
    shared = {s.text.strip(): len(wanted & words(s.text)) for s in own_sentences(text)}
    most = max(shared.values(), default=0)
    alike = [sentence for sentence, count in shared.items() if 2 * count > most]
    return excerpt(" ".join(alike or list(shared)[:1]), LONGEST_QUOTE)


def _is_of_a_paste(line: str) -> bool:
    return bool(line) and is_pasted(line.lstrip() if _NESTED_ITEM.match(line) else line)
