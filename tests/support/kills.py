"""Running a lessond command until SIGKILL comes, just before its nth lasting change.

Counting commits, renames and deletions picks the same moment on any machine. Each command is
forked from a process that has done the loading, which is most of what a short command costs.
"""

import gc
import importlib
import itertools
import json
import os
import pkgutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import typer

import lessond.cli.root
from tests.support.home import PNPM, Home

_ROOT = Path(__file__).parents[2]


class Killer:
    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        env = {"LANG": "C.UTF-8", "PATH": os.environ["PATH"], "PYTHONPATH": str(_ROOT)}
        self._server = subprocess.Popen(
            [sys.executable, "-m", "tests.support.kills"], env=env, **pipes
        )
        return self

    def __exit__(self, *failure):
        self._server.communicate()

    def run(self, home, arguments, step=0, *, repeats=True, seconds=None):
        """True if it was killed: at that step, or after those seconds. It may not fail by itself.

        Without `repeats`, a line of code that makes many changes counts for the first alone.
        """
        order = [home.env, arguments, step, repeats, seconds]
        print(json.dumps(order), file=self._server.stdin, flush=True)
        status = int(self._server.stdout.readline())
        assert status in (0, -signal.SIGKILL), home.daemon_log[-5000:]
        return status != 0


def _load_everything():
    for module in pkgutil.walk_packages(lessond.__path__, "lessond."):
        if not module.name.endswith(("__main__", "mcp_server")):
            importlib.import_module(module.name)
    lessond.cli.root.cli = typer.main.get_command(lessond.cli.root.cli)
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.says(PNPM[0])
        home.catch_up()  # for the word lists, which are read at first use
        home.app.store.close()
    gc.freeze()


def _serve():
    _load_everything()
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _become(env, arguments, step, repeats, seconds):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(env["HOME"])
    log = os.open("daemon.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for descriptor, file in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
        os.dup2(file, descriptor)
    sys.argv[1:] = arguments
    _die_before(step, repeats)
    if seconds:
        threading.Timer(seconds, _die).start()
    try:
        lessond.cli.main()
    except SystemExit as leaving:
        os._exit(leaving.code or 0)
    os._exit(0)


def _die():
    os.kill(os.getpid(), signal.SIGKILL)


def _die_before(step, repeats):
    steps, places, connect = itertools.count(1), set(), sqlite3.connect

    def count():
        if (repeats or is_new_place()) and next(steps) == step:
            _die()

    def is_new_place():
        stack = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None))
        ours = [at for at in stack if at[0].startswith(str(_ROOT / "lessond"))]
        known = len(places)
        places.add(tuple(at for at in ours if not at[0].endswith("database.py"))[:2])
        return len(places) > known

    def on_event(event, arguments):
        if event == "os.rename" or (event in ("os.remove", "os.rmdir") and is_there(*arguments)):
            count()

    def is_there(path, folder):
        return folder != -1 or os.path.lexists(path)

    def traced(*arguments, **options):
        connection, changes = connect(*arguments, **options), 0

        def on_statement(sql):
            nonlocal changes
            if sql.startswith("BEGIN"):
                changes = connection.total_changes
            elif sql == "VACUUM" or (sql == "COMMIT" and connection.total_changes > changes):
                count()

        connection.set_trace_callback(on_statement)
        return connection

    sqlite3.connect = traced
    sys.addaudithook(on_event)


if __name__ == "__main__":
    _serve()
