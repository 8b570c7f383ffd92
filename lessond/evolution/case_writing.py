"""Has a model write test cases, and tops up the pool of them that a skill keeps between runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice

from pydantic import BaseModel, Field, ValidationError

from lessond.config.llm import Role
from lessond.evolution.calls import (
    Calls,
    EvolutionJob,
    instructions,
    raise_if_unusable,
    tagged,
    usable,
)
from lessond.evolution.cases import Case, CaseSource, Correction, Signal, fingerprint, new_case
from lessond.evolution.split import Split, split
from lessond.llm.errors import BadReplyError
from lessond.llm.replies import parse_json, unusable
from lessond.skills.skill import Skill
from lessond.text.display import excerpt
from lessond.text.redaction import redact

CASES_A_CALL = 12

_MOST_LESSONS = 30
_MOST_COVERED = 80
# Calls that run side by side cannot see each other, and would write the same obvious cases.
_ANGLES = (
    "everyday requests, in different settings",
    "requests with a complication that changes what the right answer is",
    "terse or informal requests, where the agent must know the right defaults",
    "requests with several parts, or with unusual input",
    "requests where a mistake would be costly",
)
_NEW_CORRECTIONS_A_RUN = 12
_WAVES = 3
_SURPLUS = 4  # some will be twins, or malformed


class _Written(BaseModel):
    scenario: str = Field(pattern=r"\S")
    good: list[str] = Field(min_length=1)
    bad: list[str] | None = None

    def parts(self) -> tuple[str, tuple[Signal, ...], tuple[Signal, ...]]:
        good, bad = (
            tuple(Signal(redact(s)) for s in texts or ()) for texts in (self.good, self.bad)
        )
        return redact(self.scenario), good, bad


class _FromCorrection(BaseModel):
    case: _Written | None


class _Family(BaseModel):
    cases: list[object] = []


class _Families(BaseModel):
    families: list[_Family]


@dataclass(frozen=True)
class Pool(Split):
    """A skill's cases and what has been done with them. This is eval_cases.json."""

    seen: tuple[str, ...] = ()  # origins that a search or a gate has used, never held out again
    untestable: tuple[str, ...] = ()  # corrections that hold no lesson
    basis: str = ""  # what the generated cases were written from

    def having_used(self, cases: Sequence[Case]) -> "Pool":
        return replace(self, seen=tuple(sorted({*self.seen, *(case.origin for case in cases)})))

    def unwritten(self, corrections: Sequence[Correction]) -> list[Correction]:
        """Return the corrections that the next run will turn into cases."""
        done = {*self.untestable, *(case.id for case in self.cases)}
        return [c for c in corrections if c.id not in done][:_NEW_CORRECTIONS_A_RUN]


def refresh_pool(pool: Pool, job: EvolutionJob, calls: Calls) -> Pool:
    """Return the pool for a new run, with every real case and enough unseen ones for the gate."""
    written = _from_corrections(calls, job.skill, pool.unwritten(job.corrections))
    by_id = {case.id: case for case in pool.cases} | written
    real = [*filter(None, (by_id.get(c.id) for c in job.corrections)), *job.cases]
    basis = fingerprint(job.skill.text, [case.id for case in real])
    cases = real + [
        c for c in pool.cases if c.source is CaseSource.GENERATED and basis == pool.basis
    ]

    sizes = job.limits.search_cases, job.limits.held_out_cases
    sides = split(cases, pool.seen, *sizes)
    for wave in range(_WAVES):
        if not (missing := sum(sizes) - len(sides.search) - len(sides.held_out)):
            break
        cases += _generate(calls, job.skill, cases, missing + _SURPLUS, wave)
        sides = split(cases, pool.seen, *sizes)
    untestable = (*pool.untestable, *(name for name, case in written.items() if case is None))
    return Pool(sides.search, sides.held_out, sides.spare, pool.seen, untestable, basis)


def _from_corrections(
    calls: Calls, skill: Skill, corrections: Sequence[Correction]
) -> dict[str, Case | None]:
    """Write a case for each correction, keyed by its id.

    The case is None if the correction teaches nothing, and absent if the reply was unusable.
    """

    def write(correction: Correction) -> tuple[str, Case | None]:
        prompt = tagged(
            skill=f"{skill.name}: {skill.description}",
            request=correction.request,
            agent_reply=correction.answer,
            correction=correction.text,
        )
        written = calls.ask(
            Role.REFLECT,
            instructions("correction"),
            prompt,
            lambda reply: parse_json(reply, _FromCorrection).case,
            correction.id,
        )
        origin = f"conversation:{correction.conversation}"
        if written is None:
            return correction.id, None
        return correction.id, Case(correction.id, CaseSource.CORRECTION, origin, *written.parts())

    return dict(usable(calls.each("Turning corrections into cases", write, corrections)))


def _generate(
    calls: Calls, skill: Skill, known: Sequence[Case], count: int, wave: int
) -> list[Case]:
    """Write about `count` cases that test what the user wants, in scenarios not yet covered."""
    real = (case for case in known if case.source is not CaseSource.GENERATED)
    lessons = dict.fromkeys(f"- {s.text}" for case in real for s in case.good if s.check == "judge")
    covered = (f"- {excerpt(case.scenario, 100)}" for case in known[-_MOST_COVERED:])
    context = tagged(
        skill=skill.text,
        user_expectations="\n".join(islice(lessons, _MOST_LESSONS)),
        already_covered="\n".join(covered),
    )
    batches = -(-count // CASES_A_CALL)
    families = -(-count // (2 * batches))

    def write(batch: tuple[int, str]) -> list[Case]:
        number, angle = batch
        prompt = f"{context}\n\nWrite {families} families of 2 cases. Favour {angle}."
        return calls.ask(Role.REFLECT, instructions("cases"), prompt, _cases, f"{wave}:{number}")

    angles = islice(cycle(_ANGLES), wave, wave + batches)
    written: list[list[Case] | BadReplyError]
    written = calls.each("Writing cases", write, list(enumerate(angles)))
    raise_if_unusable(written, more_than=batches - 1)
    return [case for batch in usable(written) for case in batch]


def _cases(reply: str) -> list[Case]:
    cases = []
    for family in parse_json(reply, _Families).families:
        members = list(_well_formed(family.cases))
        cases += [new_case(CaseSource.GENERATED, *m.parts(), members[0].scenario) for m in members]
    if not cases:
        raise unusable("it holds no test case")
    return cases


def _well_formed(items: list[object]) -> Iterator[_Written]:
    for item in items:
        with suppress(ValidationError):
            yield _Written.model_validate(item)
