"""Taking the answer out of what a model wrote, or saying why it holds none."""

import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from lessond.config.llm import Role
from lessond.llm.errors import BadReplyError, quoted
from lessond.llm.exchange import Completion, Ending

Shape = TypeVar("Shape", bound=BaseModel)

_THINKING = re.compile(r"\s*<(think|thinking|thought|reasoning)>")
# Before a line break or a document, neither of which can come next inside a JSON string.
_END_OF_THINKING = re.compile(r'</think>(?=[ \r]*(?:\n|\Z|\{"))')


def answer_in(completion: Completion, role: Role) -> str:
    if completion.ending is Ending.REFUSED:
        raise BadReplyError(f"The model refused to answer. Try another as llm.{role}.model.")
    more_room = f"Raise llm.{role}.max_tokens, or lower llm.{role}.thinking."
    if completion.ending is Ending.CUT_OFF:
        raise BadReplyError(f"The model's reply was cut off. {more_room}")
    answer = _after_thinking(completion.text).strip()
    if not answer:
        raise BadReplyError(f"The model's reply was empty, or held only thinking. {more_room}")
    return answer


def parse_json(answer: str, shape: type[Shape]) -> Shape:
    """The JSON document in an answer, which may be fenced or have a remark around it."""
    problem = "it is not JSON"
    for candidate in _documents(answer):
        try:
            return shape.model_validate_json(candidate)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            if first["type"] != "json_invalid":
                problem = f"{'.'.join(map(str, first['loc'])) or 'reply'}: {first['msg']}"
                break  # a part of the wrong document is not the right one
    raise unusable(quoted(problem, key=""))


def unusable(problem: str) -> BadReplyError:
    return BadReplyError(
        f"The model's reply is not what was asked for ({problem}). It was discarded. "
        "If this keeps happening, choose a more capable model."
    )


def _after_thinking(text: str) -> str:
    if opened := _THINKING.match(text):
        return text.partition(f"</{opened[1]}>")[2]
    # Some chat templates open the tag themselves, so that only its end is in the reply.
    closed = _END_OF_THINKING.search(text)
    return text[closed.end() :] if closed and "<think>" not in text[: closed.start()] else text


def _documents(answer: str) -> Iterator[str]:
    yield answer
    # A JSON string holds no raw line break, so a fence that starts a line is not inside one.
    fenced = re.split(r"^```\w*[ \t\r]*$", answer, flags=re.MULTILINE)
    if len(fenced) == 3:
        yield fenced[1]
    for opening, closing in ("{}", "[]"):
        start = answer.find(opening)
        # Only the outermost bracket: what lies inside a broken document is not an answer.
        if start >= 0 and not re.search(r"[{\[]", answer[:start]):
            yield answer[start : answer.rfind(closing) + 1]
