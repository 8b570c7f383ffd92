"""Knowledge density and efficiency: how much SKILL.md tells an agent, and what it costs to load."""

import math
from collections.abc import Iterator

from lessond.skills.outline import LineKind
from lessond.skills.padding import Padding, is_labelled_keywords
from lessond.skills.scores import Dimension, Measurement, SkillCheck, check
from lessond.skills.skill import Skill
from lessond.skills.substance import Substance

FREE_LINES = 200
MOST_LINES = 500  # as the Agent Skills spec advises

_FULL_EXTENT = 40  # specific words: about a page
_TOO_PADDED = 0.3
_WORST_LINES = 1200
_WORST_SCORE = 0.3
_BYTES_A_LINE = 200  # bytes, since a Chinese character carries about as much as three letters


def measure_density(substance: Substance) -> Measurement:
    """Measure how much the body says, up to a page, less the share that is padding."""
    words = sum(s.wording.words for s in substance.statements)
    padded = sum(s.wording.words for s in substance.statements if s.padding) / max(1, words)
    amount = sum(len(added) for _, added in substance.sections)
    extent = min(substance.sufficiency, ((1 + amount) / _FULL_EXTENT) ** 0.25)
    fences = empty_code_blocks(substance)
    checks = tuple(_padding_found(substance, padded, fences)) or (_padding("None was found."),)
    return Measurement(extent * (1 - padded) * 0.98 ** len(fences), checks)


def empty_code_blocks(substance: Substance) -> list[int]:
    """List the lines on which empty code blocks open."""
    filled = {line.fence for line in substance.lines if line.kind is LineKind.CODE}
    return sorted({ln.fence for ln in substance.lines if ln.fence and ln.fence not in filled})


def measure_efficiency(skill: Skill) -> Measurement:
    lines = weight_in_lines(skill.text)
    excess = min(1, max(0, lines - FREE_LINES) / (_WORST_LINES - FREE_LINES))
    length = check(
        Dimension.EFFICIENCY,
        "length",
        lines <= MOST_LINES,
        f"{lines:,} lines, with very long lines counted by their size.",
        f"Move detail into references/ and link to it, until at most {MOST_LINES} lines remain.",
    )
    return Measurement(1 - excess * (1 - _WORST_SCORE), (length,))


def weight_in_lines(text: str) -> int:
    """Count the lines, with a very long one counting as several."""
    lines = text.encode(errors="replace").splitlines()
    return sum(math.ceil(len(line) / _BYTES_A_LINE) or 1 for line in lines)


def _padding_found(substance: Substance, share: float, fences: list[int]) -> Iterator[SkillCheck]:
    """Name only what is certain. A single repeat or list is usually there for a reason."""
    padded = [s for s in substance.statements if s.padding]
    prose = [s for s in padded if not s.line.fence]
    if unwritten := [s.line.number for s in prose if s.padding is Padding.PLACEHOLDER]:
        yield _padding(f"Placeholders: {len(unwritten)}.", "Write or delete them.", unwritten[0])
    if lists := [s.line.number for s in prose if is_labelled_keywords(s.line)]:
        evidence = "A list of keywords, which an agent reads only after it has chosen the skill."
        yield _padding(evidence, "Work them into the description.", lists[0])
    if fences:
        yield _padding(f"Empty code blocks: {len(fences)}.", "Delete them.", fences[0])
    if share >= _TOO_PADDED:
        evidence = f"{share:.0%} of the words are in repeats, bare lists or placeholders."
        yield _padding(evidence, "Say each thing once, in a sentence.", padded[0].line.number)


def _padding(evidence: str, fix: str = "", line: int | None = None) -> SkillCheck:
    return check(Dimension.KNOWLEDGE_DENSITY, "padding", not fix, evidence, fix, line)
