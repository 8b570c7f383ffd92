"""Changing one value in JSON, JSON with comments or JSON5, and leaving every other byte.

A path is a sequence of keys and list indexes. What `put` or `append` adds, `remove` takes out
again exactly. Text with no value in it, as a missing file has, counts as an empty object.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from lessond.errors import InputError

Keys = Sequence[str | int]

_GAP = re.compile(r"(?:[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*+[ \t]*(?=\r?\n)")
_STRING = re.compile(r""""(?:[^"\\\r\n]|\\\r\n|\\.)*+"|'(?:[^'\\\r\n]|\\\r\n|\\.)*+'""", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|.)", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))
_WORD = re.compile(r"[\w$+.-]+")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|Infinity|NaN)")
_WHOLE_NUMBER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,99}|0[xX][0-9a-fA-F]+)")
_CONSTANTS = {"true": True, "false": False, "null": None}
_DEEPEST = 200


@dataclass
class _Node:
    start: int
    end: int = 0
    value: Any = None
    key: str | int = 0
    opens: int = 0  # where its key starts, or in a list its value
    comma: int | None = None  # where the comma after it is
    items: "list[_Node]" = field(default_factory=list)

    def item(self, key: str | int) -> "_Node | None":
        # Of two equal keys the later one counts.
        return next((item for item in reversed(self.items) if item.key == key), None)


def parse(text: str, *, strict: bool = False) -> Any:
    """The value of the text. With `strict`, comments and JSON5 are refused."""
    if strict and text.strip():
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            _refuse(text, error.pos)
        except (ValueError, RecursionError):
            _refuse(text, 0)
    return _tree(_or_empty(text)).value


def get(text: str, keys: Keys) -> Any:
    """The value at a path, or None."""
    nodes = _walk(_or_empty(text), keys)
    return nodes[-1].value if len(nodes) > len(keys) else None


def put(text: str, keys: Keys, value: object) -> str:
    """Set the value at a path, making the objects that lead to it."""
    text = _or_empty(text)
    *above, node = _walk(text, keys)
    missing = keys[len(above) :]
    for key in reversed(missing[1:]):
        value = {key: value}
    if missing and node.value is None:
        value = {missing[0]: value}
    elif missing:
        if not isinstance(node.value, dict) or isinstance(missing[0], int):
            _refuse_shape(keys[: len(above)], "an object")
        return _insert(text, node, f"{json.dumps(missing[0], ensure_ascii=False)}: ", value)
    if json.dumps(node.value, sort_keys=True) == json.dumps(value, sort_keys=True):
        return text
    indent = _indent_at(text, node.opens)
    return text[: node.start] + _written(text, value, indent) + text[node.end :]


def append(text: str, keys: Keys, value: object) -> str:
    """Add a value at the end of the list at a path, making the list if there is none."""
    if get(text, keys) is None:
        return put(text, keys, [value])
    text = _or_empty(text)
    node = _walk(text, keys)[-1]
    if not isinstance(node.value, list):
        _refuse_shape(keys, "a list")
    return _insert(text, node, "", value)


def remove(text: str, keys: Keys, *, prune: bool = False) -> str:
    """Take out the value at a path. With `prune`, also each container that this leaves bare."""
    nodes = _walk(_or_empty(text), keys)
    if len(nodes) <= len(keys):
        return text
    parent, node = nodes[-2:]
    place = parent.items.index(node)
    start = len(text[: node.opens].rstrip(" \t"))
    after = node.end if node.comma is None else node.comma + 1
    rest = _REST_OF_LINE.match(text, after)
    if text[start - 1] == "\n" and rest and not rest[0].strip():
        start -= 2 if text[start - 2] == "\r" else 1
    elif node.comma is not None and place < len(parent.items) - 1:
        start, after = node.opens, len(text) - len(text[after:].lstrip(" \t"))
    elif text[start - 1] == "\n" or not place:
        start = node.opens
    edited = text[:start] + text[after:]
    if node.comma is None and place and (comma := parent.items[place - 1].comma):
        edited = edited[:comma] + edited[comma + 1 :]
    inside = edited[parent.start + 1 : parent.end - 1 - (len(text) - len(edited))]
    if prune and len(keys) > 1 and not inside.strip():
        return remove(edited, keys[:-1], prune=True)
    is_twice = isinstance(node.key, str) and sum(i.key == node.key for i in parent.items) > 1
    return remove(edited, keys, prune=prune) if is_twice else edited


