"""The weekly message: the headline, and what is new since the last one."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from lessond.app import App
from lessond.report import page
from lessond.report.contents import Contents, gather
from lessond.report.rules import RuleStanding
from lessond.store import guarding
from lessond.store.database import stamp
from lessond.store.guarding import Outcome
from lessond.text.display import counted

_STORIES = 5


def compose(app: App, since: datetime) -> tuple[str, str] | None:
    """The text and the path of the page to attach, or None if nothing is new."""
    contents = gather(app)
    with app.store.read() as tx:
        numbers = (rule.assessment.pattern.id for rule in contents.rules)
        stops = {n: guarding.outcomes_of_rule(tx, n, since)[Outcome.STOPPED] for n in numbers}
    text = _message(contents, since, stops)
    return (text, str(page.write(app, contents))) if text else None


def _message(contents: Contents, since: datetime, stops: dict[int, int]) -> str | None:
    """The text holds only counts, so it fits a caption and quotes nobody."""
    news = [f"• {line}" for line in _news(contents, since)]
    if stopped := sum(stops.values()):
        news.append(f"• {counted(stopped, 'action')} stopped by your guards")
    if not news:
        return None
    if warnings := contents.status["warnings"]:
        news.append(f"• {counted(len(warnings), 'warning')} to read in the report")
    lines = [str(contents.headline).replace("`", ""), "", "Since last week:", *news]
    if stories := list(islice(_stories(contents.rules, since, stops), _STORIES)):
        lines += ["", "In all:", *stories]
    return "\n".join(lines)


def _stories(
    rules: Sequence[RuleStanding], since: datetime, stops: dict[int, int]
) -> Iterator[str]:
    """For each rule that had to be repeated or enforced this week. The report has the others."""
    for found in (rule.assessment for rule in rules):
        sides = found.comparison
        if sides and (stops[found.pattern.id] or sides.loaded.has_repeat_after(since)):
            stopped = counted(found.enforced[Outcome.STOPPED], "action")
            yield (
                f"• Rule {found.pattern.id}: {counted(sides.before.repeats, 'correction')} before, "
                f"{sides.ignored} since, {stopped} stopped"
            )


def _news(contents: Contents, since: datetime) -> Iterator[str]:
    deliveries = [rule.assessment.delivered_at for rule in contents.rules]
    if delivered := sum(at is not None and at > since for at in deliveries):
        yield f"{counted(delivered, 'new rule')} delivered"
    yield from _evidence(contents.rules, since)
    # A repeat of one of our own rules has just been told.
    ours = {rule.assessment.pattern.id for rule in contents.rules}
    if ignored := sum(
        any(
            each["at"] > stamp(since) and (each["sort"] == "action" or row["pattern"] not in ours)
            for each in row["evidence"]
        )
        for row in contents.audit
        if row["verdict"] == "ignored"
    ):
        yield f"{counted(ignored, 'rule')} in your files ignored; the report's audit says how"
    if asked := sum(waiting.proposal.created_at > since for waiting in contents.inbox):
        yield f"{counted(asked, 'new proposal')} in /inbox"
    if moved := sum(skill.moved_since(since) for skill in contents.skills):
        yield f"{counted(moved, 'skill')} with a changed score"
    gains = [datetime.fromisoformat(r["at"]) for r in contents.runs if r["verdict"] == "improved"]
    if found := sum(at > since for at in gains):
        yield f"{counted(found, 'evolution run')} with a measured gain"


def _evidence(rules: Sequence[RuleStanding], since: datetime) -> Iterator[str]:
    # A set, because one conversation can be relevant to several rules.
    relevant = {
        (conversation.agent, conversation.name, conversation.started)
        for rule in rules
        if (comparison := rule.assessment.comparison)
        for conversation in comparison.after.conversations
        if conversation.started > since
    }
    comparisons = [found for rule in rules if (found := rule.assessment.comparison)]
    ignored = sum(found.loaded.has_repeat_after(since) for found in comparisons)
    missed = sum(found.unreached.has_repeat_after(since) for found in comparisons)
    if ignored:
        yield f"{counted(ignored, 'rule')} that you had to repeat, though the agent had it"
    if missed:
        yield f"{counted(missed, 'rule')} that you had to repeat where it was never loaded"
    if relevant and not (ignored or missed):
        yield f"no repeat detected in {counted(len(relevant), 'relevant conversation')}"
