"""A text that a provider will not take is told apart from a provider that takes nothing."""

import pytest

from lessond.config.llm import Budget, Role
from lessond.llm.errors import BadReplyError, ModelUnavailableError
from tests.support.fake_model import Body, Failure, Reply


def ended_by(reason):
    choice = {"message": {"content": "Half an"}, "finish_reason": reason}
    return Body({"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}})


def ask(model, prompt, system="Read this."):
    return model.ask_text(Role.DETECT, system, prompt)


FAILURES = pytest.mark.parametrize(
    "failure",
    [
        Failure(400, "Invalid prompt: flagged as potentially violating our usage policy"),
        Failure(400, "prompt is too long"),
        Failure(400, "输入包含不安全内容"),
        Failure(403, "This model requires moderation. Your input was flagged"),
        Failure(413, "Payload too large"),
        Failure(429, "Request too large for this model on tokens per min"),
        Failure(451, "Blocked"),
        Failure(500, "input new_sensitive"),
        Failure(200, "flagged by the gateway"),
        ended_by("error"),
        ended_by("PROHIBITED_CONTENT"),
    ],
    ids=lambda failure: str(getattr(failure, "status", "finish_reason")),
)


@FAILURES
def test_a_failure_that_one_text_causes_is_a_bad_reply_and_is_not_cached(connect, fake, failure):
    model = connect()
    fake.script = lambda request: failure if request.prompt == "flagged" else "OK"
    with pytest.raises(BadReplyError, match="not this text"):
        ask(model, "flagged")
    assert ask(model, "harmless") == "OK"
    fake.script = lambda request: "Now it works."
    assert ask(model, "flagged") == "Now it works."


@FAILURES
def test_a_failure_that_every_text_meets_is_an_outage(connect, fake, failure):
    fake.script = lambda request: failure
    with pytest.raises(ModelUnavailableError):
        ask(connect(), "harmless")


def test_a_failure_that_passes_is_not_blamed_on_the_text(connect, fake):
    fake.script = lambda request: request.prompt
    fake.queue(ended_by("error"))
    assert ask(connect(), "harmless") == "harmless"


def test_a_rate_limit_that_only_a_small_request_passes_is_an_outage(connect, fake):
    fake.script = lambda request: Failure(429) if len(request.prompt) > 100 else "OK"
    with pytest.raises(ModelUnavailableError, match="429"):
        ask(connect(), "long " * 100)


def test_a_refused_system_prompt_is_an_outage_unless_it_is_a_skill(connect, fake):
    model = connect()
    fake.script = lambda request: Failure(400) if request.system == "flagged" else "OK"
    with pytest.raises(ModelUnavailableError):
        ask(model, "harmless", system="flagged")
    with pytest.raises(BadReplyError):
        model.ask_text(Role.ACTOR, "flagged", "harmless")


def test_finding_the_cause_is_charged(connect, fake):
    model = connect(daily_tokens=10_000)
    fake.queue(ended_by("error"), Reply("OK", tokens=(20, 5)), ended_by("error"))
    with pytest.raises(BadReplyError):
        ask(model, "flagged")
    assert (model.tokens, model.remaining(Budget.DAILY)) == (45, 10_000 - 45)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("kept", [2050, 4095, 4096])
def test_a_reply_to_a_prompt_that_was_cut_in_silence_is_discarded(connect, fake, provider, kept):
    fake.script = lambda request: Reply("OK", tokens=(kept, 5))
    with pytest.raises(BadReplyError, match=f"cut the prompt to {kept:,}"):
        ask(connect(provider=provider), "word " * 9000)


def test_a_prompt_that_is_a_round_size_by_chance_is_answered(connect, fake):
    fake.script = lambda request: Reply("OK", tokens=(len(request.prompt.split()), 5))
    assert ask(connect(), "word " * 4096) == "OK"
