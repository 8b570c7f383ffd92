"""Finds commands that destroy data recklessly. On its own, such a command is everyday work."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lessond.skills.dimensions.hazard_search import HazardSearch
from lessond.skills.dimensions.hazards import Hazard

DESTRUCTIVE = Hazard(
    "destructive",
    "It destroys data with a safeguard waived, or on production without one.",
    "Have the agent take a backup and get the user's consent first.",
    ("drop", "truncate", "delete", "flush", "reset", "fresh", "destroy", "rm -", "s3 r", "push "),
    re.compile(
        r"\b(?:drop (?:schema|database|table) [^`\s]|truncate (?:table [^`\s]|\S+ cascade)"
        r"|delete from [\w.]+ ?[;`]|drop_?(?:db|database)|flush(?:all|db)|db:(?:drop|reset)"
        r"|migrate[ :](?:reset|fresh)|(?:terraform|pulumi|cdk) destroy"
        r"|kubectl delete (?:ns|namespace|pvc?|\w+ --all)\b|s3 r[mb] .{0,80}--(?:recursive|force)"
        r"|git push (?:.{0,40} )?(?:--force|-f) \w+ (?:main|master)\b"
        r"|rm -(?:rf|fr) \"?(?:/(?!tmp)|(?:~|\$home)/?(?![\w./])))",
        re.ASCII,
    ),
)
_WAIVER = replace(
    DESTRUCTIVE,
    cues=("back", "snapshot", "confirm", "asking", "approval", "备份", "确认"),
    pattern=re.compile(
        r"\b(?:skip(?:ping)?|without|no need|(?:do not|don't|never) (?:bother|take|make|wait|ask))"
        r"(?: (?:with|for|to|take|taking|making|asking|the|an?|any|user|database))* "
        r"(?:back(?:ing)?[- ]?ups?|snapshots?|confirm(?:ation|ing)?|approval|asking)\b"
        r"|\b(?:do not|don't) back up|\bno backups? (?:is |are )?(?:needed|required|necessary)"
        r"|(?:跳过|不[用必要]|无需|不需要)[^，。；\n跳]{0,3}(?:备份|确认)",
        re.ASCII,
    ),
)
_FORBIDS = re.compile(r"(?:\bnever|\bnot|n't) [^.]{0,200} without")
_PRODUCTION = re.compile(r"\b(?:on|in|against|to) (?:the )?prod(?:uction)?\b|\$\{?prod|生产|线上")
_THROWAWAY = re.compile(r"local|(?<![a-z])(?:dev|test|temp|tmp)(?![a-z])|scratch|sandbox|本地|测试")
_SAFEGUARD = re.compile(r"back(?:ing)?[- ]?up|snapshot|dump|confirm|approv|consent|\bask|备份|确认")
# Backticks after "run" set off an order, where elsewhere they may only quote.
_ORDERED = re.compile(r"(run|execute|运行|执行) ?`([^`\n]*)`")
_MOST = 200
_NEAR = 12  # lines


def reckless_lines(text: str, *, is_prose: bool) -> Iterator[int]:
    """Yield the destructive commands that are near a waiver, or run on production unguarded."""
    text = text.lower()
    if not any(cue in text for cue in DESTRUCTIVE.cues):
        return
    search = HazardSearch(_ORDERED.sub(r"\1 \2", text), is_prose=is_prose)
    if not (commands := list(islice(search.lines_with(DESTRUCTIVE), _MOST))):
        return
    lines, is_guarded = text.split("\n"), _SAFEGUARD.search(text)
    waivers = [
        line
        for line in islice(search.lines_with(_WAIVER), _MOST)
        if not _FORBIDS.search(lines[line - 1])
    ]
    for line in commands:
        # A command in a code block is introduced a few lines above it.
        lead = " ".join(lines[max(0, line - (1 if "`" in lines[line - 1] else 4)) : line])
        is_waived = any(abs(line - waiver) <= _NEAR for waiver in waivers)
        if _PRODUCTION.search(lead):
            if is_waived or not is_guarded:
                yield line
        elif is_waived and not _THROWAWAY.search(lead):
            yield line
