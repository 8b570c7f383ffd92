"""The words that a person typed, out of the wrappers that OpenClaw's gateway puts around them."""

import re

from lessond.agents.fields import without_injected

_GENERATED = re.compile(
    r"\[(?:OpenClaw |cron:|Subagent |Inter-session message|System Message\]|System\] "
    r"|Internal task completion|Queued announce messages|Queue overflow\]|Startup context)"
    r"|Read HEARTBEAT\.md|A scheduled (?:reminder|cron event) (?:has been|was) triggered"
    r"|A new session was started via|Pre-compaction memory flush|GatewayRestart:"
    r"|An async command (?:you ran earlier|the user already approved|did not run)"
    r"|A (?:background|subagent) task \".*\" just|OpenClaw runtime (?:context|event)"
    r"|You are running a boot check|Agent-to-agent announce step|\[User sent media without"
    r"|Continue where you left off\. The previous model|Continue the OpenClaw runtime event"
    r"|Based on this conversation, generate a short 1-2 word filename slug"
)
# Prompts that the user has reworded still end with the gateway's own lines.
_GENERATED_ANYWHERE = re.compile(
    r", reply (?:with )?HEARTBEAT_OK\.|^Current time: .*\(\w+(?:/[\w/+-]+)?\).*\Z"
    r"|<<<EXTERNAL_UNTRUSTED_CONTENT",
    re.MULTILINE,
)
_TRAILING_CONTEXT = re.compile(r"^(?:Untrusted context \(|Context: ⟦openclaw:ctx⟧$)", re.MULTILINE)
_CONTEXT_BLOCK = re.compile(
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>(?s:.*?)(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|(?:^(?:Context|Untrusted context \(.*\)):\n)?"
    r"<active_memory_plugin>(?s:.*?)</active_memory_plugin>"
    r"|^(?!Context: ⟦).*(?:\(untrusted[^)\n]*\):|⟦openclaw:ctx⟧)\n"
    r"(?:```json\n(?s:.*?)\n```|(?:.+\n?)*)"
    r"|^\[(?:Replying to|Quoting) [^\]\n]*\]\n(?s:.*?)\n\[/(?:Replying|Quoting)\]"
    r"|^\[Bootstrap truncation warning\]\n(?:.+\n?)*",
    re.MULTILINE,
)
_NOTICE_LINE = re.compile(
    r"^(?:System(?: \(untrusted\))?: \[.*|\[(?:message_id|from|media attached[ \d/]*): .*\]"
    r"|To send an image back, prefer .*|Note: The previous agent run was aborted .*"
    r"|Delivery: .*`message`.*|<media:\w+>.*)$\n?",
    re.MULTILINE,
)
_ENVELOPE = re.compile(
    r"\[(?:[A-Za-z][^\]\n]*\d{4}-\d\d-\d\d[ T]\d\d:\d\d"
    r"|(?:Telegram|WhatsApp|Signal|Discord|Slack|iMessage|WebChat|Matrix|Teams|Feishu) )"
    r"[^\]\n]*\] *"
)
_BARE_COMMAND = re.compile(r"/[a-z_]+")  # to the gateway, such as /new
_QUEUED = re.compile(r"^(?:---\n)?Queued #\d+.*\n", re.MULTILINE)
_CURRENT = "[Current message - respond to this]"
_GROUP = re.compile(
    r'"is_group_chat": ?true|"chat_type": ?"(?:group|channel)"|"group_subject":'
    r"|\[Chat messages since"
    r"|\[(?:Telegram [^\]\n]*id:-\d|WhatsApp [^\]\n]*@g\.us|(?:Discord|Slack) [^\]\n]*#\w)"
)
_SKILL_REQUEST = re.compile(
    r'Use the "([^"]+)" skill for this request\.'
    r"|Use the following explicitly referenced skills.*(?:\s+- ([\w:.-]+))?"
)
_SKILL_INPUT = re.compile(r"^User (?:input|request):", re.MULTILINE)


def messages_in(text: str) -> list[str]:
    """One entry holds several messages if they arrived while the agent was busy."""
    if _GENERATED.match(text.lstrip()):
        return []
    if "[Queued messages while agent was busy]" in text:
        parts = _QUEUED.split(_CONTEXT_BLOCK.sub("", text))[1:]
    else:
        parts = [text]
    return [message for message in map(_unwrapped, parts) if message]


def split_skill(message: str) -> tuple[str, str]:
    """The skill that a message invokes, if any, and what was typed with it."""
    if not (request := _SKILL_REQUEST.match(message)):
        return "", message
    _, *typed = _SKILL_INPUT.split(message, maxsplit=1)
    return request[1] or request[2] or "", "".join(typed)


def is_from_group(text: str) -> bool:
    return bool(_GROUP.search(text))


def bears_gateway_marks(text: str) -> bool:
    return any(mark.match(text) for mark in (_GENERATED, _NOTICE_LINE, _CONTEXT_BLOCK, _ENVELOPE))


def _unwrapped(text: str) -> str:
    text = _CONTEXT_BLOCK.sub("", text.rpartition(_CURRENT)[2])
    text = _NOTICE_LINE.sub("", _TRAILING_CONTEXT.split(text, maxsplit=1)[0])
    text = without_injected(text)
    while not _GENERATED.match(text) and (envelope := _ENVELOPE.match(text)):
        text = text[envelope.end() :].lstrip()
    if _GENERATED.match(text) or _GENERATED_ANYWHERE.search(text) or _BARE_COMMAND.fullmatch(text):
        return ""
    return _NOTICE_LINE.sub("", text).strip()
