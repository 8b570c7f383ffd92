"""Making each file hold the rules that are planned for it.

What a delivery's state is comes from reading its file afterwards, never from having tried to
write it. So a kill at any point is harmless, and a line that the user edits or deletes is noticed
in the same way.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery import block, deliveries, git
from lessond.delivery.deliveries import Delivery, DeliveryState, Destination
from lessond.log import log
from lessond.places import project_of, worktrees
from lessond.store import journal, outbox, proposals
from lessond.store.database import Tx
from lessond.store.journal import Write
from lessond.text.display import as_rule, estimate_tokens
from lessond.text.files import decode, encode_like

OVER_BUDGET = "its rules are at delivery.token_budget; retire one, or raise the budget"

_GARBLED = "agents cannot read its encoding; save it as UTF-8"
_UNREADABLE = (OSError, UnicodeError, block.BrokenBlockError)


@dataclass(frozen=True)
class _Reading:
    """One look at a file, which serves for all the rules in it."""

    text: str
    rules: dict[str, str]  # by tag
    flaw: str | None

    @classmethod
    def of(cls, path: Path) -> "_Reading":
        text = decode(data := journal.contents(path) or b"")
        # Agents read every file as UTF-8, so in UTF-16 they find a NUL after each letter.
        return cls(text, block.rules_in(text), _GARBLED if b"\0" in data else None)


def read_back(app: App) -> None:
    """Note what has become of the lines that were written: edited, deleted, or lost."""
    with app.store.read() as tx:
        every, made = deliveries.every(tx), journal.made_by_us(tx)
    settled = [d for d in every if d.state in (DeliveryState.WRITTEN, DeliveryState.DELETED)]
    for path, lines in _by_file(settled).items():
        try:
            found = _Reading.of(path)
        except _UNREADABLE:
            continue  # `write` reports it
        # git may have removed the file, or put the team's in the place of one that we made.
        text, has_block = found.text, bool(block.block_of(found.text))
        if (path in made and text.strip() and not has_block) or not os.path.exists(path):
            _record(app, [(d, _lost(d)) for d in lines])
        elif text and not has_block and text == git.committed_text(path):
            _record(app, [(d, _put_back(app, d, found)) for d in lines])
        else:
            _record(app, [(d, _observe(app, d, found, None)) for d in lines])


def write(app: App, *, everything: bool, only_hooks: bool = False) -> bool:
    """Update the files with something due, or else all. Returns whether there were any."""
    with app.store.read() as tx:
        files = _by_file(
            d for d in deliveries.every(tx) if d.destination.via_hook or not only_hooks
        )
    waiting = (DeliveryState.ADDING, DeliveryState.REMOVING)
    due = {
        path: lines
        for path, lines in files.items()
        if everything or any(d.state in waiting and not d.problem for d in lines)
    }
    # Lines are added before others go, so that a rule that moves is never in neither place.
    for path in sorted(due, key=lambda p: all(d.state is DeliveryState.REMOVING for d in due[p])):
        _update_file(app, path, due[path])
    return bool(due)


def obstacle(destination: Destination) -> str | None:
    """Why nothing can be written there at present."""
    folder = Path(destination.within or "/")
    # The hook's file is in our own folder, and serves a project that has just been moved.
    if not destination.via_hook and not (folder.is_absolute() and os.path.isdir(folder)):
        return "its folder is not on this machine"
    if destination.is_skill and not os.path.isfile(destination.path):
        return "the skill is gone"
    return destination.blocked


def text_of(path: Path) -> str:
    return decode(journal.contents(path) or b"")


def _by_file(every: Iterable[Delivery]) -> dict[Path, list[Delivery]]:
    files: dict[Path, list[Delivery]] = {}
    for delivery in every:
        files.setdefault(delivery.destination.path, []).append(delivery)
    return files


def _lost(delivery: Delivery) -> Delivery:
    if delivery.state is DeliveryState.DELETED or delivery.destination.is_skill:
        return delivery
    return replace(delivery, state=DeliveryState.ADDING)


def _put_back(app: App, delivery: Delivery, found: _Reading) -> Delivery | None:
    place = delivery.destination
    if delivery.state is DeliveryState.DELETED or place.is_skill or place.in_worktree:
        return _observe(app, delivery, found, None)
    place = replace(place, blocked=deliveries.PUT_BACK)
    return replace(delivery, destination=place, state=DeliveryState.ADDING)


def _update_file(app: App, path: Path, wanted: list[Delivery]) -> None:
    problems: dict[int, str] = {}
    try:
        before = journal.contents(path)
        old = decode(before or b"")
        new = _edited(app, old, wanted, problems)
        with app.store.read() as tx:
            ours = journal.is_ours(tx, path)
        is_given_up = ours and not block.is_only_rules(new)
        writes = _exclusion(app, wanted[-1].destination, new, is_ours=ours or before is None)
        if new != old or is_given_up:
            is_missed = any(agent.would_miss(app.env, path) for agent in AGENTS.values())
            after = None if ours and not (new or is_missed) else encode_like(before or b"", new)
            writes.append(Write(path, before, after))
        if writes:
            with app.store.write() as tx:
                if is_given_up and new:
                    journal.disown(tx, path)
                for each in writes:
                    journal.plan(tx, each)
        failure = journal.carry_out(app.store).get(path) if writes else None
        found = _Reading.of(path)
    except _UNREADABLE as error:
        failure, found = getattr(error, "strerror", None) or str(error), None
    _record(app, [(d, _observe(app, d, found, failure or problems.get(d.id))) for d in wanted])


def _edited(app: App, text: str, wanted: list[Delivery], problems: dict[int, str]) -> str:
    going = [d for d in wanted if d.state is DeliveryState.REMOVING or d.destination.blocked]
    kept = {d.tag for d in wanted if d not in going}
    for tag in {delivery.tag for delivery in going} - kept:
        text = block.without_rule(text, tag)
    for delivery in wanted:
        place = delivery.destination
        if delivery.state is DeliveryState.ADDING or place.blocked:
            longer = block.with_rule(
                text or place.opening, delivery.tag, delivery.rule, near_top=place.is_skill
            )
            if problem := obstacle(place) or _too_long(app, longer, place):
                problems[delivery.id] = problem
            else:
                text = longer
    return "" if any(text == delivery.destination.opening for delivery in going) else text


def _too_long(app: App, text: str, destination: Destination) -> str | None:
    if estimate_tokens(block.block_of(text)) > app.settings.delivery.token_budget:
        return OVER_BUDGET
    for size, limit, unit in (
        (len(text), destination.max_chars, "characters"),
        (len(text.encode(errors="replace")), destination.max_bytes, "bytes"),
    ):
        if limit and size > limit:
            return f"the agent loads only {limit:,} {unit} of it; shorten the file"
    return None


def _exclusion(app: App, file: Destination, text: str, *, is_ours: bool) -> list[Write]:
    """Only a file under lessond's own name, with nothing of the user's in it, is kept from git."""
    if file.via_hook or not (found := git.exclusion(file.path)):
        return []
    exclude_file, lines = found
    copies = [text if is_ours else "", *map(text_of, _copies(app, file))]
    hide = file.is_own and any(copies)
    hide = hide and all(block.is_only_rules(copy) for copy in [text, *copies] if copy)
    before = journal.contents(exclude_file)
    if hide == (lines in (before or b"")):
        return []
    after = lines + (before or b"") if hide else (before or b"").replace(lines, b"")
    with app.store.read() as tx:
        emptied = not after and journal.is_ours(tx, exclude_file)
    return [Write(exclude_file, before, None if emptied else after)]


def _copies(app: App, file: Destination) -> list[Path]:
    """The same file in the project's other checkouts, which all share one exclude file."""
    if not file.within or not file.is_own:
        return []
    project = project_of(file.within, app.home)
    others = {project, *worktrees(project)} - {file.within}
    return [Path(root, file.path.relative_to(file.within)) for root in others]


