"""The lessons known so far, as the model is shown them."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import log2

from lessond.learning.stages import Stage
from lessond.store import patterns
from lessond.store.database import Tx
from lessond.store.patterns import Pattern
from lessond.store.sightings import Finder


@dataclass(frozen=True)
class Known:
    pattern: Pattern
    conversations: int
    projects: tuple[str | None, ...]  # where it was said, the most often first
    keywords: str
    is_the_models: bool  # it has found some of the sightings

    @property
    def name(self) -> str:
        return f"L{self.pattern.id}"

    @property
    def about(self) -> str:
        return f"{self.pattern.rule} {self.keywords}"

    def merit(self, project: str | None) -> float:
        """How likely it is to come up again, whatever the words of the messages."""
        decided = self.pattern.is_decided
        return log2(1 + self.conversations) + 2 * decided + (project in self.projects)


def known_lessons(tx: Tx, may_send: Callable[[str | None], bool]) -> list[Known]:
    """Offline guesses that nobody has been asked about are left out: they would mislead."""
    seen: dict[int, dict[str | None, int]] = defaultdict(dict)
    topics: dict[int, str] = {}
    finders: dict[int, set[str]] = defaultdict(set)
    for pattern_id, project, conversations, found_by, lesson in tx.conn.execute(
        "SELECT pattern_id, project, count(DISTINCT conversation) AS seen,"
        " group_concat(DISTINCT found_by), min(lesson) FROM sightings"
        " GROUP BY pattern_id, project ORDER BY seen DESC, project"
    ):
        if may_send(project):
            seen[pattern_id][project] = conversations
            topics.setdefault(pattern_id, " ".join(json.loads(lesson)[-1]))
            finders[pattern_id].update(found_by.split(","))
    return [
        Known(pattern, sum(places.values()), tuple(places), topics[pattern.id], Finder.MODEL in by)
        for pattern in patterns.at_stages(tx, Stage)
        if (places := seen.get(pattern.id))
        if (by := finders[pattern.id]) & {Finder.MODEL, Finder.GIVEN} or pattern.worded
    ]
