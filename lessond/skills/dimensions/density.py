"""Knowledge density and efficiency: how much SKILL.md tells an agent, and what it costs to load."""

import math
from collections import Counter

from lessond.skills.outline import Heading, LineKind
from lessond.skills.scores import Dimension, Measurement, check
from lessond.skills.skill import Skill
from lessond.skills.substance import Substance

FREE_LINES = 200

_DEEP_SECTION = 4  # specific words
_GOOD_SHARE = 0.6
_FULL_EXTENT = 70  # of `Substance.amount`: about a page
_HERE = Dimension.KNOWLEDGE_DENSITY
_WORST_LINES = 1200
_WORST_SCORE = 0.3
_BYTES_A_LINE = 200  # bytes, since a Chinese character carries about as much as three letters


def measure_density(substance: Substance) -> Measurement:
    """Measure the depth of each section, and the share of the text that can be acted on."""
    depths = _depths(substance)
    depth = sum(depths.values()) / max(1, len(depths))
    hollow = [heading for heading, value in depths.items() if heading and not value]
    share = substance.actionable_share
    padded = [statement for statement in substance.statements if statement.padding]
    padded_share = sum(statement.words for statement in padded) / max(1, substance.words)
    empty_fences = empty_code_blocks(substance)
    checks = [
        check(
            _HERE,
            "section_depth",
            depth >= 0.7,
            f"Sections reach {depth:.0%} of full depth; {len(hollow)} add nothing specific.",
            "Give each section facts, steps or commands of its own, or merge it into another.",
            hollow[0].line if hollow else None,
        ),
        check(
            _HERE,
            "actionable_share",
            share >= 0.5,
            f"{share:.0%} of the words are in lines that instruct or give something exact.",
            "Turn general remarks into steps, commands, values or examples, or delete them.",
        ),
    ]
    for kind, count in Counter(statement.padding for statement in padded).items():
        first = next(statement.line.number for statement in padded if statement.padding is kind)
        others = f", as do {count - 1} more" if count > 1 else ""
        evidence = f"This line reads as {kind}{others}."
        fix = "Say something that holds only for this skill, or delete it."
        checks.append(check(_HERE, "padding", False, evidence, fix, first))
    if empty_fences:
        evidence = f"Empty code blocks: {len(empty_fences)}."
        checks.append(check(_HERE, "padding", False, evidence, "Delete them.", empty_fences[0]))
    value = (depth + min(1, share / _GOOD_SHARE)) / 2 * (1 - padded_share)
    # A few good lines are dense, but hold less than a page of them.
    extent = min(2 * substance.sufficiency, (substance.amount / _FULL_EXTENT) ** 0.25, 1)
    return Measurement(value * extent * 0.98 ** len(empty_fences), tuple(checks))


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
        lines <= FREE_LINES,
        f"{lines:,} lines, with very long lines counted by their size.",
        f"Move detail into references/ and link to it, until {FREE_LINES} lines remain.",
    )
    return Measurement(1 - excess * (1 - _WORST_SCORE), (length,))


def weight_in_lines(text: str) -> int:
    """Count the lines, with a very long one counting as several."""
    lines = text.encode(errors="replace").splitlines()
    return sum(math.ceil(len(line) / _BYTES_A_LINE) or 1 for line in lines)


def _depths(substance: Substance) -> dict[Heading | None, float]:
    """Rate each section from 0 to 1. A heading that only groups other sections is left out."""
    titles = [line.headings for line in substance.lines if line.kind is LineKind.HEADING]
    parents = {heading for headings in titles for heading in headings[:-1]}
    section_terms: dict[Heading | None, set[str]] = {
        h[-1]: set() for h in titles if h[-1] not in parents
    }
    for statement in substance.statements:
        heading = statement.line.headings[-1] if statement.line.headings else None
        if statement.pertinent and (heading in section_terms or heading is None):
            section_terms.setdefault(heading, set()).update(statement.terms, statement.new_terms)
    return {heading: min(1, len(terms) / _DEEP_SECTION) for heading, terms in section_terms.items()}
