"""The memory worker's step."""

from datetime import timedelta

from lessond.app import App
from lessond.daemon.duties import Duty, every, run_due
from lessond.memory.capture import capture_due
from lessond.memory.delegated import review_if_requested
from lessond.memory.expiry import expire
from lessond.memory.operations import shelf_of

_DUTIES = (Duty("memory", expire, every(timedelta(days=1))),)


def step(app: App) -> float | None:
    review_if_requested(app)
    if app.settings.memory.capture and capture_due(app, shelf_of(app, None)):
        return 0
    run_due(app, _DUTIES)
    return None
