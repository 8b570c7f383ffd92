"""Has a model write test cases, for the pool of them that a skill keeps between runs."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from pydantic import BaseModel, Field, ValidationError

from lessond.config.llm import Role
from lessond.errors import LessondError
from lessond.evolution.calls import (
    Calls,
    EvolutionJob,
    instructions,
    raise_if_unusable,
    tagged,
    usable,
)
from lessond.evolution.cases import Case, CaseSource, Correction, Signal, new_case
from lessond.evolution.linked import with_linked_files
from lessond.evolution.split import Split, lessons_in_turn, split, without_twins
from lessond.llm.replies import parse_json, unusable
from lessond.skills.skill import Skill
from lessond.text.display import excerpt
from lessond.text.redaction import redact

CASES_A_CALL = 12

_MOST_COVERED = 80
_QUOTES_A_LESSON = 3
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


class NeedsToolsError(LessondError):
    def __init__(self, need: str) -> None:
        super().__init__(
            f"It cannot be judged without tools: {excerpt(redact(need), 200).rstrip('.')}. "
            "Set evolution.runner to test it with your own agent."
        )


class _Written(BaseModel):
    scenario: str = Field(pattern=r"\S")
    good: list[str] = Field(min_length=1)
    bad: list[str] | None = None
    lesson: int | None = None

    def parts(self) -> tuple[str, tuple[Signal, ...], tuple[Signal, ...]]:
        good, bad = (
            tuple(Signal(redact(s)) for s in texts or ()) for texts in (self.good, self.bad)
        )
        return redact(self.scenario), good, bad


class _FromCorrection(BaseModel):
    case: _Written | None


class _Batch(BaseModel):
    cases: list[object] = []
    needs_tools: str | None = None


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
        return [c for c in lessons_in_turn(corrections) if c.id not in done][
            :_NEW_CORRECTIONS_A_RUN
        ]


def refresh_pool(pool: Pool, job: EvolutionJob, calls: Calls) -> Pool:
    """Return the pool for a new run: every real case, and the generated ones that still apply."""
    written = _from_corrections(calls, job.skill, pool.unwritten(job.corrections))
    by_id = {case.id: case for case in pool.cases} | written
    real = [replace(case, lesson=c.lesson) for c in job.corrections if (case := by_id.get(c.id))]
    size = job.limits.search_cases
    # Some room is left for generated cases, which show what an edit does to ordinary work.
    sides = split([*real, *job.cases], pool.seen, room=size * 2 // 3)
    kept = [c for c in pool.search if c.source is CaseSource.GENERATED and job.basis == pool.basis]
    search = (*sides.search, *without_twins(kept, sides.cases))[:size]
    untestable = (*pool.untestable, *(name for name, case in written.items() if case is None))
    return Pool(search, sides.held_out, sides.spare, pool.seen, untestable, job.basis)


def filled(pool: Pool, job: EvolutionJob, calls: Calls) -> Pool:
    """Return the pool with enough new cases to fill the search."""
    missing = job.limits.search_cases - len(pool.search)
    more = _generate(calls, job, pool, missing, first_cases(pool.search), for_gate=False)
    return replace(pool, search=(*pool.search, *more))


def unseen_cases(
    pool: Pool, job: EvolutionJob, calls: Calls, count: int, lessons: Collection[str]
) -> list[Case]:
    """Write cases for the gate, most of them for these lessons. The writer never sees the edits."""
    return _generate(calls, job, pool, count, lessons, for_gate=True)


def first_cases(cases: Sequence[Case]) -> dict[str, Case]:
    """Return, by lesson, the first of these cases that came from a correction."""
    first: dict[str, Case] = {}
    for case in cases:
        if case.is_regression:
            first.setdefault(case.lesson, case)
    return first


def lessons_in(cases: Sequence[Case], corrections: Sequence[Correction]) -> str:
    """List the lessons of these cases for a prompt, quoting no correction but their own."""
    ids, lines = {case.id for case in cases}, []
    for number, (lesson, case) in enumerate(first_cases(cases).items(), 1):
        given = [c for c in corrections if c.lesson == lesson and c.id in ids]
        lines.append(f"{number}. {case.good[0].text}")
        lines += [f"   As a rule: {c.rule}" for c in given[:1] if c.rule]
        lines += [f"   The user said: {excerpt(c.text, 400)}" for c in given[:_QUOTES_A_LESSON]]
    return "\n".join(lines)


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
            lesson=correction.rule,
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
    calls: Calls,
    job: EvolutionJob,
    pool: Pool,
    count: int,
    aims: Collection[str],
    *,
    for_gate: bool,
) -> list[Case]:
    """Write up to `count` cases in new situations, two in three of them for the lessons `aims`."""
    lessons = list(first_cases(pool.search).values())
    numbers = [number for number, case in enumerate(lessons, 1) if case.lesson in aims]
    found: list[Case] = []

    def write(context: str, places: range) -> list[Case] | str:
        aimed = Counter(
            numbers[(n - n // 3) % len(numbers)] for n in places if numbers and n % 3 < 2
        )
        shares = "".join(f", {size} for lesson {number}" for number, size in sorted(aimed.items()))
        prompt = (
            f"{context}\n\nThe agent has {'its usual' if job.runner else 'no'} tools. "
            f"This is set {places.start}. Write {len(places)} cases{shares}. "
            f"Favour {_ANGLES[(places.start // len(places)) % len(_ANGLES)]}."
        )
        parse = partial(_cases, lessons=lessons, may_refuse=not (for_gate or job.runner))
        return calls.ask(Role.REFLECT, instructions("cases"), prompt, parse, "cases")

    for wave in range(_WAVES):
        if (missing := count - len(found)) <= 0:
            break
        # What the search will read must owe nothing to a held-out case.
        shown = [*(pool.cases if for_gate else pool.search), *found][-_MOST_COVERED:]
        context = f"{with_linked_files(job.skill)}\n\n" + tagged(
            lessons=lessons_in(pool.search, job.corrections),
            already_covered="\n".join(f"- {excerpt(case.scenario, 100)}" for case in shown),
        )
        size = ceil(missing / ceil(missing / CASES_A_CALL))
        start = len(pool.seen) + wave * count
        batches = [range(n, n + size) for n in range(start, start + missing, size)]
        replies = calls.each("Writing cases", partial(write, context), batches)
        raise_if_unusable(replies, more_than=len(batches) - 1)
        needs = [reply for reply in replies if isinstance(reply, str)]
        if 2 * len(needs) >= len(batches):
            raise NeedsToolsError(needs[0])
        new = [case for reply in replies if isinstance(reply, list) for case in reply]
        found += without_twins([c for c in new if c.origin not in pool.seen], [*pool.cases, *found])
    return found[:count]


def _cases(reply: str, lessons: Sequence[Case], *, may_refuse: bool) -> list[Case] | str:
    """Return the well-formed cases, or else the writer's reason why the skill needs tools."""
    batch, cases = parse_json(reply, _Batch), []
    for item in batch.cases:
        with suppress(ValidationError):
            written = _Written.model_validate(item)
            scenario, good, bad = written.parts()
            aim = dict(enumerate(lessons, 1)).get(written.lesson or 0)
            case = new_case(
                CaseSource.GENERATED, scenario, aim.good[:1] + good if aim else good, bad
            )
            cases.append(replace(case, lesson=aim.lesson) if aim else case)
    if cases:
        return cases
    if may_refuse and batch.needs_tools:
        return batch.needs_tools
    raise unusable("it holds no test case")
