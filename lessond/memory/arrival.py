"""The file from which the hook gives permanent memories to each new conversation."""

from lessond.app import App
from lessond.app.for_hook import prepare
from lessond.hook import prepared
from lessond.memory import search
from lessond.memory.briefing import briefing
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer
from lessond.places import scopes_at

_BUDGET = 1000  # tokens; with the rules, it stays under what Claude Code and Codex take from a hook
_MOST_LINES = _BUDGET // 3  # no line takes fewer tokens


def prepare_memory(app: App) -> None:
    """Write what each project's conversations start with. Call it under the write lock.

    Only the files that have changed are read. The others come from the search index.
    """
    folder = MemoryFolder(app.folders.data, app.settings.memory.user)
    search.Index(app.store, folder).refresh(app.now(), [Layer.PERMANENT])
    with app.store.read() as tx:
        scopes = search.scopes(tx, folder.user)
        newest = {scope: search.newest(tx, folder.user, scope, _MOST_LINES) for scope in scopes}
    texts = {}
    for project in scopes:
        holding = {None, project, *(scopes_at(project, app.home) if project else ())}
        notes = sorted((note for scope in holding for note in newest.get(scope, ())), reverse=True)
        lines = (f"{key}: {text}" for _, key, text in notes)
        texts[project or prepared.EVERYWHERE] = briefing(lines, _BUDGET)
    prepare(app, prepared.MEMORY, texts)
