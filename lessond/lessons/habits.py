"""Choose the lessons that the model should compare, then merge and reword them as it says."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lessond.app import App
from lessond.app.projects import Projects
from lessond.lessons import patterns, sightings
from lessond.lessons.filing import applies_at, precedence, terms_of
from lessond.lessons.lesson import Lesson, type_of
from lessond.lessons.merging import LESSONS_TO_A_CALL, QUOTES_SHOWN, Candidate, Habit, habits_among
from lessond.lessons.own_rules import line_for, own_rules
from lessond.lessons.patterns import OwnLine, Pattern, PatternVerdict
from lessond.lessons.policy import stage_rules
from lessond.lessons.prompting import Known, known_lessons
from lessond.lessons.reading_queue import link_to
from lessond.lessons.stage_changes import evidence_for, restage
from lessond.lessons.stages import Stage, is_due
from lessond.llm.errors import BadReplyError, ModelError
from lessond.store import outbox, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import ProposalState
from lessond.text.cues import cues_in
from lessond.text.similarity import Relation

_FEWEST_WORTH_A_CALL = 12
_SIGHTINGS_WEIGHED = 30
_PROJECTS_SHOWN = 5


def merge_habits(app: App, *, reading_is_over: bool, everything: bool) -> bool:
    """Make one model call if there is enough to compare, and return whether one was made.

    While a history is being read, lessons wait for the rest of their evidence, unless there are
    enough to fill a call or one is a new standing order.
    """
    assert app.model
    projects = Projects(app)
    with app.store.read() as tx:
        lessons = known_lessons(tx, projects)
        candidates = list(_candidates(app, tx, lessons, projects))
        orders = [c for c in candidates if c.is_due and _is_a_new_order(app, tx, c.known.pattern)]
    fewest = LESSONS_TO_A_CALL
    if reading_is_over:
        has_company = everything and len(lessons) > 1
        fewest = 1 if has_company or any(c.is_due for c in candidates) else _FEWEST_WORTH_A_CALL
    if len(candidates) < fewest:
        candidates = orders
    if not candidates:
        return False
    candidates.sort(key=lambda c: (c not in orders, not c.is_due, -c.known.conversations))
    candidates = candidates[:LESSONS_TO_A_CALL]
    try:
        habits = _ask(app, candidates, lessons)
    except ModelError:
        _apply(app, orders, [])  # the user is waiting for these
        raise
    _apply(app, candidates, habits)
    return True


def _ask(app: App, candidates: list[Candidate], lessons: list[Known]) -> list[Habit]:
    """Retry a bad reply with only the due lessons. If that fails, they go on unmerged."""
    assert app.model
    asked = {candidate.known.name for candidate in candidates}
    others = [known for known in lessons if known.name not in asked]
    places = list(dict.fromkeys(c.known.projects[0] for c in candidates))[:_PROJECTS_SHOWN]
    rules = list(dict.fromkeys(rule for place in places for rule in own_rules(app.env, place)))
    try:
        return habits_among(app.model, candidates, others, rules)
    except BadReplyError:
        due = [candidate for candidate in candidates if candidate.is_due]
        return _ask(app, due, lessons) if 0 < len(due) < len(candidates) else []


def _candidates(
    app: App, tx: ReadTx, lessons: list[Known], projects: Projects
) -> Iterator[Candidate]:
    """Yield the lessons that the model has yet to compare with the others, or to judge."""
    rules = stage_rules(app)
    for known in lessons:
        pattern = known.pattern
        if not (known.found_by_model and _may_be_reworded(tx, pattern)) or pattern.is_own_rule:
            continue
        evidence = evidence_for(app, tx, pattern)
        has_doubled = evidence.sightings >= 2 * (pattern.judged_at_count or 0)
        unjudged = pattern.verdict is None or (
            pattern.verdict is PatternVerdict.PASSING and has_doubled
        )
        due = unjudged and is_due(evidence, rules)
        if due or pattern.judged_at_count is None:
            seen = sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values()
            quotes = {
                sighting.source.conversation: sighting.source.text
                for sighting in seen
                if not projects.ignores(sighting.source)
            }
            distinct = list(dict.fromkeys(quotes.values()))
            yield Candidate(known, distinct[-(QUOTES_SHOWN if due else 1) :], due)


def _may_be_reworded(tx: ReadTx, pattern: Pattern) -> bool:
    if pattern.is_decided or pattern.verdict is PatternVerdict.SETTLED:
        return False
    if not pattern.worded:
        return True
    # An offline wording may be improved until somebody has seen or answered its proposal.
    asked = proposals.about(tx, pattern.id, ProposalState.OPEN)
    was_shown = any(outbox.card_for(tx, proposal.id) for proposal in asked)
    return not (pattern.verdict or was_shown or proposals.was_ever_decided(tx, pattern.id))


def _is_a_new_order(app: App, tx: ReadTx, pattern: Pattern) -> bool:
    tally = sightings.tally(tx, pattern.id)
    return tally.standing and tally.last_seen is not None and (app.now() - tally.last_seen).days < 1


def _apply(app: App, candidates: Sequence[Candidate], habits: Sequence[Habit]) -> None:
    due = {candidate.known.pattern.id for candidate in candidates if candidate.is_due}
    with app.store.write() as tx:
        changed = [pattern_id for habit in habits for pattern_id in _merge(app, tx, habit, due)]
        for pattern in _unchanged(tx, [candidate.known for candidate in candidates]):
            if pattern.id in due and pattern.id not in changed and _may_be_reworded(tx, pattern):
                patterns.update(tx, pattern.id, verdict=PatternVerdict.HABIT)
        for pattern_id in dict.fromkeys([*changed, *(c.known.pattern.id for c in candidates)]):
            if patterns.exists(tx, pattern_id):
                count = sightings.tally(tx, pattern_id).count
                patterns.update(tx, pattern_id, judged_at_count=count)
                restage(app, tx, pattern_id, "the model compared it with your other lessons")


def _merge(app: App, tx: Tx, habit: Habit, due: set[int]) -> list[int]:
    """Merge a habit's patterns as far as the user's decisions allow. Return the changed ids."""
    members = _unchanged(tx, habit.lessons)
    if not habit.is_a_rule:
        members = [member for member in members if _may_be_dropped(tx, member)]
    if not members:
        return []
    kept = max(members, key=precedence)
    moved = [other.id for other in members if other is not kept and _move(tx, other, kept)]
    if _may_be_reworded(tx, kept) and not kept.is_own_rule and (moved or kept.id in due):
        _word(app, tx, kept, habit)
    if habit.same and not kept.is_decided:
        patterns.update(tx, kept.id, own_line=line_for(habit.same, Relation.SAME))
    elif not kept.is_decided and not kept.is_own_rule:
        rival = link_to(habit.against, Relation.OPPOSITE)
        if isinstance(rival, OwnLine):
            patterns.update(tx, kept.id, own_line=rival)
        elif rival and rival != kept.id and patterns.exists(tx, rival):
            patterns.oppose(tx, kept.id, rival)
    # Outside the kept rule's scope, the others are still one lesson.
    rest = [known for known in habit.lessons if known.pattern.id != kept.id]
    beyond = replace(habit, lessons=rest, rule=habit.rule or kept.rule, same=None)
    is_bounded = kept.stage is Stage.CONFIRMED or kept.is_own_rule
    return [kept.id, *moved, *(_merge(app, tx, beyond, due) if is_bounded else ())]


def _move(tx: Tx, other: Pattern, kept: Pattern) -> bool:
    """Move the sightings that the kept pattern applies to. Return whether there were any."""
    is_the_users = other.is_decided or other.verdict is PatternVerdict.SETTLED or other.is_own_rule
    is_a_rival = any(rival.id == kept.id for rival in patterns.opposites(tx, other.id))
    if is_the_users or is_a_rival or proposals.was_ever_decided(tx, other.id):
        return False
    seen = sightings.of_pattern(tx, other.id)
    moving = [i for i, sighting in seen.items() if applies_at(kept, sighting.source.origin)]
    if len(moving) < len(seen):
        for sighting_id in moving:
            sightings.reassign(tx, sighting_id, kept.id)
        return bool(moving)
    for proposal in proposals.about(tx, other.id, ProposalState.OPEN):
        proposals.withdraw(tx, proposal.id, f"it is the same lesson as pattern {kept.id}.")
    if other.own_line and not (kept.own_line or kept.is_decided):
        patterns.update(tx, kept.id, own_line=other.own_line)
    patterns.absorb(tx, kept.id, other.id)
    return True


def _word(app: App, tx: Tx, pattern: Pattern, habit: Habit) -> None:
    if not habit.is_a_rule:
        patterns.update(tx, pattern.id, verdict=PatternVerdict.PASSING, worded=False)
        return
    # One that is short of evidence is judged when it has more.
    if is_due(evidence_for(app, tx, pattern), stage_rules(app)):
        patterns.update(tx, pattern.id, verdict=PatternVerdict.HABIT)
    if habit.scope:
        patterns.update(tx, pattern.id, meant_for=habit.scope)
    if habit.rule:
        # A number always stands for one wording, so a better one is a new proposal.
        for proposal in proposals.about(tx, pattern.id, ProposalState.OPEN):
            if habit.rule != pattern.rule:
                proposals.withdraw(tx, proposal.id, "the model has worded it better.")
        kind = type_of(habit.rule, habit.scope)
        patterns.update(tx, pattern.id, rule=habit.rule, subject=habit.subject, type=kind)
        patterns.index(tx, pattern.id, terms_of(Lesson(habit.rule)))


def _may_be_dropped(tx: ReadTx, pattern: Pattern) -> bool:
    """Only the user, and not the model, may turn down an explicit standing order."""
    seen = sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values()
    ordered = any(s.lesson.standing and "standing" in cues_in(s.source.text) for s in seen)
    return _may_be_reworded(tx, pattern) and not (ordered or pattern.raised_to)


def _unchanged(tx: ReadTx, lessons: Sequence[Known]) -> list[Pattern]:
    """Reload the patterns, less any that were reworded or removed during the model's call."""
    present = (known.pattern for known in lessons if patterns.exists(tx, known.pattern.id))
    return [now for then in present if (now := patterns.get(tx, then.id)).rule == then.rule]
