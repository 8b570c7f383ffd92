import random
import tomllib

import pytest

from lessond.errors import InputError
from lessond.text.toml_edits import remove, update

OPENINGS = ["", "model='a'   # mine\n", "mcp = { a = { b = 1 } }\n", "mcp.a.b = 1\n"]
SECTIONS = [
    "\n# about tui\n[tui]\nx = [\n  [1],\n]\n",
    '[notes]\ntext = """\n[not.a.header]\n"""\n\n',
    "  [[list]]  # twice\n",
    "# a last word\n",
]


def test_a_table_goes_in_and_comes_out_and_nothing_else_changes() -> None:
    for seed in range(200):
        dice = random.Random(seed)
        opening = dice.choice(OPENINGS)
        text = opening + "".join(dice.sample(SECTIONS, dice.randrange(5)))
        text = text.replace("\n", dice.choice(["\n", "\r\n"]))
        wanted = tomllib.loads(text)
        wanted.setdefault("mcp", {})["ours"] = values = {"args": ["é"], "env": {"A": "b"}}
        added = update(text, "mcp", "ours", values)
        assert tomllib.loads(added) == wanted, seed
        assert update(added, "mcp", "ours", values) == added, seed
        back = remove(added, ["mcp", "ours"])
        assert tomllib.loads(back) == tomllib.loads(text), seed
        assert back == text or "{" in opening, seed


def test_the_comment_on_the_next_table_stays() -> None:
    text = "a = 1\n\n[mcp.ours]\nb = 2\n\n# why\n[tui]\n"
    assert remove(text, ["mcp", "ours"]) == "a = 1\n\n# why\n[tui]\n"


def test_an_update_keeps_the_keys_that_the_user_added() -> None:
    text = '[mcp.ours]\ncommand = "old"\nenabled = false  # for now\n'
    assert update(text, "mcp", "ours", {"command": "new"}) == text.replace("old", "new")


@pytest.mark.parametrize("text", ["a = ", "mcp = 3"])
def test_a_text_that_cannot_take_the_table_is_refused(text: str) -> None:
    with pytest.raises(InputError, match="Correct that"):
        update(text, "mcp", "ours", {})
