"""One headless turn of a real agent, against the scripted model that the sandbox runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

HOME = Path.home()
REQUESTS = HOME / "requests.jsonl"
_URL = "http://127.0.0.1:8099/v1"
_GEMINI_PORT = 8098
_PROVIDER = {"baseUrl": _URL, "api": "openai-completions", "apiKey": "dummy"}
_MODEL = {"id": "m", "name": "m", "contextWindow": 200_000}

COMMANDS = {
    "claude-code": ["claude", "--allowedTools=Bash", "-p"],
    "codex": ["codex", "exec"],
    "opencode": ["opencode", "run"],
    "copilot": ["copilot", "--allow-all-tools", "-p"],
    "gemini-cli": ["gemini", "-m", "gemini-2.5-flash", "--skip-trust", "--yolo", "-p"],
    "pi": ["pi", "-p"],
    "hermes": ["hermes", "-z"],
    "openclaw": ["openclaw", "agent", "--local", "--agent", "main", "-m"],
}
# The sandbox has set up the first three.
_SETTINGS = {
    "gemini-cli": {
        ".gemini/settings.json": {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
    },
    "copilot": {".copilot/settings.json": {}},
    "pi": {
        ".pi/agent/models.json": {"providers": {"fake": _PROVIDER | {"models": [_MODEL]}}},
        ".pi/agent/settings.json": {"defaultProvider": "fake", "defaultModel": "m"},
    },
    "hermes": {
        ".hermes/config.yaml": (
            f"model:\n  provider: custom\n  default: m\n  base_url: {_URL}\n  api_key: dummy\n"
            "  context_length: 128000\n"
            "security:\n  tirith_enabled: false\n  allow_lazy_installs: false\n"
        )
    },
    "openclaw": {
        ".openclaw/openclaw.json": {
            "models": {"providers": {"fake": _PROVIDER | {"models": [_MODEL]}}},
            "agents": {"defaults": {"model": {"primary": "fake/m"}, "skipBootstrap": True}},
        }
    },
}


def install(agent):
    for name, settings in _SETTINGS.get(agent, {}).items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(settings if isinstance(settings, str) else json.dumps(settings))


def serve_gemini():
    """The sandbox's model does not speak Gemini's protocol."""
    program = Path(__file__).with_name("fake_gemini.py")
    return subprocess.Popen([sys.executable, program, str(_GEMINI_PORT), REQUESTS])


def ask(agent, folder, prompt="hello"):
    """The requests that the agent made of the model, as JSON text, less those for a title."""
    REQUESTS.write_text("")
    command = [*COMMANDS[agent], prompt]
    if agent == "openclaw":
        command += ["--session-id", os.urandom(4).hex()]
    variables = {
        "PWD": str(folder),
        "OPENCLAW_WORKSPACE_DIR": str(folder),
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{_GEMINI_PORT}",
        "PI_OFFLINE": "1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": _URL,
        "COPILOT_MODEL": "m",
    }
    with (HOME / "agent.log").open("a") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        subprocess.run(command, cwd=folder, env=os.environ | variables, timeout=600, **streams)
    bodies = (json.loads(line).get("body") or {} for line in REQUESTS.read_text().splitlines())
    return [json.dumps(body) for body in bodies if body.get("tools") or "input" in body]
