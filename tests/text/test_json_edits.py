import json
import random
from collections.abc import Iterator
from typing import Any

import pytest

from lessond.errors import InputError
from lessond.text.json_edits import append, get, parse, put, remove

SCALARS = [0, -12, 1.5, True, False, None, "", "a // b", "/* c */", 'q"\\', "é😀", "}],", "x\ny"]
SPACE = ["", "", " ", "\n", "\n  ", "\r\n\t", "  \n"]
COMMENTS = [" // a, ] }\n", '/* "b" */', "/* c\n, */ "]


def some_value(dice: random.Random, depth: int = 0) -> Any:
    size = dice.randrange(4)
    if depth == 0 or (depth < 3 and dice.random() < 0.3):
        return {key: some_value(dice, depth + 1) for key in dice.sample("abcde", size)}
    if depth < 3 and dice.random() < 0.4:
        return [some_value(dice, depth + 1) for _ in range(size)]
    return dice.choice(SCALARS)


def by_hand(dice: random.Random, value: Any, *, json5: bool) -> str:
    def gap() -> str:
        return dice.choice(SPACE + COMMENTS if json5 else SPACE)

    def label(key: str) -> str:
        return dice.choice([f'"{key}"', f"'{key}'", key][: 3 if json5 else 1]) + gap() + ":" + gap()

    if isinstance(value, dict):
        ends, items = "{}", [label(k) + by_hand(dice, v, json5=json5) for k, v in value.items()]
    elif isinstance(value, list):
        ends, items = "[]", [by_hand(dice, item, json5=json5) for item in value]
    else:
        return json.dumps(value, ensure_ascii=dice.random() < 0.5)
    trailing = "," if json5 and items and dice.random() < 0.4 else ""
    return ends[0] + ",".join(gap() + item + gap() for item in items) + trailing + gap() + ends[1]


def containers(value: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list):
        yield keys, value
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from containers(item, (*keys, key))


@pytest.mark.parametrize("json5", [False, True])
def test_an_edit_changes_one_value_and_an_addition_comes_out_byte_for_byte(json5: bool) -> None:
    for seed in range(600):
        dice = random.Random(seed)
        value, new = some_value(dice), some_value(dice, 1)
        text = by_hand(dice, value, json5=json5)
        assert parse(text) == value, seed
        keys, inner = dice.choice(list(containers(value)))
        old_keys = list(inner if isinstance(inner, dict) else range(len(inner)))
        if isinstance(inner, dict):
            added, key = put(text, (*keys, "new"), new), "new"
            inner[key] = new
        else:
            added, key = append(text, keys, new), len(inner)
            inner.append(new)
        assert parse(added, strict=not json5) == value, seed
        assert put(added, (*keys, key), new) == added, seed
        assert remove(added, (*keys, key)) == text, seed
        if old_keys:
            inner[old := dice.choice(old_keys)] = "other"
            changed = put(added, (*keys, old), "other")
            assert parse(changed, strict=not json5) == value, seed
            del inner[old]
            assert parse(remove(changed, (*keys, old)), strict=not json5) == value, seed


def test_a_new_value_follows_the_layout_and_leaves_a_comment_with_its_line() -> None:
    text = "{\r\n\tmodel: 'a' // mine\r\n}\r\n"
    added = put(text, ["mcp", "lessond"], 1)
    assert added == (
        '{\r\n\tmodel: \'a\', // mine\r\n\t"mcp": {\r\n\t\t"lessond": 1\r\n\t}\r\n}\r\n'
    )
    assert remove(added, ["mcp", "lessond"], prune=True) == text


def test_pruning_keeps_a_container_with_a_comment_in_it() -> None:
    assert remove('{"a": {/* why */"b": 1}}', ["a", "b"], prune=True) == '{"a": {/* why */}}'


def test_no_text_counts_as_an_empty_object() -> None:
    assert get("", ["a"]) is None
    assert remove("", ["a"]) == ""
    assert append("// soon", ["a"], 1) == '// soon\n{\n  "a": [\n    1\n  ]\n}\n'


def test_json5_values_are_read() -> None:
    assert parse("{$a: [0x1F, +.5, 2., 'it\\'s \\x41\\\n'],}") == {"$a": [31, 0.5, 2.0, "it's A"]}


def test_a_key_that_stands_twice_is_removed_both_times() -> None:
    assert remove('{"a": 1, "b": 2, "a": 3}', ["a"]) == '{"b": 2}'


@pytest.mark.parametrize("text", ["{", '{"a" 1}', "[1 2]", "{} {}", "{a: b}", "[,]", "[" * 999])
def test_a_broken_text_is_refused_with_its_place(text: str) -> None:
    with pytest.raises(InputError, match="line 1, column"):
        put(text, ["a"], 1)


def test_a_value_of_another_shape_is_not_overwritten() -> None:
    with pytest.raises(InputError, match="`hooks` should be an object"):
        append('{"hooks": "off"}', ["hooks", "Start"], 1)
