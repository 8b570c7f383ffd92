"""What Claude Code and Codex do with their hooks, for tests that run without them."""

import hashlib
import json
import subprocess

import tomlkit

_LABELS = {
    "SessionStart": "session_start",
    "PreToolUse": "pre_tool_use",
    "UserPromptSubmit": "user_prompt_submit",
}


def codex_hooks(folder):
    """Each hook in Codex's folder, as its key in config.toml, its hash and its command."""
    for event, groups in json.loads((folder / "hooks.json").read_bytes())["hooks"].items():
        for number, group in enumerate(groups):
            for place, hook in enumerate(group["hooks"]):
                entry = {"timeout": 600, "async": False} | hook
                whole = {"event_name": _LABELS[event], "hooks": [entry]}
                text = json.dumps(whole, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                key = f"{folder}/hooks.json:{_LABELS[event]}:{number}:{place}"
                yield key, f"sha256:{hashlib.sha256(text.encode()).hexdigest()}", hook["command"]


def trust_hooks(folder):
    """The user's answer "Trust all and continue"."""
    file = folder / "config.toml"
    config = tomlkit.parse(file.read_bytes() if file.exists() else "")
    notes = config.setdefault("hooks", tomlkit.table(True)).setdefault("state", {})
    for key, digest, _ in codex_hooks(folder):
        notes[key] = {"trusted_hash": digest}
    file.write_bytes(tomlkit.dumps(config).encode())


def trusted_commands(folder):
    notes = tomlkit.parse((folder / "config.toml").read_bytes()).get("hooks", {}).get("state", {})
    return [c for k, h, c in codex_hooks(folder) if notes.get(k, {}).get("trusted_hash") == h]


def run_hook(command, cwd, **event):
    """Run a hook as an agent does: in a shell, with none of lessond's variables."""
    event = {"hook_event_name": "SessionStart", "cwd": str(cwd), **event}
    return subprocess.run(
        ["/bin/sh", "-c", command],
        input=json.dumps(event),
        env={"HOME": str(cwd.parent)},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=120,
    )
