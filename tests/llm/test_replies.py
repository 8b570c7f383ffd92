import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from lessond.config.llm import Role
from lessond.llm.errors import BadReplyError
from lessond.llm.exchange import Completion, Ending
from lessond.llm.replies import answer_in, parse_json


class Note(BaseModel):
    text: str


FRAMES = [
    "@",
    "```json\n@\n```",
    "```json @ ```",
    "Here it is {as asked}:\n```\n@\n```\nAnything else?",
    "Sure: @ Done.",
    '<think>Perhaps {"text": "no"}.</think>\n@',
    'Perhaps {"text": "no"}.\n</think>\n\n@',
    'Perhaps {"text": "no"}.</think>\n@',
    '<thinking>{"text": "no"}</thinking>@',
]
TEXTS = st.text() | st.sampled_from(["```bash\nls\n```", "}{", "[", "a\n</think>\nb"])


def read(said):
    return parse_json(answer_in(Completion(said, Ending.DONE, 1), Role.JUDGE), Note)


@given(st.sampled_from(FRAMES), TEXTS, st.sampled_from([None, 2]))
def test_a_document_survives_whatever_is_put_around_it(frame, text, indent):
    assert read(frame.replace("@", json.dumps({"text": text}, indent=indent))).text == text


@pytest.mark.parametrize(
    "said",
    [
        "I cannot help with that.",
        '{"text": "unfinis',
        'Perhaps {"text": "a"}, or wait.</think>',
        '<thinking>{"text": "a"}</thinking>',
        '{"notes": [{"text": "a"}',
        '[{"text": "a"}]',
        '{"text": "a"} or else {"text": "b"}',
        '{"text": "\\ud83d"}',
        "[" * 10_000,
    ],
    ids=lambda said: said[:30],
)
def test_no_part_of_a_wrong_reply_is_taken_for_the_answer(said):
    with pytest.raises(BadReplyError):
        read(said)


@given(st.text(alphabet='{}[]":,`\n\\ ab1'))
def test_nonsense_is_a_bad_reply_and_nothing_worse(said):
    with pytest.raises(BadReplyError):
        read(said)
