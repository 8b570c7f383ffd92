"""Printing for people. Everything goes through here as text: never as markup or escapes.

rich is imported only when something is printed, so that `--json` does not wait for it.
"""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime

from lessond.text.display import visible

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def say(text: str = "", style: str = "") -> None:
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(visible(text), style), soft_wrap=True)


def busy(doing: str) -> AbstractContextManager[object]:
    """Show a spinner while something slow goes on, if there is a terminal."""
    from rich.console import Console

    console = Console(stderr=True)
    return console.status(doing) if console.is_terminal else nullcontext()


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(visible(_cell(value))) for value in row))
    if grid.row_count:
        console = Console()
        # Piped output is for grep, so its lines are not folded.
        console = console if console.is_terminal else Console(width=10_000)
        console.print(grid)
    elif empty:
        say(empty)


def diff(text: str) -> None:
    for line in text.splitlines():
        say(line, "bold" if line.startswith(("+++ ", "--- ")) else _DIFF_STYLES.get(line[:1], ""))


def when(stamped: str | None) -> str | None:
    return stamped and f"{datetime.fromisoformat(stamped).astimezone():%Y-%m-%d %H:%M}"


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
