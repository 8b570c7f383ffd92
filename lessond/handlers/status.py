"""How lessond is doing: what it has read, what waits, and what is wrong.

`lessond status` has to start quickly, so what is seldom needed is imported where it is used.
"""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from lessond.app import App
from lessond.delivery import deliveries
from lessond.evolution.schedule import evolution_status
from lessond.lessons import never_loaded, patterns
from lessond.lessons.policy import current_policy, policy_file
from lessond.lessons.stages import Stage
from lessond.memory.notices import notices, untrusted
from lessond.skills import score_history
from lessond.store import guarding, journal, keyvalue, logs, messages, outbox, projects, proposals
from lessond.store.database import ReadTx, StoreError
from lessond.store.model_calls import spend_by_role
from lessond.store.own_files import is_held
from lessond.text.display import counted

_SILENT_RECORDS = 30
_LATEST_WEIGHED = 200
_ADD_A_MODEL = "`lessond init` sets one up, such as your own claude or codex."
_MISSED_OFFLINE = (
    "With no model, lessond finds only standing orders and what you repeat in nearly the same "
    "words, in English and Chinese. Most habits are worded anew each time, and are missed. "
    f"{_ADD_A_MODEL}"
)
_UNREADABLE_NAMED = 10
_ALERTS_LAST = timedelta(days=7)


def status(app: App) -> dict[str, Any]:
    llm = app.settings.llm
    with app.store.read() as tx:
        agents = _agents(tx)
        return {
            "running": is_held(app.folders.daemon_lock),
            "turns": sum(agent["turns"] for agent in agents.values()),
            "skipped_lines": sum(agent["skipped_lines"] for agent in agents.values()),
            "passed_over": logs.passed_over(tx),
            "stages": patterns.stage_counts(tx),
            "inbox": len(proposals.inbox(tx)),
            "agents": agents,
            "telegram": {"enabled": app.settings.telegram.enabled, "unsent": outbox.waiting(tx)},
            "model": llm
            and {
                "provider": llm.provider,
                "waiting_turns": messages.count_unread_by_model(tx),
                "spend": spend_by_role(tx, app.now()),
                "budgets": {"daily": llm.daily_tokens, "evolution": llm.weekly_evolution_tokens},
            },
            "evolution": evolution_status(app, tx),
            "notices": [*_pause(app, tx), *untrusted(tx), *notices(app, tx)],
            "missed": _MISSED_OFFLINE if llm is None else None,
            "warnings": list(warnings(app, tx)),
        }


def health(app: App) -> dict[str, Any]:
    from lessond.app.history import log_finder

    try:
        with app.store.read() as tx:
            found = list(warnings(app, tx))
    except StoreError as error:
        return {"status": "unhealthy", "problems": [str(error)]}
    if not any(os.path.exists(root.path) for root in log_finder(app).roots()):
        found.append("No agent's logs were found. If they are elsewhere, set logs.paths.")
    return {"status": "degraded" if found else "healthy", "problems": found}


def warnings(app: App, tx: ReadTx) -> Iterator[str]:
    yield from dict.fromkeys(keyvalue.problems(tx).values())
    yield from outbox.parked(tx)
    yield from journal.problems(tx)
    for root in projects.lost(tx):
        name = shlex.quote(root)
        yield (
            f"The project {app.short(root)} cannot be found, so no agent gets its rules and "
            f"memories. If it has moved, run `lessond move-project {name} NEW`. If it is gone for "
            f"good, run `lessond forget --project {name}`."
        )
    for delivery in deliveries.every(tx):
        if delivery.problem and delivery.state is not deliveries.DeliveryState.DELETED:
            from lessond.delivery.showing import outcome

            file = outcome(delivery)
            approvals = proposals.about(tx, delivery.pattern_id, proposals.ProposalState.APPROVED)
            number = "".join(f" (proposal {approval.id})" for approval in approvals[-1:])
            yield f"Rule {delivery.pattern_id}{number} in {app.short(file.path)} is {file.note}."
    for rule in patterns.at_stages(tx, [Stage.CONFIRMED]):
        if not (deliveries.of_pattern(tx, rule.id) or rule.is_own_rule):
            yield f"Rule {rule.id} is undelivered: no agent on this machine has a file for it."
        elif causes := never_loaded.causes(app, tx, rule):
            yield never_loaded.warning(rule, causes)
    for agent, records in logs.silent_records(tx).items():
        if records >= _SILENT_RECORDS:
            yield (
                f"The {agent} logs have grown by {counted(records, 'record')} with no human turn. "
                "If you have been typing to it, its format may have changed: upgrade lessond."
            )
    yield from _unread_language(app, tx)
    for scored in score_history.latest(tx, by_daemon=True).values():
        if scored.alert and app.now() - scored.at < _ALERTS_LAST:
            yield scored.alert
    unreadable = logs.problems(tx)
    yield from unreadable[:_UNREADABLE_NAMED]
    if more := len(unreadable[_UNREADABLE_NAMED:]):
        yield f"Skipped {counted(more, 'more file')}, which the daemon's log names."
    settings = app.settings
    for path in (*settings.logs.paths, *settings.skills.paths, *settings.learning.imports):
        if not os.path.exists(path):
            yield f"{path} is in the config but cannot be found. It is read once it can."
    if rules_file := policy_file(app):
        yield from (f"{rules_file}: {warning}" for warning in current_policy(app).warnings)


def _pause(app: App, tx: ReadTx) -> Iterator[str]:
    if until := guarding.paused_until(tx, app.now()):
        yield f"Guards are paused until {until.astimezone():%a %H:%M}: `lessond guards resume`."


def _unread_language(app: App, tx: ReadTx) -> Iterator[str]:
    if app.settings.llm is None:
        from lessond.lessons.languages import count_beyond_offline

        latest = [message.text for message in messages.latest(tx, _LATEST_WEIGHED).values()]
        if count := count_beyond_offline(latest):
            yield (
                f"{count} of your last {counted(len(latest), 'message')} are in a language that "
                f"needs a model, so little or nothing is learned from them. {_ADD_A_MODEL}"
            )


def _agents(tx: ReadTx) -> dict[str, dict[str, Any]]:
    agents: dict[str, dict[str, Any]] = defaultdict(
        lambda: {"files": 0, "turns": 0, "skipped_lines": 0, "last_activity": None}
    )
    for row in (*logs.by_agent(tx), *messages.by_agent(tx)):
        agents[row.pop("agent")].update(row)
    return dict(sorted(agents.items()))
