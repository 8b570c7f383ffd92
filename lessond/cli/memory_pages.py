"""Memories and reviews, laid out for the terminal from their JSON."""

from lessond.cli.screen import say, table, when
from lessond.text.display import Json, counted, excerpt

_WIDTH = 100


def matches(found: list[Json]) -> None:
    table(
        ("Key", "Sub", "Layer", "Memory"),
        ((m["key"], m["sub"], m["layer"], excerpt(m["content"], _WIDTH)) for m in found),
        empty="No memory matches.",
    )


def pending(found: list[Json]) -> None:
    table(
        ("Key", "Sub", "Expires", "Memory"),
        ((m["key"], m["sub"], when(m["expires"]), excerpt(m["content"], _WIDTH)) for m in found),
        empty="There are no temporary memories.",
    )


def review(report: Json) -> None:
    for item in report["items"]:
        say(f"{item['action']:<9}  {item['sub']}/{item['key']}  ({item['reason']})", "bold")
        say(f"           {excerpt(item['content'], 300)}")
        if item["conflicts_with"]:
            say(f"           Kept: {excerpt(item['conflicts_with'], 300)}", "yellow")
            say("           To replace that, use `lessond memory save`.", "dim")
    if report["warning"]:
        say(f"Warning: {report['warning']}", "yellow")
    review_outcome(report)


def review_outcome(report: Json) -> None:
    say(f"{'Reviewed' if report['applied'] else 'Preview'}: {report['summary']}.")
    if report["proposal"]:
        say(f"To take it back: lessond undo {report['proposal']}", "dim")


def review_log(entries: list[Json]) -> None:
    table(
        ("When", "Changes", "Absorbed"),
        ((e.get("ts"), e.get("ops_count"), _names(e.get("files_absorbed"))) for e in entries),
        empty="There has been no review yet.",
    )


def removed(gone: list[Json]) -> None:
    for memory in gone:
        say(f"  {memory['sub']}/{memory['key']}")
    say(f"Removed {counted(len(gone), 'temporary note')}.")


def changes(found: list[Json]) -> None:
    table(
        ("ID", "When", "Through", "Change"),
        ((change["id"], when(change["at"]), change["by"], change["title"]) for change in found),
        empty="Nothing has changed this week that can be undone.",
    )
    if found:
        say("`lessond show ID` has the diff; `lessond undo ID` takes it back.", "dim")


def _names(files: object) -> str | None:
    return ", ".join(map(str, files)) if isinstance(files, list) and files else None
