"""The daemon's part in evolution. With nothing due, a step only reads two facts."""

from datetime import timedelta

from lessond.app import App
from lessond.daemon.duties import Duty, every, run_due
from lessond.evolution import records, schedule
from lessond.evolution.aftercare import offer_rollbacks
from lessond.llm.errors import ModelError
from lessond.log import log


def _look_back(app: App) -> None:
    with app.store.write() as tx:
        records.keep_corrections(tx)
    offer_rollbacks(app)


_DUTIES = (Duty("evolution_aftercare", _look_back, every(timedelta(days=1))),)


def step(app: App) -> float | None:
    run_due(app, _DUTIES)
    if not schedule.is_due(app):
        return None
    from lessond.evolution.evolving import AlreadyEvolvingError
    from lessond.evolution.sweep import run_slot

    try:
        run_slot(app)
    except (AlreadyEvolvingError, ModelError) as error:
        # A model's failure is a verdict. The only one that is raised is the daemon's own stop.
        log.info("evolution will resume", why=str(error))
    return None
