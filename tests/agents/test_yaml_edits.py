import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lessond.agents.hermes.yaml_edits import extend, get, remove
from lessond.errors import InputError

KEYS = ("plugins", "enabled")
values = st.recursive(
    st.none() | st.integers() | st.text("a é😀:#\n,", max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=5,
)


@given(values, values, st.sampled_from([None, True, False]), st.sampled_from([2, 4]), st.booleans())
def test_what_is_added_in_any_layout_is_taken_out_exactly(before, entry, flow, indent, is_crlf):
    config = {"a": before, "plugins": {"enabled": ["mine"]}, "servers": {"mine": before}}
    text = yaml.safe_dump(config, default_flow_style=flow, indent=indent, allow_unicode=True)
    text = f"# top\n{text}# end\n".replace("\n", "\r\n" if is_crlf else "\n")
    if "&id" in text:
        return
    entry = {"command": entry, "args": ["mcp"]}
    added = extend(extend(text, KEYS, ["ours"]), ["servers"], {"ours": entry})
    assert get(added, KEYS) == ["ours", "mine"]
    assert get(added, ["servers"]) == {"mine": before, "ours": entry}
    assert remove(remove(added, (*KEYS, "ours")), ("servers", "ours")) == text


@pytest.mark.parametrize(
    "plugins",
    ["", "plugins:", "plugins: ~ ", "plugins: {}", "plugins:\n  enabled: []", "plugins:\n  x: 1"],
)
@pytest.mark.parametrize("rest", ["", "\n# kept\nmodel: m  # too"])
def test_a_missing_or_empty_list_is_made_and_comments_stay(plugins, rest):
    added = extend(plugins + rest, KEYS, ["ours"])
    assert get(added, KEYS) == ["ours"] and rest in added
    removed = remove(added, (*KEYS, "ours"))
    assert not get(removed, KEYS) and rest.strip() in removed


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("a: 1\nb: [\n", "not valid YAML at line 3"),
        ("- a\n", "The whole file should be a mapping"),
        ("plugins: {enabled: all}", "`plugins.enabled` should be a list"),
        ("tools: &t [a]\nplugins: {enabled: *t}", "without anchors"),
    ],
)
def test_what_cannot_be_edited_safely_is_refused(text, problem):
    with pytest.raises(InputError, match=problem):
        extend(text, KEYS, ["ours"])