def _observe(
    app: App, delivery: Delivery, found: _Reading | None, problem: str | None
) -> Delivery | None:
    """The delivery as its file now shows it to be, or None once it is over."""
    place = delivery.destination
    is_away = obstacle(replace(place, blocked=None))
    if is_away and place.in_worktree:
        return None
    if delivery.state is DeliveryState.REMOVING:
        # A folder that is away, such as an unmounted disk, may come back with the line in it.
        problem = problem or (is_away if delivery.written_at else None)
        return replace(delivery, problem=problem) if problem else None
    if found is None:
        return replace(delivery, problem=problem)
    if rule := as_rule(found.rules.get(delivery.tag, "")):
        since = delivery.written_at or app.now() - _age(place)
        return replace(
            delivery, state=DeliveryState.WRITTEN, rule=rule, problem=found.flaw, written_at=since
        )
    if delivery.state is DeliveryState.ADDING or place.blocked:
        return replace(delivery, state=DeliveryState.ADDING, problem=problem)
    return replace(delivery, state=DeliveryState.DELETED, problem=is_away)


def _age(place: Destination) -> timedelta:
    """git may have put a committed line into a worktree long before lessond sees it there."""
    with suppress(OSError):
        if place.in_worktree:
            return timedelta(seconds=max(0, time.time() - place.path.stat().st_mtime))
    return timedelta()


def _record(app: App, observed: list[tuple[Delivery, Delivery | None]]) -> None:
    if changes := [(was, now) for was, now in observed if was != now]:
        with app.store.write() as tx:
            for was, now in changes:
                # If a decision has changed it meanwhile, the next round will see to that.
                if was in deliveries.of_pattern(tx, was.pattern_id):
                    _record_change(tx, was, now)


def _record_change(tx: Tx, was: Delivery, now: Delivery | None) -> None:
    path = str(was.destination.path)
    if now is None:
        deliveries.remove(tx, was)
        log.info("rule taken out", pattern=was.pattern_id, file=path)
        return
    deliveries.save(tx, now)
    if now.rule != was.rule and was.state is not DeliveryState.ADDING:
        deliveries.adopt_wording(tx, now)
        log.info("rule edited by hand", pattern=now.pattern_id, file=path)
    if now.problem:
        log.warning("rule not delivered", pattern=now.pattern_id, file=path, why=now.problem)
    elif now.state is not was.state:
        log.info(f"rule {now.state}", pattern=now.pattern_id, file=path)
    for proposal in proposals.about(tx, now.pattern_id, proposals.ProposalState.APPROVED):
        outbox.refresh_card(tx, proposal.id)
