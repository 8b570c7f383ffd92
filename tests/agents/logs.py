"""Writing small logs, and reading them as the daemon does."""

import json

from lessond.agents.reading import read
from lessond.agents.records import FoundLog

TIME = "2026-03-04T05:06:07.000Z"


def as_lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_lines(*records))
    return path


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


class Follower:
    """Keeps a cursor for each file, and each message once."""

    def __init__(self, max_bytes=4 << 20):
        self.max_bytes = max_bytes
        self.cursors, self.ids = {}, set()
        self.messages, self.batches = [], []

    def follow(self, *paths):
        for path in paths:
            while self._read(path).more:
                pass
        return self

    def _read(self, path):
        batch = read(FoundLog(str(path), None, ""), self.cursors.get(path), self.max_bytes)
        self.cursors[path] = batch.cursor
        self.batches.append(batch)
        for turn in batch.messages:
            ids = {turn.id, turn.copy_of or turn.id}
            if self.ids.isdisjoint(ids):
                self.messages.append(turn)
            self.ids |= ids
        gone = {message_id for _, message_id in batch.withdrawn}
        self.messages = [turn for turn in self.messages if turn.id not in gone]
        return batch

    @property
    def texts(self):
        return [turn.text for turn in self.messages]

    @property
    def calls(self):
        return [call.text for batch in self.batches for call in batch.tool_calls]

    @property
    def skipped(self):
        return sum(batch.skipped_lines for batch in self.batches)

    @property
    def agent(self):
        return self.batches[-1].agent


def followed(*paths):
    return Follower().follow(*paths)


def claude_user(uuid, content, **fields):
    message = {"role": "user", "content": content}
    place = {"sessionId": "s1", "cwd": "/work/shop", "timestamp": TIME}
    return {"type": "user", "uuid": uuid, **place, "message": message, **fields}


def claude_reply(*blocks, stop=None):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    message = {"role": "assistant", "content": content, "stop_reason": stop}
    return {"type": "assistant", "sessionId": "s1", "timestamp": TIME, "message": message}


def claude_tool(name, **arguments):
    return {"type": "tool_use", "id": "t1", "name": name, "input": arguments}


def claude_queue(operation, content=None, timestamp=TIME):
    record = {"type": "queue-operation", "operation": operation, "sessionId": "s1"}
    return record | {"timestamp": timestamp, "content": content}


def codex_meta(thread, **fields):
    payload = {"id": thread, "cwd": "/work/shop", "source": "cli", **fields}
    return {"timestamp": TIME, "type": "session_meta", "payload": payload}


def codex_event(kind, timestamp=TIME, **fields):
    return {"timestamp": timestamp, "type": "event_msg", "payload": {"type": kind, **fields}}


def pi_header(session="s1"):
    return {"type": "session", "version": 3, "id": session, "cwd": "/work/shop", "timestamp": TIME}


def pi_message(role, content, sent=1, **fields):
    message = {"role": role, "content": content, "timestamp": 1_772_600_000_000 + sent, **fields}
    return {"type": "message", "id": f"e{sent}", "timestamp": TIME, "message": message}


def cursor_line(role, *blocks):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {"role": role, "message": {"content": content}}


def copilot_event(kind, name="e", **data):
    return {"type": kind, "data": data, "id": name, "timestamp": TIME}


def plain(content, role="user", **fields):
    return {"role": role, "content": content, **fields}
