"""The `[llm]` section of the settings. config.example.toml explains each key."""

from enum import StrEnum
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator


class Role(StrEnum):
    DETECT = "detect"  # reads messages, compares lessons, extracts memories
    ACTOR = "actor"  # follows a skill in a test case
    JUDGE = "judge"  # scores a skill or an answer
    REFLECT = "reflect"  # writes test cases and edits


class Budget(StrEnum):
    DAILY = "daily"
    EVOLUTION = "evolution"


Effort = Literal["low", "medium", "high", "xhigh", "max"]
Thinking = Literal["default", "off", "adaptive"] | Effort | Annotated[int, Field(ge=1024)]

DEFAULT_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
# The text that each command adds to ours, as `estimate_tokens` counts it, rounded up.
_OVERHEAD_TOKENS = {"claude-cli": 450, "codex-cli": 50}


class _Section(BaseModel):
    # Errors must not echo their input: a key pasted into the wrong field would reach the log.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)


class RoleSettings(_Section):
    model: str = ""
    max_tokens: int = Field(4000, gt=0)
    thinking: Thinking = "default"
    timeout: float = Field(90, gt=0, le=86_400)

    @property
    def effort(self) -> str | None:
        return str(self.thinking) if self.thinking in get_args(Effort) else None

    @model_validator(mode="after")
    def _thinking_leaves_room_to_answer(self) -> Self:
        if isinstance(self.thinking, int) and self.thinking >= self.max_tokens:
            raise ValueError("thinking must be less than max_tokens, which it is paid from")
        return self


class DetectSettings(RoleSettings):
    max_tokens: int = Field(8000, gt=0)
    timeout: float = Field(300, gt=0, le=86_400)


class ReflectSettings(RoleSettings):
    max_tokens: int = Field(8000, ge=4000)
    timeout: float = Field(300, gt=0, le=86_400)


class LlmSettings(_Section):
    provider: Literal["openai", "anthropic", "claude-cli", "codex-cli"] = "openai"
    base_url: str = ""
    model: str = ""
    api_key_env: str = ""
    daily_tokens: int = Field(300_000, ge=0)
    weekly_evolution_tokens: int = Field(2_000_000, ge=0)
    detect: DetectSettings = Field(default_factory=DetectSettings)
    actor: RoleSettings = Field(default_factory=RoleSettings)
    judge: RoleSettings = Field(default_factory=RoleSettings)
    reflect: ReflectSettings = Field(default_factory=ReflectSettings)

    @field_validator("base_url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        is_whole = parts.hostname and parts.port != 0 and url.isprintable() and " " not in url
        if url and not (parts.scheme in ("http", "https") and is_whole):
            raise ValueError("must be an address that starts with http:// or https://")
        if parts.username or parts.password:
            raise ValueError("must not hold credentials; name the key's variable in api_key_env")
        return url.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable_name(cls, name: str) -> str:
        looks_like_a_key = len(name) > 30 and not name.isupper()
        if name and (not name.isidentifier() or looks_like_a_key):
            raise ValueError("must be the name of an environment variable, not the key itself")
        return name

    @model_validator(mode="after")
    def _default_to_the_providers_address(self) -> Self:
        self.base_url = self.base_url or DEFAULT_URLS.get(self.provider, "")
        return self

    @property
    def overhead_tokens(self) -> int:
        """The tokens that the provider itself adds to each call."""
        return _OVERHEAD_TOKENS.get(self.provider, 0)

    def for_role(self, role: Role) -> RoleSettings:
        own: RoleSettings = getattr(self, role)
        return own.model_copy(update={"model": own.model or self.model})

    def limit(self, budget: Budget) -> int:
        return self.daily_tokens if budget is Budget.DAILY else self.weekly_evolution_tokens
