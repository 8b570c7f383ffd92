"""`lessond hook AGENT`: what an agent runs at a conversation's start, a prompt and a tool.

The agent waits for it, so it reads only the small files that lessond has prepared in the data
folder, and imports almost nothing. Whatever goes wrong, it lets the agent go on.
"""

import json
import os
import signal
import sys
from contextlib import suppress

from lessond.hook import prepared

_SECONDS = 5  # Gemini CLI waits for a hook that hangs, whatever limit it was given


def run(agent: str, data: str | None = None) -> None:
    """Answer the event on standard input. With nothing to say, print nothing."""
    folder = os.path.join(data or _data_folder(), prepared.FOLDER)

    def give_up(*_: object) -> None:
        _note_fault(folder, agent, TimeoutError())
        os._exit(0)

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_SECONDS)
    try:
        event = json.loads(sys.stdin.buffer.read())
        name = event["hook_event_name"]
        if agent == "gemini-cli" and name in ("SessionStart", "BeforeModel"):
            from lessond.hook.gemini import answer
        elif agent in ("cursor", "copilot") or "cursor_version" in event:
            from lessond.hook.editors import answer
        elif name == "SessionStart":
            from lessond.hook.start import answer
        elif name in ("PreToolUse", "BeforeTool", "UserPromptSubmit"):
            from lessond.hook.enforcing import answer
        else:
            raise prepared.FaultError("an unknown event")
        if reply := answer(agent, event, folder):
            print(json.dumps(reply), flush=True)
    except Exception as error:
        _note_fault(folder, agent, error)
    finally:
        signal.alarm(0)


def _note_fault(folder: str, agent: str, error: Exception) -> None:
    # The text of any other error may quote the event.
    what = str(error) if isinstance(error, prepared.FaultError) else type(error).__name__
    with suppress(OSError), open(os.path.join(folder, prepared.FAULT), "w") as file:
        file.write(f"{agent}: {what}")


def _data_folder() -> str:
    """The same as `Folders.data`, which takes longer to import than a whole hook may run."""
    if chosen := os.environ.get("LESSOND_HOME"):
        return os.path.expanduser(chosen)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser(usual), "lessond")
