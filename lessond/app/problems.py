"""What is wrong with each part right now: logged when it changes, and shown by `status`."""

from lessond.app import App
from lessond.log import log
from lessond.store import keyvalue
from lessond.store.database import StoreError
from lessond.text.redaction import redact


def report(app: App, part: str, problem: str | None) -> None:
    """Set or clear a part's problem. This never raises: the database may be the problem."""
    problem = problem and redact(problem)
    try:
        with app.store.read() as tx:
            if keyvalue.problems(tx).get(part) == problem:
                return
        with app.store.write() as tx:
            keyvalue.put_problem(tx, part, problem)
    except StoreError as error:
        problem = problem or str(error)
    if problem:
        log.warning(problem, part=part)
    else:
        log.info("working again", part=part)


def forget_problems(app: App) -> None:
    """Clear the problems at a start. A part that still has one will report it again."""
    with app.store.write() as tx:
        for part in keyvalue.problems(tx):
            if not part.startswith("import:"):
                keyvalue.put_problem(tx, part, None)
