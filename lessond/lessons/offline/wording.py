"""Cut a rule out of the sentence that carries it, and word it as an instruction.

The user's own words are kept: only the way that the rule opens is rewritten.
"""

import re
from collections.abc import Callable, Set
from itertools import takewhile
from typing import NamedTuple

from lessond.lessons.lesson import LONGEST_RULE
from lessond.text.clauses import REPLACEMENTS, Clause, clauses_of
from lessond.text.cues import DIRECTS, INSISTS, REACTS, cues_in, lasting_odds
from lessond.text.prose import Sentence
from lessond.text.words import is_unspaced

_PRESENT = {
    **{f"{verb}ed": verb for verb in ("add", "edit", "push", "mock", "touch", "install", "import")},
    **{f"{verb}d": verb for verb in ("use", "change", "create", "delete", "remove", "rename")},
    **{f"{verb}d": verb for verb in ("merge", "hardcode", "ignore", "include", "duplicate")},
    "committed": "commit",
    "left": "leave",
    "made": "make",
    "modified": "modify",
    "put": "put",
    "ran": "run",
    "skipped": "skip",
    "wrote": "write",
}
_RESTATEMENTS: dict[str, str | Callable[[re.Match[str]], str]] = {
    # Only with "again": once may have been right for the task, and merely be reported.
    rf"\byou(?:'ve| have)?(?: just)? ({'|'.join(_PRESENT)})(?= [^,;]+ again\b)": lambda found: (
        f"don't {_PRESENT.get(found[1].lower(), found[1])}"
    ),
    r"\byou(?: keep forgetting| forgot)(?: the| about the)? (?!to |that )([^,;]+) again\b": (
        r"always include \1"
    ),
    r"\b(your \w+(?: \w+)?) (?:is|are)(?: way| far| still)? too (?:long|verbose|wordy)\b": (
        r"keep \1 short"
    ),
    r"你?(?:怎[么麼])?又(?=[没沒不][^，]+就)": "不要",
    r"(?:为什么|為什麼|怎[么麼])你?([^，]{1,10}前)又?(?:[没沒]有?|不)(?=[^，])": r"\1要先",
}
_WORTH_A_LOOK = re.compile("again|too |又|前")

_COMPLAINS = frozenset({"blame", "challenge", "doubt", "rebuke", "failure"})
_ENDS_A_RULE = _COMPLAINS | {"aside", "venting", "reminder", "relapse", "memo", "undo", "task"}
_TOPICS = frozenset({"practice", "product", "pointing", "memo"})
_MOST_CLAUSES = 6
_LONGEST_CHOICE = 6  # words
_LONGEST_STATEMENT = 120  # bytes; a longer one explains a case rather than laying down a rule
_ROOM_FOR_AN_OPENING = 10
_CONTRASTS = frozenset({"not", "instead", "rather"})
_NOT_NAMES = frozenset({"i", "we", "you", "is", "are", "do", "does", "can", "must", "should"})
_LEFT_OVER = frozenset({"about", "of", "to", "which", "的"})  # from a phrase that was cut away
_QUALIFIERS = frozenset({"only", "except", "unless", "除"})
_BRACKETS = (("(", ")"), ("（", "）"))
_NEGATIONS = frozenset({"do", "not", "never", "不", "要", "别", "再", "使"})


class WordedRule(NamedTuple):
    text: str
    cues: set[str]  # of the clauses that it was cut from


def rule_in(sentence: Sentence, beside: Set[str] = frozenset()) -> WordedRule | None:
    """Cut out the rule that a sentence states, if any. `beside` holds adjacent sentences' cues."""
    sentence = _restated(sentence)
    clauses = list(clauses_of(sentence))
    # "…, as I asked" makes a rule of the order before it, as "npm again?" does of the one after.
    reminds = bool(clauses) and "reminder" in clauses[-1].cues and not clauses[-1].instructs
    anchor = _anchor(clauses, "announced" in beside, prompted=reminds or "relapse" in beside)
    if anchor is None:
        return None
    leads_in = anchor and _leads_into(clauses[anchor - 1], clauses[anchor])
    first = anchor - 1 if leads_in or _ends_an_order(clauses[:anchor]) else anchor
    kept = clauses[first : anchor + 1]
    for clause in clauses[anchor + 1 : first + _MOST_CLAUSES]:
        if not _continues(clause, kept):
            break
        kept.append(clause)
    if _dangles(kept[-1]) and not _is_a_proviso(kept[-1], kept[:-1]):
        kept.pop()
    if not kept or not _stands_alone(kept):
        return None
    # "You never run the tests" is a complaint, unless it is what the agent is to remember.
    if kept[0].opening == "your custom" and not INSISTS & {*beside, *cues_in(sentence.unquoted)}:
        return None
    text = rule_from(sentence.text, kept)
    cues = {cue for clause in kept for cue in (clause.cues - _TOPICS) | clause.inner_cues}
    if any("order" in clause.cues for clause in clauses[:first]):
        cues.add("attached")
    return WordedRule(text, cues) if len(text) <= LONGEST_RULE else None


