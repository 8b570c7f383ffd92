"""Scores a skill on the nine dimensions, and combines them into one number."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lessond.errors import InputError
from lessond.llm.model import Model
from lessond.processes import NO_HELP, has_cores_for_helpers, helper_pool
from lessond.skills.description import read_description
from lessond.skills.dimensions.accuracy import judge_by_model, judge_by_rules
from lessond.skills.dimensions.completeness import measure_completeness, measure_coverage
from lessond.skills.dimensions.density import measure_density, measure_efficiency
from lessond.skills.dimensions.leakage import measure_leakage
from lessond.skills.dimensions.reliability import measure_reliability
from lessond.skills.dimensions.security import measure_security, with_harm
from lessond.skills.dimensions.triggers import InstalledSkills, measure_triggers
from lessond.skills.scores import Dimension, Score, Scores
from lessond.skills.scrubbing import scrubbed
from lessond.skills.skill import Skill, load_skill
from lessond.skills.substance import substance_of

WEIGHTS = {
    Dimension.ACCURACY: 0.24,
    Dimension.COVERAGE: 0.05,
    Dimension.COMPLETENESS: 0.08,
    Dimension.RELIABILITY: 0.06,
    Dimension.EFFICIENCY: 0.06,
    Dimension.SECURITY: 0.10,
    Dimension.TRIGGER_QUALITY: 0.12,
    Dimension.LEAKAGE: 0.06,
    Dimension.KNOWLEDGE_DENSITY: 0.23,
}
WORTH_HELPERS_FROM = 150  # skills; for fewer, starting helper processes costs more than it saves

_SKILLS_TO_A_TASK = 50


@dataclass(frozen=True)
class ScoringOptions:
    installed: InstalledSkills = field(default_factory=InstalledSkills)
    private_terms: Sequence[str] = ()
    run_tests: bool = False
    test_timeout: float = 120


def score(skill: Skill, options: ScoringOptions | None = None, model: Model | None = None) -> Score:
    """Score one skill. A model adds one call, and its failure is raised rather than scored."""
    options = options or ScoringOptions()
    name = skill.name
    security = measure_security(skill)
    leakage = measure_leakage(skill, options.private_terms)
    reliability = measure_reliability(
        skill, run_tests=options.run_tests, timeout=options.test_timeout
    )
    if any(check.failed for check in (*security.checks, *leakage.checks)):
        skill = scrubbed(skill, options.private_terms)
    substance = substance_of(skill)
    description = read_description(skill.description, substance.terms)
    if model is None:
        accuracy = judge_by_rules(skill, substance, description)
    else:
        accuracy, harm = judge_by_model(skill, model)
        security = with_harm(security, harm)
    measured = {
        Dimension.ACCURACY: accuracy,
        Dimension.COVERAGE: measure_coverage(skill),
        Dimension.COMPLETENESS: measure_completeness(skill, substance),
        Dimension.RELIABILITY: reliability,
        Dimension.EFFICIENCY: measure_efficiency(skill),
        Dimension.SECURITY: security,
        Dimension.TRIGGER_QUALITY: measure_triggers(skill, description, options.installed),
        Dimension.LEAKAGE: leakage,
        Dimension.KNOWLEDGE_DENSITY: measure_density(substance),
    }
    scores = {
        dimension: None if measurement.value is None else round(measurement.value, 2)
        for dimension, measurement in measured.items()
    }
    # The rules cannot tell a skill in everyday words from filler. A model can.
    vouched = model is not None and not any(
        each.failed and each.name == "minimum_substance" for each in accuracy.checks
    )
    return Score(
        skill=name,
        scores=scores,
        composite=composite(scores, substance.potential if vouched else substance.sufficiency),
        checks=tuple(check for measurement in measured.values() for check in measurement.checks),
        mode="mock" if model is None else "llm",
        llm_calls=0 if model is None else 1,
    )


def composite(scores: Scores, sufficiency: float) -> float:
    """Return the weighted mean of the measured dimensions, capped by substance and security.

    An empty skill leaks nothing, breaks nothing and is cheap to load, so a mean alone would rate it
    well. Nor may eight good dimensions hide a security hole.
    """
    measured = {dimension: value for dimension, value in scores.items() if value is not None}
    weight = sum(WEIGHTS[dimension] for dimension in measured)
    mean = sum(WEIGHTS[dimension] * value for dimension, value in measured.items()) / weight
    security = measured[Dimension.SECURITY]
    substance_ceiling = 0.15 + 0.85 * sufficiency**2
    security_ceiling = 1.0 if security == 1 else 0.25 + 0.4 * security
    return round(min(mean, substance_ceiling, security_ceiling), 3)


def score_each(
    files: Sequence[Path], options: ScoringOptions, model: Model | None
) -> list[Score | InputError]:
    """Score the files in order. One that cannot be read gives its error in place of a score."""
    attempt = partial(_attempt, options, model)
    results: list[Score | InputError] = []
    only_computes = model is None and not options.run_tests
    if only_computes and len(files) >= WORTH_HELPERS_FROM and has_cores_for_helpers():
        with suppress(*NO_HELP), helper_pool() as helpers:
            results += helpers.map(attempt, files, chunksize=_SKILLS_TO_A_TASK)
    return [*results, *map(attempt, files[len(results) :])]


def _attempt(options: ScoringOptions, model: Model | None, file: Path) -> Score | InputError:
    try:
        return score(load_skill(file), options, model)
    except InputError as error:
        return error
