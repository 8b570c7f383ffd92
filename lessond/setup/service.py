"""Running lessond as the user's own service, under systemd or launchd."""

import os
import plistlib
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

from lessond.app import App
from lessond.config.variables import file_with, stored_variables
from lessond.errors import LessondError, MissingDependencyError
from lessond.store.own_files import replacing, write_privately

# A service starts with none of the shell's variables. These say where things are; none is secret.
_PLACES = re.compile(
    r"PATH|LESSOND_HOME|XDG_(CONFIG|DATA)_HOME|CLAUDE_CONFIG_DIR|(CODEX|HERMES|GEMINI_CLI)_HOME"
    r"|OPENCLAW_(HOME|PROFILE|STATE_DIR|WORKSPACE_DIR)|PI_CODING_AGENT_(SESSION_)?DIR"
    r"|COPILOT_HOME|CURSOR_CONFIG_DIR|OPENCODE_(DB|DISABLE_CLAUDE_CODE\w*)"
)
_NETWORK = re.compile(r"(HTTPS?|ALL|NO)_PROXY|(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)")
_RUN = (sys.executable, "-m", "lessond", "run")


@dataclass(frozen=True)
class Service:
    file: Path
    definition: bytes
    start: tuple[tuple[str, ...], ...]
    stop: tuple[str, ...]
    query: tuple[str, ...]
    env: Mapping[str, str]
    secrets: Mapping[str, str] = field(default_factory=dict)  # anyone can read the definition

    def install(self, *, start: bool) -> None:
        if self.secrets:
            file, text = file_with(self.env, self.secrets)
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_privately(file, text.encode())
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.file) as draft:
            os.fchmod(draft.fileno(), 0o644)  # systemd warns of a unit that others cannot read
            draft.write(self.definition)
        if start:
            self._succeeds(self.stop)
            for command in self.start:
                self._run(command)

    def uninstall(self) -> None:
        """Stop and remove the service. The data, the config and the rules stay."""
        if self.file.exists():
            self._succeeds(self.stop)
            self.file.unlink()

    def status(self) -> dict[str, object]:
        installed = self.file.exists()
        active = installed and self._succeeds(self.query)
        return {"file": str(self.file), "installed": installed, "active": active}

    def _succeeds(self, command: tuple[str, ...]) -> bool:
        try:
            self._run(command)
        except LessondError:
            return False
        return True

    def _run(self, command: tuple[str, ...]) -> None:
        try:
            done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        except FileNotFoundError:
            raise MissingDependencyError(
                f"{self.file} was written, but there is no {command[0]} here to start it. "
                "Have your own supervisor run `lessond run`."
            ) from None
        if done.returncode:
            raise LessondError(
                f"{self.file} was written, but `{' '.join(command)}` failed: "
                f"{done.stderr.strip()}. Run it again from your own login session."
            )


def service_for(app: App, platform: str = sys.platform) -> Service:
    places = {name: value for name, value in sorted(app.env.items()) if _PLACES.fullmatch(name)}
    if "LESSOND_HOME" in places:
        places["LESSOND_HOME"] = str(app.folders.data)
    # What the `environment` file sets is left to it, so that an edit there takes effect.
    from_the_shell = sorted(app.env.items() - stored_variables(app.env).items())
    network = {name: value for name, value in from_the_shell if _NETWORK.fullmatch(name)}
    secrets = {name: value for name, value in network.items() if "@" in value}
    places |= {name: value for name, value in network.items() if name not in secrets}
    service = _launchd(app, places) if platform == "darwin" else _systemd(app, places)
    return replace(service, secrets=secrets)


def _systemd(app: App, places: dict[str, str]) -> Service:
    settings = {
        "Environment": " ".join(_quoted(f"{name}={value}") for name, value in places.items()),
        "ExecStart": " ".join(_quoted(word).replace("$", "$$") for word in _RUN),
    }
    unit = re.sub(
        rf"^({'|'.join(settings)})=.*",
        lambda line: f"{line[1]}={settings[line[1]]}",
        files(__package__).joinpath("lessond.service").read_text("utf-8"),
        flags=re.MULTILINE,
    )
    config = Path(app.env.get("XDG_CONFIG_HOME") or app.home / ".config")
    control = ("systemctl", "--user")
    return Service(
        file=config / "systemd/user/lessond.service",
        definition=unit.encode(),
        start=((*control, "daemon-reload"), (*control, "enable", "--now", "lessond")),
        stop=(*control, "disable", "--now", "lessond"),
        query=(*control, "is-active", "lessond"),
        env=app.env,
    )


def _launchd(app: App, places: dict[str, str]) -> Service:
    file, domain = app.home / "Library/LaunchAgents/lessond.plist", f"gui/{os.getuid()}"
    job = {
        "Label": "lessond",
        "ProgramArguments": list(_RUN),
        "EnvironmentVariables": places,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 30,
        "ProcessType": "Background",
        "StandardErrorPath": str(app.home / "Library/Logs/lessond.log"),
    }
    return Service(
        file=file,
        definition=plistlib.dumps(job),
        start=(("launchctl", "bootstrap", domain, str(file)),),
        stop=("launchctl", "bootout", f"{domain}/lessond"),
        query=("launchctl", "print", f"{domain}/lessond"),
        env=app.env,
    )


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'.replace("%", "%%")
