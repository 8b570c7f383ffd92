"""Values out of JSON that another program wrote, where any field may be absent or odd."""

import json
import re
from hashlib import blake2b
from typing import Any

import orjson

from lessond.text.files import decode

Record = dict[str, Any]

# Harnesses name their tags like `ide_selection` or `system-reminder`; pasted HTML does not.
_LEADING_SPAN = re.compile(r"\s*<([a-z]+(?:[-_][a-z]+)+)(?:\s[^>]*)?>.*?</\1>", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Misread(Record):
    """A JSON object whose bytes were not valid text, so its U+FFFD marks stand for lost text."""


def parse(data: bytes | str) -> Any:
    """The JSON value, free of lone surrogates, or None if there is none."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # orjson refuses a whole line for one lone surrogate, stray byte or byte order mark.
        text = data if isinstance(data, str) else decode(data, "replace")
    kind = dict if isinstance(data, str) or text == decode(data, "ignore") else Misread
    try:
        value = json.loads(text.lstrip("\0"))  # a crash can leave NULs before a line
        storable = without_surrogates(json.dumps(value, ensure_ascii=False))
        return json.loads(storable, object_hook=kind)
    except (ValueError, RecursionError):
        return None


def without_surrogates(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def strings(value: object) -> list[str]:
    """The texts in a list, or a lone text as a list."""
    return list(filter(None, map(string, value if isinstance(value, list) else [value])))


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


def after_injected_spans(text: str) -> str:
    """The message without the tagged spans that a harness put before it, known or not."""
    start = 0
    while span := _LEADING_SPAN.match(text, start):
        start = span.end()
    return text[start:].strip()


def inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, default=repr).encode(), digest_size=12).hexdigest()
