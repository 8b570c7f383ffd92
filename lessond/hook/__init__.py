"""`lessond hook AGENT`: what an agent runs when a conversation starts, and before each tool.

The agent waits for it, so it reads only the small files that lessond has prepared in the data
folder, and imports almost nothing. Whatever goes wrong, it lets the agent go on.
"""

import json
import os
import sys
from contextlib import suppress

from lessond.hook import prepared


def run(agent: str, data: str | None = None) -> None:
    """Answer the event on standard input. With nothing to say, print nothing."""
    folder = os.path.join(data or _data_folder(), prepared.FOLDER)
    try:
        event = json.loads(sys.stdin.buffer.read())
        if event["hook_event_name"] == "SessionStart":
            from lessond.hook.start import answer

            if reply := answer(agent, event, folder):
                print(json.dumps(reply), flush=True)
    except Exception as error:
        # Only the error's type is kept for `doctor`, since its text may quote the event.
        with suppress(OSError), open(os.path.join(folder, prepared.FAULT), "w") as file:
            file.write(f"{agent}: {type(error).__name__}")


def _data_folder() -> str:
    """The same as `Folders.data`, which takes longer to import than a whole hook may run."""
    if chosen := os.environ.get("LESSOND_HOME"):
        return os.path.expanduser(chosen)
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.join(os.environ.get("XDG_DATA_HOME") or os.path.expanduser(usual), "lessond")
