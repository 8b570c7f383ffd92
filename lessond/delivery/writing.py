"""Making the instruction files match the decisions.

What a delivery's state is comes from reading its file afterwards, never from having tried to
write it. So a kill at any point is harmless, and a line that the user edits or deletes is noticed
in the same way.
"""

import os
from dataclasses import replace
from pathlib import Path

from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery import block, deliveries, git
from lessond.delivery.deliveries import Delivery, DeliveryState, Destination
from lessond.delivery.targets import targets
from lessond.log import log
from lessond.store import contents, journal, outbox, proposals
from lessond.store.database import Tx
from lessond.store.journal import Write
from lessond.text.display import as_rule, estimate_tokens
from lessond.text.files import decode, encode_like

OVER_BUDGET = "its rules are at delivery.token_budget; retire one, or raise the budget"


def deliver(app: App, *, recheck: bool = False) -> None:
    """Write what has been decided. `recheck` also retries failures and looks for hand edits."""
    with journal.writing(app.store):
        journal.carry_out(app.store)
        with app.store.read() as tx:
            every = deliveries.every(tx)
        due = [
            d
            for d in every
            if d.state in (DeliveryState.ADDING, DeliveryState.REMOVING) and not d.problem
        ]
        for path in dict.fromkeys(d.destination.path for d in (every if recheck else due)):
            _update_file(app, path, [d for d in every if d.destination.path == path])
        contents.sweep(app.store)


def obstacle(destination: Destination, rule: str = "") -> str | None:
    """Why nothing, or not this rule, can be written there at present."""
    folder = Path(destination.within or "/")
    if not (folder.is_absolute() and os.path.isdir(folder)):
        return "its folder is not on this machine"
    if destination.is_skill and not os.path.isfile(destination.path):
        return "the skill is gone"
    for agent in (AGENTS[name] for name in destination.agents):
        if words := agent.objects_to(rule):
            return f"{agent.title} refuses a whole file that says “{words}”; reword the rule"
    return None


def text_of(path: Path) -> str:
    data = journal.contents(path) or b""
    return decode(data)


def _update_file(app: App, path: Path, wanted: list[Delivery]) -> None:
    problems: dict[int, str] = {}
    try:
        before = journal.contents(path)
        old = decode(before or b"")
        new = _edited(app, old, wanted, problems)
        with app.store.read() as tx:
            ours = journal.is_ours(tx, path)
        failure = None
        if new != old or (ours and not is_only_rules(new)):
            after = None if ours and not new else encode_like(before or b"", new)
            with app.store.write() as tx:
                _plan(tx, Write(path, before, after), keep_from_git=is_only_rules(new))
            failure = journal.carry_out(app.store).get(path)
        present = block.rules_in(text_of(path))
    except (OSError, UnicodeError, block.BrokenBlockError) as error:
        failure, present = getattr(error, "strerror", None) or str(error), None
    observed = [(d, _observe(app, d, present, failure or problems.get(d.id))) for d in wanted]
    if changes := [(was, now) for was, now in observed if was != now]:
        with app.store.write() as tx:
            for was, now in changes:
                _record(tx, was, now)


def _edited(app: App, text: str, wanted: list[Delivery], problems: dict[int, str]) -> str:
    kept = {d.tag for d in wanted if d.state is not DeliveryState.REMOVING}
    for delivery in wanted:
        if delivery.state is DeliveryState.REMOVING and delivery.tag not in kept:
            text = block.without_rule(text, delivery.tag)
    for delivery in wanted:
        if delivery.state is DeliveryState.ADDING:
            place = delivery.destination
            longer = block.with_rule(text, delivery.tag, delivery.rule, near_top=place.is_skill)
            if problem := obstacle(place, delivery.rule) or _too_long(app, longer, place):
                problems[delivery.id] = problem
            else:
                text = longer
    return text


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


def is_only_rules(text: str) -> bool:
    return bool(text) and not block.without_block(text).strip()


def _plan(tx: Tx, write: Write, *, keep_from_git: bool) -> None:
    """A file that we made stays out of commits until it goes, or the user writes in it."""
    made, given_up = write.before is None, journal.is_ours(tx, write.path) and not keep_from_git
    if (made or given_up) and (found := git.exclusion(write.path)):
        exclude_file, lines = found
        before = journal.contents(exclude_file)
        after = (b"" if given_up else lines) + (before or b"").replace(lines, b"")
        if after != (before or b""):
            emptied = not after and journal.is_ours(tx, exclude_file)
            journal.plan(tx, Write(exclude_file, before, None if emptied else after))
    if given_up and write.after is not None:
        journal.disown(tx, write.path)
    journal.plan(tx, write)


def _observe(
    app: App, delivery: Delivery, present: dict[str, str] | None, problem: str | None
) -> Delivery | None:
    """The delivery as its file now shows it to be, or None once it is over."""
    if delivery.state is DeliveryState.REMOVING:
        # A folder that is away, such as an unmounted disk, may come back with the line in it.
        problem = problem or (obstacle(delivery.destination) if delivery.written_at else None)
        return replace(delivery, problem=problem) if problem else None
    if present is None:
        return replace(delivery, problem=problem)
    if rule := as_rule(present.get(delivery.tag, "")):
        since, hidden = delivery.written_at or app.now(), _hidden(app, delivery.destination)
        return replace(
            delivery, state=DeliveryState.WRITTEN, rule=rule, problem=hidden, written_at=since
        )
    if delivery.state is DeliveryState.ADDING:
        return replace(delivery, problem=problem)
    return replace(delivery, state=DeliveryState.DELETED, problem=obstacle(delivery.destination))


def _hidden(app: App, destination: Destination) -> str | None:
    """A file that the user has made since may be loaded in this one's place."""
    project = Path(destination.within) if destination.within else None
    for target in targets(destination.agents, app.env, project) if destination.agents else ():
        elsewhere = os.path.realpath(target.path) != os.path.realpath(destination.path)
        if (
            elsewhere
            and target.path.parent == destination.path.parent
            and os.path.isfile(target.path)
        ):
            lost = ", ".join(sorted(set(target.agents) & set(destination.agents)))
            return f"{lost} now loads {target.path.name}; undo and approve it again"
    return None


def _record(tx: Tx, was: Delivery, now: Delivery | None) -> None:
    path = str(was.destination.path)
    if was not in deliveries.of_pattern(tx, was.pattern_id):
        return  # A decision has changed it meanwhile, and the next round will see to that.
    if now is None:
        deliveries.remove(tx, was)
        log.info("rule taken out", pattern=was.pattern_id, file=path)
        return
    deliveries.save(tx, now)
    if now.rule != was.rule:
        deliveries.adopt_wording(tx, now)
        log.info("rule edited by hand", pattern=now.pattern_id, file=path)
    if now.problem:
        log.warning("rule not delivered", pattern=now.pattern_id, file=path, why=now.problem)
    elif now.state is not was.state:
        log.info(f"rule {now.state}", pattern=now.pattern_id, file=path)
    for proposal in proposals.about(tx, now.pattern_id, proposals.ProposalState.APPROVED):
        outbox.refresh_card(tx, proposal.id)
