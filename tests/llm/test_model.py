import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from lessond.config.llm import Budget, Role
from lessond.llm.errors import BadReplyError, BudgetSpentError, ModelUnavailableError
from tests.support.fake_model import Failure, Reply


class Score(BaseModel):
    score: int


def ask(model, prompt="Rate it.", **options):
    return model.ask_text(Role.JUDGE, "You judge.", prompt, **options)


def spent(model, budget=Budget.DAILY):
    return model.settings.limit(budget) - model.remaining(budget)


def test_a_question_is_paid_for_once_even_across_a_restart(connect, fake):
    first, restarted = connect(), connect()
    assert ask(first) == ask(restarted) == "OK"
    assert (first.calls, first.tokens, restarted.calls) == (1, 120, 0)
    assert (len(fake.requests), spent(restarted)) == (1, 120)


def test_another_model_or_prompt_is_another_question(connect, fake):
    ask(connect())
    ask(connect(), "Rate this instead.")
    ask(connect(judge={"model": "larger"}))
    assert len(fake.requests) == 3


def test_a_fresh_call_neither_reads_nor_writes_the_cache(connect, fake):
    model = connect()
    fake.queue("a", "b", "c")
    assert [ask(model, fresh=fresh) for fresh in (True, False, True, False)] == list("abcb")


def test_each_named_sample_is_paid_for_once(connect, fake):
    fake.queue("a", "b")
    assert [ask(connect(), sample=name) for name in "1212"] == list("abab")


def test_an_invalid_reply_is_paid_for_but_not_cached(connect, fake):
    model = connect()
    fake.queue({"score": "high"}, {"score": 7})
    with pytest.raises(BadReplyError, match="score"):
        model.ask(Role.JUDGE, "", "Rate it.", Score)
    assert model.ask(Role.JUDGE, "", "Rate it.", Score) == Score(score=7)
    assert (model.calls, spent(model)) == (2, 240)


def test_a_cached_answer_of_another_shape_is_asked_again(connect, fake):
    model = connect()
    fake.queue("seven", {"score": 7})
    model.ask_text(Role.JUDGE, "", "Rate it.")
    assert model.ask(Role.JUDGE, "", "Rate it.", Score).score == 7


def test_secrets_are_neither_sent_nor_cached(connect, fake):
    model, key = connect(), "ghp_" + "aB3" * 12
    fake.queue(f"Try {key}")
    for _ in range(2):
        model.ask_text(Role.ACTOR, f"Use {key}", "密码是hunter2 \ud83d")
    assert [(request.system, request.prompt) for request in fake.requests] == [
        ("Use [redacted token]", "密码是[redacted password] ?")
    ] * 2


def test_a_spent_budget_sends_nothing_and_leaves_the_other_alone(connect, fake):
    model = connect(daily_tokens=5000)
    fake.queue(Reply("OK", tokens=(900, 100)))
    ask(model)
    with pytest.raises(BudgetSpentError, match=r"4,000 left.*llm\.daily_tokens"):
        ask(model, "Another.")
    assert (ask(model), len(fake.requests)) == ("OK", 1)
    assert ask(model, "Another.", budget=Budget.EVOLUTION) == "OK"
    assert (spent(model), spent(model, Budget.EVOLUTION)) == (1000, 120)


def test_unreported_usage_is_estimated(connect, fake):
    model = connect()
    fake.queue(Reply("word " * 60, tokens=None))
    ask(model)
    assert 100 < spent(model) == model.tokens < 120


def test_a_busy_server_is_retried_twice_at_no_cost(connect, fake):
    model = connect()
    fake.queue(Failure(429), Failure(529, headers={}))
    assert ask(model) == "OK"
    fake.queue(*[Failure(503, "overloaded")] * 3)
    with pytest.raises(ModelUnavailableError, match="503: overloaded"):
        ask(model, fresh=True)
    assert (len(fake.requests), model.calls, spent(model)) == (6, 1, 120)


def test_retry_after_sets_the_wait(connect, fake, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    fake.queue(Failure(429, headers={"retry-after": "42"}))
    assert ask(connect()) == "OK"
    assert 42 in waits


@pytest.mark.parametrize("when", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_retry_after_is_left_to_the_caller(connect, fake, when):
    fake.queue(Failure(429, headers={"retry-after": when}))
    with pytest.raises(ModelUnavailableError) as raised:
        ask(connect())
    assert raised.value.retry_after >= 3600
    assert len(fake.requests) == 1


def test_an_outage_costs_nothing_and_passes(connect, fake):
    model = connect()
    fake.go_down()
    with pytest.raises(ModelUnavailableError, match="Cannot reach"):
        ask(model)
    assert spent(model) == 0
    fake.come_up()
    assert ask(model) == "OK"


def test_a_timeout_keeps_its_reservation(connect, fake):
    model = connect(judge={"timeout": 0.05})
    fake.stall()
    with pytest.raises(ModelUnavailableError, match=r"llm\.judge\.timeout"):
        ask(model)
    assert 4000 < spent(model) < 4100


@pytest.mark.parametrize("waiting_for", ["a reply", "a retry"])
def test_closing_ends_a_waiting_call_and_refuses_later_ones(connect, fake, waiting_for):
    model = connect()
    if waiting_for == "a reply":
        fake.stall()
    fake.queue(Failure(429, headers={"retry-after": "60"}))
    with ThreadPoolExecutor() as pool:
        call = pool.submit(ask, model)
        assert fake.asked.wait(30)
        model.close()
        assert "stopping" in str(call.exception(30))
    with pytest.raises(ModelUnavailableError, match="stopping"):
        ask(model)
    assert len(fake.requests) == 1


def test_threads_share_one_model(connect, fake):
    model, prompts = connect(), [str(number) for number in range(24)]
    fake.script = lambda request: request.prompt
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda prompt: ask(model, prompt), prompts)) == prompts
    assert (model.calls, spent(model)) == (24, 24 * 120)


def test_a_model_can_be_asked_from_inside_an_event_loop(connect):
    async def notebook_cell():
        return ask(connect())

    assert asyncio.run(notebook_cell()) == "OK"


def test_importing_the_model_does_not_import_httpx():
    check = "import sys, lessond.lessons.reading; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
