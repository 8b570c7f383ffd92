"""Every setting, with its default. config.example.toml explains them."""

import json
import re
import shlex
from datetime import datetime, time
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from lessond.config.cron import Cron
from lessond.config.folders import DEFAULT_USER, NAME_RULE, expand, is_name
from lessond.config.llm import LlmSettings


def _as_list(value: object) -> object:
    """Accept one item for a list, and JSON, which is how a list fits in a variable."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            return json.loads(value)
        except ValueError:
            raise ValueError('write a list as JSON, such as ["a", "b"]') from None
    if value == "":
        return []
    return [value] if isinstance(value, str | int) else value


def _anchored(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at the config's folder: a service has no useful working folder."""
    if path == Path():
        raise ValueError("give a path, or leave the key out")
    context = info.context or {"env": {}, "folder": Path.cwd()}
    return Path(context["folder"], expand(path, context["env"]))


Listed = BeforeValidator(_as_list)
UserPath = Annotated[Path, AfterValidator(_anchored)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _a_folder_name(user: str) -> str:
    if not is_name(user):
        raise ValueError(f"use {NAME_RULE}")
    return user


class MemorySettings(Section):
    user: Annotated[str, AfterValidator(_a_folder_name)] = DEFAULT_USER
    capture: bool = True
    after_messages: int = Field(default=10, gt=0)
    quiet_minutes: int = Field(default=10, ge=0, le=1440)
    retention_days: int = Field(default=7, gt=0, le=3650)


class EvolutionSettings(Section):
    schedule: str = "0 3 * * 0"
    rounds: int = Field(default=3, ge=1, le=100)
    search_cases: int = Field(default=16, ge=4, le=100)
    held_out_cases: int = Field(default=104, ge=20, le=200)
    repeats: int = Field(default=1, ge=1, le=10)
    max_growth: float = Field(default=0.2, ge=0, le=10)
    concurrency: int = Field(default=4, ge=1, le=64)
    runner: str = ""

    @property
    def cron(self) -> Cron | None:
        return None if self.schedule == "off" else Cron.parse(self.schedule)

    @field_validator("schedule")
    @classmethod
    def _is_cron_or_off(cls, schedule: str) -> str:
        if schedule.strip().lower() in ("", "off"):
            return "off"
        Cron.parse(schedule)
        return schedule

    @field_validator("runner")
    @classmethod
    def _is_a_command_line(cls, runner: str) -> str:
        try:
            shlex.split(runner)
        except ValueError:
            raise ValueError("write it as you would in a shell, closing every quote") from None
        return runner


class LogSettings(Section):
    paths: Annotated[tuple[UserPath, ...], Listed] = ()
    ignore: Annotated[tuple[str, ...], Listed] = ()
    retention_days: int = Field(default=90, ge=1, le=36_500)


class SkillSettings(Section):
    paths: Annotated[tuple[UserPath, ...], Listed] = ()
    run_tests: bool = False
    private_terms: Annotated[tuple[str, ...], Listed] = ()


class LearningSettings(Section):
    auto_confirm: bool = False
    learning_rules_file: UserPath | None = None
    auto_create: bool = False
    imports: Annotated[tuple[UserPath, ...], Listed] = ()


class DeliverySettings(Section):
    token_budget: int = Field(default=1500, gt=0)


class TelegramSettings(Section):
    token: SecretStr = SecretStr("")
    chat_id: int = 0
    allowed_users: Annotated[tuple[int, ...], Listed] = ()
    base_url: str = "https://api.telegram.org"
    daily_cards: int = Field(default=5, ge=0)
    quiet_hours: str = ""

    @property
    def enabled(self) -> bool:
        return bool(self.token.get_secret_value())

    @property
    def deciders(self) -> tuple[int, ...]:
        # A private chat's id is its one member's id.
        return self.allowed_users or (self.chat_id,)

    def is_quiet(self, now: datetime) -> bool:
        if not self.quiet_hours:
            return False
        (start, end), local = _hours(self.quiet_hours), now.astimezone().time()
        return start <= local < end if start <= end else not end <= local < start

    @field_validator("quiet_hours")
    @classmethod
    def _is_a_span(cls, span: str) -> str:
        if span:
            _hours(span)
        return span

    @field_validator("token")
    @classmethod
    def _fits_in_a_url(cls, token: SecretStr) -> SecretStr:
        text = token.get_secret_value().strip()
        if not all(c.isascii() and (c.isalnum() or c in ":_-") for c in text):
            raise ValueError("copy the token from @BotFather again, with nothing around it")
        return SecretStr(text)

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give a URL such as https://api.telegram.org")
        return url.rstrip("/").removesuffix("/bot")

    @model_validator(mode="after")
    def _names_who_decides(self) -> Self:
        if self.enabled and not self.chat_id:
            raise ValueError("a token needs a chat_id. `lessond init` finds it for you")
        if self.enabled and self.chat_id < 0 and not self.allowed_users:
            raise ValueError("chat_id is a group, so list who may decide in allowed_users")
        return self


def _hours(span: str) -> tuple[time, time]:
    clock = r"\s*([01]?\d|2[0-3]):([0-5]\d)\s*"
    if not (found := re.fullmatch(f"{clock}[-–]{clock}", span)):
        raise ValueError('write it like "22:00-08:00"')
    return time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4]))


class Settings(Section):
    logs: LogSettings = Field(default_factory=LogSettings)
    skills: SkillSettings = Field(default_factory=SkillSettings)
    learning: LearningSettings = Field(default_factory=LearningSettings)
    delivery: DeliverySettings = Field(default_factory=DeliverySettings)
    telegram: TelegramSettings = Field(default_factory=TelegramSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    evolution: EvolutionSettings = Field(default_factory=EvolutionSettings)
    llm: LlmSettings | None = None
