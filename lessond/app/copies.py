"""Recognising a copied conversation by what was said in it, whichever agent holds the copy."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Protocol

from lessond.agents.records import MessageSequence


class KnownSequences(Protocol):
    """For each run, the messages that first made it, and for each copy, its original."""

    def get(self, digest: str, /) -> str | None: ...

    def setdefault(self, digest: str, first: str, /) -> str: ...


def copies_in(agent: str, runs: Iterable[MessageSequence], known: KnownSequences) -> Iterator[str]:
    """Record a new message's runs, and yield the ids that they show to be copies."""
    for run in runs:
        names = [name_of(agent, message_id) for message_id in run.ids]
        firsts = known.setdefault(run.digest, " ".join(names)).split()
        for message_id, name, first in zip(run.ids, names, firsts, strict=True):
            # A copy may have been read further than its original, and so have made the run first.
            if (
                name != first
                and name != (original := original_of(first, known))
                and not known.get(name)
            ):
                known.setdefault(name, original)
                yield message_id


def original_of(name: str, known: KnownSequences) -> str:
    while earlier := known.get(name):
        name = earlier
    return name


def name_of(agent: str, message_id: str) -> str:
    return blake2b(f"{agent} {message_id}".encode(), digest_size=8).hexdigest()
