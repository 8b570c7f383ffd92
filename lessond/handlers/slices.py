"""Turning the next part of a log into what is stored of it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache

from lessond.agents.reading import read, without_readers, without_replies
from lessond.agents.records import Batch, FoundLog, LoggedMessage, UnreadableLogError
from lessond.app.history import redacted
from lessond.app.projects import Projects
from lessond.store.conversations import Day, skill_word
from lessond.store.database import local_day
from lessond.store.erasure import forgotten_until, is_buried, tombstone
from lessond.store.loads import Load
from lessond.store.logs import Progress
from lessond.store.messages import Message
from lessond.text.cues import Exchange
from lessond.text.display import visible
from lessond.text.excerpts import trimmed
from lessond.text.redaction import redact
from lessond.text.words import words

Taken = tuple[Message, LoggedMessage]  # as it is stored, and as it was logged
Subjects = dict[tuple[Day, str | None], set[str]]  # the words of each day and project


@dataclass(frozen=True)
class Slice:
    progress: Progress
    taken: list[Taken] = field(default_factory=list)
    subjects: Subjects = field(default_factory=dict)
    bytes_read: int = 0
    more: bool = False
    loads: list[Load] = field(default_factory=list)
    withdrawn: list[tuple[str, str]] = field(default_factory=list)
    again: bool = False  # the log was rewritten, so its messages are no copies
    remotes: dict[str, str] = field(default_factory=dict)  # of the projects whose folders are gone
    unattended: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Slicer:
    projects: Projects
    tombstones: Mapping[str, datetime]

    def next_slice(self, log: FoundLog, progress: Progress) -> Slice:
        """Read on from `progress`. If the log is unreadable, the slice holds only the problem."""
        try:
            batch = read(log, progress.cursor, is_ignored=self.projects.is_ignored)
        except UnreadableLogError as error:
            return Slice(replace(progress, signature=log.signature, problem=visible(str(error))))
        # A folder that is still there says for itself whose it is.
        batch.remotes = {cwd: r for cwd, r in batch.remotes.items() if not os.path.isdir(cwd)}
        if self.tombstones or batch.remotes:
            self._drop_forgotten(batch)
        taken = [
            (_trimmed(redacted(batch.agent or "", m, self.projects)), m) for m in batch.messages
        ]
        subjects = self._subjects(batch, [message for message, _ in taken])
        progress = _advanced(progress, log, batch)
        remotes = {
            cwd: remote
            for cwd, remote in batch.remotes.items()
            if any(message.origin.project == cwd for message, _ in taken)
        }
        return Slice(
            progress,
            taken,
            subjects,
            batch.bytes_read,
            batch.more,
            self._loads(batch),
            batch.withdrawn,
            batch.restarted,
            remotes,
            batch.unattended,
        )

    def _loads(self, batch: Batch) -> list[Load]:
        agent, root_of = batch.agent or "", self.projects.root_of
        found = (
            Load(
                agent,
                file.conversation,
                file.at,
                file.path,
                file.tags,
                root_of(file.cwd, file.at),
                file.cwd,
            )
            for file in batch.loaded_files
        )
        return [load for load in found if not is_buried(self.tombstones, load)]

    def _drop_forgotten(self, batch: Batch) -> None:
        projects, modified = self.projects, datetime.fromtimestamp(batch.modified, UTC)

        @cache
        def until(talk: str, cwd: str | None) -> datetime | None:
            remote = batch.remotes.get(cwd or "")
            if remote and projects.ignores_remote(remote):
                return datetime.max.replace(tzinfo=UTC)
            names = (projects.root_of(cwd), cwd, remote)
            times = (forgotten_until(self.tombstones, talk, name) for name in names)
            return max(filter(None, times), default=None)

        def is_forgotten(conversation: str, cwd: str | None, at: datetime | None) -> bool:
            last = until(conversation, cwd)
            return last is not None and (at or modified) <= last

        count = len(batch.messages) + len(batch.tool_calls)
        batch.messages = [
            t for t in batch.messages if not is_forgotten(t.conversation, t.cwd, t.at)
        ]
        batch.tool_calls = [
            call
            for call in batch.tool_calls
            if not is_forgotten(call.conversation, call.cwd, call.at)
        ]
        if len(batch.messages) + len(batch.tool_calls) < count:
            batch.cursor, batch.attended_records = without_replies(batch.cursor), 0
        if not batch.more:
            batch.cursor = without_readers(batch.cursor, is_forgotten)

    def _counts(self, day: Day, at: datetime) -> bool:
        """Whether to collect this day's words: not if a lesson from that day was forgotten."""
        buried = self.tombstones and self.tombstones.get(tombstone("day", " ".join(day)))
        return not buried or at > buried

    def _subjects(self, batch: Batch, messages: list[Message]) -> Subjects:
        agent = batch.agent or ""
        texts: Subjects = defaultdict(set)
        used: Subjects = defaultdict(set)
        for conversation, at, cwd, skill, text in batch.tool_calls:
            day = Day(agent, conversation, local_day(at))
            if self._counts(day, at):
                key = day, self.projects.root_of(cwd, at)
                texts[key].add(text)
                if skill:
                    used[key].add(skill_word(skill))
        for key, group in texts.items():
            texts[key] = {redact("\n".join(sorted(group)))}
        for message in messages:
            day = Day(agent, message.conversation, local_day(message.at))
            if self._counts(day, message.at):
                texts[day, message.origin.project].add(message.text)
        return {key: used[key] | words("\n".join(group)) for key, group in texts.items()}


def _trimmed(message: Message) -> Message:
    text = trimmed(message.text)
    if text == message.text:
        return message
    return replace(message, exchange=Exchange(text, message.exchange.previous))


def _advanced(progress: Progress, log: FoundLog, batch: Batch) -> Progress:
    if batch.restarted or not progress.cursor:
        progress = Progress(log.path)
    # An agent may work alone for hours, but not in a conversation that nobody started.
    understood = batch.messages or (progress.heard and batch.tool_calls)
    return Progress(
        path=log.path,
        agent=batch.agent,
        signature=None if batch.more else log.signature,
        cursor=batch.cursor,
        skipped_lines=progress.skipped_lines + batch.skipped_lines,
        modified=batch.modified,
        heard=progress.heard or bool(batch.messages),
        silent_records=0 if understood else progress.silent_records + batch.attended_records,
        problem=batch.doubt and visible(batch.doubt),
        passed_over=added(progress.passed_over, batch.passed_over.items()),
    )


def added(counts: Mapping[str, int], more: Iterable[tuple[str, int]]) -> dict[str, int]:
    return {**counts, **{name: counts.get(name, 0) + count for name, count in more if count}}
