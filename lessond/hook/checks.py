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
from os.path import basename, expanduser

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from lessond.hook.shell import Invocation

LONGEST_COMMAND = 100_000  # characters

_SIGNS_OF_WRITING = (">", "rm", "mv", "cp", "tee", "truncate", "sed", "perl")
_BEFORE_PROSE = ("-m", "-am", "--message", "--title", "--body")
_HELP = {"--help", "--dry-run"}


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

    def __init__(
        self,
        folder: str,
        command: str = "",
        path: str = "",  # absolute, where the folder is known
        added: str = "",
        is_whole_file: bool = False,
    ) -> None:
        self.folder, self.command, self.path = folder, command, path
        self.added, self.is_whole_file = added, is_whole_file
        self.unquoted = command.replace("'", "").replace('"', "").replace("\\", "")
        self._runs: list[Invocation] | None = None

    def runs(self) -> "list[Invocation]":
        """The parser takes longer to load than all the rest, so most commands must not need it."""
        if self._runs is None and len(self.command) <= LONGEST_COMMAND:
            from lessond.hook.shell import runs_in

            self._runs = list(runs_in(self.command, expanduser(self.folder)))
        return self._runs or []

    def runs_that_may_be(self, commands: Sequence[str]) -> "list[Invocation]":
        spelled = (command.replace("./", "") for command in commands)
        return self.runs() if any(_may_match(self.unquoted, each) for each in spelled) else []


class Watch:
    """One check, followed through one conversation."""

    def __init__(
        self,
        check: Check,
        # A path as counted from its checkout, or None where the check does not hold.
        within: Callable[[str], str | None] = lambda path: path,
        edited: bool = False,  # since one of `first` last ran
    ) -> None:
        self.check, self.edited, self._within = check, edited, within

    def is_broken_by(self, step: Step) -> bool:
        if self.check.kind == "edit":
            return self._makes_a_barred_edit(step)
        if self.check.kind == "order":
            return self._skips_what_comes_first(step)
        return any(map(self._is_barred, step.runs_that_may_be(self.check.commands)))

    def _is_barred(self, run: "Invocation") -> bool:
        check = self.check
        return (
            _is_one_of(run, check.commands)
            and (not check.arguments or _has_one_of(run, check.arguments))
            and not _has_one_of(run, [*check.unless, *_HELP])
            and run.arguments != ["--version"]
            and self._within(run.folder) is not None
        )

    def _makes_a_barred_edit(self, step: Step) -> bool:
        check, changed = self.check, [step.path]
        if check.texts and not any(has_text(step.added, text) for text in check.texts):
            return False
        if not check.texts and any(writer in step.unquoted for writer in _SIGNS_OF_WRITING):
            # After a `cd`, a command need not spell out the folders of a path.
            names = (_bare(glob).replace("/", "*") for glob in check.paths)
            if any(_may_match(f"{step.folder} {step.unquoted}", name) for name in names):
                changed += [path for run in step.runs() for path in run.written]
        return any(self._is_among(path, check.paths, check.unless) for path in changed)

    def _skips_what_comes_first(self, step: Step) -> bool:
        check = self.check
        self.edited = self.edited or self._is_among(step.path, check.paths)
        for run in step.runs_that_may_be([*check.commands, *check.first]) if self.edited else ():
            if _is_one_of(run, check.first):
                self.edited = False
            elif self.edited and self._is_barred(run):
                return True
        return False

    def _is_among(self, path: str, globs: Sequence[str], unless: Sequence[str] = ()) -> bool:
        """With no globs, any file is."""
        if not path or (globs and not _is_named(path := expanduser(path), globs)):
            return False
        inside = self._within(path)
        if inside is None or _is_named(inside, unless):
            return False
        return not globs or _is_named(inside, globs)


def has_text(text: str, wanted: str) -> bool:
    """As whole words, so that "any" is not found in "company". A final * lets the word go on."""
    stem = wanted.removesuffix("*") or wanted
    if stem not in text:
        return False
    start, end = (r"\b" if re.match(r"\w", c, re.A) else "" for c in (wanted[:1], wanted[-1:]))
    return bool(re.search(f"{start}{re.escape(stem)}{end}", text, re.A))


def _is_named(path: str, globs: Sequence[str]) -> bool:
    """As in .gitignore, a name matches at any depth, and a folder matches all that is in it."""
    return any(_matches(f"/{path}/", f"*/{_bare(glob)}/*") for glob in globs)


def _bare(glob: str) -> str:
    return glob.replace("**/", "*").removeprefix("./").removeprefix("~/").strip("/")


def _matches(text: str, pattern: str) -> bool:
    # Compiling a pattern is slow, so few must get that far.
    if "*" not in pattern and "?" not in pattern and "[" not in pattern:
        return text == pattern
    return _may_match(text, pattern) and fnmatchcase(text, pattern)


def _may_match(text: str, pattern: str) -> bool:
    """Whether the text has the parts of the pattern that are not wildcards, in any order."""
    parts = pattern.partition("[")[0].replace("*", " ").replace("?", " ").split()
    return all(part in text for part in parts)


def _is_one_of(run: "Invocation", commands: Sequence[str]) -> bool:
    for program, *words in map(str.split, commands):
        is_program = run.program and _matches(run.program, basename(program))
        if is_program and _starts_with(run.arguments, words):
            return True
    return False


def _starts_with(arguments: list[str], words: list[str]) -> bool:
    """Options may come between the words, as in `git -C shop push`."""
    found, previous = 0, ""
    for argument in arguments:
        if found == len(words):
            break
        takes_a_value = previous[:1] == "-" and "=" not in previous and previous[:5] != "--no-"
        if _matches(argument.removeprefix("./"), words[found].removeprefix("./")):
            found += 1
        elif not (argument.startswith(("-", "+")) or takes_a_value):
            return False
        previous = argument
    return found == len(words)


def _has_one_of(run: "Invocation", wanted: Sequence[str]) -> bool:
    given = set(run.settings)
    for previous, argument in zip(["", *run.arguments], run.arguments, strict=False):
        if previous not in _BEFORE_PROSE:
            given |= {argument, f"{previous} {argument}", f"{previous}={argument}"}
            if argument.startswith("--"):
                given |= {argument.partition("=")[0], argument.replace("=", " ", 1)}
            elif _is_cluster(argument):
                given |= {f"-{letter}" for letter in argument[1:]}
    # Only a single word may be matched by a wildcard: a pair would smuggle in its first word.
    words = [word for word in given if word in run.arguments or word in run.settings]
    return any(
        each in given
        or any(_matches(word, each) for word in words)
        or (_is_cluster(each) and all(f"-{letter}" in given for letter in each[1:]))
        for each in wanted
    )


def _is_cluster(word: str) -> bool:
    """Such as -rf, which may also be written -fr or -r -f."""
    return word[:1] == "-" and 3 <= len(word) <= 5 and word[1:].isalpha()