def rule_from(text: str, clauses: list[Clause]) -> str:
    """These clauses of a sentence, worded as an instruction."""
    return _finish(_join(text, clauses))


def tidied(sentence: Sentence) -> str:
    """Return a whole sentence without the small talk that opens it."""
    first = next((clause for clause in clauses_of(sentence) if clause.words), None)
    if first is None:
        return ""
    start = first.typed_at if first.opening or first.cues & _COMPLAINS else first.start
    return _finish(sentence.text[start:].strip().rstrip(".!,;。！，；"))


def _restated(sentence: Sentence) -> Sentence:
    """Read "you edited the lockfile again" as "don't edit the lockfile again"."""
    if _WORTH_A_LOOK.search(sentence.unquoted):
        for pattern, instruction in _RESTATEMENTS.items():
            if re.search(pattern, sentence.unquoted, re.IGNORECASE):
                text = re.sub(pattern, instruction, sentence.text, count=1, flags=re.IGNORECASE)
                return Sentence.of(text)
    return sentence


def _anchor(clauses: list[Clause], announced: bool, prompted: bool) -> int | None:
    """The clause that most clearly states a rule."""
    ranked: list[tuple[float, int]] = []
    for index, clause in enumerate(clauses):
        cues = clause.cues | {"memo"} if announced else clause.cues
        if "memo" in clause.inner_cues:  # "update CLAUDE.md" asks for a rule, and is not one
            prompted = True
            continue
        # The "it" of "if a test fails, never delete it" points inside the sentence.
        if clause.points and not (index and clauses[index - 1].opening == "condition"):
            if cues & {"standing", "memo"}:
                return None  # the lesson is here and cannot be had; the rest is another matter
        elif _commands(clause) and announced:
            return index  # what follows may sound more like a rule, but only qualifies this
        elif _commands(clause) and (prompted or cues & (DIRECTS | INSISTS | REACTS)):
            ranked.append((lasting_odds(cues) + 1, -index))
        elif _states(clause, cues) or _repeats_a_wish(clause, clauses[:index]):
            ranked.append((lasting_odds(cues), -index))
        announced = not clause.words and bool(cues & INSISTS)
        prompted = _prompts(clause)
    return -max(ranked)[1] if ranked else None


def _prompts(clause: Clause) -> bool:
    """Whether any order that follows is the point of the sentence."""
    if not clause.words:
        return bool(clause.cues & REACTS)
    return clause.opening == "condition" or bool(clause.cues & {"reminder", "relapse", "excess"})


def _commands(clause: Clause) -> bool:
    # Less its "你", the complaint "你写的不对" opens just as the order "写…" does.
    complains = "blame" in clause.cues and not clause.inner_cues & {"needless", "prohibition"}
    return clause.instructs and not (clause.opening == "imperative" and complains)


def _states(clause: Clause, cues: set[str]) -> bool:
    if not clause.words or (clause.asks and "reminder" not in cues):
        return False
    if "memo" in cues or ("standing" in cues and cues & {"practice", "sweeping"}):
        return True
    brief = len(" ".join(clause.words).encode(errors="replace")) <= _LONGEST_STATEMENT
    directs = cues & (DIRECTS | {"recall"})
    # A "not" or an "instead" can stand in any description of what the code does.
    describes = directs == {"contrast"} and len(clause.words) > _LONGEST_CHOICE
    return brief and bool(directs) and not (describes or cues & _COMPLAINS)


def _repeats_a_wish(clause: Clause, before: list[Clause]) -> bool:
    """Whether it is a bare phrase after a reminder, as in "I told you, smaller commits"."""
    reminded = bool(before) and not before[-1].words and "reminder" in before[-1].cues
    is_a_phrase = 1 < len(clause.words) <= _LONGEST_CHOICE and _NOT_NAMES.isdisjoint(clause.words)
    return reminded and is_a_phrase and not (clause.asks or clause.cues & _COMPLAINS)


