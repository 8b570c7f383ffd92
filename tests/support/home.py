"""A user's machine: a home folder with agents in it, and lessond in process or as a program."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from lessond.app import App
from lessond.app.inbox import Choice
from lessond.daemon import process
from lessond.handlers import coordinator, decisions, reports
from lessond.handlers.status import status

PNPM = (
    "Always use pnpm, not npm.",
    "I told you to use pnpm instead of npm.",
    "No, use pnpm, not npm.",
)


def eventually(check, seconds=30):
    """The first true result of `check`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Home:
    def __init__(self, path):
        self.path = path.resolve()
        self.data = self.path / "lessond"
        self.logs = self.path / ".claude/projects"
        self.env = {
            "HOME": str(self.path),
            "LESSOND_HOME": str(self.data),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
        }
        self.moved = timedelta()  # how far the in-process clock is ahead of the real one
        self.project = self.add_project("shop")
        self._numbers = itertools.count(1)
        self._app = None

    def now(self):
        return datetime.now(UTC) + self.moved

    def wait(self, **duration):
        self.moved += timedelta(**duration)

    def days_pass(self, days):
        """With lessond running. A long `wait` erases nothing until a week of these has passed."""
        for _ in range(days):
            self.wait(days=1, minutes=1)
            self.catch_up()

    def add_project(self, name):
        folder = self.path / "code" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def add_skill(self, name, body="# Steps\n\nDo it well.\n", root=".claude/skills"):
        file = self.path / root / name / "SKILL.md"
        file.parent.mkdir(parents=True)
        file.write_text(f"---\nname: {name}\ndescription: Use for {name}.\n---\n{body}")
        return file

    def configure(self, **sections):
        """Set keys through the environment: `configure(telegram={"chat_id": 1})`."""
        for section, keys in sections.items():
            for key, value in keys.items():
                text = json.dumps(value) if isinstance(value, list | bool) else str(value)
                self.env[f"LESSOND_{section}__{key}".upper()] = text
        self._app = None

    # What the agent logs

    def says(self, text, *, conversation=None, project=None, skill=None, ran=None, **ago):
        """Log a message in Claude Code's format, by default in a conversation of its own."""
        number = next(self._numbers)
        time.sleep(0.001)  # times are stored to the millisecond, and they decide the order
        conversation = conversation or f"c{number}"
        setting = {
            "sessionId": conversation,
            "cwd": str(project or self.project),
            "timestamp": (self.now() - timedelta(**ago)).isoformat(),
        }
        blocks = [{"type": "text", "text": "Done."}]
        if skill:
            blocks.append({"type": "tool_use", "name": "Skill", "input": {"skill": skill}})
        if ran:
            blocks.append({"type": "tool_use", "name": "Bash", "input": {"command": ran}})
        records = [
            {"type": "assistant", "uuid": f"a{number}", **setting, "message": {"content": blocks}},
            {"type": "user", "uuid": f"u{number}", **setting, "message": {"content": text}},
        ]
        log = self.logs / "project" / f"{conversation}.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a") as file:
            file.write("".join(f"{json.dumps(record)}\n" for record in records))
        return log

    def keeps_saying(self, wordings=PNPM, **setting):
        """Say a lesson until it is proposed, and return the proposal's id."""
        for text in wordings:
            self.says(text, **setting)
        self.catch_up()
        return self.inbox()[-1]["id"]

    def orders(self, rule, **setting):
        return self.keeps_saying([f"From now on, {rule}"], **setting)

    # lessond in this process, on this object's clock

    @property
    def app(self):
        self._app = self._app or App.load(self.env, clock=self.now)
        return self._app

    def catch_up(self):
        process.run_once(self.app)

    def do(self, handler, *arguments, **options):
        """Call a handler as a front end would."""
        with coordinator.decide(self.app) as tx:
            return handler(self.app, tx, *arguments, **options)

    def approve(self, proposal_id, scope=None, text=None, edits=None):
        self.do(decisions.approve, proposal_id, Choice(scope, text, edits), "test")

    def reject(self, proposal_id):
        self.do(decisions.reject, proposal_id, "test")

    def undo(self, proposal_id):
        self.do(decisions.undo, proposal_id, "test")

    def inbox(self):
        return reports.inbox(self.app)

    def show(self, proposal_id):
        return reports.describe_proposal(self.app, proposal_id)

    def patterns(self):
        return reports.list_patterns(self.app)

    def stages(self):
        return [pattern["stage"] for pattern in self.patterns()]

    def status(self):
        return status(self.app)

    def stored_bytes(self):
        """Everything that lessond keeps."""
        return b"".join(file.read_bytes() for file in self.data.rglob("*") if file.is_file())

    @property
    def project_rules(self):
        return self.project / ".claude/rules/lessond.md"

    @property
    def global_rules(self):
        return self.path / ".claude/rules/lessond.md"

    # lessond as a program

    def run(self, *arguments, typed=""):
        return subprocess.run(
            [sys.executable, "-m", "lessond", *map(str, arguments)],
            env=self.env,
            cwd=self.path,
            input=typed,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def in_a_terminal(self, arguments, lines):
        """Run a command, type these lines at its prompts, and return what the screen showed."""
        keyboard, terminal = os.openpty()
        waiting = [f"{line}\n".encode() for line in lines]
        command = [sys.executable, "-m", "lessond", *arguments]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        # With no terminal of its own to fall back on, a hidden prompt reads this one.
        with subprocess.Popen(command, env=self.env, start_new_session=True, **streams) as running:
            os.close(terminal)
            shown = b""
            with suppress(OSError):  # how Linux says that the other end has closed
                while part := os.read(keyboard, 4096):
                    shown += part
                    if shown.endswith(b": "):
                        os.write(keyboard, waiting.pop(0) if waiting else b"\x04")
        os.close(keyboard)
        assert running.returncode == 0, shown.decode()
        return shown.decode()

    def json(self, *arguments):
        done = self.run(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments):
        with (self.path / "daemon.log").open("a") as log:
            command = [sys.executable, "-m", "lessond", *map(str, arguments)]
            return subprocess.Popen(command, env=self.env, cwd=self.path, stdout=log, stderr=log)

    @property
    def daemon_log(self):
        return (self.path / "daemon.log").read_text()

    @contextmanager
    def daemon(self):
        """The real process, once it has caught up. It must then stop cleanly."""
        (self.path / "daemon.log").write_text("")
        running = self.start("run")
        try:
            eventually(lambda: "caught up" in self.daemon_log or running.poll() is not None)
            assert running.poll() is None, self.daemon_log
            yield running
            running.send_signal(signal.SIGTERM)
            assert running.wait(30) == 0, self.daemon_log
        except Exception as failure:
            failure.add_note(f"The daemon's log:\n{self.daemon_log}")
            raise
        finally:
            running.kill()
            running.wait()
