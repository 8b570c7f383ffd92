import json
import signal
import socket
from contextlib import ExitStack

from lessond.store.own_files import held, is_held
from tests.support.home import PNPM, eventually


def test_it_says_what_it_watches_and_refuses_a_second_instance(home):
    home.says(PNPM[0])
    home.add_skill("deploy")
    with home.daemon():
        second = home.run("run", "--once")
        assert (second.returncode, "already running" in second.stderr) == (1, True)
        assert home.json("status")["running"]
    assert "~/.claude/projects" in home.daemon_log
    assert "~/.claude/skills" in home.daemon_log
    assert not home.status()["running"]
    assert home.data.stat().st_mode & 0o777 == 0o700


def test_under_systemd_it_logs_json_and_says_ready_watchdog_and_stopping(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        address = str(home.path / "notify")
        systemd.bind(address)
        systemd.settimeout(30)
        home.env |= {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "2000000", "JOURNAL_STREAM": "8:1"}
        with home.daemon():
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        eventually(lambda: systemd.recv(99) == b"STOPPING=1")
    assert json.loads(home.daemon_log.splitlines()[-1])["event"] == "stopped"


def test_saving_the_config_reloads_it_and_a_bad_edit_keeps_the_old_one(home):
    config, extra = home.data / "config.toml", home.path / "extra.jsonl"
    extra.write_text('{"role": "user", "content": "one"}\n')
    home.status()
    with home.daemon() as daemon:
        config.write_text('[logs]\npaths = ["~/extra.jsonl"]\n')
        eventually(lambda: home.status()["turns"] == 1)
        config.write_text("[logs]\npath = []\n")
        daemon.send_signal(signal.SIGHUP)
        (warning,) = eventually(lambda: home.status()["warnings"])
        assert "Did you mean paths?" in warning
        config.unlink()
        eventually(lambda: "gone or empty" in home.status()["warnings"][0])
        with extra.open("a") as file:
            file.write('{"role": "user", "content": "two"}\n')
        eventually(lambda: home.status()["turns"] == 2)


def test_a_config_saved_while_it_starts_is_loaded(home):
    (home.path / "extra.jsonl").write_text('{"role": "user", "content": "one"}\n')
    with ExitStack() as cleanup:
        with home.app.store.write():  # holds it up, with its config read and no worker started
            daemon = home.start("run")
            cleanup.callback(daemon.wait)
            cleanup.callback(daemon.kill)
            eventually(lambda: is_held(home.app.folders.daemon_lock))
            (home.data / "config.toml").write_text('[logs]\npaths = ["~/extra.jsonl"]\n')
        eventually(lambda: home.status()["turns"] == 1)


def test_a_reload_starts_no_worker_until_the_old_ones_have_ended(home):
    (home.path / "extra.jsonl").write_text('{"role": "user", "content": "one"}\n')
    home.status()
    with ExitStack() as cleanup:
        with held(home.app.folders.write_lock):  # keeps the coordinator in its first step
            daemon = home.start("run")
            cleanup.callback(daemon.wait)
            cleanup.callback(daemon.kill)
            eventually(lambda: "caught up" in home.daemon_log)
            (home.data / "config.toml").write_text('[logs]\npaths = ["~/extra.jsonl"]\n')
            eventually(lambda: home.status()["turns"] or home.status()["warnings"])
            assert home.status()["turns"] == 0
            assert "waits for a step to end" in home.status()["warnings"][0]
        eventually(lambda: home.status()["turns"] == 1)
        assert home.status()["warnings"] == []
