"""`lessond context`, which can run without typer: building its commands imports pydantic."""

import argparse
import json
import os
from pathlib import Path

DEFAULT_BUDGET = 1000


def print_context(project: Path, budget: int, user: str | None, hook: bool, as_json: bool) -> None:
    from lessond.memory.briefing import context
    from lessond.text.display import estimate_tokens

    text = context(os.environ, str(project.absolute()), user, budget)
    if hook:
        output = {"hookEventName": "SessionStart", "additionalContext": text}
        print(json.dumps({"hookSpecificOutput": output}))
    elif as_json:
        print(json.dumps({"context": text, "tokens": estimate_tokens(text)}, indent=2))
    else:
        print(text, end="")


def ran_directly(arguments: list[str]) -> bool:
    """Run a well-formed `context` command. Help and mistakes are left for typer to explain."""
    if arguments[:1] != ["context"]:
        return False
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--project", type=Path, default=Path())
    parser.add_argument("--budget", type=int, default=DEFAULT_BUDGET)
    parser.add_argument("--user")
    parser.add_argument("--hook", action="store_true")
    parser.add_argument("--json", action="store_true", dest="as_json")
    try:
        options, unknown = parser.parse_known_args(arguments[1:])
    except argparse.ArgumentError:
        return False
    if unknown or options.budget < 0:
        return False
    print_context(**vars(options))
    return True
