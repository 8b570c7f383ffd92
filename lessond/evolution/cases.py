"""Test cases, and reading those that people wrote in evals/evals.json and cases.toml."""

import hashlib
import json
import re
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from lessond.errors import InputError
from lessond.log import log
from lessond.skills.skill import MAX_BYTES, Skill
from lessond.text.files import read_text
from lessond.text.redaction import redact

EVALS_FILE = "evals/evals.json"
USER_FILE = "cases.toml"

_Text = Annotated[str, Field(pattern=r"\S")]


class CaseSource(StrEnum):
    CORRECTION = "correction"
    EVALS = "evals"
    USER = "user"
    GENERATED = "generated"


@dataclass(frozen=True)
class Signal:
    """Something to look for in an answer, by the judge, as literal text or as a regex."""

    text: str
    check: Literal["judge", "literal", "regex"] = "judge"

    def found_in(self, answer: str) -> bool:
        """Look for a literal or a regex in the answer. Other signals need the judge."""
        return (
            self.text in answer if self.check == "literal" else bool(re.search(self.text, answer))
        )


@dataclass(frozen=True)
class Case:
    """A request to try the skill on, with what a good answer shows and what it avoids."""

    id: str
    source: CaseSource
    origin: str  # cases with one origin are near-twins, and stay on one side of the split
    scenario: str
    good: tuple[Signal, ...]
    bad: tuple[Signal, ...] = ()
    lesson: str = ""  # the `Correction.lesson` that its first good signal tests

    @property
    def is_regression(self) -> bool:
        return self.source is CaseSource.CORRECTION


@dataclass(frozen=True)
class Correction:
    """What the user said to an agent that was following the skill."""

    id: str  # its message's, with a suffix after a colon for any further lesson in that message
    conversation: str
    request: str  # the user's message before it, if there was one
    answer: str  # how the agent's reply ended
    text: str
    project: str | None = None
    pattern: int | None = None
    rule: str = ""  # the pattern's

    @property
    def lesson(self) -> str:
        """A key that the corrections of one lesson share."""
        return f"pattern:{self.pattern}" if self.pattern else self.id


def new_case(
    source: CaseSource,
    scenario: str,
    good: tuple[Signal, ...],
    bad: tuple[Signal, ...] = (),
    family: str = "",
) -> Case:
    origin = f"{source}:{fingerprint(family or scenario)}"
    return Case(fingerprint(scenario, good, bad), source, origin, scenario, good, bad)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=vars).encode()).hexdigest()[:16]


class _Assertion(BaseModel):
    text: str = Field("", validation_alias=AliasChoices("text", "description", "assertion"))


class _Eval(BaseModel):
    prompt: _Text
    expected_output: str | None = None
    expectations: list[str | _Assertion] | None = None
    assertions: list[str | _Assertion] | None = None
    files: list[str] | None = None


class _Evals(BaseModel):
    evals: list[_Eval]


class _UserSignal(BaseModel):
    model_config = ConfigDict(extra="forbid")
    judge: _Text | None = None
    literal: _Text | None = None
    regex: re.Pattern[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_one_thing(cls, given: object) -> object:
        if isinstance(given, dict) and len(given) == 1:
            return given
        if isinstance(given, str):
            return {"judge": given}
        raise ValueError('write a sentence, {literal = "…"} or {regex = "…"}')

    @property
    def signal(self) -> Signal:
        if self.regex:
            return Signal(self.regex.pattern, "regex")
        return Signal(self.literal, "literal") if self.literal else Signal(redact(self.judge or ""))


class _UserCase(BaseModel):
    model_config = ConfigDict(extra="forbid")
    scenario: _Text
    family: str = ""
    good: list[_UserSignal] = []
    bad: list[_UserSignal] = []

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if not (self.good or self.bad):
            raise ValueError("give at least one signal under `good` or `bad`")
        return self


class _UserCases(BaseModel):
    model_config = ConfigDict(extra="forbid")
    case: list[_UserCase] = []


def written_cases(skill: Skill, folder: Path) -> list[Case]:
    """Read the cases that people wrote. A broken file raises `InputError`, so that it is seen."""
    return [*_user_cases(folder / USER_FILE), *_evals(skill)]


def _user_cases(path: Path) -> list[Case]:
    if not path.exists():
        return []
    try:
        listed = _UserCases.model_validate(tomllib.loads(read_text(path, MAX_BYTES))).case
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise _broken(path, error) from error
    return [
        new_case(
            CaseSource.USER,
            redact(case.scenario),
            tuple(given.signal for given in case.good),
            tuple(given.signal for given in case.bad),
            case.family,
        )
        for case in listed
    ]


def _evals(skill: Skill) -> list[Case]:
    if not (text := skill.files.get(EVALS_FILE)):
        return []
    try:
        listed = _Evals.model_validate_json(text).evals
    except ValidationError as error:
        raise _broken(skill.folder / EVALS_FILE, error) from error
    cases = []
    for number, item in enumerate(listed, 1):
        checks = (*(item.expectations or ()), *(item.assertions or ()))
        wanted = [each if isinstance(each, str) else each.text for each in checks]
        wanted = list(filter(str.strip, wanted)) or [(item.expected_output or "").strip()]
        good = tuple(Signal(redact(each)) for each in dict.fromkeys(wanted) if each)
        inputs = {name: skill.files.get(name) for name in item.files or ()}
        # An input that is not text cannot be put in a prompt, and the case means nothing without.
        if good and None not in inputs.values():
            attached = "".join(f"\n\n{name}:\n{content}" for name, content in inputs.items())
            cases.append(new_case(CaseSource.EVALS, redact(item.prompt + attached), good))
        else:
            why = "an input file is missing or is not text" if good else "it has no `assertions`"
            log.warning(f"Eval {number} in {skill.folder / EVALS_FILE} is left out: {why}.")
    return cases


def _broken(path: Path, error: ValueError) -> InputError:
    problem = str(error)
    if isinstance(error, ValidationError):
        first = error.errors(include_input=False)[0]
        where = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        problem = f"{where or 'the file'}: {first['msg'].removeprefix('Value error, ')}"
    return InputError(f"Cannot use {path} ({problem}). Nothing was spent. Fix it, or remove it.")
