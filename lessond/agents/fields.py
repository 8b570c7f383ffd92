"""Values out of JSON that another program wrote, where any field may be absent or odd."""

import json
import re
from hashlib import blake2b
from typing import Any

import orjson

# Harnesses name their tags like `ide_selection` or `system-reminder`; pasted HTML does not.
_LEADING_SPAN = re.compile(r"\s*<([a-z]+(?:[-_][a-z]+)+)(?:\s[^>]*)?>.*?</\1>", re.DOTALL)


def after_injected_spans(text: str) -> str:
    """What follows the tagged spans that open a message, known to us or not."""
    start = 0
    while span := _LEADING_SPAN.match(text, start):
        start = span.end()
    return text[start:].strip()


def inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


Record = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


class Misread(Record):
    """An object from bytes that are not UTF-8. Anywhere else, a U+FFFD is what was written."""


def parse(data: bytes | str) -> Any:
    """The JSON value, free of lone surrogates, or None if there is none."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else data.decode(errors="replace")
    kind = dict if isinstance(data, str) or text.encode() == data else Misread
    # orjson refuses a whole line for one lone surrogate, stray byte or byte order mark.
    try:
        value = json.loads(text.lstrip("\ufeff\0"))
        storable = without_surrogates(json.dumps(value, ensure_ascii=False))
        return json.loads(storable, object_hook=kind)
    except (ValueError, RecursionError):
        return None


def without_surrogates(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def texts(content: object) -> list[str]:
    """The text in a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list):
        return []
    return [
        block["text"]
        for block in content
        if isinstance(block, dict)
        and isinstance(block.get("text"), str)
        and block.get("type") in (None, "text", "Text", "input_text", "output_text")
        and not block.get("thought")
    ]


def text_of(content: object) -> str:
    return "\n".join(texts(content))


def digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, default=repr).encode(), digest_size=12).hexdigest()
