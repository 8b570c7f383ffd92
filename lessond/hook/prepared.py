"""The files in the data folder through which lessond and its hook speak to each other."""

FOLDER = "hook"
EVERYWHERE = ""  # as a key, in place of a project's root
GEMINI_PROCESS = "GEMINI_PROCESS_ID"  # the variable in which its hook is told who asks
CURSOR_GOES_ON = {"permission": "allow"}  # it may block a tool whose hook says nothing

# Written by lessond.
RULES = "rules.json"  # {agent: {project: {"file", "loads", "loads_in_subfolders"}}}
PROJECTS = "projects.json"  # {project: its `places.Identity`}
MEMORY = "memory.json"  # {project: the text to give there, global memories included}
NOTICE = "notice.json"  # {"text": a line for the person, "until": the time when it is old news}
# {"guards", "reminders", "paused_until", "pass_until"}: see `guards/in_force.py`
GUARDS = "guards.json"
SEEN = "seen"  # the number of the newest proposal that `lessond inbox` has listed

# Written by the hook.
STARTS = "starts.jsonl"  # {"agent", "conversation", "at", "cwd", "tags", "worktree"} for each
TOLD = "told"  # its time is when the person last saw the notice
STOPS = "stops.jsonl"  # {"agent", "conversation", "at", "cwd", "guard", "outcome"}
STATES = "states"  # a small file for each conversation, and one for each pass that has been used
STATE_SECONDS = 3 * 24 * 3600  # how long one counts after its last change
FAULT = "fault.txt"


class FaultError(Exception):
    """Its text is fixed, so it may be kept for `doctor`."""


def pass_name(until: float) -> str:
    return f"pass-{until}"
