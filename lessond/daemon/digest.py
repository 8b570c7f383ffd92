"""Sending the weekly Telegram digest, with the report attached."""

from datetime import datetime, timedelta

from lessond.app import App
from lessond.app.inbox import notify
from lessond.daemon import duties
from lessond.store import keyvalue
from lessond.store.database import moment, stamp

_COVERED_UNTIL = "digest_covered_until"


def send_if_due(app: App) -> None:
    if app.settings.telegram.enabled:
        duties.run_due(app, (duties.Duty("digest", _send, duties.every(timedelta(weeks=1))),))


def _send(app: App) -> None:
    now = app.now()
    with app.store.read() as tx:
        since = moment(keyvalue.get(tx, _COVERED_UNTIL))
    # The first run only starts the first week.
    digest = _compose(app, since) if since else None
    # Together, so that a second attempt after a kill finds nothing new.
    with app.store.write() as tx:
        if digest:
            notify(app, tx, *digest)
        keyvalue.put(tx, _COVERED_UNTIL, stamp(now))


def _compose(app: App, since: datetime) -> tuple[str, str] | None:
    """The text and the path of its attachment, if there is news."""
    from lessond.report import page
    from lessond.report.contents import gather
    from lessond.report.digest import message

    contents = gather(app)
    text = message(contents, since)
    return (text, str(page.write(app, contents))) if text else None
