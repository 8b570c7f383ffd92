"""What a run is given, and how it calls the model: several at a time, and never paying twice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

from lessond.config.llm import Budget, Role
from lessond.evolution.cases import Case, Correction, fingerprint
from lessond.evolution.edits import SkillEdit
from lessond.llm.errors import BadReplyError
from lessond.llm.model import Model
from lessond.skills.skill import Skill

T = TypeVar("T")
Item = TypeVar("Item")
Progress = Callable[[str, int, int], None]  # what is being done, how many are done, and of how many


@dataclass(frozen=True)
class Limits:
    """The size of a run, from the [evolution] settings."""

    rounds: int
    search_cases: int
    held_out_cases: int
    repeats: int
    max_growth: float
    concurrency: int


@dataclass(frozen=True)
class EvolutionJob:
    """Everything that a run needs to know, so that it never reads the database."""

    skill: Skill
    limits: Limits
    cases: Sequence[Case] = ()  # those that people wrote
    corrections: Sequence[Correction] = ()  # newest first
    rejected: Sequence[SkillEdit] = ()
    private_terms: Sequence[str] = ()
    runner: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # for the runner

    @property
    def basis(self) -> str:
        """A digest of all that generated cases are written from."""
        return fingerprint(
            self.skill.texts, self.cases, [(c.id, c.lesson) for c in self.corrections]
        )


class Calls:
    """Makes one run's model calls, and caches each reply under the run's name.

    An earlier run's reply therefore never answers a call, and a run that was killed gets its own
    replies back for nothing.
    """

    def __init__(self, model: Model, run: str, concurrency: int, progress: Progress) -> None:
        self.model = model.counted_apart()
        self._run = run
        self._concurrency = concurrency
        self._progress = progress

    def ask(self, role: Role, system: str, prompt: str, parse: Callable[[str], T], name: str) -> T:
        """Ask the model, and ask once more if its reply is unusable."""

        def attempt() -> T:
            sample = f"{self._run}:{name}"
            return self.model.ask_parsed(
                role, system, prompt, parse, budget=Budget.EVOLUTION, sample=sample
            )

        try:
            return attempt()
        except BadReplyError:
            return attempt()

    def each(
        self, doing: str, work: Callable[[Item], T], items: Sequence[Item]
    ) -> list[T | BadReplyError]:
        """Work on the items side by side, and return the results in order.

        An unusable reply is returned as its error. Any other failure stops the rest and is raised.
        """

        def tolerant(item: Item) -> T | BadReplyError:
            try:
                return work(item)
            except BadReplyError as error:
                return error

        if items:
            self._progress(doing, 0, len(items))
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            futures = [pool.submit(tolerant, item) for item in items]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                self._progress(doing, done, len(items))
        except KeyboardInterrupt:
            self.model.close()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]


def usable(results: Sequence[T | BadReplyError]) -> Iterator[T]:
    return (result for result in results if not isinstance(result, BadReplyError))


def raise_if_unusable(results: Sequence[object], more_than: float) -> None:
    errors = [result for result in results if isinstance(result, BadReplyError)]
    if len(errors) > more_than:
        raise errors[0]


@cache
def instructions(name: str) -> str:
    return Path(__file__).with_name("prompts").joinpath(f"{name}.txt").read_text("utf-8")


def tagged(**parts: str) -> str:
    """Join the parts into a prompt, each inside a tag of its name that it cannot close."""
    return "\n\n".join(
        f"<{name}>\n{text.replace(f'</{name}>', f'</ {name}>').strip()}\n</{name}>"
        for name, text in parts.items()
        if text
    )
