"""A Bot API on loopback that refuses what Telegram refuses, and a user who talks through it."""

import html
import itertools
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.support.serving import whole_body

OWNER = 4242
STRANGER = 666
TOKEN = "7000000001:" + "AAE" + "x9Kq" * 8

_BOT = {"id": 7000000001, "is_bot": True, "first_name": "lessond", "username": "lessond_bot"}
_TAG = re.compile(r"<(/?)(b|i|u|s|code|pre|blockquote)>")


class RefusedError(Exception):
    def __init__(self, description, status=400, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Sent:
    id: int
    text: str  # as the user sees it
    buttons: dict = field(default_factory=dict)
    document: bytes | None = None
    was_card: bool = False
    chat: int = OWNER
    topic: int | None = None


class FakeTelegram:
    def __init__(self):
        self.messages = []
        self.tap_answers = []
        self.refusals = []  # of malformed requests: a correct client causes none
        self.outage = None  # a RefusedError to answer everything with
        self.objection = lambda method, form: None  # or a RefusedError, for this request alone
        self.supergroups = {}  # a group's new id, by its old one
        self.longest_poll = 1
        self._updates = []
        self._update_ids = itertools.count(100)
        self._message_ids = itertools.count(1)
        self._changed = threading.Condition()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def settings(self):
        url = f"http://127.0.0.1:{self._server.server_port}"
        return {"token": TOKEN, "chat_id": OWNER, "base_url": url}

    @property
    def cards(self):
        return [message for message in self.messages if message.was_card]

    @property
    def notices(self):
        return [message.text for message in self.messages if not message.was_card]

    @property
    def unfetched(self):
        return len(self._updates)

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    # The user

    def tap(self, card, data, user=OWNER):
        query = {"id": "q", "chat_instance": "1", "data": data, "from": _user(user)}
        self._push(callback_query={**query, "message": _message(card.id, card.chat)})

    def type(self, text, replying_to=None, user=OWNER, chat=OWNER, **extra):
        message = {**_message(next(self._message_ids), chat), "from": _user(user), "text": text}
        if replying_to:
            message["reply_to_message"] = _message(replying_to.id, chat)
        self._push(message=message | extra)

    def upgrade(self, group, supergroup, *, announced):
        self.supergroups[group] = supergroup
        if announced:
            old, new = (_message(next(self._message_ids), chat) for chat in (group, supergroup))
            self._push(message=old | {"migrate_to_chat_id": supergroup})
            self._push(message=new | {"migrate_from_chat_id": group})

    def restart_numbering(self):
        self._update_ids = itertools.count(1)

    def _push(self, **content):
        with self._changed:
            self._updates.append({"update_id": next(self._update_ids), **content})
            self._changed.notify_all()

    # The API

    def call(self, token, method, form):
        if token != TOKEN:
            raise RefusedError("Unauthorized", 401)
        if refusal := self.outage or self.objection(method, form):
            raise refusal
        if moved := self.supergroups.get(int(form.get("chat_id", 0))):
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            raise RefusedError(upgraded, migrate_to_chat_id=moved)
        try:
            return getattr(self, f"_{method.lower()}")(form)
        except RefusedError as refusal:
            if "not modified" not in refusal.body["description"]:
                self.refusals.append(refusal.body["description"])
            raise

    def _getme(self, form):
        return _BOT

    def _getupdates(self, form):
        offset = int(form.get("offset", 0))
        seconds = min(self.longest_poll, float(form.get("timeout", 0)))
        with self._changed:
            self._updates = [u for u in self._updates if u["update_id"] >= offset]
            self._changed.wait_for(lambda: self._updates, seconds)
            return [update for update in self._updates if update["update_id"] >= offset]

    def _sendchataction(self, form):
        return True

    def _sendmessage(self, form):
        buttons = _buttons(form)
        text = _shown(form, form["text"], 4096)
        return self._add(form, Sent(next(self._message_ids), text, buttons, None, bool(buttons)))

    def _senddocument(self, form):
        caption = _shown(form, form["caption"], 1024) if "caption" in form else ""
        return self._add(form, Sent(next(self._message_ids), caption, document=form["document"]))

    def _editmessagetext(self, form):
        message = next((m for m in self.messages if m.id == int(form["message_id"])), None)
        if message is None:
            raise RefusedError("Bad Request: message to edit not found")
        content = (_shown(form, form["text"], 4096), _buttons(form))
        if content == (message.text, message.buttons):
            raise RefusedError("Bad Request: message is not modified")
        message.text, message.buttons = content
        return _message(message.id, int(form["chat_id"]))

    def _answercallbackquery(self, form):
        if len(form.get("text", "")) > 200:
            raise RefusedError("Bad Request: MESSAGE_TOO_LONG")
        self.tap_answers.append(form.get("text"))
        return True

    def _add(self, form, message):
        message.chat = int(form["chat_id"])
        message.topic = int(form.get("message_thread_id", 0)) or None
        self.messages.append(message)
        return _message(message.id, message.chat)


def _shown(form, text, limit):
    if form.get("parse_mode") == "HTML":
        open_tags = []
        for closing, tag in _TAG.findall(text):
            if not closing:
                open_tags.append(tag)
            elif not open_tags or open_tags.pop() != tag:
                raise RefusedError("Bad Request: can't parse entities: unmatched end tag")
        entities, text = len(_TAG.findall(text)) // 2, _TAG.sub("", text)
        if open_tags or entities > 100 or re.search(r"[<>]|&(?!lt;|gt;|amp;|quot;)", text):
            raise RefusedError("Bad Request: can't parse entities")
        text = html.unescape(text)
    if not text.strip():
        raise RefusedError("Bad Request: message text is empty")
    if len(text.encode("utf-16-le")) // 2 > limit:
        raise RefusedError("Bad Request: message is too long")
    return text


def _buttons(form):
    rows = json.loads(form.get("reply_markup", "{}")).get("inline_keyboard", [])
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    if any(len(data.encode()) > 64 for data in buttons.values()):
        raise RefusedError("Bad Request: BUTTON_DATA_INVALID")
    return buttons


def _user(number):
    return {"id": number, "is_bot": False, "first_name": "User"}


def _message(number, chat):
    kind = "private" if chat > 0 else "group"
    return {"message_id": number, "date": 1, "chat": {"id": chat, "type": kind}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        token, method = self.path.removeprefix("/bot").split("/")
        if (sent := whole_body(self)) is None:
            return
        try:
            status, body = (
                200,
                {"ok": True, "result": self.server.fake.call(token, method, self._form(sent))},
            )
        except RefusedError as refusal:
            status, body = refusal.status, refusal.body
        payload = json.dumps(body).encode()
        with suppress(ConnectionError):  # the daemon stopped during a long poll
            self.send_response(status)
            self.send_header("content-length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    def _form(self, body):
        kind = self.headers.get("content-type", "")
        if not kind.startswith("multipart/"):
            return dict(parse_qsl(body.decode()))
        whole = message_from_bytes(f"content-type: {kind}\n\n".encode() + body, policy=policy.HTTP)
        return {
            part.get_param("name", header="content-disposition"): (
                content if part.get_filename() else content.decode()
            )
            for part in whole.iter_parts()
            for content in [part.get_payload(decode=True)]
        }

    def log_message(self, *args):
        pass