def _insert(text: str, parent: _Node, label: str, value: object) -> str:
    """Add an item after the last, on a line of its own if the container is laid out in lines."""
    last = parent.items[-1] if parent.items else None
    at = parent.start + 1 if not last else last.end if last.comma is None else last.comma + 1
    trailing = "," if last and last.comma is not None else ""
    if rest := _REST_OF_LINE.match(text, at):
        indent = _indent_at(text, last.opens) if last else None
        if indent is None:
            indent = (_indent_at(text, parent.end - 1) or "") + _step(text)
        at, new = rest.end(), _line_end(text) + indent + label + _written(text, value, indent)
    else:
        new = (" " if last else "") + label + _written(text, value, None)
    text = text[:at] + new + trailing + text[at:]
    return f"{text[: last.end]},{text[last.end :]}" if last and not trailing else text


def _written(text: str, value: object, indent: str | None) -> str:
    if indent is None:
        return json.dumps(value, ensure_ascii=False)
    lines = json.dumps(value, ensure_ascii=False, indent=_step(text))
    return lines.replace("\n", _line_end(text) + indent)


def _indent_at(text: str, position: int) -> str | None:
    """The space before a position, if nothing else stands before it on its line."""
    before = text[text.rfind("\n", 0, position) + 1 : position]
    return None if before.strip(" \t") else before


def _step(text: str) -> str:
    found = re.search(r"""^([ \t]+)["'\w]""", text, re.MULTILINE)
    return found[1] if found else "  "


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _or_empty(text: str) -> str:
    if _skip(text, 0) < len(text):
        return text
    return text + ("\n" if text and not text.endswith("\n") else "") + "{\n}\n"


def _walk(text: str, keys: Keys) -> list[_Node]:
    """The root, then each node along a path for as far as it exists."""
    nodes = [_tree(text)]
    for key in keys:
        if (item := nodes[-1].item(key)) is None:
            break
        nodes.append(item)
    return nodes


def _tree(text: str) -> _Node:
    root = _value(text, _skip(text, 0), 0)
    if (end := _skip(text, root.end)) < len(text):
        _refuse(text, end)
    return root


def _value(text: str, start: int, depth: int) -> _Node:
    if text.startswith(("{", "["), start) and depth < _DEEPEST:
        return _container(text, start, depth)
    if string := _STRING.match(text, start):
        return _Node(start, string.end(), _unquoted(string[0]))
    word = found[0] if (found := _WORD.match(text, start)) else ""
    if word in _CONSTANTS:
        return _Node(start, start + len(word), _CONSTANTS[word])
    if _WHOLE_NUMBER.fullmatch(word):
        return _Node(start, start + len(word), int(word, 0))
    if not _NUMBER.fullmatch(word):
        _refuse(text, start)
    return _Node(start, start + len(word), float(word))


def _container(text: str, start: int, depth: int) -> _Node:
    is_object = text[start] == "{"
    closer = "}" if is_object else "]"
    items: list[_Node] = []
    at = _skip(text, start + 1)
    while not text.startswith(closer, at):
        if items and items[-1].comma is None:
            _refuse(text, at)
        opens = at
        key: str | int = len(items)
        if is_object:
            name = _STRING.match(text, at) or _WORD.match(text, at)
            if not name or not text.startswith(":", colon := _skip(text, name.end())):
                _refuse(text, at)
            key, at = _unquoted(name[0]) if name.re is _STRING else name[0], _skip(text, colon + 1)
        item = _value(text, at, depth + 1)
        item.key, item.opens, at = key, opens, _skip(text, item.end)
        if text.startswith(",", at):
            item.comma, at = at, _skip(text, at + 1)
        items.append(item)
    value = {i.key: i.value for i in items} if is_object else [i.value for i in items]
    return _Node(start, at + 1, value, items=items)


def _unquoted(string: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "\r\n\u2028\u2029":
            return ""
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    # The round trip joins the two halves in which JSON escapes an emoji.
    halves = _ESCAPE.sub(meaning, string[1:-1]).encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "surrogatepass")


def _skip(text: str, position: int) -> int:
    return gap.end() if (gap := _GAP.match(text, position)) else position


def _refuse(text: str, position: int) -> NoReturn:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    raise InputError(f"It is not valid JSON at line {line}, column {column}. Correct that.")


def _refuse_shape(keys: Keys, shape: str) -> NoReturn:
    name = f"`{'.'.join(map(str, keys))}`" if keys else "The whole file"
    raise InputError(f"{name} should be {shape}, and is not. Correct that.")
