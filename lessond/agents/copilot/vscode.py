"""Copilot Chat in VS Code. A chat is one JSON document, or a log of changes to one."""

import re
from collections import defaultdict
from dataclasses import dataclass

from lessond.agents.actions import Command, Edit
from lessond.agents.editors import path_of, workspace_of
from lessond.agents.fields import Record, mapping, string
from lessond.agents.reader import NumberingReader
from lessond.agents.records import LoggedAction

_WHOLE, _PUSH = 0, 2  # kinds of change
_NOT_TYPED = ("confirmation", "isSystemInitiated", "isHidden", "requestHiddenFromTranscript")
_BUTTON = re.compile(
    r'@\w+ (?:Try Again$|[A-Z][\w ]*: ".*"$)|Start implementation$|\[Terminal [\w-]+ notification'
)
_ADDRESS = re.compile(
    r"(?:@(?:workspace|agent|terminal|vscode|github) +)?(?:/[\w:-]+(?:\s+|$))?"
    r"(?:Follow instructions in (?:\[[^\]]*\]\([^)]*\)|#prompt:\S+)\.?\s*)?"
)
_DENIED, _SKIPPED = 0, 5


@dataclass
class ChatReader(NumberingReader):
    requests: int = 0
    began: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # The actions in each part of each response, since a change may replace the last few.
        self._parts: dict[int, list[list[LoggedAction]]] = defaultdict(list)

    def feed_chat(self, record: Record) -> None:
        match record.get("kind"), record.get("k"), record.get("v"):
            case None, _, _:
                self._chat(record)
            case 0, _, dict(chat):
                self._chat(chat)
            case kind, ["requests"], list(requests):
                self.requests = int(record.get("i", self.requests if kind == _PUSH else 0))
                self._requests(requests)
            case kind, ["requests", int(number), "response"], list(parts):
                self._response(number, parts, record.get("i") if kind == _PUSH else 0)

    def _chat(self, chat: Record) -> None:
        folder = path_of(chat.get("workingDirectory")) or workspace_of(
            self.source.path.parent.parent
        )
        self.begin(string(chat.get("sessionId")), folder)
        self.requests, self.began = 0, chat.get("creationDate")
        self._requests(chat["requests"])

    def _requests(self, requests: list[Record]) -> None:
        for request in requests:
            number, message = self.requests, request["message"]
            self.requests += 1
            self.time = request.get("timestamp") or self.time or self.began
            text = string(mapping(message).get("text", message)).strip()
            if any(map(request.get, _NOT_TYPED)) or _BUTTON.match(text):
                text = ""
            # Asking for another answer makes a new request, in the same place.
            self.owner_typed(_ADDRESS.sub("", text, count=1), self.began, number)
            self._parts.pop(number, None)
            self._response(number, request.get("response") or [], 0)

    def _response(self, number: int, parts: list[Record | str], kept: int | None) -> None:
        earlier = self._parts[number]
        if kept is not None:
            self.forget_actions([action for part in earlier[kept:] for action in part])
            del earlier[kept:]
        reply = ""
        for each in parts:
            part = {"value": each} if isinstance(each, str) else each
            if part.get("kind") in (None, "markdownContent"):
                reply += string(mapping(part.get("content", part)).get("value"))
            elif part["kind"] == "toolInvocationSerialized":
                self.agent_said(reply)
                reply = ""
            earlier.append(self._actions_in(part))
        self.agent_said(reply)

    def _actions_in(self, part: Record) -> list[LoggedAction]:
        details = mapping(part.get("toolSpecificData"))
        line = mapping(details.get("commandLine"))
        if command := string(line.get("original") or details.get("command")):
            self.agent_called("run", {"command": command})
            effect: Command | Edit = Command(
                command, path_of(details.get("cwd")) or self.cwd or None
            )
        elif part.get("kind") == "textEditGroup":
            self.agent_called("change", {"path": (path := path_of(part["uri"]))})
            texts = (edit["text"] for group in part["edits"] for edit in group)
            effect = Edit(path, "\n".join(text.strip("\n") for text in texts if text.strip()))
        else:
            return []
        actions = self.agent_did("", [effect]) if self.wants_actions else []
        answer = part.get("isConfirmed")
        for action in actions:
            action.refused = answer is False or mapping(answer).get("type") in (_DENIED, _SKIPPED)
        return actions


def is_chat(record: Record) -> bool:
    chat = mapping(record.get("v")) if record.get("kind") == _WHOLE else record
    marks = ("sessionId", "responderUsername", "creationDate")
    return isinstance(chat.get("requests"), list) and any(mark in chat for mark in marks)
