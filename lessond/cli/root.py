"""The tree of commands."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lessond.cli import (
    audit,
    connecting,
    deciding,
    evolution,
    examining,
    guards,
    keeping,
    learned,
    memory,
    running,
    scoring,
    setup,
)

_SECTIONS = {
    "Every day": ("inbox", "show", "approve", "reject", "undo", "add", "status", "report"),
    "Setting up": ("init", "demo", "connect", "run", "service", "doctor", "hook"),
    "Leaving": ("disconnect", "uninstall"),
    "Lessons": ("patterns", "pattern", "feedback", "import"),
    "Enforcing": ("audit", "guard", "guards"),
    "Memory": ("memory", "context", "mcp"),
    "Skills": ("score", "improve", "evolve", "history"),
    "Your data": ("backup", "restore", "move-project", "forget"),
    "Seeing how it reads": ("turns", "detect", "compare"),
}


class _Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(n.ljust(width), _summary(self.commands[n])) for n in names])


def _summary(command: Any) -> str:
    return str(command.help).partition("\n\n")[0]


cli = typer.Typer(
    cls=_Sections,
    help="Correct your agent once: lessond turns what you keep telling AI agents into rules.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for group in (
    setup,
    connecting,
    running,
    deciding,
    learned,
    audit,
    guards,
    memory,
    scoring,
    evolution,
    examining,
    keeping,
):
    cli.add_typer(group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from lessond import __version__

        print(f"lessond {__version__}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
