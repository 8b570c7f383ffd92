import pytest

from lessond.config.llm import Role
from lessond.llm.errors import BadReplyError, ModelUnavailableError
from tests.support.fake_model import Body, Failure, Reply

KEY = "an-unusual-key"
KEYED = {"env": {"MY_KEY": f"{KEY}\n"}, "api_key_env": "MY_KEY"}

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def ask(model):
    return model.ask_text(Role.DETECT, "Be brief.", "Hello")


def test_an_openai_request_is_portable(connect, fake):
    ask(connect(model="small", **KEYED))
    (request,) = fake.requests
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.body == {
        "model": "small",
        "max_tokens": 8000,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hello"},
        ],
    }


@pytest.mark.parametrize("suffix", ["", "/", "/v1"])
def test_an_anthropic_request_is_portable(connect, fake, suffix):
    url = fake.url.removesuffix("/v1") + suffix
    ask(connect(provider="anthropic", base_url=url, model="small", **KEYED))
    (request,) = fake.requests
    assert request.headers["x-api-key"] == KEY
    assert request.headers["anthropic-version"] == "2023-06-01"
    assert request.body == {
        "model": "small",
        "max_tokens": 8000,
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Hello"}],
    }


@pytest.mark.parametrize(
    ("provider", "thinking", "sent"),
    [
        ("openai", "low", {"reasoning_effort": "low"}),
        ("openai", "off", {"reasoning_effort": "none"}),
        ("anthropic", "off", {"thinking": {"type": "disabled"}}),
        ("anthropic", "adaptive", {"thinking": {"type": "adaptive"}}),
        (
            "anthropic",
            "low",
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        ),
        ("anthropic", "2048", {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
    ],
)
def test_thinking_is_put_in_the_providers_terms(connect, fake, provider, thinking, sent):
    ask(connect(provider=provider, detect={"thinking": thinking}))
    assert fake.requests[0].body.items() >= sent.items()


@both
def test_thinking_is_no_part_of_the_answer(connect, fake, provider):
    fake.queue(Reply("Hi", thinking="A greeting."))
    assert ask(connect(provider=provider)) == "Hi"


@both
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(thinking="Let me see."), "only thinking"),
        (Reply("<think>Let me see."), "only thinking"),
        (Reply("Half an", ending="cut off"), r"cut off.*llm\.detect\.max_tokens"),
        (Reply("I cannot.", ending="refused"), "refused"),
    ],
)
def test_a_broken_reply_is_never_an_answer(connect, fake, provider, reply, cause):
    fake.queue(reply)
    with pytest.raises(BadReplyError, match=cause):
        ask(connect(provider=provider))


@both
@pytest.mark.parametrize(
    ("status", "remedy", "requests"),
    [(401, "api_key_env", 1), (402, "billing", 1), (404, "llm.model", 1), (200, "llm.provider", 2)],
)
def test_a_lasting_failure_names_its_fix_but_not_the_key(
    connect, fake, provider, status, remedy, requests
):
    fake.script = lambda request: Failure(status, f"Cannot serve {KEY}")
    with pytest.raises(ModelUnavailableError, match=remedy) as raised:
        ask(connect(provider=provider, **KEYED))
    assert KEY not in str(raised.value)
    assert len(fake.requests) == requests


@both
def test_a_key_that_merely_sits_in_the_environment_is_not_used(connect, fake, provider):
    ask(connect(provider=provider, env={"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}))
    assert KEY not in str(fake.requests)


@pytest.mark.parametrize("env", [{}, {"MY_KEY": " "}, {"MY_KEY": "two\nlines"}, {"MY_KEY": "密钥"}])
def test_nothing_is_sent_without_the_named_key(connect, fake, env):
    with pytest.raises(ModelUnavailableError, match="MY_KEY"):
        ask(connect(env=env, api_key_env="MY_KEY"))
    assert fake.requests == []


def test_thinking_that_shows_only_in_the_total_is_charged(connect, fake):
    model = connect()
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 900}
    fake.queue(Body({"choices": [{"message": {"content": "Hi"}}], "usage": usage}))
    assert (ask(model), model.tokens) == ("Hi", 900)
