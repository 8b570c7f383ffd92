"""Several threads ask one model at once."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from lessond.config.llm import Budget, Role
from lessond.llm.errors import BudgetSpentError, ModelUnavailableError
from lessond.store.model_calls import StoredLedger
from tests.support.fake_model import Reply
from tests.support.home import eventually


def ask(model, prompt):
    return model.ask_text(Role.DETECT, "Be brief.", prompt)


def test_four_calls_are_with_the_server_at_once(connect, fake):
    model, all_here = connect(), threading.Barrier(4, timeout=30)

    def script(request):
        all_here.wait()
        return request.prompt

    fake.script = script
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda prompt: ask(model, prompt), "abcd")) == list("abcd")


@pytest.mark.parametrize(("cost", "is_answered"), [(120, True), (5000, False)])
def test_a_call_that_does_not_fit_waits_to_see_what_the_others_cost(
    connect, fake, monkeypatch, cost, is_answered
):
    model, reserve, turned_down = connect(daily_tokens=10_000), StoredLedger.reserve, []

    def watched(*arguments):
        try:
            return reserve(*arguments)
        except BudgetSpentError:
            turned_down.append(True)
            raise

    monkeypatch.setattr(StoredLedger, "reserve", watched)
    fake.script = lambda request: Reply("OK", tokens=(cost, 0))
    fake.stall()
    with ThreadPoolExecutor() as pool:
        pool.submit(ask, model, "first")
        assert fake.asked.wait(30)
        second = pool.submit(ask, model, "second")
        eventually(lambda: turned_down)
        fake.resume()
    assert isinstance(second.exception(), type(None) if is_answered else BudgetSpentError)
    assert model.remaining(Budget.DAILY) == 10_000 - cost * (1 + is_answered)


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(asyncio.BaseEventLoop, "time", lambda loop: now[0])
    return now


def test_waiting_behind_other_calls_does_not_use_up_the_timeout(connect, fake, clock):
    model, turn = connect(detect={"timeout": 300}), threading.Semaphore(0)
    fake.script = lambda request: turn.acquire(timeout=30) and "OK"
    with ThreadPoolExecutor(4) as pool:
        finishing = as_completed([pool.submit(ask, model, prompt) for prompt in "abcd"], 60)
        eventually(lambda: len(fake.requests) == 4)
        for _ in range(4):
            clock[0] += 250
            turn.release()
            assert next(finishing).result() == "OK"


def test_a_call_that_others_keep_overtaking_still_times_out(connect, fake, clock):
    model, over = connect(detect={"timeout": 300}), threading.Event()
    fake.script = lambda request: (request.prompt != "stuck" or over.wait(60)) and "OK"
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(ask, model, "stuck")
        assert fake.asked.wait(30)
        for prompt in "abcde":
            clock[0] += 250
            ask(model, prompt)
        failure = stuck.exception(30)
        over.set()
    assert isinstance(failure, ModelUnavailableError)
