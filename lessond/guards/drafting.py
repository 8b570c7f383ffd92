"""Drafting checks for any rules. The model writes them with examples, which code then runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, Field, RootModel, ValidationError

from lessond.config.llm import Role
from lessond.guards.drafts import MOST_CHECKS, CheckSpec, Draft, Term
from lessond.guards.plain_forms import plain_draft
from lessond.guards.usage import Usage
from lessond.hook.calls import resolved
from lessond.hook.checks import Step, Watch
from lessond.lessons.prompting import Hint, compact, keywords
from lessond.llm.model import Model
from lessond.llm.replies import parse_json, unusable
from lessond.text.display import as_rule, excerpt

RULES_TO_A_CALL = 8

_NO_PLAIN_FORM = (
    "Without a model, only “use X, not Y”, “never run X” and “never edit PATH” can be checked."
)


class _Edit(BaseModel):
    path: str
    text: str = ""


_Example = str | _Edit | list[str | _Edit]


class _Entry(BaseModel):
    checks: tuple[CheckSpec, ...] = Field((), max_length=MOST_CHECKS)
    stops: list[_Example] = []
    allows: list[_Example] = []
    instead: Hint[str] = None
    why_not: Hint[str] = None
    words: Hint[list[Term]] = None
    moments: Hint[tuple[CheckSpec, ...]] = None


def draft(model: Model | None, rules: Sequence[str], usage: Usage) -> list[Draft]:
    """Return a draft for each rule, in order. Raises `ModelError` if the model fails."""
    drafts: dict[int, Draft] = {}
    if model:
        # A draft that fails its own examples gets one more try, with the fault.
        asking: dict[int, dict[str, Any]] = {n: {"rule": rule} for n, rule in enumerate(rules, 1)}
        for _ in range(2):
            waiting, asking = list(asking.items()), {}
            for start in range(0, len(waiting), RULES_TO_A_CALL):
                batch = dict(waiting[start : start + RULES_TO_A_CALL])
                sample = usage.sample_for([rules[number - 1] for number in batch])
                for number, given in ask(model, "draft", batch, sample, "rules").items():
                    try:
                        drafts[number] = _verified(_Entry.model_validate(given))
                    except ValueError as fault:
                        asking[number] = batch[number] | {"last_try": given, "fault": _why(fault)}
    none = Draft(why_not="The model's draft failed its own examples." if model else _NO_PLAIN_FORM)
    found = [drafts.get(number, none) for number in range(1, len(rules) + 1)]
    return [
        replace(plain, words=given.words, moments=given.moments)
        if not given.checks and (plain := plain_draft(rule, usage))
        else given
        for rule, given in zip(rules, found, strict=True)
    ]


def ask(
    model: Model, prompt: str, items: Mapping[int, object], shared: Mapping[str, object], name: str
) -> dict[int, object]:
    """Ask about numbered items in one call. An item with no answer gets None."""

    def parse(answer: str) -> dict[int, object]:
        reply = parse_json(answer, RootModel[dict[str, Any]]).root
        if not any(str(number) in reply for number in items):
            raise unusable("it answers none of the items")
        return {number: reply.get(str(number)) for number in items}

    system = (files(__package__) / "prompts" / f"{prompt}.txt").read_text(encoding="utf-8")
    return model.ask_parsed(Role.REFLECT, system, compact({**shared, name: items}), parse)


def _verified(entry: _Entry) -> Draft:
    if entry.checks:
        if not entry.allows:
            raise ValueError("`allows` has no example")
        for example in (*entry.stops, *entry.allows):
            must_match = example in entry.stops
            if any(_matches(check, example) for check in entry.checks) != must_match:
                raise ValueError(f"the checks {'miss' if must_match else 'stop'} {example!r}")
            if must_match and example in entry.allows:
                raise ValueError(f"{example!r} is in both lists")
        for check in entry.checks:
            if not any(_matches(check, example) for example in entry.stops):
                raise ValueError(f"no example in `stops` shows the check on {check}")
    return Draft(
        entry.checks,
        excerpt(as_rule(entry.instead or ""), 200),
        "" if entry.checks else excerpt(as_rule(entry.why_not or "The model found no check."), 200),
        keywords(entry.words, 8),
        tuple(moment for moment in entry.moments or () if moment.kind != "order")[:2],
    )


def _matches(check: CheckSpec, example: _Example) -> bool:
    watch = Watch(check.check(), edited=True)
    return any(
        watch.is_broken_by(
            Step("/", action)
            if isinstance(action, str)
            else Step("/", path=resolved(action.path, "/"), added=action.text)
        )
        for action in (example if isinstance(example, list) else [example])
    )


def _why(fault: ValueError) -> str:
    if isinstance(fault, ValidationError):
        first = fault.errors(include_input=False)[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(fault)
