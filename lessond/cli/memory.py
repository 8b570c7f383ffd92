"""Commands for memory, and the two by which an agent is connected to it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson
from lessond.cli.quick import DEFAULT_BUDGET, print_context
from lessond.errors import InputError, MissingDependencyError

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.memory.operations import Operations

commands = typer.Typer()
memory = typer.Typer(help="Save, find and review memories.", no_args_is_help=True)
commands.add_typer(memory, name="memory")

Key = Annotated[str, typer.Argument(help="Letters, digits, _ . and -.")]
User = Annotated[str | None, typer.Option(help="Whose memory, if not memory.user's.")]
AnySub = Annotated[str | None, typer.Option(help="memory, self-improving or ontology.")]

_BY = "terminal"
_CONVERSATION_BYTES = 4 << 20


@memory.command()
def save(
    key: Key,
    text: Annotated[str, typer.Argument(help="What to remember, or - to read it from stdin.")],
    sub: Annotated[str, typer.Option(help="memory, self-improving or ontology.")] = "memory",
    project: Annotated[Path | None, typer.Option(help="Only in this project.")] = None,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="In every project.")] = False,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """Save a permanent memory: for the project that you are in, unless it is about you."""
    from lessond.cli.screen import say
    from lessond.handlers.adding import project_at
    from lessond.handlers.tracking import follow
    from lessond.memory.kinds import scope_of
    from lessond.memory.notices import unreached
    from lessond.memory.operations import Operations

    if project and everywhere:
        raise InputError("Give --project or --everywhere, not both. Nothing was saved.")
    app, content = load_app(), sys.stdin.read() if text == "-" else text
    memory = Operations(app, user, _BY, project_at(app, project) if project else _here(app))
    chosen = everywhere if project or everywhere else None
    follow(app)
    saved = memory.save(key, content, sub, everywhere=chosen)
    follow(app)  # this may be the first that is stored of its project
    news = f"Saved {sub}/{saved['key']}. It holds {scope_of(app, saved['project'])}."
    with app.store.read() as tx:
        lines = [news, *unreached(tx)]
    emit(saved, as_json, lambda _: say("\n".join(lines)))


@memory.command()
def get(key: Key, sub: AnySub = None, user: User = None, as_json: AsJson = False) -> None:
    """Print a memory: the permanent one, or else the temporary."""
    from lessond.cli.screen import say

    emit(_memory(user).get(key, sub), as_json, lambda found: say(found["content"]))


@memory.command()
def search(
    query: Annotated[str, typer.Argument(help="Words, taken as plain text.")],
    limit: Annotated[int, typer.Option(help="The most to list.")] = 10,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """Search both layers, the best match first."""
    from lessond.cli import memory_pages

    emit(_memory(user).search(query, limit), as_json, memory_pages.matches)


@memory.command()
def delete(key: Key, sub: AnySub = None, user: User = None, as_json: AsJson = False) -> None:
    """Delete a memory from both layers, with every copy. This cannot be undone."""
    from lessond.cli.screen import say

    deleted = _memory(user).delete(key, sub)
    emit(deleted, as_json, lambda _: say(f"Deleted {deleted['sub']}/{deleted['key']}."))


@memory.command()
def list_pending(user: User = None, as_json: AsJson = False) -> None:
    """List the temporary memories."""
    from lessond.cli import memory_pages

    emit(_memory(user, anywhere=True).list_pending(), as_json, memory_pages.pending)


@memory.command()
def review(
    yes: Annotated[bool, typer.Option("--yes", help="Apply it without asking.")] = False,
    conversation: Annotated[
        Path | None, typer.Option(help="A text file with a conversation to read as well.")
    ] = None,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """Move what lasts into the permanent layer. Without --yes, show it first."""
    from lessond.cli import memory_pages
    from lessond.cli.screen import say
    from lessond.memory.operations import folder_of
    from lessond.memory.review import Review
    from lessond.text.files import read_text

    app = load_app()
    text = read_text(conversation, _CONVERSATION_BYTES) if conversation else None
    prepared = Review.prepare(app, folder_of(app, user), text, _here(app), rules_need_a_yes=False)
    report = prepared.apply(_BY) if yes else prepared.preview()
    emit(report, as_json, memory_pages.review)
    if yes or as_json or not report["items"]:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        say("Nothing was changed. Add --yes to apply this.")
    elif typer.confirm("Apply this?"):
        memory_pages.review_outcome(prepared.apply(_BY))


@memory.command()
def review_log(
    limit: Annotated[int, typer.Option(help="The most to list.")] = 5,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """List the latest reviews."""
    from lessond.cli import memory_pages

    emit(_memory(user).review_log(limit), as_json, memory_pages.review_log)


@memory.command()
def cleanup(
    retention_days: Annotated[int, typer.Option(help="Keep what is younger than this.")] = 7,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """Remove old temporary memories."""
    from lessond.cli import memory_pages

    emit(_memory(user, anywhere=True).cleanup(retention_days), as_json, memory_pages.removed)


@memory.command()
def cleanup_reviewed(user: User = None, as_json: AsJson = False) -> None:
    """Remove the temporary memories that a review absorbed, unless they have changed since."""
    from lessond.cli import memory_pages

    emit(_memory(user, anywhere=True).cleanup_reviewed(), as_json, memory_pages.removed)


@memory.command()
def changes(user: User = None, as_json: AsJson = False) -> None:
    """List this week's reviews and what agents changed, each of which can be undone."""
    from lessond.cli import memory_pages
    from lessond.memory.operations import recent_changes

    emit(recent_changes(load_app(), user), as_json, memory_pages.changes)


@memory.command()
def reindex(as_json: AsJson = False) -> None:
    """Rebuild the search index from the files."""
    from lessond.cli.screen import say
    from lessond.memory.forgetting import rebuild_index

    rebuild_index(load_app())
    emit({"rebuilt": True}, as_json, lambda _: say("The index was rebuilt."))


@commands.command()
def context(
    project: Annotated[Path, typer.Option(help="A folder in the project.")] = Path(),
    budget: Annotated[int, typer.Option(min=0, help="The most tokens to print.")] = DEFAULT_BUDGET,
    hook: Annotated[bool, typer.Option("--hook", help="As a SessionStart hook's JSON.")] = False,
    user: User = None,
    as_json: AsJson = False,
) -> None:
    """Print a project's rules and permanent memories, for an agent's start-up hook."""
    print_context(project, budget, user, hook, as_json)


@commands.command()
def mcp(
    user: User = None,
    as_json: Annotated[bool, typer.Option("--json", help="It speaks JSON anyway.")] = False,
) -> None:
    """Serve memory to an agent over MCP, on stdin and stdout."""
    try:
        from lessond.mcp_server import serve
    except ImportError as error:
        raise MissingDependencyError(
            f"The MCP server needs the mcp extra ({error}). In the clone: pip install '.[mcp]'"
        ) from error
    serve(load_app(), user)


def _memory(user: str | None, *, anywhere: bool = False) -> "Operations":
    from lessond.memory.operations import Operations

    app = load_app()
    return Operations(app, user, _BY, None if anywhere else _here(app))


def _here(app: "App") -> str | None:
    """The project of the current folder: a repository, or a folder in which an agent has worked."""
    from lessond.places import checkout_of, scopes_at
    from lessond.store import messages

    scopes = scopes_at(str(Path.cwd()), app.home)
    if checkout_of(str(Path.cwd()), app.home):
        return scopes[0]
    with app.store.read() as tx:
        return next(filter(set(messages.projects(tx)).__contains__, scopes), None)
