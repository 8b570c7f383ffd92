"""Against a real server. Its model may be tiny, so these check the protocol, not the wisdom."""

import pytest

from lessond.config.llm import Budget, Role
from lessond.handlers.trial import relations
from lessond.lessons.reading import Context, Understood, read
from lessond.llm.errors import BadReplyError
from lessond.text.cues import Exchange
from lessond.text.similarity import Relation
from tests.support.models import model_in

TURNS = [
    Exchange("No, use pnpm here, never npm.", "I ran npm install."),
    Exchange("以后用中文回复"),
]
PAIRS = [("Indent with tabs.", "用空格缩进。"), ("Be brief.", "Keep answers short.")]


def read_turns(model, turns):
    return read(model, [("c", turn) for turn in turns], Context())


def test_an_answer_arrives_and_is_paid_for_once(tmp_path, live_settings):
    model = model_in(tmp_path, **live_settings)
    question = (Role.ACTOR, "Answer in one word.", "What is the capital of France?")
    answer = model.ask_text(*question)
    assert "paris" in answer.lower()
    assert model.ask_text(*question) == answer
    assert model.calls == 1
    assert model.remaining(Budget.DAILY) == model.settings.daily_tokens - model.tokens


def test_a_cut_off_reply_is_recognised(tmp_path, live_settings):
    model = model_in(tmp_path, actor={"max_tokens": 3}, **live_settings)
    with pytest.raises(BadReplyError, match="cut off"):
        model.ask_text(Role.ACTOR, "", "Tell a long story about a lighthouse.")


@pytest.mark.parametrize(
    ("understand", "items", "result"),
    [(read_turns, TURNS, Understood), (relations, PAIRS, Relation)],
    ids=["read", "compare"],
)
def test_the_real_prompts_give_results_or_a_bad_reply(
    tmp_path, live_settings, understand, items, result
):
    model = model_in(tmp_path, detect={"max_tokens": 200, "timeout": 300}, **live_settings)
    try:
        results = understand(model, items)
    except BadReplyError:
        results = [None] * len(items)
    assert [isinstance(each, result | None) for each in results] == [True] * len(items)
    assert model.calls == 1
