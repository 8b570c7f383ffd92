"""The `codex` command as a model, for people with a subscription and no key.

Codex sends the AGENTS.md in its home whatever it is told, so each call gets a home of its own.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import AliasPath, BaseModel, Field, NonNegativeInt, ValidationError

from lessond.llm.command import PLAIN_SYSTEM, AgentProgram, Output
from lessond.llm.errors import ModelUnavailableError
from lessond.llm.exchange import Completion, Ending, Request

_ONE_SHOT = ("exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--json")
# Links, not copies: Codex renews its login in place, and the old one then stops working.
_SHARED_FILES = ("auth.json", ".env")
# Codex has no single switch for its tools, nor for the text that it adds.
_FEATURES = (
    *("shell_tool", "shell_snapshot", "unified_exec", "view_image", "image_generation"),
    *("apps", "plugins", "hooks", "multi_agent", "goals", "sleep_tool"),
)
_SWITCHES = (
    *(f"features.{name}" for name in _FEATURES),
    *("agents.enabled", "analytics.enabled", "tools.experimental_request_user_input.enabled"),
    *("skills.bundled.enabled", "skills.include_instructions"),
    *("include_environment_context", "include_permissions_instructions"),
)
# The remaining tools belong to each model's entry in the catalogue.
_TOOLLESS_MODEL: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
# `$name` attaches the skill of that name, and no setting stops it. An unseen character does.
_MENTION, _NO_MENTION = re.compile(r"\$(?=[\w:-])"), "$\N{WORD JOINER}"


class _Catalogue(BaseModel):
    models: list[dict[str, object]] = Field(min_length=1)


class _Event(BaseModel):
    type: str
    item_type: str = Field("", validation_alias=AliasPath("item", "type"))
    text: str = Field("", validation_alias=AliasPath("item", "text"))
    problem: str = Field("", validation_alias=AliasPath("error", "message"))
    tokens_in: NonNegativeInt = Field(0, validation_alias=AliasPath("usage", "input_tokens"))
    tokens_out: NonNegativeInt = Field(0, validation_alias=AliasPath("usage", "output_tokens"))


class CodexCli:
    def __init__(self, base_url: str, env: Mapping[str, str]) -> None:
        self._base_url = base_url
        self._command = AgentProgram("codex", env, base_url)
        self._users_home = Path(env.get("CODEX_HOME") or f"{env.get('HOME', '')}/.codex").absolute()
        self._catalogue: str | None = None

    async def complete(self, request: Request, key: str) -> Completion:
        try:
            return self._completion(await self._run(request, key), key)
        except ModelUnavailableError:
            self._catalogue = None  # its default model may have been retired
            raise

    async def _run(self, request: Request, key: str) -> Output:
        settings = self._settings(request, key)
        with self._command.scratch() as home:
            given = {"CODEX_HOME": str(home), "CODEX_API_KEY": key}
            for name in _SHARED_FILES:
                # Another server has no use for the login to OpenAI.
                if not self._base_url and (self._users_home / name).exists():
                    (home / name).symlink_to(self._users_home / name)
            if self._catalogue is None:
                _write_config(home, settings)
                listed = await self._command.run(["debug", "models"], "", given)
                self._catalogue = _without_tools(listed.stdout)
            files = {"model_instructions_file": PLAIN_SYSTEM, "model_catalog_json": self._catalogue}
            for setting, text in files.items():
                if text:
                    (home / setting).write_text(text, "utf-8")
                    settings[setting] = str(home / setting)
            _write_config(home, settings)
            model = ["--model", request.options.model] if request.options.model else []
            prompt = _MENTION.sub(_NO_MENTION, request.prompt)
            return await self._command.run([*_ONE_SHOT, *model, "-"], prompt, given)

    def _settings(self, request: Request, key: str) -> dict[str, object]:
        settings: dict[str, object] = {
            **dict.fromkeys(_SWITCHES, False),
            "web_search": "disabled",
            "project_doc_max_bytes": 0,
        }
        if request.system:
            settings["developer_instructions"] = request.system
        if request.options.effort:
            settings["model_reasoning_effort"] = request.options.effort
        if self._base_url:
            settings["model_provider"] = settings["model_providers.lessond.name"] = "lessond"
            settings["model_providers.lessond.base_url"] = self._base_url
            if key:
                settings["model_providers.lessond.env_key"] = "CODEX_API_KEY"
        return settings

    def _completion(self, output: Output, key: str) -> Completion:
        answer, completed = "", None
        for event in _events(output.stdout):
            if event.type == "turn.failed":
                raise self._command.failure(event.problem, key)
            if event.type == "turn.completed":
                completed = event
            elif (event.type, event.item_type) == ("item.completed", "agent_message"):
                answer = event.text.replace(_NO_MENTION, "$")
        if output.status or completed is None:
            raise self._command.failure(output.stderr or "its turn never completed", key)
        return Completion(answer, Ending.DONE, completed.tokens_in + completed.tokens_out)


def _write_config(home: Path, settings: Mapping[str, object]) -> None:
    """A file, because Codex refuses a key that it does not know when it comes as an option."""
    lines = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items()
    ]
    # JSON's values are TOML's, except that TOML wants this character escaped too.
    (home / "config.toml").write_text("".join(lines).replace("\x7f", r"\u007f"), "utf-8")


def _without_tools(listed: str) -> str:
    """Empty if this version lists no models. It then works with its tools, in a sandbox."""
    try:
        models = _Catalogue.model_validate_json(listed).models
    except ValidationError:
        return ""
    return json.dumps({"models": [model | _TOOLLESS_MODEL for model in models]})


def _events(stdout: str) -> Iterator[_Event]:
    for line in stdout.split("\n"):
        with suppress(ValidationError):
            yield _Event.model_validate_json(line)
