"""Asking the model how two rules relate."""

from collections.abc import Sequence
from typing import Any

from pydantic import RootModel

from lessond.learning.excerpts import both_ends
from lessond.learning.signals import Relation
from lessond.lessons.prompting import compact, instructions
from lessond.llm.model import Model
from lessond.llm.replies import parse_json, unusable
from lessond.llm.settings import Role

PAIRS_TO_A_CALL = 40

_LONGEST = 1000


def relations(model: Model, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
    """One call. None stands for a pair that the reply left out or got wrong."""
    # By number, not by position, so that one missing answer cannot shift the others.
    numbered = {
        str(number): {"a": both_ends(a, _LONGEST), "b": both_ends(b, _LONGEST)}
        for number, (a, b) in enumerate(pairs, 1)
    }

    def parse(answer: str) -> list[Relation | None]:
        said = parse_json(answer, RootModel[dict[str, Any]]).root
        named = {relation.value: relation for relation in Relation}
        found = [named.get(str(said.get(number)).lower()) for number in numbered]
        if not any(found):
            raise unusable("it answers none of the items")
        return found

    return model.ask_parsed(Role.DETECT, instructions("compare"), compact(numbered), parse)
