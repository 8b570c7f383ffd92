import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.errors import InputError
from lessond.skills.composite import score
from lessond.skills.frontmatter import read_frontmatter
from lessond.skills.skill import MAX_BYTES, load_skill
from tests.skills.samples import CHINESE, skill_of

FRAGMENTS = [
    "---\n",
    "name",
    "description",
    ": ",
    "\n",
    "  ",
    "- ",
    "[",
    "{",
    "&a ",
    "*a",
    '"',
    "|",
]
FRAGMENTS += [
    "```",
    "# ",
    "===",
    "<!--",
    "-->",
    "](",
    "scripts/a.py",
    "ignore ",
    "指令",
    "İ",
    "\ud800",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_skill_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / "SKILL.md").write_bytes(CHINESE.replace("\n", line_end).encode(encoding))
    assert load_skill(tmp_path).text == CHINESE


def test_an_unquoted_colon_is_read_and_reported():
    read = read_frontmatter("---\nname: a\ndescription: Use when: locks\n  pile up\n---\n")
    assert read.string("description") == "Use when: locks pile up"
    assert [(problem.line, problem.fatal) for problem in read.problems] == [(3, True)]


def test_extra_keys_are_reported_but_leave_it_valid():
    read = read_frontmatter("---\nname: no\nversion: 1\nallowed-tools: [a, b]\n---\n")
    assert read.valid
    assert read.string("name") == "no"
    assert [problem.line for problem in read.problems] == [3, 4]


def test_an_alias_bomb_is_refused():
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(InputError, match="alias bomb"):
        skill_of("\n".join(["---", "l0: &l0 [x]", *levels, "---"]))


def test_an_oversized_file_is_refused(tmp_path):
    (tmp_path / "SKILL.md").write_text("x" * (MAX_BYTES + 1))
    with pytest.raises(InputError, match="over the limit"):
        load_skill(tmp_path)


def test_a_link_out_of_the_folder_is_listed_but_not_read(tmp_path):
    (tmp_path / "private.md").write_text("private")
    (folder := tmp_path / "skill").mkdir()
    (folder / "SKILL.md").write_text(CHINESE)
    (folder / "notes.md").symlink_to(tmp_path / "private.md")
    assert load_skill(folder).files == {"notes.md": None}


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=30).map("".join))
def test_any_text_can_be_scored(text):
    for whole in (text, f"---\n{text}\n---\n{text}"):
        result = score(skill_of(whole))
        assert all(0 <= value <= 1 for value in (*result.scores.values(), result.composite))
        assert all(check.fix for check in result.failures())


@pytest.mark.parametrize(
    ("value", "valid"),
    [
        ("Post to #launches when asked.", False),
        ("Close issue # 3 when asked.", False),
        ("#launches posts", False),
        ("Post news\n  to #launches.", False),
        ('"Post to #launches." # quoted', True),
        (">\n  Post to #launches.", True),
        ("Write C# and F#.", True),
        ("Post news. # keep this short", True),
    ],
)
def test_a_hash_that_cuts_the_description_short_is_a_fault(value, valid):
    assert read_frontmatter(f"---\nname: a # b\ndescription: {value}\n---\n").valid is valid
