"""What is drafted for a rule: checks as data, and how a person reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from lessond.hook.checks import Check
from lessond.text.redaction import redact

MOST_CHECKS = 4


def _plain(text: str) -> str:
    if not text.strip() or not text.isprintable() or "[redacted" in redact(text):
        raise ValueError("it is blank, or holds a control character or a secret")
    return text


Term = Annotated[str, Field(max_length=80), AfterValidator(_plain)]
Terms = Annotated[tuple[Term, ...], Field(max_length=16)]

_FIELDS = {
    "command": {"commands", "arguments", "unless"},
    "edit": {"paths", "texts", "unless"},
    "order": {"commands", "arguments", "unless", "first", "paths"},
}


class CheckSpec(BaseModel):
    """A check that is well formed, and short enough to read on a phone: see `hook/checks.py`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["command", "edit", "order"]
    commands: Terms = ()
    arguments: Terms = ()
    unless: Terms = ()
    paths: Terms = ()
    texts: Terms = ()
    first: Terms = ()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if stray := self.data().keys() - _FIELDS[self.kind] - {"kind"}:
            raise ValueError(f"a check of this kind has no {min(stray)}")
        names = (self.paths or self.texts) if self.kind == "edit" else self.commands
        if not names or (self.kind == "order" and not self.first):
            raise ValueError("it names nothing to look for")
        if any(command.lstrip()[0] in "*?[-" for command in (*self.commands, *self.first)):
            raise ValueError("a command must begin with a program's name")
        return self

    def data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def check(self) -> Check:
        return Check(**self.data())

    def __str__(self) -> str:
        """The action that it matches, such as "running `git push` with `--force`"."""
        if self.kind == "edit":
            adding = f"adding {_one_of(self.texts)} to" if self.texts else "changing"
            files = f"{adding} {_one_of(self.paths) or 'any file'}"
            return f"{files}, except {_one_of(self.unless)}" if self.unless else files
        text = f"running {_one_of(self.commands)}"
        text += f" with {_one_of(self.arguments)}" if self.arguments else ""
        text += f" without {_one_of(self.unless)}" if self.unless else ""
        edit = f"edit to {_one_of(self.paths)}" if self.paths else "edit"
        since = f", unless {_one_of(self.first)} has run since the last {edit}"
        return text + since if self.first else text


@dataclass(frozen=True)
class Draft:
    """An action that matches any of `checks` breaks the rule. With none, it cannot be checked."""

    checks: tuple[CheckSpec, ...] = ()
    instead: str = ""  # what the agent is told to do
    why_not: str = ""  # why there are no checks
    # When the rule applies, for a reminder: at prompts with these words, and at these actions.
    words: tuple[str, ...] = ()
    moments: tuple[CheckSpec, ...] = ()


def _one_of(terms: Sequence[str]) -> str:
    *others, last = [f"`{term}`" for term in terms] or [""]
    return f"{', '.join(others)} or {last}" if others else last
