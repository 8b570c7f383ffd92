"""Adding an entry to YAML text, or taking one out, and leaving the rest as it was written.

Each result is parsed and compared with what was meant, so a layout that defeats the edit, such
as an alias, ends in an error and never in a changed setting.
"""

import copy
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml

from lessond.errors import InputError

Keys = Sequence[str]  # the last may be an item of a list


@lru_cache(maxsize=8)
def parse(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"It is not valid YAML{where}. Correct that.") from error


def get(text: str, keys: Keys) -> Any:
    value = parse(text)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def extend(text: str, keys: Keys, more: dict[str, Any] | list[str]) -> str:
    """Add new entries to the mapping or list at a path, making whatever leads to it."""
    meant = _extended(parse(text), keys, more)
    nodes = [node for _, node in _walk(text, keys)]
    for key in reversed(keys[max(len(nodes) - 1, 0) :]):
        more = {key: more}
    node = nodes[-1] if nodes else None
    inline = yaml.safe_dump(more, default_flow_style=True, width=sys.maxsize).strip()
    block = yaml.safe_dump(more, sort_keys=False, width=sys.maxsize)
    if isinstance(node, yaml.CollectionNode) and node.flow_style:
        start = end = node.start_mark.index + 1
        new = inline[1:-1] + (", " if node.value else "")
    elif node is None or len(nodes) == 1:
        start = end = len(text)
        new = block if text[-1:] in ("", "\n") else f"\n{block}"
    elif isinstance(node, yaml.CollectionNode):
        start = end = node.start_mark.index
        new = block.replace("\n", "\n" + " " * node.start_mark.column)
    else:
        start, end = node.start_mark.index, node.end_mark.index
        new = f" {inline}" if start == end else inline
    new = new.replace("\n", "\r\n") if "\r\n" in text else new
    return _checked(text[:start] + new + text[end:], meant, keys)


def remove(text: str, keys: Keys) -> str:
    """Take out an entry, and with it each mapping or list that held nothing else."""
    meant = copy.deepcopy(parse(text))
    path = _walk(text, keys)
    if len(path) <= len(keys):
        return text
    (_, parent), (first, node) = path[-2:]
    if len(parent.value) == 1 and len(keys) > 1:
        return remove(text, keys[:-1])
    holder = meant
    for key in keys[:-1]:
        holder = holder[key]
    holder.pop(holder.index(keys[-1]) if isinstance(holder, list) else keys[-1])
    start, end = first.start_mark.index, _end_of(node)
    if not getattr(parent, "flow_style", False):
        start, end = text.rfind("\n", 0, start) + 1, text.find("\n", end - 1) + 1 or len(text)
    elif (rest := text[end:].lstrip()).startswith(","):
        end = len(text) - len(rest[1:].lstrip(" "))
    elif (before := text[:start].rstrip()).endswith(","):
        start = len(before) - 1
    return remove(_checked(text[:start] + text[end:], meant, keys), keys)


def _extended(value: Any, keys: Keys, more: Any, above: Keys = ()) -> Any:
    kind = dict if keys else type(more)
    value = kind() if value is None else value
    if not isinstance(value, kind):
        name = f"`{'.'.join(above)}`" if above else "The whole file"
        raise InputError(f"{name} should be a {'list' if kind is list else 'mapping'}. Correct it.")
    if keys:
        more = {keys[0]: _extended(value.get(keys[0]), keys[1:], more, (*above, keys[0]))}
    return more + value if isinstance(value, list) else value | more


def _walk(text: str, keys: Keys) -> list[tuple[yaml.Node, yaml.Node]]:
    """The root, then each key and value along a path for as far as it exists."""
    root = yaml.compose(text, yaml.SafeLoader)
    path = [(root, root)] if root else []
    for key in keys if root else ():
        node = path[-1][1]
        items = node.value if isinstance(node, yaml.CollectionNode) else []
        pairs = items if isinstance(node, yaml.MappingNode) else zip(items, items, strict=True)
        # Of two equal keys the later one counts.
        if not (found := [pair for pair in pairs if pair[0].value == key]):
            break
        path.append(found[-1])
    return path


def _end_of(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it, which are not its to take."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        if last.start_mark.index < node.start_mark.index or last is node:
            break  # an alias
        node = last
    return int(node.end_mark.index)


def _checked(text: str, meant: Any, keys: Keys) -> str:
    with suppress(InputError):
        if (parse(text) or {}) == meant:
            return text
    raise InputError(
        f"`{keys[0]}` cannot be edited in place as it is laid out. Write it without anchors, "
        "aliases or tags."
    )
