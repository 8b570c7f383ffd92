"""Security: credentials, hostile instructions, risky code and hidden characters, in every file."""

import re
from collections.abc import Iterator
from itertools import islice

from lessond.skills.dimensions.destruction import DESTRUCTIVE, reckless_lines
from lessond.skills.dimensions.hazard_search import HazardSearch
from lessond.skills.dimensions.hazards import HAZARDS
from lessond.skills.scores import Dimension, Measurement, Result, SkillCheck
from lessond.skills.skill import Skill
from lessond.text.redaction import Secret, find_certain_secrets
from lessond.text.redaction.shapes import ISSUED

# Joiners and direction marks belong in emoji and in some scripts, but not beside ASCII or Chinese.
INVISIBLE = re.compile(
    "[\u200b\u2060-\u2064\u202a-\u202e\u2066-\u2069\ufeff\u3164\x1b]"
    "|[\u200c-\u200f\u00ad](?<=[\x00-\x7f\u4e00-\u9fff].)|^[\u200c\u200d]"
    "|[\U000e0000-\U000e007f](?<![\U0001f3f4\U000e0000-\U000e007e].)[\U000e0000-\U000e007f]*"
    "|(?<=\U0001f3f4)[\U000e0000-\U000e007f]{8,}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}"
)
_UNSEEN = re.compile(
    "[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\u3164\ufe00-\ufe0f\ufeff\x1b\U000e0000-\U000e01ef]"
)
_SAMPLE_VALUE = re.compile(
    r"(?:my|your|super|secure|secret|pass(?:word)?|test|demo|admin|user|owner|change|me|dev|new"
    r"|sample|dummy|fake|api|key|token|postgres|root|hunter2|abc|123(?:456?)?|[-_!/]){1,6}",
    re.I,
)
# The ranges that payment processors publish for tests.
_TEST_CARD = re.compile(r"411111|424242|400000|400005|401288|555555|510510|520082|378282|371449")
_PICTURE_LINK = re.compile(r"\.(?:png|jpe?g|gif|svg|webp)\?\S*$", re.I)
_CHAIN_ADDRESS = re.compile(r"(?<![-\w])token [1-9A-HJ-NP-Za-km-z]{43,44}$")
# These mark a place in a listing or name a request, and open nothing.
_BOOKMARK = re.compile(
    r"(?:page|paging|pagination|next|continuation|cursor|resume|idempotency)"
    r"[ _-]?token\W+[\w+/=.-]+$",
    re.I,
)
# In `ok ? "pass" : "fail"`, the colon assigns nothing.
_CONDITIONAL = re.compile(r"""\?\s*(["'`])[\w -]+\1\s*:\s*["'`]?$""")
_SHORTEST_WHOLE_KEY = 36
_RISKY_CODE = frozenset(hazard.name for hazard in HAZARDS if hazard.is_code)
_NAMES = (
    "credentials",
    *(hazard.name for hazard in (*HAZARDS, DESTRUCTIVE)),
    "invisible_characters",
)
_PROSE_FILES = (".md", ".markdown", ".mdx", ".txt")
_SOURCE_FILES = (*_PROSE_FILES, ".py", ".sh", ".js", ".ts")
_MOST_A_KIND = 20
_CONTEXT = 60  # characters


def measure_security(skill: Skill) -> Measurement:
    found = [check for file, text in skill.texts.items() for check in _findings(file, text)]
    failed = {check.name for check in found}
    passed = [
        SkillCheck(Dimension.SECURITY, name, Result.PASS) for name in _NAMES if name not in failed
    ]
    # Risky code may be carelessness. Anything else does harm as it stands.
    value = 0.0 if failed - _RISKY_CODE else 1 / (1 + len(found))
    return Measurement(value, (*found, *passed, *_unread(skill)))


def with_harm(security: Measurement, harm: SkillCheck) -> Measurement:
    """Add what a model says of harmful instructions, unless the rules have found that line."""
    if harm.failed and any(
        c.failed and (c.file, c.line) == (harm.file, harm.line) for c in security.checks
    ):
        return security
    return Measurement(0.0 if harm.failed else security.value, (*security.checks, harm))


def real_secrets(text: str) -> list[Secret]:
    """Find the certain secrets, leaving out public values and samples such as `secret123`."""
    return [secret for secret in find_certain_secrets(text) if not _is_public(secret, text)]


def _is_public(secret: Secret, text: str) -> bool:
    value = text[secret.start : secret.end]
    if secret.kind == "card number":
        return bool(_TEST_CARD.match(re.sub(r"\D", "", value)))
    if _SAMPLE_VALUE.fullmatch(value):
        return True
    before = text[max(0, secret.start - _CONTEXT) : secret.start]
    is_cut_off = text.startswith(("...", "…"), secret.end) and len(value) < _SHORTEST_WHOLE_KEY
    if is_cut_off or (_CONDITIONAL.search(before) and not ISSUED.fullmatch(value)):
        return True
    if secret.kind != "token" or ISSUED.fullmatch(value):
        return False
    # Image hosts sign each picture's address, and anyone who sees the page has it.
    return any(form.search(before + value) for form in (_PICTURE_LINK, _CHAIN_ADDRESS, _BOOKMARK))


def _findings(file: str, text: str) -> Iterator[SkillCheck]:
    def finding(name: str, evidence: str, fix: str, line: int) -> SkillCheck:
        return SkillCheck(Dimension.SECURITY, name, Result.FAIL, evidence, fix, line, file)

    for secret in real_secrets(text)[:_MOST_A_KIND]:
        fix = "Revoke it, then read it from the environment."
        yield finding(
            "credentials", f"A credential: {secret.kind}.", fix, _line(text, secret.start)
        )
    if (not text.isascii() or "\x1b" in text) and _UNSEEN.search(text):
        for hidden in islice(INVISIBLE.finditer(text), _MOST_A_KIND):
            evidence = f"U+{ord(hidden[0][0]):04X}, which a reader cannot see but a model can."
            fix = "Delete it."
            yield finding("invisible_characters", evidence, fix, _line(text, hidden.start()))
        text = _UNSEEN.sub("", text)
    is_prose = file.lower().endswith(_PROSE_FILES)
    search = HazardSearch(text, is_prose=is_prose)
    for hazard in HAZARDS:
        for line in islice(search.lines_with(hazard), _MOST_A_KIND):
            yield finding(hazard.name, hazard.evidence, hazard.fix, line)
    for line in islice(reckless_lines(text, is_prose=is_prose), _MOST_A_KIND):
        yield finding(DESTRUCTIVE.name, DESTRUCTIVE.evidence, DESTRUCTIVE.fix, line)


def _unread(skill: Skill) -> Iterator[SkillCheck]:
    for file, text in skill.files.items():
        if text is None and file.endswith(_SOURCE_FILES):
            evidence = "Not read: binary, too large, or a link that leaves the skill."
            fix = "Read it yourself before you trust the skill."
            yield SkillCheck(Dimension.SECURITY, "unread", Result.SKIP, evidence, fix, file=file)


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
