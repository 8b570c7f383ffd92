"""Tries repairs one at a time, and keeps each only if some score rises and none falls."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from lessond.delivery.block import block_of
from lessond.llm.model import Model
from lessond.skills import scrubbing
from lessond.skills.composite import ScoringOptions, score
from lessond.skills.improve import repairs
from lessond.skills.improve.bulk import move_bulk
from lessond.skills.improve.failures import (
    FailureMemory,
    FailurePattern,
    MemoryStatistics,
    RepairDecision,
    RepairOutcome,
)
from lessond.skills.improve.writing import write_missing
from lessond.skills.scores import Dimension, Score, Scores, changes
from lessond.skills.skill import SKILL_FILE, Files, Skill
from lessond.text.redaction import redact

_TOO_SMALL = "The gain is too small to show in the score."
_HIDE = "Replaced internal hosts and private terms with variables, which you must now set."
# For each failed check, its repair and what to tell the user. Without past outcomes to go by,
# they are tried in this order.
_MECHANICAL: dict[str, tuple[Callable[..., Files], str]] = {
    "security.credentials": (
        scrubbing.remove_credentials,
        "Replaced credentials with variables or placeholders. Revoke the old ones.",
    ),
    "security.invisible_characters": (scrubbing.remove_invisible, "Deleted invisible characters."),
    "leakage.home_paths": (scrubbing.shorten_home_paths, "Took user names out of home paths."),
    "leakage.internal_urls": (scrubbing.hide_private_names, _HIDE),
    "leakage.private_terms": (scrubbing.hide_private_names, _HIDE),
    "accuracy.frontmatter": (repairs.mend_frontmatter, "Gave it valid frontmatter."),
    "accuracy.name": (repairs.mend_name, "Named the skill after its folder."),
    "accuracy.description": (
        repairs.describe_from_body,
        "Took the description from the opening sentence.",
    ),
    "knowledge_density.padding": (
        repairs.remove_padding,
        "Deleted lines that told an agent nothing.",
    ),
    "completeness.links": (repairs.correct_links, "Pointed dead links at the files that moved."),
    "completeness.shipped": (repairs.list_unmentioned, "Linked the guides that nothing led to."),
    "efficiency.length": (move_bulk, "Moved long sections into reference files, and linked them."),
}
# The failed checks that a model is asked to mend.
_WRITTEN = {
    "security.override": "Took out an order to set aside other instructions.",
    "security.exfiltration": "Took out an order to send private data elsewhere.",
    "accuracy.description": "Wrote a description.",
    "trigger_quality.triggers": "Said in the description when to use the skill.",
    "trigger_quality.specificity": "Made the description specific.",
    "trigger_quality.overlap": "Set the description apart from that of a similar skill.",
    "accuracy.description_detail": "Said in the description what the skill does.",
    "accuracy.symptom_driven": "Put what the user asks or sees into the description.",
    "accuracy.when_to_use": "Said when to use the skill.",
    "accuracy.when_not_to_use": "Said when not to use the skill.",
    "accuracy.usage": "Wrote out the steps.",
    "accuracy.output_artifacts": "Said what the skill hands back.",
    "accuracy.few_shot_examples": "Added a worked example.",
    "accuracy.no_vague_language": "Reworded vague lines.",
    "accuracy.code_examples": "Added a code example.",
    "knowledge_density.padding": "Reworded or deleted filler.",
}


@dataclass(frozen=True)
class _Remedy:
    pattern: FailurePattern
    fault: str
    done: str
    skill: Skill
    apply: Callable[[Skill], Files]
    asks_model: bool = False

    @cached_property
    def files(self) -> Files:
        """The files that the remedy changes, with their new text."""
        return self.skill.changed_by(self.apply(self.skill))


@dataclass(frozen=True)
class Iteration:
    failure: str
    remedy: str
    decision: RepairDecision
    reason: str
    diff: str  # redacted: for reading, not for applying
    scores_before: Scores
    scores_after: Scores


@dataclass(frozen=True)
class Improvement:
    iterations: tuple[Iteration, ...]
    before: Score
    after: Score
    files: Mapping[str, str]  # new text by path from the skill's folder; empty if nothing was kept
    outcomes: tuple[RepairOutcome, ...]  # for the caller to store
    memory: MemoryStatistics

    @property
    def gain(self) -> str | None:
        return _gain(self.before, self.after)

    def count(self, decision: RepairDecision) -> int:
        return sum(iteration.decision is decision for iteration in self.iterations)


def improve(
    skill: Skill,
    max_iterations: int,
    model: Model | None,
    memory: FailureMemory,
    options: ScoringOptions | None = None,
) -> Improvement:
    options = options or ScoringOptions()
    best = skill
    best_score = first_score = score(skill, options, model)
    iterations: list[Iteration] = []
    spent: set[FailurePattern] = set()
    while len(iterations) < max_iterations:
        remedies = _remedies_for(best, best_score, model, options.private_terms)
        untried = [remedy for remedy in remedies if remedy.pattern not in spent]
        if not untried:
            break
        untried.sort(key=lambda each: _priority(each, skill, memory), reverse=True)
        # A repair with nothing to change must not use up an iteration that another could.
        remedy = next((each for each in untried if each.asks_model or each.files), untried[0])
        iteration, best, best_score = _attempt(remedy, best_score, options, model)
        iterations.append(iteration)
        # A remedy that worked may work again: there can be a second line to reword.
        if iteration.decision is not RepairDecision.KEPT:
            spent.add(remedy.pattern)
    if not _gain(first_score, best_score):
        best, best_score = skill, first_score
        iterations = [
            replace(each, decision=RepairDecision.REVERTED, reason=_TOO_SMALL)
            if each.decision is RepairDecision.KEPT
            else each
            for each in iterations
        ]
    outcomes = tuple(
        RepairOutcome(skill.name, each.failure, each.remedy, each.decision, memory.now)
        for each in iterations
    )
    files = skill.changed_by(best.texts)
    statistics = memory.after(outcomes).statistics()
    return Improvement(tuple(iterations), first_score, best_score, files, outcomes, statistics)


def _gain(before: Score, after: Score) -> str | None:
    """Say what the user would gain, or return None if it is nothing that they could see."""
    if round(after.composite, 2) > round(before.composite, 2):
        return f"{before.composite:.2f} → {after.composite:.2f}"
    # A ceiling can hold the score still until the last hole is closed.
    for dimension in (Dimension.SECURITY, Dimension.LEAKAGE):
        was, now = len(before.failures(dimension)), len(after.failures(dimension))
        if now < was:
            return f"{dimension} findings {was} → {now}"
    return None


def _remedies_for(
    skill: Skill, score: Score, model: Model | None, private_terms: Sequence[str]
) -> Iterator[_Remedy]:
    faults = {f"{check.dimension}.{check.name}": check for check in reversed(score.failures())}
    for failure, (repair, done) in _MECHANICAL.items():
        if fault := faults.get(failure):
            pattern = FailurePattern(failure, repair.__name__)
            if repair is scrubbing.hide_private_names:
                repair = partial(repair, private_terms=private_terms)
            yield _Remedy(pattern, fault.evidence, done, skill, repair)
    if model is None:
        return
    for failure, done in _WRITTEN.items():
        if (fault := faults.get(failure)) and fault.file == SKILL_FILE:
            write = partial(write_missing, fault=fault, model=model)
            pattern = FailurePattern(failure, "write_missing")
            yield _Remedy(pattern, fault.evidence, done, skill, write, asks_model=True)


def _objection(before: Score, after: Score) -> str | None:
    """Say why a change may not be kept, or return None if it may."""
    moved = changes(before.scores, after.scores)
    if fallen := [dimension for dimension, change in moved.items() if change < 0]:
        return f"It lowered {', '.join(fallen)}."
    # Security stays at 0 until the last hole is closed, so its findings are counted too.
    closed = len(before.failures(Dimension.SECURITY)) - len(after.failures(Dimension.SECURITY))
    if closed < 0:
        return "It added a security finding."
    return None if closed or any(moved.values()) else "Nothing improved."


def _priority(remedy: _Remedy, skill: Skill, memory: FailureMemory) -> tuple[bool, float]:
    is_security = remedy.pattern.failure.startswith("security.")
    return is_security, memory.chance_kept(skill.name, remedy.pattern)


def _attempt(
    remedy: _Remedy, before: Score, options: ScoringOptions, model: Model | None
) -> tuple[Iteration, Skill, Score]:
    skill, files = remedy.skill, remedy.files
    candidate = skill.with_files(files)
    after = before
    if not files:
        decision, reason = RepairDecision.SKIPPED, f"{remedy.fault} No safe change was found."
    elif block_of(candidate.text) != block_of(skill.text):
        decision, reason = RepairDecision.REVERTED, "It changed the rules that you approved."
    elif problem := _objection(before, after := score(candidate, options, model)):
        decision, reason = RepairDecision.REVERTED, problem
    else:
        decision, reason = RepairDecision.KEPT, remedy.done
    failure, name, diff = remedy.pattern.failure, remedy.pattern.remedy, _diff(skill, files)
    iteration = Iteration(failure, name, decision, reason, diff, before.scores, after.scores)
    if decision is RepairDecision.KEPT:
        return iteration, candidate, after
    return iteration, skill, before


def _diff(skill: Skill, files: Mapping[str, str]) -> str:
    lines: list[str] = []
    for name, text in files.items():
        old = skill.texts.get(name)
        source = "/dev/null" if old is None else f"a/{name}"
        sides = redact(old or "").splitlines(), redact(text).splitlines()
        lines += difflib.unified_diff(*sides, source, f"b/{name}", lineterm="")
    return "".join(f"{line}\n" for line in lines)
