"""The commands and files that agents really use, so that a draft names the right ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from math import log
from posixpath import dirname, splitext

from lessond.agents.actions import Command
from lessond.app.history import Action
from lessond.hook.checks import Step
from lessond.lessons.prompting import most_relevant
from lessond.text.display import excerpt
from lessond.text.words import words

_KINDS_WEIGHED = 3000
_TOKENS_FOR_COMMANDS = 1500
_TOKENS_FOR_PATHS = 400


class Usage:
    """One example of each kind of command and of file, with how often that kind came up."""

    def __init__(
        self, history: Iterable[object] = (), projects: Collection[str | None] | None = None
    ) -> None:
        self._commands, self._paths = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
        self._examples: dict[tuple[str, ...], str] = {}
        for action in history:
            if isinstance(action, Action) and (projects is None or action.project in projects):
                self._add(action)
        self._openings = {kind[:length] for kind in self._commands for length in (1, 2)}

    def has_run(self, *opening: str) -> bool:
        """Whether a program has run, or a program with a subcommand."""
        return opening in self._openings

    def sample_for(self, rules: Sequence[str]) -> dict[str, list[str]]:
        """The commonest, and those that share words with the rules."""
        return {
            "commands": self._chosen(self._commands, rules, _TOKENS_FOR_COMMANDS),
            "paths": self._chosen(self._paths, rules, _TOKENS_FOR_PATHS),
        }

    def _add(self, action: Action) -> None:
        effect = action.effect
        kind: tuple[str, ...]
        if isinstance(effect, Command):
            for run in Step("/", effect.text).runs():
                plain = (word for word in run.arguments if word[:1].isalpha() and " " not in word)
                kind = (run.program, *islice((w for w in plain if "/" not in w), 2))
                if run.program:
                    self._commands[kind] += 1
                    self._examples[kind] = excerpt(" ".join([run.program, *run.arguments]), 90)
        else:
            path = effect.path.removeprefix(f"{action.project}/")
            kind = ("", dirname(path), splitext(path)[1])
            self._paths[kind] += 1
            self._examples[kind] = excerpt(path, 120)

    def _chosen(
        self, counts: Counter[tuple[str, ...]], rules: Sequence[str], tokens: int
    ) -> list[str]:
        kinds = [kind for kind, _ in counts.most_common(_KINDS_WEIGHED)]
        topics, text_of = [words(rule) for rule in rules], self._examples.__getitem__
        chosen = most_relevant(kinds, topics, tokens, text_of, merit=lambda k: log(counts[k]))
        return sorted(map(text_of, chosen))
