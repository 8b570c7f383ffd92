import pytest

from lessond.llm.caller import Caller
from lessond.llm.errors import ModelInterruptedError
from lessond.llm.exchange import Completion, Ending
from tests.evolution.world import BODY, SMALL, Script
from tests.support.fake_model import FakeModel, Request


@pytest.fixture
def skill(home):
    return home.add_skill("release-notes", BODY)


@pytest.fixture
def served(home):
    """The scripted model behind HTTP."""
    with FakeModel(Script()) as fake:
        home.configure(llm={"base_url": fake.url, "model": "scripted"}, evolution=SMALL)
        yield fake


@pytest.fixture
def model(served, monkeypatch):
    """The same with no socket between, for tests in this process: a run makes a hundred calls."""

    def call(caller, role, budget, request, paid):
        if caller._loop._stop.is_set():
            raise ModelInterruptedError("stopping")
        body = {"system": request.system, "messages": [{"role": "user", "content": request.prompt}]}
        reply = served.answer(Request("/v1/messages", {}, body))
        tokens, limit = sum(reply.tokens), caller._settings.limit(budget)
        caller._ledger.reserve(role, budget, tokens, limit, caller._clock())
        paid(tokens)
        return Completion(reply.text, Ending.DONE, tokens)

    monkeypatch.setattr(Caller, "call", call)
    return served
