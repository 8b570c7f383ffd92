"""Memory operations that come through MCP or Telegram, and not from the user in person.

Each change is announced and can be undone, and a behaviour rule waits for the user's yes.
"""

from lessond.app import App
from lessond.app.inbox import notify
from lessond.delivery.file_edits import FileEdit
from lessond.errors import InputError, LessondError
from lessond.memory import changes, overlap, review_log
from lessond.memory.briefing import confirmed_rules
from lessond.memory.changes import TELEGRAM
from lessond.memory.judging import is_rule
from lessond.memory.notes import Layer, Note, Sub
from lessond.memory.operations import Operations, listed
from lessond.memory.writing import changing
from lessond.places import project_of
from lessond.store import keyvalue, outbox
from lessond.store.database import Tx
from lessond.store.proposals import ProposalState
from lessond.text.display import Json

_MOST_OPEN_QUESTIONS = 10
_REQUESTED = "memory:review_requested"


class Delegated(Operations):
    def save(
        self, key: str, content: str, sub: str = Sub.MEMORY, *, everywhere: bool | None = None
    ) -> Json:
        with changing(self._app) as tx:
            note = self._admit(key, content, sub, everywhere)
            if is_rule(note):
                return {"key": key, "sub": note.sub.value, "saved": False} | self._ask(tx, note)
            edits = [changes.saving(self._app, self._folder, note)]
            verb = "Replaced" if edits[0]["before"] else "Saved"
            made = self._make(tx, f"{verb} {note.name}", edits)
        return listed(note, Layer.PERMANENT) | {"saved": True} | made

    def delete(self, key: str, sub: str | None = None) -> Json:
        with changing(self._app) as tx:
            _, found, key = self._locate(key, sub)
            paths = (self._folder.path(layer, found, key) for layer in Layer)
            edits = [changes.deleting(self._app, path) for path in paths if path.is_file()]
            made = self._make(tx, f"Deleted {found}/{key}.md", edits)
        return {"key": key, "sub": found.value, "deleted": True} | made

    def review(self, conversation: str | None = None, *, preview: bool = False) -> Json:
        review = self._review(conversation, rules_need_a_yes=True)
        if preview:
            return self._screened(review.preview())
        with changing(self._app) as tx:
            report = review.plan(tx, self._by)
            left = [item for item in report["items"] if item["action"] in ("conflict", "refuse")]
            why = "".join(f"\n• {item['key']}: {item['reason']}" for item in left[:10])
            news = f"Reviewed memory: {report['summary']}"
            return self._screened(report) | self._announce(tx, news, report["proposal"], why)

    def list_rules(self, folder: str) -> list[str]:
        root = project_of(folder, self._app.home)
        if self._scopes is not None and root not in self._scopes:
            raise InputError("That folder is not this project. Leave out `project`.")
        return confirmed_rules(self._app.folders.database, root)

    def _screened(self, report: Json) -> Json:
        """A note that holds everywhere can repeat or contradict one of another project."""
        seen = self._seen_by_name(Layer.PERMANENT)

        def screened(item: Json) -> Json:
            reason = review_log.reason_naming(item["reason"], lambda name: seen.get(name, True))
            if reason == item["reason"]:
                return item
            return item | {"reason": reason, "conflicts_with": None}

        return report | {"items": list(map(screened, report["items"]))}

    def _reviews(self) -> list[Json]:
        """The log does not say whose a note was, so one that is gone is left out as well."""
        if self._scopes is None:
            return super()._reviews()
        kept = self._seen_by_name(Layer.PERMANENT)
        jotted = kept | self._seen_by_name(Layer.TEMPORARY)  # or since cleaned up, but promoted
        names = [{name for name, seen in layer.items() if seen} for layer in (jotted, kept)]
        return [part for each in super()._reviews() if (part := review_log.narrowed(each, *names))]

    def _seen_by_name(self, layer: Layer) -> dict[str, bool]:
        return {note.name: self._sees(note) for note in self._folder.notes(layer)}

    def _make(self, tx: Tx, title: str, edits: list[FileEdit]) -> Json:
        number = changes.make(self._app, tx, self._folder, title, edits, self._by)
        return self._announce(tx, title, number)

    def _announce(self, tx: Tx, news: str, number: int | None, more: str = "") -> Json:
        # By name alone: a message that waits in the outbox is no place for a copy of the text.
        undo = f"\n/show {number} has the change; /undo {number} takes it back." if number else ""
        if self._by == TELEGRAM:
            outbox.say(tx, f"{news}.{more}{undo}")  # an answer, so it goes in quiet hours too
        else:
            notify(self._app, tx, f"{news} (through {self._by}).{more}{undo}")
        how = f" To take it back within a week: lessond undo {number}" if number else ""
        return {"proposal": number, "tell_the_user": f"{news}.{how}"}

    def _ask(self, tx: Tx, note: Note) -> Json:
        if pattern := overlap.pattern_for(tx, note):
            number = overlap.ask_about(self._app, tx, pattern, f"saved through {self._by}")
            return _waits(number) if number else _settled(overlap.standing_of(pattern))
        digest = review_log.digest(note)
        earlier = changes.questions(
            tx, self._folder, ProposalState.OPEN, ProposalState.REJECTED
        ).get(digest)
        if earlier and earlier.state is ProposalState.REJECTED:
            return _settled(f"you rejected it in proposal {earlier.id}")
        if earlier:
            return _waits(earlier.id)
        if (
            len(changes.recorded(tx, ProposalState.OPEN, user=self._folder.user))
            >= _MOST_OPEN_QUESTIONS
        ):
            raise LessondError(
                f"{_MOST_OPEN_QUESTIONS} proposals about memory already wait, so this one was not "
                "added. The user can decide them with `lessond inbox`."
            )
        edits = [changes.saving(self._app, self._folder, note)]
        title = f"An agent asks to keep a rule: {note.text}"
        return _waits(changes.ask(self._app, tx, self._folder, title, edits, asks_about=[digest]))


def request_review(app: App, tx: Tx) -> str:
    """Note that Telegram asked for a review. It may call the model, so the daemon does it later."""
    keyvalue.put(tx, _REQUESTED, True)
    return "I will review the temporary memories, and report within a minute or so."


def review_if_requested(app: App) -> None:
    with app.store.read() as tx:
        if not keyvalue.get(tx, _REQUESTED):
            return
    failure = None
    try:
        Delegated(app, None, by=TELEGRAM).review()
    except (LessondError, OSError) as error:
        failure = f"The review failed: {error}"
    # Last, so that a kill repeats the review, which then finds its work done.
    with app.store.write() as tx:
        keyvalue.put(tx, _REQUESTED, None)
        if failure:
            outbox.say(tx, failure)


def _waits(number: int) -> Json:
    news = f"A behaviour rule needs your yes. It waits in `lessond inbox` as proposal {number}."
    return {"proposal": number, "tell_the_user": news}


def _settled(reason: str) -> Json:
    return {"proposal": None, "tell_the_user": f"Nothing was saved: {reason}."}
