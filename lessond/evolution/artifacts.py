"""The files that a run leaves in evolution/<skill>/, from which the next run starts."""

import difflib
import io
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from lessond.errors import InputError
from lessond.evolution.case_writing import Pool
from lessond.evolution.edits import SkillEdit

_POOL = TypeAdapter(Pool)


class RunVerdict(StrEnum):
    IMPROVED = "improved"
    UNCHANGED = "unchanged"
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"
    SKIPPED = "skipped"  # there was no run to judge

    @property
    def is_final(self) -> bool:
        """Whether the run reached a conclusion. If not, the next run resumes it."""
        return self not in (RunVerdict.FAILED, RunVerdict.SKIPPED)


@dataclass(frozen=True)
class Round:
    """One round of the search: the reasons for its edits, and what came of them."""

    reasons: tuple[str, ...]
    outcome: str
    search_score: float | None = None
    kept: bool = False
    refused: tuple[str, ...] = ()  # why some of its edits were left out


@dataclass(frozen=True)
class Paired:
    """The scores of the original and of the finalist on one case."""

    case: str
    before: float
    after: float
    family: str = ""
    lesson: str = ""
    heeded: tuple[float, float] | None = None  # the two marks for that lesson alone

    @property
    def gain(self) -> float:
        return self.after - self.before


@dataclass(frozen=True)
class Example:
    """The held-out case on which the finalist gained most, with both answers."""

    gain: float
    request: str
    before: str
    after: str


@dataclass
class Results:
    """What a run has found so far. This is the content of results.json."""

    skill: str
    run: str = ""
    inputs: str = ""  # a run is only resumed with the same ones
    verdict: RunVerdict | None = None
    reason: str = ""
    # From 0 to 100, on the held-out cases. Without a gate, both are the original's search score.
    baseline: float | None = None
    best: float | None = None
    interval: tuple[float, float] | None = None  # of the gain
    p_value: float | None = None
    llm_calls: int = 0
    tokens: int = 0
    tokens_an_attempt: float | None = None
    cases_chosen: bool = False
    searched: int = 0  # cases
    rounds: list[Round] = field(default_factory=list)
    finalist: tuple[SkillEdit, ...] | None = None  # None until the search is over
    lessons: list[str] = field(default_factory=list)  # that the original failed in the search
    held_out: list[Paired] = field(default_factory=list)  # of this run and those that it retests
    families_used: int = 0  # of the pool's held-out ones
    families_before: int = 0  # used before this run
    retests: int = 0
    example: Example | None = None

    @property
    def awaits_retest(self) -> bool:
        return self.verdict is RunVerdict.INCONCLUSIVE and bool(self.finalist)


_RESULTS = TypeAdapter(Results)


@dataclass(frozen=True)
class Artifacts:
    folder: Path

    def pool(self) -> Pool:
        path = self.folder / "eval_cases.json"
        try:
            return _POOL.validate_json(path.read_bytes())
        except FileNotFoundError:
            return Pool()
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, so it is not known which cases are still unseen. Delete it "
                "to have them written again. Cases of your own belong in cases.toml, beside it."
            ) from error

    def keep_pool(self, pool: Pool) -> None:
        self._write("eval_cases.json", _POOL.dump_json(pool, indent=2))

    def results(self) -> Results | None:
        try:
            return _RESULTS.validate_json((self.folder / "results.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def keep_results(self, results: Results) -> None:
        self._write("results.json", _RESULTS.dump_json(results, indent=2))

    def keep_change(self, name: str, before: bytes, after: bytes) -> None:
        """Save the best version of the file `name`, and a patch to apply in its folder."""
        self._write("best_skill.md", after)
        old, new = (io.BytesIO(data).readlines() for data in (before, after))
        was, now = (f"{side}/{name}".encode() for side in "ab")
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, was, now)
        unended = b"\n\\ No newline at end of file\n"
        self._write("diff.patch", b"".join(x if x.endswith(b"\n") else x + unended for x in lines))

    def answer(self, name: str) -> str | None:
        path = self.folder / "answers" / name
        return path.read_bytes().decode() if path.exists() else None

    def keep_answer(self, name: str, answer: str) -> None:
        self._write(f"answers/{name}", answer.encode())

    def drop_answers(self) -> None:
        shutil.rmtree(self.folder / "answers", ignore_errors=True)

    def forget(self, corrections: Collection[str]) -> None:
        """Remove these corrections' cases, and all that a model wrote after reading them."""
        try:
            pool = self.pool()
            gone = [case for case in pool.cases if case.id.partition(":")[0] in corrections]
            if not gone:
                return
        except InputError:
            pool, gone = Pool(), []  # a damaged file may hold anything
        kept = tuple(c for c in pool.cases if c.is_regression and c not in gone)
        self.drop_answers()
        for name in ("results.json", "best_skill.md", "diff.patch"):
            (self.folder / name).unlink(missing_ok=True)
        # Last, since the cases are what shows a second attempt that there is more to delete.
        self.keep_pool(replace(pool, search=(), held_out=(), spare=kept))

    def _write(self, name: str, data: bytes) -> None:
        path = self.folder / name
        for folder in (self.folder.parent, self.folder, path.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        draft = path.with_name(f".{path.name}.tmp")
        draft.write_bytes(data)
        draft.replace(path)
