"""The table of jobs, in the daemon and in `run --once`, on the home's clock."""

import threading
from contextlib import ExitStack

import pytest

from lessond.config.cron import Cron
from lessond.daemon import engine, jobs
from lessond.daemon.scheduler import CronTrigger, Timed, every
from lessond.errors import LessondError
from lessond.store import keyvalue
from tests.support.home import PNPM, eventually


@pytest.fixture
def add(monkeypatch):
    """Adds a row, above the other timed ones."""

    def add(name, run, trigger=None):
        row = Timed(name, run, trigger or every(days=1))
        monkeypatch.setattr(jobs, "JOBS", (*jobs.JOBS[:2], row, *jobs.JOBS[2:]))

    return add


@pytest.fixture
def runs(add):
    times = []
    add("probe", lambda app: times.append(app.now()))
    return times


@pytest.fixture
def start(home, monkeypatch):
    monkeypatch.setattr(engine, "_PLAN_SECONDS", 0.2)
    with ExitStack() as stack:
        yield lambda: stack.enter_context(engine.Engine(home.app))


def last_run(home, name):
    with home.app.store.read() as tx:
        return keyvalue.get(tx, f"last_run:{name}")


def runs_again(home, name, **wait):
    before = eventually(lambda: last_run(home, name))
    home.wait(**wait)
    return eventually(lambda: last_run(home, name) != before)


def test_one_row_serves_the_daemon_and_a_single_run_which_share_its_last_run(home, runs, start):
    home.catch_up()
    home.catch_up()
    start()
    runs_again(home, "upkeep", hours=2)
    assert len(runs) == 1
    runs_again(home, "probe", days=1)
    assert len(runs) == 2


@pytest.mark.parametrize("days", [30, 20 * 365, -400])
def test_after_a_sleep_or_a_jump_of_the_clock_a_job_runs_once(home, runs, start, days):
    start()
    runs_again(home, "probe", days=days)
    runs_again(home, "upkeep", hours=2)
    assert len(runs) == 2


def test_apscheduler_starts_a_job_on_time_between_two_plans(home, runs, start, monkeypatch):
    home.catch_up()
    monkeypatch.setattr(engine, "_PLAN_SECONDS", 3600)
    home.wait(days=1, seconds=-3)
    start()
    eventually(lambda: len(runs) == 2)
    assert (runs[1] - runs[0]).days == 1


def test_in_a_cron_row_day_0_is_sunday(home, add):
    add("weekly", lambda app: None, lambda app: CronTrigger(Cron.parse("0 3 * * 0")))
    home.catch_up()
    assert f"{jobs.JOBS[2].due_at(home.app).astimezone():%w %H:%M}" == "0 03:00"


def test_a_failing_job_is_shown_blocks_no_other_and_is_tried_again(home, runs, add, start):
    mended = threading.Event()

    def fail(app):
        if not mended.is_set():
            raise LessondError("No luck.")

    add("flaky", fail)
    with pytest.raises(LessondError, match="No luck"):
        home.catch_up()
    assert len(runs) == 1
    start()
    eventually(lambda: any("No luck" in warning for warning in home.status()["warnings"]))
    runs_again(home, "probe", days=1)
    mended.set()
    eventually(lambda: last_run(home, "flaky") and not home.status()["warnings"])


def test_a_long_job_blocks_no_learning_and_no_stop(home, runs, add, start, monkeypatch):
    monkeypatch.setattr(engine, "_STOP_SECONDS", 1)
    begun, release = [], threading.Event()
    add("slow", lambda app: (begun.append(threading.current_thread()), release.wait(60)))
    daemon = start()
    try:
        eventually(lambda: begun)
        for text in PNPM:
            home.says(text)
        eventually(home.inbox)
        runs_again(home, "probe", days=2)
        assert "slow" in daemon.stop()
        assert [thread.daemon for thread in begun] == [True]
    finally:
        release.set()
    eventually(lambda: not daemon.stop())
