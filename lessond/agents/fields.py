"""Values out of JSON that another program wrote, where any field may be absent or odd."""

import json
import re
from collections.abc import Callable
from hashlib import blake2b
from typing import Any, TypedDict

import msgspec

from lessond.text.files import decode

Record = dict[str, Any]

# Harnesses name their tags like `ide_selection` or `system-reminder`; pasted HTML does not.
_LEADING_SPAN = re.compile(r"\s*<([a-z]+(?:[-_][a-z]+)+)(?:\s[^>]*)?>.*?</\1>", re.DOTALL)
_TRAILING_TAG = re.compile(r"</([a-z]+(?:[-_][a-z]+)+)>\Z")
# A memory plugin lists what it recalls under a heading of its own, before or after the message.
_RECALLED = re.compile(
    r"(?:\A|\n\n)[#\[* ]*(?:Relevant|Recalled|Retrieved|Related)\b[^\n]{0,40}\b[Mm]emor(?:y|ies)\b"
    r"[^\n]{0,80}\n(?:\n?(?:[-*•]|\d+\.) [^\n]*(?:\n[ \t]+\S[^\n]*)*(?:\n(?=[-*•\d]))?)+"
)
_RECORD_START = re.compile(r'\{"[^"\\]*"\s*:')
_MOST_TORN_OBJECTS = 50
_UNDECODABLE = (msgspec.DecodeError, ValueError, RecursionError)
_decode = msgspec.json.Decoder().decode
_encode = json.JSONEncoder(default=repr, check_circular=False).encode
_SURROGATE = re.compile("[\ud800-\udfff]")


class Misread(Record):
    """A JSON object whose bytes were not valid text, so its U+FFFD marks stand for lost text."""


def parse(data: bytes | str) -> Any:
    """The JSON value, free of lone surrogates, or None if there is none."""
    try:
        return _decode(data)
    except _UNDECODABLE:
        # msgspec refuses a whole line for one lone surrogate, stray byte or byte order mark.
        text = data if isinstance(data, str) else decode(data, "replace")
    kind = dict if isinstance(data, str) or text == decode(data, "ignore") else Misread
    try:
        value = json.loads(text.lstrip("\0"))  # a crash can leave NULs before a line
        storable = without_surrogates(json.dumps(value, ensure_ascii=False))
        return json.loads(storable, object_hook=kind)
    except (ValueError, RecursionError):
        return None


def parsed(value: object) -> Any:
    """A value that a log may give either as it is or as JSON text."""
    return parse(value) if isinstance(value, str) else value


def only(keys: str, **typed: object) -> Any:
    """The type of an object of which only these keys are wanted, each with any value if untyped."""
    declare: Any = TypedDict
    return declare("Only", dict.fromkeys(keys.split(), Any) | typed, total=False)


def text_or_list_of(shape: Any) -> Any:
    return str | list[shape]


def skimmer(shape: object) -> Callable[[bytes], Any]:
    """A `parse` that builds only what is in the shape. A line that does not fit is parsed whole."""
    decode_shape = msgspec.json.Decoder(shape).decode

    def skim(line: bytes) -> Any:
        try:
            return decode_shape(line)
        except _UNDECODABLE:
            return parse(line)

    return skim


def records_within(line: bytes) -> list[Record]:
    """The whole records in a damaged line, where a write stopped short and the next ran on."""
    text, decoder = decode(line, "replace").strip(), json.JSONDecoder()
    first = _RECORD_START.match(text)
    found, position, torn = [], 0, 0
    while torn < _MOST_TORN_OBJECTS and (opening := _RECORD_START.search(text, position)):
        start = opening.start()
        try:
            position = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            position, torn = start + 1, torn + 1
            continue
        # A line may be torn just after an inner object, which must not pass for a record.
        is_inner = text[max(0, start - 2) : start].rstrip().endswith((":", "[", ","))
        is_outer = not is_inner or (first and first[0] == opening[0])
        if is_outer and text[position : position + 1] in ("", "{"):
            found.append(mapping(parse(text[start:position])))
    return found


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


def without_injected(text: str) -> str:
    """The message without what a harness or plugin put before or after it, known or not."""
    if "emor" in text:
        text = _RECALLED.sub("", text)
    start = 0
    while span := _LEADING_SPAN.match(text, start):
        start = span.end()
    text = text[start:].strip()
    while closing := _TRAILING_TAG.search(text[-80:]):
        typed, opening, _ = text.rpartition(f"\n<{closing[1]}")
        if not opening:
            break
        text = typed.rstrip()
    return text


def inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def digest(*parts: object) -> str:
    return blake2b(_encode(parts).encode(), digest_size=12).hexdigest()
