"""Telling the user that proposals wait: with a line in their agent, and on their desktop."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from lessond.app import App
from lessond.app.for_hook import prepare
from lessond.hook import prepared
from lessond.store import keyvalue, proposals
from lessond.store.database import moment, stamp
from lessond.store.proposals import Proposal
from lessond.text.display import counted

_NEWS_LASTS = timedelta(days=3)
_BETWEEN_NOTIFICATIONS = timedelta(days=1)
_AFTER_A_FAILURE = timedelta(hours=1)
_NOTIFIED = "desktop_notified"
_TIMEOUT_SECONDS = 10
_APPLESCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "lessond"', "end")


def prepare_notice(app: App) -> None:
    """Give the hook its line, for as long as a proposal waits that the user has not seen."""
    notice = {}
    if news := _news(app):
        text, newest = news
        notice = {
            "text": f"lessond: {text}",
            "until": (newest.created_at + _NEWS_LASTS).timestamp(),
        }
    prepare(app, prepared.NOTICE, notice)


def notify_desktop(app: App) -> None:
    """Announce new proposals at most once a day, unless Telegram does. No desktop is no fault."""
    if app.settings.telegram.enabled or not (news := _news(app)):
        return
    (text, newest), now = news, app.now()
    with app.store.read() as tx:
        notified, not_before = keyvalue.get(tx, _NOTIFIED) or (0, None)
    # A longer wait than any that is set here means that the clock was put back.
    is_too_soon = timedelta() < (moment(not_before) or now) - now <= _BETWEEN_NOTIFICATIONS
    if newest.id <= notified or is_too_soon or not (command := _notifier(app.env)):
        return
    record = (notified, stamp(now + _AFTER_A_FAILURE))
    with suppress(OSError, subprocess.SubprocessError):
        quiet = subprocess.DEVNULL
        subprocess.run(
            [*command, text],
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            env=app.env,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
        record = (newest.id, stamp(now + _BETWEEN_NOTIFICATIONS))
    with app.store.write() as tx:
        keyvalue.put(tx, _NOTIFIED, record)


def _news(app: App) -> tuple[str, Proposal] | None:
    """What to say, and the newest unseen proposal. None is quoted, since others may be looking."""
    seen = 0
    with suppress(OSError, ValueError):
        seen = int((app.folders.data / prepared.FOLDER / prepared.SEEN).read_bytes())
    with app.store.read() as tx:
        waiting = proposals.inbox(tx)
    unseen = [proposal for proposal in waiting if proposal.id > seen and not proposal.decided_by]
    if not unseen:
        return None
    count = f"{counted(len(waiting), 'proposal')} {'wait' if waiting[1:] else 'waits'}"
    return f"{count} for you. Run `lessond inbox` in a terminal.", unseen[-1]


def _notifier(env: Mapping[str, str]) -> list[str] | None:
    """The command that shows its last argument on the desktop."""
    name, arguments = "notify-send", ["--app-name=lessond", "--", "lessond"]
    if sys.platform == "darwin":
        name, arguments = "osascript", [word for line in _APPLESCRIPT for word in ("-e", line)]
    elif not any(map(env.get, ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"))):
        # A systemd unit that started before the desktop has no display, but it has the user's bus.
        runtime = env.get("XDG_RUNTIME_DIR")
        if not (runtime and os.path.exists(f"{runtime}/bus")):
            return None
    program = shutil.which(name, path=env.get("PATH", os.defpath))
    return [program, *arguments] if program else None
