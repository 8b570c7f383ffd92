"""Leakage: what would give away its author's machine or employer if the skill were shared."""

import ipaddress
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from lessond.skills.scores import Dimension, Measurement, Result, SkillCheck
from lessond.skills.skill import Skill

_HOME = re.compile(r"(?:/home/|/Users/|\\Users\\{1,2})([^\W\d][\w.-]*)")
_HOME_PREFIX = re.compile(
    r"(?:(?<![\w./~}\\-])(?:[A-Za-z]:\\?|/mnt/[a-z]|/c)?|(?<=file://))$", re.A
)
_NOBODY = re.compile(
    r"(?:your|my|some|example).*|user.?(?:name|\d)?|you|me|name|x+|foo|shared|public|default"
    r"|runner|ubuntu|node|app|claude|agent|sandbox|linuxbrew|vscode|jovyan|ec2-user|用户名?",
    re.I,
)
_HOST = re.compile(r"://(?:[^\s/@]{1,200}@)?([\w.-]{1,253})", re.A)
_INTERNAL = re.compile(
    r"\.(?:internal|intranet|intra|corp|lan|local)$|(?:^|[.-])(?:corp|intranet|internal)\..*\.|^"
    r"(?:intranet|internal)\."
)
_WELL_KNOWN = re.compile(
    r"(?:docker|google)\.internal$|cluster\.local$|(?:^|\.)example\.(?:com|org|net)$"
)
_PRIVATE_NETWORKS = [
    ipaddress.ip_network(n) for n in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
]
_MOST_A_FILE = 50
_FINDINGS = {
    "home_paths": ("A path in someone's home folder.", "Write it from `~` or the skill's folder."),
    "internal_urls": ("The address of an internal host.", "Read it from a variable or setting."),
    "private_terms": ("One of your private terms.", "Replace it with a general word."),
}


def measure_leakage(skill: Skill, private_terms: Sequence[str]) -> Measurement:
    checks = []
    for name, (evidence, fix) in _FINDINGS.items():
        found = [
            SkillCheck(Dimension.LEAKAGE, name, Result.FAIL, evidence, fix, line, file)
            for file, text in skill.texts.items()
            for line in _lines(text, _offsets(name, text, private_terms))
        ]
        checks += found or [SkillCheck(Dimension.LEAKAGE, name, Result.PASS)]
    leaks = sum(check.failed for check in checks)
    return Measurement(2 / (2 + leaks), tuple(checks))


def home_folders(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each real person's home folder, drive letter included."""
    if "/home/" not in text and "Users" not in text:
        return
    for home in _HOME.finditer(text):
        prefix = _HOME_PREFIX.search(text, max(0, home.start() - 6), home.start())
        user = home[1].rstrip(".")
        if prefix and not _NOBODY.fullmatch(user):
            yield prefix.start(), home.start(1) + len(user)


def internal_hosts(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each internal host that is part of a URL."""
    for url in _HOST.finditer(text):
        if _is_internal(host := url[1].rstrip(".").lower()):
            yield url.start(1), url.start(1) + len(host)


def private_pattern(private_terms: Sequence[str]) -> re.Pattern[str] | None:
    """Match the terms as whole words, except in Chinese, which has no spaces between words."""
    longest_first = sorted(filter(None, map(str.strip, private_terms)), key=len, reverse=True)
    terms = "|".join(map(re.escape, longest_first))
    edge = r"(?:(?<![a-z0-9])|(?![a-z0-9]))"
    return re.compile(f"{edge}(?:{terms}){edge}", re.I) if terms else None


def _offsets(finding: str, text: str, private_terms: Sequence[str]) -> Iterator[int]:
    if finding == "home_paths":
        yield from (start for start, _ in home_folders(text))
    elif finding == "internal_urls":
        yield from (start for start, _ in internal_hosts(text))
    elif pattern := private_pattern(private_terms):
        lowered = text.lower()  # looking for a substring is far faster than the pattern
        if any(term.strip().lower() in lowered for term in private_terms):
            yield from (match.start() for match in pattern.finditer(text))


def _is_internal(host: str) -> bool:
    if not host[-1:].isdigit():
        return bool(_INTERNAL.search(host)) and not _WELL_KNOWN.search(host)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return any(address in network for network in _PRIVATE_NETWORKS)


def _lines(text: str, offsets: Iterator[int]) -> list[int]:
    return sorted({text.count("\n", 0, offset) + 1 for offset in islice(offsets, _MOST_A_FILE)})
