import pytest
from pydantic import ValidationError

from lessond.config.llm import LlmSettings, Role


def test_a_role_falls_back_on_the_sections_model_and_its_own_defaults():
    settings = LlmSettings(model="small", reflect={"model": "large"})
    detect, reflect = settings.for_role(Role.DETECT), settings.for_role(Role.REFLECT)
    assert (detect.model, detect.timeout, detect.max_tokens) == ("small", 300, 8000)
    assert (reflect.model, reflect.timeout, reflect.max_tokens) == ("large", 300, 8000)


def test_values_may_come_as_strings():
    settings = LlmSettings(daily_tokens="10", judge={"thinking": "2048", "timeout": "1.5"})
    assert (settings.daily_tokens, settings.judge.thinking, settings.judge.timeout) == (
        10,
        2048,
        1.5,
    )


def test_the_address_defaults_to_the_providers_own():
    assert LlmSettings(provider="anthropic").base_url == "https://api.anthropic.com"
    assert LlmSettings(provider="claude-cli").base_url == ""


@pytest.mark.parametrize(
    "wrong",
    [
        {"provider": "other"},
        {"base_url": "localhost:8080"},
        {"base_url": "http://localhost:port"},
        {"base_url": "http://local host/v1"},
        {"detect": {"temperature": 0}},
        {"detect": {"thinking": "hard"}},
        {"detect": {"thinking": 8000}},
        {"reflect": {"max_tokens": 1000}},
    ],
    ids=str,
)
def test_a_wrong_setting_is_refused(wrong):
    with pytest.raises(ValidationError):
        LlmSettings(**wrong)


@pytest.mark.parametrize(
    ("field", "frame"),
    [("api_key", "{}"), ("api_key_env", "{}"), ("base_url", "https://ann:{}@localhost")],
)
def test_a_key_in_the_settings_is_refused_without_being_repeated(field, frame):
    with pytest.raises(ValidationError) as raised:
        LlmSettings(**{field: frame.format("gsk_" + "aB3" * 12)})
    assert "aB3" not in str(raised.value)
