"""Putting guards in force, and asking the hook as an agent would."""

from lessond.guards.proposing import propose_for
from lessond.handlers import adding
from lessond.hook import enforcing


def rule(home, text, *, everywhere=False):
    """Add a rule, and return its pattern's number."""
    (home.path / ".claude").mkdir(exist_ok=True)
    added = home.do(adding.add_rule, text, None if everywhere else str(home.project), "test")
    return home.show(added)["pattern"]["id"]


def guarded(home, text, **scope):
    number = propose_for(home.app, rule(home, text, **scope))
    home.approve(number)
    return number


def event(home, given, tool="Bash", name="PreToolUse", cwd=None, conversation="now"):
    fields = {
        "tool_name": tool,
        "tool_input": {"command": given} if isinstance(given, str) else given,
    }
    fields = {"prompt": given} if name == "UserPromptSubmit" else fields
    setting = {"session_id": conversation, "cwd": str(cwd or home.project)}
    return {"hook_event_name": name, **setting, **fields}


def told(home, *call, agent="claude-code", **setting):
    """The reason for a refusal, or a reminder, or "" if the hook has nothing to say."""
    answer = enforcing.answer(agent, event(home, *call, **setting), str(home.data / "hook"))
    output = answer.get("hookSpecificOutput", {})
    return output.get("permissionDecisionReason") or output.get("additionalContext", "")
