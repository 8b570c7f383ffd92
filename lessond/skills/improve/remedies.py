"""Which remedy answers which failed check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from lessond.skills import scrubbing
from lessond.skills.improve import repairs
from lessond.skills.improve.bulk import move_bulk
from lessond.skills.improve.memory import Pattern
from lessond.skills.scores import Score
from lessond.skills.skill import SKILL_FILE, Files, Skill

if TYPE_CHECKING:
    from lessond.llm.model import Model

_HIDE = "Replaced internal hosts and private terms with variables, which you must now set."
# Each with what it does, in the order in which they are tried when memory has nothing to say.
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
_WRITTEN = {
    "security.override": "Took out an order to set aside other instructions.",
    "security.exfiltration": "Took out an order to send private data elsewhere.",
    "accuracy.description": "Wrote a description.",
    "trigger_quality.triggers": "Said in the description when to use the skill.",
    "trigger_quality.specificity": "Made the description specific.",
    "trigger_quality.disambiguation": "Said in the description what the skill is not for.",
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
class Remedy:
    pattern: Pattern
    fault: str
    done: str
    skill: Skill
    apply: Callable[[Skill], Files]
    asks_model: bool = False

    @cached_property
    def files(self) -> Files:
        """Those that it changes."""
        return self.skill.changed_by(self.apply(self.skill))


def remedies_for(
    skill: Skill, score: Score, model: "Model | None", private_terms: Sequence[str] = ()
) -> Iterator[Remedy]:
    faults = {f"{check.dimension}.{check.name}": check for check in reversed(score.failures())}
    for failure, (repair, done) in _MECHANICAL.items():
        if fault := faults.get(failure):
            pattern = Pattern(failure, repair.__name__)
            if repair is scrubbing.hide_private_names:
                repair = partial(repair, private_terms=private_terms)
            yield Remedy(pattern, fault.evidence, done, skill, repair)
    if model is None:
        return
    from lessond.skills.improve.writing import write_missing  # pydantic is slow to import

    for failure, done in _WRITTEN.items():
        if (fault := faults.get(failure)) and fault.file == SKILL_FILE:
            write = partial(write_missing, fault=fault, model=model)
            pattern = Pattern(failure, "write_missing")
            yield Remedy(pattern, fault.evidence, done, skill, write, asks_model=True)
