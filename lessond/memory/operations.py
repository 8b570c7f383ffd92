"""The nine operations, as the user does them in person: from the command line or from Python."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import cached_property

from lessond.app import App
from lessond.errors import InputError, LessondError
from lessond.memory import changes, expiry, forgetting, review_log, writing
from lessond.memory.extraction import is_about_the_person
from lessond.memory.fitness import fit_to_save
from lessond.memory.folder import MemoryFolder, SubAndKey
from lessond.memory.notes import Layer, Note, Sub, check_new_key, free_key
from lessond.memory.review import Review
from lessond.memory.search import Index
from lessond.places import scopes_at
from lessond.store.database import stamp
from lessond.store.proposals import ProposalState
from lessond.text.display import Json
from lessond.text.redaction import redact

_LARGEST_NUMBER = 100_000


class NoSuchMemoryError(LessondError):
    def __init__(self, key: str, sub: str | None) -> None:
        super().__init__(f"There is no memory {key!r}{f' in {sub}' if sub else ''}.")


class Operations:
    def __init__(self, app: App, user: str | None, by: str, project: str | None = None) -> None:
        """In a `project`, the notes of other projects are neither found nor replaced."""
        self._app = app
        self._folder = folder_of(app, user)
        self._by = by
        self._project = project
        self._scopes = scopes_at(project, app.home) if project else None  # None for all

    def save(
        self, key: str, content: str, sub: str = Sub.MEMORY, *, everywhere: bool | None = None
    ) -> Json:
        """Write a permanent memory, in place of any with this key.

        Unless `everywhere` says otherwise, it keeps the scope of the note that it replaces. A new
        one holds everywhere if it is about the person, and otherwise in the project.
        """
        with writing.changing(self._app) as tx:
            note = self._admit(key, content, sub, everywhere)
            path = self._folder.path(Layer.PERMANENT, note.sub, note.key)
            writing.plan(tx, self._folder, path, note.markdown)
        return listed(note, Layer.PERMANENT)

    def get(self, key: str, sub: str | None = None) -> Json:
        """The permanent memory with this key, or else the temporary one."""
        layer, found, key = self._locate(key, sub)
        return listed(self._folder.get(layer, found, key) or Note(found, key, ""), layer)

    def search(self, query: str, limit: int = 10) -> list[Json]:
        """Search every sub and both layers, and list the best match first."""
        if not (isinstance(query, str) and query.strip()):
            raise InputError("The query is empty. Give a word or two to look for.")
        text = query.encode(errors="replace").decode()
        return self._index.search(text, _number(limit, "limit"), self._app.now(), self._scopes)

    def delete(self, key: str, sub: str | None = None) -> Json:
        """Delete a memory from both layers, with every copy. This cannot be undone."""
        _, found, key = self._locate(key, sub)
        forgetting.erase(self._app, self._folder, found, key)
        return {"key": key, "sub": found.value, "deleted": True}

    def list_pending(self) -> list[Json]:
        """The temporary layer, the newest first."""
        notes = list(filter(self._sees, self._folder.notes(Layer.TEMPORARY)))
        reviewed = review_log.reviewed(self._app, self._folder, notes)
        times = expiry.expiry_times(self._app, self._folder)
        return [
            listed(note, Layer.TEMPORARY)
            | {"reviewed": note in reviewed, "expires": stamp(times[note.sub, note.key])}
            for note in notes
            if (note.sub, note.key) in times
        ]

    def review(self, conversation: str | None = None, *, preview: bool = False) -> Json:
        """Keep what lasts, from the temporary layer and the user's side of `conversation`."""
        review = self._review(conversation, rules_need_a_yes=False)
        return review.preview() if preview else review.apply(self._by)

    def review_log(self, limit: int = 5) -> list[Json]:
        """The latest reviews, the newest first."""
        entries = self._reviews()[::-1][: _number(limit, "limit")]
        return [{k: v for k, v in entry.items() if k != "digests"} for entry in entries]

    def cleanup(self, retention_days: int = 7) -> list[Json]:
        """Remove the temporary memories that were last written so many days ago, and list them."""
        cutoff = self._app.now() - timedelta(days=_number(retention_days, "retention_days"))

        def old() -> list[SubAndKey]:
            return [file for file, at in self._folder.last_written().items() if at <= cutoff]

        return self._removed(old)

    def cleanup_reviewed(self) -> list[Json]:
        """Remove the temporary memories that a review absorbed, unchanged since, and list them."""

        def absorbed() -> list[SubAndKey]:
            notes = self._folder.notes(Layer.TEMPORARY)
            return [(n.sub, n.key) for n in review_log.absorbed(self._app, self._folder, notes)]

        return self._removed(absorbed)

    @cached_property
    def _index(self) -> Index:
        return Index(self._app.store, self._folder)

    def _sees(self, note: Note) -> bool:
        return self._scopes is None or note.project in (None, *self._scopes)

    def _reviews(self) -> list[Json]:
        return review_log.entries(self._folder)

    def _review(self, conversation: str | None, *, rules_need_a_yes: bool) -> Review:
        given = (self._app, self._folder, conversation, self._project)
        return Review.prepare(*given, rules_need_a_yes=rules_need_a_yes, wanted=self._sees)

    def _removed(self, which: Callable[[], list[SubAndKey]]) -> list[Json]:
        def here() -> list[SubAndKey]:
            notes = {file: self._folder.readable(Layer.TEMPORARY, *file) for file in which()}
            return [file for file, note in notes.items() if note is None or self._sees(note)]

        return [listed(n, Layer.TEMPORARY) for n in expiry.remove(self._app, self._folder, here)]

    def _admit(self, key: str, content: str, sub: str, everywhere: bool | None) -> Note:
        note = fit_to_save(key, content, sub)
        key = self._key_here(note.sub, key)
        if not any(self._folder.path(layer, note.sub, key).exists() for layer in Layer):
            check_new_key(key)
        if everywhere is None and (earlier := self._filed(note.sub, key)):
            return replace(note, key=key, project=earlier[0].project)
        if everywhere is None:
            everywhere = is_about_the_person(note.text)
        return replace(note, key=key, project=None if everywhere else self._project)

    def _filed(self, sub: Sub, key: str) -> list[Note]:
        return [note for layer in Layer if (note := self._folder.readable(layer, sub, key))]

    def _key_here(self, sub: Sub, key: str) -> str:
        """Where another project has the key `database`, this one's is `database-2`."""
        return free_key(key, lambda each: not all(map(self._sees, self._filed(sub, each))))

    def _locate(self, key: str, sub: str | None) -> tuple[Layer, Sub, str]:
        keys = {each: self._key_here(each, key) for each in ([Sub.named(sub)] if sub else Sub)}
        for layer in Layer:
            for each, spelling in keys.items():
                if self._folder.path(layer, each, spelling).is_file():
                    return layer, each, spelling
        raise NoSuchMemoryError(key, sub)


def folder_of(app: App, user: str | None) -> MemoryFolder:
    return MemoryFolder(app.folders.data, app.settings.memory.user if user is None else user)


def recent_changes(app: App, user: str | None) -> list[Json]:
    """What can still be undone, the newest first."""
    with app.store.read() as tx:
        made = changes.recorded(tx, ProposalState.APPROVED, user=folder_of(app, user).user)
    return [
        {"id": p.id, "at": stamp(p.decided_at or p.created_at), "by": p.decided_by}
        | {"title": p.title}
        for p in reversed(made)
        if changes.edits_of(p) and not changes.is_too_old(p, app.now())
    ]


def listed(note: Note, layer: Layer) -> Json:
    return {
        "key": note.key,
        "sub": note.sub.value,
        "layer": layer.value,
        "content": redact(note.text),
        "project": note.project,
        "sources": [source._asdict() for source in note.sources],
    }


def _number(value: int, name: str) -> int:
    if not isinstance(value, int) or not 0 <= value <= _LARGEST_NUMBER:
        raise InputError(f"{name} is a whole number from 0 to {_LARGEST_NUMBER:,}.")
    return value
