"""Whether an action breaks a check. The hook and the back-test both decide it here.

A check is data, in one of three kinds. It holds words and wildcards but no regular expression, so
none can make the hook hang.

- `command`: one of `commands` runs, with one of `arguments` if any are given, and none of `unless`.
- `edit`: a file in `paths` and not in `unless` changes, gaining one of `texts` if any are given.
- `order`: one of `commands` runs, and none of `first` has run since the last edit.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from os.path import join, normpath

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from lessond.hook.shell import Run

LONGEST_COMMAND = 100_000  # characters

_QUOTING = str.maketrans("", "", "'\"\\")
_BEFORE_PROSE = ("-m", "-am", "--message", "--title", "--body")
_HELP = {"--help", "--dry-run"}


class TooLongError(Exception):
    pass


class Check:
    def __init__(
        self,
        kind: str,
        commands: Sequence[str] = (),  # each a program with its subcommands: "git push"
        arguments: Sequence[str] = (),
        unless: Sequence[str] = (),
        paths: Sequence[str] = (),
        texts: Sequence[str] = (),
        first: Sequence[str] = (),
    ) -> None:
        self.kind, self.commands, self.arguments, self.unless = kind, commands, arguments, unless
        self.paths, self.texts, self.first = paths, texts, first


class Step:
    """One thing that an agent is about to do: run a command, or add text to a file."""

    def __init__(self, folder: str, command: str = "", path: str = "", added: str = "") -> None:
        if len(command) > LONGEST_COMMAND:
            raise TooLongError
        self.folder, self.command, self.added = folder, command, added
        self.path = path and normpath(join(folder, path))
        self._unquoted = command.translate(_QUOTING)
        self._runs: list[Run] | None = None

    def runs(self, if_it_has: Sequence[str]) -> "list[Run]":
        """The parser takes longer to load than all the rest, so most commands must not need it."""
        if not any(all(part in self._unquoted for part in _fixed_parts(p)) for p in if_it_has):
            return []
        if self._runs is None:
            from lessond.hook.shell import runs_in

            self._runs = list(runs_in(self.command, self.folder))
        return self._runs


class Watch:
    """One check, followed through one conversation."""

    def __init__(
        self,
        check: Check,
        root: str = "",  # of the checkout, from which paths are counted
        covers: Callable[[str], bool] = lambda path: True,  # whether the check holds there
        edited: bool = False,  # since one of `first` last ran
    ) -> None:
        self.check, self.edited = check, edited
        self._root, self._covers = root, covers

    def is_broken_by(self, step: Step) -> bool:
        check = self.check
        if check.kind == "edit":
            return self._makes_a_barred_edit(step)
        if check.kind == "order":
            return self._skips_what_comes_first(step)
        return any(
            _is_one_of(run, check.commands)
            and (not check.arguments or _has_one_of(run, check.arguments))
            and not _has_one_of(run, [*check.unless, *_HELP])
            and self._covers(run.folder)
            for run in step.runs(check.commands)
        )

    def _makes_a_barred_edit(self, step: Step) -> bool:
        check = self.check
        if check.texts:
            changed = [step.path] if any(_has_text(step.added, t) for t in check.texts) else []
        else:
            # After a `cd`, a command need not spell out the folders of a path.
            runs = step.runs([path.strip("/").rpartition("/")[2] for path in check.paths])
            changed = [step.path, *(path for run in runs for path in run.written)]
        return any(
            self._is_among(path, check.paths or ["*"])
            and not self._is_among(path, check.unless)
            and self._covers(path)
            for path in filter(None, changed)
        )

    def _skips_what_comes_first(self, step: Step) -> bool:
        check = self.check
        if step.path and self._is_among(step.path, check.paths or ["*"]):
            self.edited = self.edited or self._covers(step.path)
        for run in step.runs([*check.commands, *check.first]) if self.edited else ():
            if _is_one_of(run, check.first):
                self.edited = False
            elif self.edited and _is_one_of(run, check.commands) and self._covers(run.folder):
                return not _has_one_of(run, [*check.unless, *_HELP])
        return False

    def _is_among(self, path: str, globs: Sequence[str]) -> bool:
        """As in .gitignore, a name matches at any depth, and a folder matches all that is in it."""
        inside = "/" + path.removeprefix(f"{self._root}/").lstrip("/")
        for glob in globs:
            name = glob.replace("**/", "*").removeprefix("./").removeprefix("~/").strip("/")
            if fnmatchcase(inside, f"*/{name}") or fnmatchcase(inside, f"*/{name}/*"):
                return True
        return False


def _fixed_parts(pattern: str) -> list[str]:
    return re.split(r"[\s*?]+|\[.*?\]", pattern)


def _is_one_of(run: "Run", commands: Sequence[str]) -> bool:
    for program, *words in map(str.split, commands):
        if run.program and fnmatchcase(run.program, program) and _starts_with(run.arguments, words):
            return True
    return False


def _starts_with(arguments: list[str], words: list[str]) -> bool:
    """Options may come between the words, as in `git -C shop push`."""
    found, previous = 0, ""
    for argument in arguments:
        if found == len(words):
            break
        takes_a_value = previous[:1] == "-" and "=" not in previous and previous[:5] != "--no-"
        if fnmatchcase(argument.removeprefix("./"), words[found].removeprefix("./")):
            found += 1
        elif not (argument.startswith(("-", "+")) or takes_a_value):
            return False
        previous = argument
    return found == len(words)


def _has_one_of(run: "Run", wanted: Sequence[str]) -> bool:
    given = set(run.settings)
    for previous, argument in zip(["", *run.arguments], run.arguments, strict=False):
        if previous not in _BEFORE_PROSE:
            given |= {argument, f"{previous} {argument}", f"{previous}={argument}"}
            if argument.startswith("--"):
                given |= {argument.partition("=")[0], argument.replace("=", " ", 1)}
            elif re.fullmatch(r"-[A-Za-z]{2,4}", argument):
                given |= {f"-{letter}" for letter in argument[1:]}
    # Only a single word may be matched by a wildcard: a pair would smuggle in its first word.
    words = [word for word in given if word in run.arguments or word in run.settings]
    return any(each in given or any(fnmatchcase(word, each) for word in words) for each in wanted)


def _has_text(added: str, text: str) -> bool:
    """As whole words, so that "any" is not found in "company"."""
    start, end = (r"\b" if re.match(r"\w", c, re.A) else "" for c in (text[:1], text[-1:]))
    return bool(re.search(f"{start}{re.escape(text)}{end}", added, re.A))
