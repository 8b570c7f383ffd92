"""The status, a proposal and a pattern, laid out for the terminal from their JSON."""

from lessond.cli.screen import diff, say, table, when
from lessond.text.display import Json, by_reason, counted, excerpt

_QUOTES = 5
_CONVERSATIONS = 10


def status(found: Json) -> None:
    table(
        ("Agent", "Files", "Turns", "Skipped lines", "Last activity"),
        (
            (name, row["files"], row["turns"], row["skipped_lines"], when(row["last_activity"]))
            for name, row in found["agents"].items()
        ),
        empty="No log has been read yet. Start with `lessond run`.",
    )
    if found["passed_over"]:
        say(f"Passed over: {by_reason(found['passed_over'])}", "dim")
    say()
    say(f"Daemon    {'running' if found['running'] else 'not running'}")
    say(f"Patterns  {', '.join(f'{n} {stage}' for stage, n in found['stages'].items())}")
    say(f"Inbox     {found['inbox']}{' (lessond inbox)' if found['inbox'] else ''}")
    telegram, model = found["telegram"], found["model"]
    unsent = f"on, {counted(telegram['unsent'], 'message')} unsent"
    say(f"Telegram  {unsent if telegram['enabled'] else 'off'}")
    if model:
        say(f"Model     {model['provider']}, {counted(model['waiting_turns'], 'turn')} waiting")
        for budget, spend in model["spend"].items():
            roles = "".join(f", {role} {tokens:,}" for role, tokens in spend.items())
            total = f"{sum(spend.values()):,} of {model['budgets'][budget]:,} tokens"
            say(f"          {budget}: {total}{roles}")
    else:
        say(f"Model     none. {found['missed']}")
    _evolution(found["evolution"])
    for notice in found["notices"]:
        say(notice)
    for warning in found["warnings"]:
        say(f"Warning: {warning}", "yellow")


def _evolution(found: Json) -> None:
    last = found["last"]
    outcome = f"; last: {last['skill']}, {last['verdict']}" if last else ""
    schedule = f"next {when(found['next'])}" if found["next"] else "off"
    say(f"Evolution {schedule}{outcome}. {found['note'] or ''}".rstrip())


def inbox(listed: list[Json]) -> None:
    rows = ((row["id"], row["kind"], row["title"]) for row in listed)
    table(("ID", "Kind", "Proposal"), rows, empty="Nothing waits for you.")


def proposal(found: Json) -> None:
    say(f"#{found['id']}  {found['heading']}  ({found['state']})", "bold")
    say(f"\n  {found['text']}\n", "bold cyan")
    for note in found["notes"]:
        say(note)
    for quote in found["evidence"][-_QUOTES:]:
        say(f"{when(quote['at'])}  {quote['agent']}: “{excerpt(quote['text'], 300)}”")
    if found["state"] == "open":
        for answer in found["answers"]:
            option = f" --scope {answer['scope']}" if answer["scope"] else ""
            say(f"\n{answer['label']}: lessond approve {found['id']}{option}", "bold")
            files(answer["files"])
    elif found["state"] == "approved":
        say()
        files(found["answers"][0]["files"])
    if found["pattern"]:
        number = found["pattern"]["id"]
        say(f"\nThis is pattern {number}: lessond pattern show {number}", "dim")
        _effect(found["pattern"])
    if found["diff"]:
        say()
        diff(found["diff"])


def decision(found: Json) -> None:
    if found["state"] == "open":
        say(f"Undone. #{found['id']} is back in the inbox: {found['title']}")
    else:
        say(f"{found['state'].capitalize()} #{found['id']}: {found['title']}")
        _what_changed(found)


def added(found: Json) -> None:
    say(f"Rule {found['pattern']}: {found['text']}")
    _what_changed(found)


def reworded(found: Json) -> None:
    if found["state"] == "open":
        say(f"It waits in the inbox: lessond approve {found['id']}")
    else:
        decision(found)


def _what_changed(found: Json) -> None:
    if found["state"] == "approved":
        files(found["answers"][0]["files"])
        for note in found["notes"] if found["pattern"] or found["kind"] == "memory" else ():
            say(f"  {note}")
    say(f"To take it back: lessond undo {found['id']}", "dim")


def files(listed: list[Json]) -> None:
    for file in listed:
        note = f"  ({file['note']})" if file["note"] else ""
        say(f"  {file['path']}{note}")


def pattern(found: Json) -> None:
    place = f" {found['place']}" if found["place"] else ""
    say(f"Pattern {found['id']}: {found['stage']}, {found['scope']}{place}", "bold")
    say(f"\n  {found['rule']}\n", "bold cyan")
    files(found["files"])
    table(
        ("Sighting", "When", "Agent", "Wording"),
        ((s["id"], when(s["at"]), s["agent"], s["rule"]) for s in found["evidence"]),
    )
    say()
    table(
        ("When", "Became", "Because"),
        ((when(t["at"]), t["new"], t["cause"]) for t in found["transitions"]),
    )
    _effect(found)


def _effect(found: Json) -> None:
    if found["headline"]:
        say(f"\n{found['headline']}", "bold")
    if found["remedy"]:
        say(f"{found['verdict'].replace('-', ' ').capitalize()}. {found['remedy']}", "yellow")
    if votes := found["votes"]["total"]:
        say(f"It helped in {found['votes']['helped']} of {counted(votes, 'vote')}.")
    if not found["before"]:
        return
    subject = ", ".join(found["subject"])
    say(f"Relevant: conversations {f'that mention {subject}' if subject else 'of any kind'}.")
    for side, title in (("before", "Before"), ("after", "Since"), ("unreached", "Never loaded")):
        listed = found[side]["conversations"]
        if listed:
            say(f"{title}: {counted(found[side]['repeats'], 'correction')} in {len(listed)}")
        shown = sorted(listed, key=lambda c: (c["repeated"], c["at"]))[-_CONVERSATIONS:]
        for c in sorted(shown, key=lambda c: c["at"]):
            say(f"  {when(c['at'])}  {c['agent']}  {c['id']}{'  corrected' * c['repeated']}")
        if len(listed) > len(shown):
            say(f"  and {len(listed) - len(shown)} more, which --json lists")
