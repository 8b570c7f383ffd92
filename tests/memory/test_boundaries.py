"""Capture never touches the permanent layer, nor a review the temporary one: not when killed."""

import itertools
import os
import signal

import pytest

from lessond.app import App
from lessond.daemon.pipeline import Pipeline
from lessond.handlers import coordinator
from lessond.memory.operations import Operations


def killed_at(step, home, work):
    """Do the work in a child that dies at its nth durable step. False if it finished first."""
    home.app.store.close()  # a connection must not cross a fork
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    steps = itertools.count()

    def tick():
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        app, sync = App.load(home.env), os.fsync
        os.fsync = lambda descriptor: (sync(descriptor), tick())
        with app.store.read() as tx:
            tx.conn.set_trace_callback(lambda sql: sql == "BEGIN IMMEDIATE" and tick())
        work(app)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.parametrize("step", range(6))
def test_a_killed_capture_leaves_the_permanent_layer_and_loses_nothing(home, memory, improve, step):
    improve.write("permanent", "timezone", "My timezone is UTC+1.")
    before = improve.snapshot("permanent")
    home.configure(memory={"capture": False})
    home.says("Remember that my timezone is UTC+8.")
    home.says("Alice is my manager.", hours=1)
    home.catch_up()
    home.configure(memory={"capture": True})

    assert killed_at(step, home, lambda app: Pipeline(app).capture())
    assert improve.snapshot("permanent") == before
    home.catch_up()
    assert improve.snapshot("permanent") == before
    assert [len(note["sources"]) for note in memory().list_pending()] == [1, 1]
    assert (len(improve.snapshot("temporary")), len(home.inbox())) == (2, 1)


@pytest.mark.parametrize("step", range(10))
def test_a_killed_review_leaves_the_temporary_layer_and_is_all_or_nothing(
    home, memory, improve, step
):
    improve.write("permanent", "desk", "- Keyboard: split\n- Chair: mesh\n")
    improve.jot("desk", "Monitor: 4K")
    improve.jot("city", "I live in Berlin.")
    before = improve.snapshot("temporary")

    assert killed_at(step, home, lambda app: Operations(app, None, "test").review())
    assert improve.snapshot("temporary") == before
    coordinator.settle(home.app)
    kept = improve.texts("permanent")
    done = {"city" in kept, "Monitor" in kept["desk"], bool(memory().review_log())}
    assert len(done) == 1
    assert improve.snapshot("temporary") == before
