"""The user hears of new proposals, and is not nagged about old ones."""

import json
import os
import sys
import time

import pytest

EVENT = json.dumps({"hook_event_name": "SessionStart"})


def told(home, days_later=0):
    """What the agent shows as it starts. The hook has no clock to fake, so its files are aged."""
    if days_later:
        notice, last = home.data / "hook/notice.json", home.data / "hook/told"
        content, seconds = json.loads(notice.read_text()), days_later * 86400 + 1
        notice.write_text(json.dumps(content | {"until": content["until"] - seconds}))
        os.utime(last, (time.time(), last.stat().st_mtime - seconds))
    reply = home.run("hook", "claude-code", typed=EVENT).stdout
    return json.loads(reply or "{}").get("systemMessage")


@pytest.fixture
def desktop(home):
    """The notifications so far. The environment is that of a systemd unit, with no display."""
    folder = home.path / "bin"
    folder.mkdir()
    (folder / "bus").touch()
    shown = folder / "shown"
    shown.touch()
    for name in ("notify-send", "osascript"):
        script = f'#!/bin/sh\ntest -e "{folder}/bus" && echo "$@" >> "{shown}"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o700)
    home.env |= {"PATH": f"{folder}:{home.env['PATH']}", "XDG_RUNTIME_DIR": str(folder)}
    return lambda: shown.read_text().splitlines()


def test_the_agent_tells_of_a_proposal_once_a_day_and_then_stops(home):
    home.orders("use pnpm, not npm.")
    assert told(home) == "lessond: 1 proposal waits for you. Run `lessond inbox` in a terminal."
    assert told(home) is None
    assert [bool(told(home, days)) for days in (1, 9, 1)] == [True, True, False]


def test_what_the_user_has_seen_decided_or_undone_is_no_news(home):
    number = home.orders("use pnpm, not npm.")
    home.approve(number)
    assert told(home) is None
    home.undo(number)
    assert told(home) is None
    home.orders("write commit messages in English.")
    home.run("inbox")
    assert told(home) is None
    home.catch_up()
    assert told(home) is None
    home.keeps_saying(["Remember that I live in Porto."])
    assert "3 proposals wait" in told(home)


def test_the_desktop_hears_of_new_proposals_at_most_once_a_day(home, desktop):
    home.orders("use pnpm, not npm.")
    home.orders("write commit messages in English.")
    assert len(desktop()) == 1
    home.days_pass(3)
    assert len(desktop()) == 2
    assert desktop()[1].endswith("2 proposals wait for you. Run `lessond inbox` in a terminal.")


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_a_desktop_that_is_away_is_no_fault_and_is_told_later(home, desktop, monkeypatch, platform):
    home.catch_up()
    monkeypatch.setattr(sys, "platform", platform)
    (home.path / "bin/bus").unlink()
    home.orders("use pnpm, not npm.")
    assert (desktop(), home.status()["warnings"]) == ([], [])
    (home.path / "bin/bus").touch()
    home.wait(hours=2)
    home.catch_up()
    assert len(desktop()) == 1


def test_telegram_takes_the_desktops_place(home, desktop, telegram):
    home.orders("use pnpm, not npm.")
    assert desktop() == []