def _leads_into(before: Clause, clause: Clause) -> bool:
    if not before.words or before.asks:
        return False
    if before.opening == "condition" or clause.opening == "alternative":
        return True
    if before.points or before.inner_cues & _ENDS_A_RULE:
        return False
    if before.cues & {"prohibition", "personal", "manner", "advice", "taste"}:
        return True
    # The halves of "use tabs, don't use spaces" share a verb; "use tabs, never spaces" omits it.
    verb, *rest = [word for word in clause.words if word not in _NEGATIONS] or [""]
    return verb in before.words or (not rest and before.instructs)


def _ends_an_order(clauses: list[Clause]) -> bool:
    """Whether the last of these follows a bare "from now on", and so orders, whatever its verb."""
    if len(clauses) < 2 or clauses[-2].words or "standing" not in clauses[-2].cues:
        return False
    order = clauses[-1]
    return bool(order.words) and not (order.asks or order.cues & _COMPLAINS)


def _continues(clause: Clause, kept: list[Clause]) -> bool:
    if not clause.words or clause.end - kept[0].start > LONGEST_RULE - _ROOM_FOR_AN_OPENING:
        return False
    if _is_a_proviso(clause, kept):
        return True
    if _dangles(kept[-1]):
        return clause.instructs or bool(clause.cues & DIRECTS)
    if clause.opening == "alternative":
        return not clause.points
    return not (clause.asks or clause.points or clause.cues & _ENDS_A_RULE)


def _stands_alone(kept: list[Clause]) -> bool:
    first = kept[0]
    if first.points or first.opening == "alternative" or first.words[0] in _LEFT_OVER:
        return False
    if len(kept) == 1 and "proviso" in first.inner_cues and first.words[0] in _QUALIFIERS:
        return False
    # There is a rule's shape but no rule in "if I resize it, not every row is redrawn".
    return [clause.opening for clause in kept[:2]] != ["condition", "alternative"]


def _is_a_proviso(clause: Clause, rule: list[Clause]) -> bool:
    """Without its "unless", a rule would be stricter than what was said."""
    return bool(rule) and "proviso" in clause.cues and not clause.asks


def _dangles(clause: Clause) -> bool:
    """Whether a clause says when, and waits for another to say what."""
    return clause.opening == "condition" and not clause.cues & ((DIRECTS - {"habit"}) | {"recall"})


def _join(text: str, clauses: list[Clause]) -> str:
    first, last = clauses[0], clauses[-1]
    rule = text[first.start : last.end]
    if first.opening == "condition" and first is not last and clauses[1].opening == "do":
        rule = text[first.start : clauses[1].typed_at] + text[clauses[1].start : last.end]
    if first.opening == "Don't" and not rule[:1].isalnum():  # "don't --force" wants its verb
        return f"Don't use {rule}"
    if first.opening in REPLACEMENTS:
        gap = "" if is_unspaced(first.opening) and is_unspaced(rule) else " "
        return f"{first.opening}{gap}{rule}"
    if first.instructs:
        return rule
    if first.words[:2] in (["you", "have"], ["you", "can"]):
        return f"Remember that you{rule[rule.find(' ') :]}"
    return f"Use {rule}" if _names_a_choice(clauses) else rule


def _names_a_choice(clauses: list[Clause]) -> bool:
    """Whether the words are only "pnpm, not npm"."""
    words = [word for clause in clauses for word in clause.words]
    chosen = set(takewhile(lambda word: word not in _CONTRASTS, words))
    return 0 < len(chosen) <= 2 < len(words) <= _LONGEST_CHOICE and not chosen & _NOT_NAMES


def _finish(rule: str) -> str:
    rule = _balanced(" ".join(rule.split())).replace(" please,", ",")
    stop = "" if rule.endswith(("?", "？", ".")) else "。" if any(map(is_unspaced, rule)) else "."
    head, space, rest = rule.partition(" ")
    return f"{head if stop == '。' else _capitalised(head)}{space}{rest}{stop}"


def _capitalised(word: str) -> str:
    """A name such as "pnpm" or "API" keeps its case, and a shouted "NEVER" loses it."""
    if word.istitle() or not word.replace("'", "").isalpha():
        return word
    cues = cues_in(word)
    ordinary = "tool" not in cues if word.islower() else word.isupper() and bool(cues & DIRECTS)
    return word.capitalize() if ordinary else word


def _balanced(rule: str) -> str:
    """Mend a rule that was cut from between brackets, or short of the closing one."""
    for opening, closing in _BRACKETS:
        if rule.count(opening) > rule.count(closing):
            rule = rule.rpartition(opening)[0].rstrip(" ,，")
        elif rule.count(closing) > rule.count(opening):
            rule = rule.rpartition(closing)[0]
    return rule
