"""Send waiting messages to the model in batches, within its budget, and file what it finds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import timedelta

from lessond.app import App
from lessond.app.projects import Projects
from lessond.config.llm import Budget
from lessond.lessons import workflows
from lessond.lessons.filing import Filing, Link, sighting_in
from lessond.lessons.languages import is_beyond_offline
from lessond.lessons.lesson import Reading
from lessond.lessons.offline.reading import read_offline
from lessond.lessons.own_rules import OwnRule, line_for, own_rules
from lessond.lessons.policy import current_policy
from lessond.lessons.prompting import Known, known_lessons
from lessond.lessons.reading import (
    MESSAGES_TO_A_CALL,
    TOKENS_TO_A_CALL,
    Citation,
    Context,
    Understood,
    read,
    tokens_for,
)
from lessond.lessons.sightings import Finder
from lessond.llm.errors import BadReplyError, ModelError
from lessond.store import keyvalue, logs, messages
from lessond.store.erasure import tombstone
from lessond.store.messages import GIVEN_UP, Detector, Message
from lessond.text.cues import Exchange, MessageKind
from lessond.text.excerpts import quote_for
from lessond.text.similarity import Relation

CALLS_AT_ONCE = 4
SHARE_KEPT_FROM_HISTORY = 0.2
IS_NEW_FOR = timedelta(days=1)

Batch = dict[int, Message]  # by row id

# How many messages go in one call, by how often the model has failed on them. One that it
# cannot read ends up alone, and then keeps its offline reading.
_BATCH_SIZES = (MESSAGES_TO_A_CALL, 24, 4, 1)
_MESSAGES_WEIGHED = 1500
_TOKENS_FOR_A_FULL_CALL = 2 * TOKENS_TO_A_CALL
_SHORTEST_MESSAGE = 8  # in bytes: "ok" and "go on" hold nothing to pay a model for
_CONFIDENCE = 0.9


class HistoryWaitsError(ModelError):
    def __init__(self) -> None:
        super().__init__(
            "Older turns wait for tomorrow's token budget; the rest of today's is kept for new "
            "ones. Raise llm.daily_tokens to read the history sooner."
        )


@dataclass
class ReadingRound:
    read: int = 0  # batches
    bad_replies: list[BadReplyError] = field(default_factory=list)


def welcome_a_new_model(app: App) -> None:
    """If the model has changed, queue again what the last one failed on or never saw."""
    llm = app.settings.llm
    setting = llm and [llm.provider, llm.base_url, llm.model, llm.detect, app.settings.logs.ignore]
    reader = setting and tombstone("project", repr(setting))
    with app.store.write() as tx:
        if reader and keyvalue.get(tx, "reader") != reader:
            messages.forgive_failures(tx)
            if messages.any_erased_unread(tx):
                logs.remove(tx, list(logs.signatures(tx)))
        keyvalue.put(tx, "reader", reader)


def note_an_outage(app: App) -> None:
    """Make the next start look for messages that retention erased before the model read them."""
    with app.store.write() as tx:
        keyvalue.put(tx, "reader", None)


def learn_with_model(app: App, most: int, *, at_once: bool) -> ReadingRound:
    """Read a few batches of up to `most` messages, newest first, in place of offline readings.

    Unless `at_once`, a conversation that is still going on waits for more to be said. Raises
    ModelError, with its messages still waiting, if the model is down or out of budget.
    """
    assert app.model
    (batches, failures), done = _next_batches(app, most, at_once), ReadingRound()
    if not batches:
        return done
    with app.store.read() as tx:
        projects = Projects(app)
        known = Context(
            lessons=known_lessons(tx, projects), workflows=workflows.every(tx, projects)
        )
    # On a last try a message goes bare, since it may be the context that is refused.
    context = None if failures == len(_BATCH_SIZES) - 1 else known
    outage = None
    with ThreadPoolExecutor(CALLS_AT_ONCE, "model") as pool:
        try:
            calls = [pool.submit(_ask, app, list(batch.values()), context) for batch in batches]
            for batch, call in zip(batches, calls, strict=True):
                try:
                    _file(app, batch, call.result())
                    done.read += 1
                except BadReplyError as error:
                    _note_failure(app, batch)
                    done.bad_replies.append(error)
                except ModelError as error:
                    outage = error
        except KeyboardInterrupt:
            app.model.close()  # or the pool would wait for every call to end
            raise
    if outage:
        raise outage
    return done


def understand(
    app: App, messages: Sequence[tuple[str, Exchange]], context: Context
) -> list[Understood]:
    """Read messages in at most one call. Very short and forbidden ones are not sent."""
    assert app.model
    policy, found = current_policy(app), [Understood() for _ in messages]
    sent = [
        index
        for index, (_, message) in enumerate(messages)
        if len(message.text.strip().encode(errors="replace")) >= _SHORTEST_MESSAGE
        and not policy.forbids(message.text)
    ]
    answers = read(app.model, [messages[index] for index in sent], context) if sent else []
    for index, answer in zip(sent, answers, strict=True):
        found[index] = answer
    return found


def readings_of(
    app: App, message: Exchange, found: Understood
) -> list[tuple[Reading, Citation | None]]:
    """Give a reading for each cited lesson, or one with no lesson, under the learning rules."""
    readings: list[tuple[Reading, Citation | None]] = []
    citations: Sequence[Citation | None] = found.citations
    for cited in citations or [None]:
        lesson, durable = (cited.lesson, cited.durable) if cited else (None, False)
        plain = Reading(found.kind, durable, _CONFIDENCE, lesson)
        steered = current_policy(app).steer(message, plain)
        is_as_cited = cited and steered.lesson and steered.lesson.rule == cited.lesson.rule
        readings.append((steered, cited if is_as_cited else None))
    return readings


def in_calls(messages: Sequence[Exchange], most: int = MESSAGES_TO_A_CALL) -> Iterator[slice]:
    """Cut messages into runs that each fit in one call."""
    start = tokens = 0
    for index, message in enumerate(messages):
        cost = tokens_for(message)
        if index > start and (index - start == most or tokens + cost > TOKENS_TO_A_CALL):
            yield slice(start, index)
            start, tokens = index, 0
        tokens += cost
    if messages:
        yield slice(start, len(messages))


def link_to(named: Known | OwnRule | None, relation: Relation) -> Link:
    if isinstance(named, OwnRule):
        return line_for(named, relation)
    return named.pattern.id if named else None


def _next_batches(app: App, most: int, at_once: bool) -> tuple[list[Batch], int]:
    """Choose the batches to send next. Also return how often the model has failed on them."""
    assert app.model
    left = app.model.remaining(Budget.DAILY)
    for_history = left - app.model.settings.daily_tokens * SHARE_KEPT_FROM_HISTORY
    calls = max(1, min(CALLS_AT_ONCE, int(for_history // _TOKENS_FOR_A_FULL_CALL)))
    is_held_back = False
    for failures, size in enumerate(_BATCH_SIZES):
        waiting = _sendable(app, failures)
        if for_history < 0:
            new = {i: each for i, each in waiting.items() if app.now() - each.at < IS_NEW_FOR}
            waiting, is_held_back = new, is_held_back or len(new) < len(waiting)
        by_project: dict[str | None, Batch] = defaultdict(dict)
        for row_id, message in waiting.items():
            by_project[message.origin.project][row_id] = message
        due = (p for p in by_project.values() if at_once or failures or _is_due(app, p, left))
        batches = [batch for project in due for batch in _cut(project, min(size, most), calls)]
        if batches:
            batches.sort(key=lambda batch: max(each.at for each in batch.values()), reverse=True)
            return batches[:calls], failures
    if is_held_back:
        raise HistoryWaitsError
    return [], 0


def _sendable(app: App, failures: int) -> Batch:
    """Load waiting messages, less any that `logs.ignore` has come to cover since they arrived."""
    projects = Projects(app)
    while True:
        with app.store.read() as tx:
            waiting = messages.unread_by_model(tx, failures, _MESSAGES_WEIGHED)
        ignored = [i for i, message in waiting.items() if projects.ignores(message)]
        if not ignored:
            return waiting
        with app.store.write() as tx:
            messages.mark_failed(tx, ignored, at_least=GIVEN_UP)


def _is_due(app: App, waiting: Batch, tokens_left: int) -> bool:
    """A call costs as much as a dozen messages, so they wait for company unless one is urgent."""
    assert app.model
    settings, oldest = app.settings.memory, min(message.at for message in waiting.values())
    is_quiet = app.now() - oldest >= timedelta(minutes=settings.quiet_minutes)
    if is_quiet or len(waiting) >= settings.after_messages:
        return True
    has_room = tokens_left > app.model.settings.daily_tokens / 2
    exchanges = [message.exchange for message in waiting.values()]
    return any(
        reading.durable
        or reading.kind is MessageKind.REMEMBER
        or (has_room and (reading.lesson is not None or is_beyond_offline(exchange.text)))
        for exchange, reading in zip(exchanges, read_offline(app, exchanges), strict=True)
    )


def _cut(project: Batch, size: int, most: int) -> Iterator[Batch]:
    """Batch from the newest conversation back. Within a batch, each conversation runs forward."""
    conversations: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row_id, message in project.items():
        conversations[message.agent, message.conversation].append(row_id)
    ids = [row_id for each in conversations.values() for row_id in each][: size * most]
    for part in in_calls([project[row_id].exchange for row_id in ids], size):
        yield {row_id: project[row_id] for row_id in reversed(ids[part])}


def _ask(app: App, batch: list[Message], known: Context | None) -> list[Understood]:
    project = batch[0].origin.project
    rules = () if known is None else own_rules(app.env, project)
    guidance = current_policy(app).guidance
    context = replace(known or Context(), project=project, own_rules=rules, guidance=guidance)
    try:
        return understand(app, [(s.agent + s.conversation, s.exchange) for s in batch], context)
    finally:
        app.store.close()  # this thread's connection, through which the spend was recorded


def _file(app: App, batch: Batch, answers: list[Understood]) -> None:
    found = dict(zip(batch, answers, strict=True))
    with app.store.write() as tx:
        # The user may have had some of them forgotten while they were being read.
        present = [
            row_id for row_id, message in batch.items() if messages.is_still(tx, row_id, message)
        ]
        filing, kinds = Filing(app, tx), {}
        for row_id in present:
            filing.take_back(batch[row_id])
        for row_id in sorted(present, key=lambda row_id: (batch[row_id].at, row_id)):
            message = batch[row_id]
            for reading, cited in readings_of(app, message.exchange, found[row_id]):
                kinds[row_id] = reading.kind
                _add(filing, message, reading, cited)
            for steps, quote in found[row_id].workflows:
                workflows.note(tx, steps, message, quote, app.now())
        filing.finish()
        messages.mark_read(tx, kinds, Detector.MODEL)
        messages.note_memories(tx, {row_id: found[row_id].memories for row_id in present})


def _add(filing: Filing, message: Message, reading: Reading, cited: Citation | None) -> None:
    if reading.lesson and cited:
        # What a trigger of the user's has made a standing order needs no second opinion.
        finder = Finder.GIVEN if reading.lesson.standing > cited.lesson.standing else Finder.MODEL
        links = link_to(cited.same, Relation.SAME), link_to(cited.against, Relation.OPPOSITE)
        filing.add(sighting_in(message, cited.quote, reading, finder), *links)
    elif reading.lesson:
        quote = quote_for(message.text, reading.lesson.rule)
        filing.add(sighting_in(message, quote, reading, Finder.GIVEN))


def _note_failure(app: App, batch: Batch) -> None:
    """Move the messages on to smaller batches. One that was alone gets a last try."""
    last = len(_BATCH_SIZES) - 1
    smaller = next((n for n, size in enumerate(_BATCH_SIZES) if size < len(batch)), last)
    with app.store.write() as tx:
        messages.mark_failed(tx, batch, at_least=smaller)
