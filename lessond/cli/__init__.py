"""The command line. Commands import what they need when they run, so that help stays quick."""

import json
import os
import sys

from lessond.errors import LessondError


def main() -> None:
    match arguments := sys.argv[1:]:
        case ["hook", agent, *options] if not {"-h", "--help"} & {agent, *options}:
            from lessond.hook import run

            # Other options are passed over: a usage error exits with 2, which stops an agent.
            run(agent, options[1] if options[:1] == ["--data"] and options[1:] else None)
        case _:
            _run_command(arguments)


def _run_command(arguments: list[str]) -> None:
    from lessond.cli.agent_shell import refuse_an_agents_decision
    from lessond.cli.quick import ran_directly

    if arguments[:1] == ["--json"]:
        arguments = [*arguments[1:], "--json"]
    try:
        refuse_an_agents_decision(arguments, os.environ)
        if not ran_directly(arguments):
            from lessond.cli.root import cli

            cli(arguments, prog_name="lessond")
    except SystemExit as leaving:
        # typer has explained a mistake in the arguments on stderr, and a program wants it too.
        explain = getattr(leaving.__context__, "format_message", None)
        if explain and "--json" in arguments:
            print(json.dumps({"error": {"code": LessondError.code, "message": explain()}}))
        raise
    except LessondError as error:
        _fail(error, arguments)
    except Exception as error:
        if "LESSOND_DEBUG" in os.environ:
            raise
        _fail(LessondError(_unforeseen(error)), arguments)


def _unforeseen(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        where = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror}{where}. Check the folder's permissions and free space."
    return f"{type(error).__name__}: {error}. Set LESSOND_DEBUG=1 to see where."


def _fail(error: LessondError, arguments: list[str]) -> None:
    from lessond.text.display import visible
    from lessond.text.redaction import redact

    message = visible(redact(str(error)))
    print(f"lessond: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"error": {"code": error.code, "message": message}}))
    sys.exit(error.exit_status)
