"""The files in the data folder through which lessond and its hook speak to each other."""

FOLDER = "hook"
EVERYWHERE = ""  # as a key, in place of a project's root
GEMINI_PROCESS = "GEMINI_PROCESS_ID"  # the variable in which its hook is told who asks

# Written by lessond.
RULES = "rules.json"  # {agent: {project: {"file", "loads", "loads_in_subfolders"}}}
PROJECTS = "projects.json"  # {project: its `places.Identity`}
MEMORY = "memory.json"  # {project: the text to give there, global memories included}
NOTICE = "notice.json"  # {"text": a line for the person, "until": the time when it is old news}
SEEN = "seen"  # the number of the newest proposal that `lessond inbox` has listed

# Written by the hook.
STARTS = "starts.jsonl"  # {"agent", "conversation", "at", "cwd", "tags", "worktree"} for each
TOLD = "told"  # its time is when the person last saw the notice
FAULT = "fault.txt"
