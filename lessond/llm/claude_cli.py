"""The `claude` command as a model, for people with a subscription and no key."""

import json
from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from lessond.llm.anthropic import ReplyEnd
from lessond.llm.command import PLAIN_SYSTEM, AgentProgram
from lessond.llm.exchange import Completion, Ending, Request

_ONE_SHOT = (
    *("-p", "--output-format", "json", "--tools", ""),
    *("--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence", "--safe-mode"),
)
_LONGEST_ARGUMENT = 100_000  # bytes; Linux refuses one of 128 KiB
_PRINTED: TypeAdapter[dict[str, object] | list[dict[str, object]]] = TypeAdapter(
    dict[str, object] | list[dict[str, object]]
)


class _Result(ReplyEnd):
    is_error: bool = False
    result: str = ""


class ClaudeCli:
    def __init__(self, base_url: str, env: Mapping[str, str]) -> None:
        self._command = AgentProgram("claude", env, base_url)
        # Even with its tools off, the command sends any file that a prompt names as `@path`.
        self._variables = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        if base_url:
            self._variables["ANTHROPIC_BASE_URL"] = base_url

    async def complete(self, request: Request, key: str) -> Completion:
        system, prompt, options = request.system, request.prompt, request.options
        # An argument that starts with a hyphen, as frontmatter does, could be read as an option.
        if len(system.encode()) > _LONGEST_ARGUMENT or "\0" in system or system.startswith("-"):
            system, prompt = "", f"{system}\n\n{prompt}"
        # The command answers a prompt such as `/cost` itself, and no model sees it.
        if prompt.lstrip().startswith("/"):
            prompt = f"\N{WORD JOINER}{prompt}"
        arguments = [*_ONE_SHOT, "--system-prompt", system or PLAIN_SYSTEM]
        if options.model:
            arguments += ["--model", options.model]
        if options.effort:
            arguments += ["--effort", options.effort]
        # As settings too, because the user's settings.json overrides the environment.
        arguments += ["--settings", json.dumps({"env": self._variables})]
        given = {**self._variables, "ANTHROPIC_API_KEY": key}
        output = await self._command.run(arguments, prompt, given)
        result = _result_in(output.stdout)
        if result is None:
            raise self._command.failure(output.stderr or output.stdout, key)
        completion = result.completion(result.result)
        if completion.ending is Ending.DONE and (result.is_error or output.status):
            raise self._command.failure(result.result or output.stderr, key, completion.tokens)
        return completion


def _result_in(stdout: str) -> _Result | None:
    """With the user's `verbose` setting on, the command prints a list of all its events."""
    try:
        printed = _PRINTED.validate_json(stdout)
        if isinstance(printed, list):
            printed = [event for event in printed if event.get("type") == "result"][-1]
        return _Result.model_validate(printed)
    except (ValidationError, IndexError):
        return None
