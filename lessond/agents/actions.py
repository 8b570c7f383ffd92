"""An agent's tool call as a log has it, in the terms of the hook's own translation."""

from dataclasses import dataclass

from lessond.agents.fields import mapping, parse
from lessond.hook import calls


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    folder: str | None


@dataclass(frozen=True, slots=True)
class Edit:
    path: str  # absolute, if the log says where the agent ran
    added: str  # the lines that were not there before


def effects_of(tool: str, arguments: object, cwd: str) -> list[Command | Edit]:
    """The command that a call runs or the edits that it makes. Most tools do neither."""
    if not calls.can_act(tool):
        return []
    if isinstance(arguments, str):
        arguments = parse(arguments) if arguments.startswith("{") else {"patch": arguments}
    return [
        Edit(step.path, step.added) if step.path else Command(step.command, step.folder or None)
        for step in calls.steps_of(tool, mapping(arguments), cwd)
    ]
