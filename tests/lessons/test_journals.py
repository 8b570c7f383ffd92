from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.errors import InputError
from lessond.lessons.imports import parse_journal
from lessond.lessons.imports.entries import Format
from lessond.lessons.lesson import LessonType
from lessond.scopes import Scope

CORRECTIONS = """# Corrections

<!-- ## 2026-01-01
- [08:00] An example in a comment -->
```markdown
## 2026-01-01
- [08:00] An example in a fence
```

## 2026-03-04

### 14:05 — Project: shop
- **Correction:** "Keep `**kwargs` out of __init__.py"
- **Count**: 4 → **PROMOTED**

### 15:00 — 沟通
- **纠正：** 先给结论，
  再给理由

## 2026-03-05
- [09:10] Changed moment → date-fns
  Type: technical
  Confirmed: pending (2/3)
- [09:10] Sign commits
  **Confirmed:** no
"""


def learning(category="correction", summary="Use uv, not pip", status="pending", extra=""):
    return f"""## [LRN-20260304-001] {category}

**Logged**: 2026-03-04T10:00:00+08:00
**Status**: {status}

### Summary
{summary}

{extra}
---
"""


def only(text):
    journal = parse_journal(text)
    assert journal.skipped == ()
    (entry,) = journal.entries
    return entry


def ids(text):
    return {entry.id for entry in parse_journal(text).entries}


def test_both_forms_of_correction_are_read_and_examples_are_not():
    journal = parse_journal(CORRECTIONS)
    assert (journal.format, journal.skipped) == (Format.CORRECTIONS, ())
    assert [(e.lesson.rule, e.count, e.confirmed, e.declined) for e in journal.entries] == [
        ("Keep `**kwargs` out of __init__.py", 4, True, False),
        ("先给结论， 再给理由", 1, False, False),
        ("Use date-fns instead of moment", 2, False, False),
        ("Sign commits", 1, False, True),
    ]
    first, _, third, _ = journal.entries
    assert first.at == datetime(2026, 3, 4, 14, 5).astimezone()
    assert (first.lesson.scope, third.lesson.type) == (Scope.PROJECT, LessonType.TECHNICAL)


@pytest.mark.parametrize(
    ("wording", "rule"),
    [
        ("Changed indents from tabs -> spaces.", "Use spaces instead of tabs for indents"),
        ("Build fails → clear the cache", "Build fails → clear the cache"),
    ],
)
def test_only_a_change_becomes_an_order(wording, rule):
    assert only(f"## 2026-03-04\n- [09:00] {wording}").lesson.rule == rule


def test_ids_survive_edits_reordering_and_line_ends():
    head, first, second = CORRECTIONS.split("\n## 2026-03")
    edited = "\n## 2026-03".join([head, second, first])
    edited = edited.replace("pending (2/3)", "yes").replace("4 →", "9 →").replace("\n", "\r\n")
    assert len(ids(CORRECTIONS)) == 4
    assert ids(edited) == ids(CORRECTIONS)
    assert ids(learning(status="resolved", extra="- Recurrence-Count: 3")) == ids(learning())


def test_learnings_that_share_a_label_are_distinct_and_copies_are_not():
    assert len(ids(learning() + learning(summary="Use ruff"))) == 2
    assert only(learning() + learning(status="promoted")).confirmed


def test_a_learning_carries_its_history():
    metadata = "- Recurrence-Count: 99999\n- First-Seen: 2026-03-04\n- Last-Seen: 2026-04-01"
    entry = only(learning(status="wont_fix", extra=f"### Metadata\n{metadata}"))
    assert entry.at == datetime(2026, 3, 4, 2, tzinfo=UTC)
    assert entry.last_seen == datetime(2026, 4, 1).astimezone()
    assert (entry.count, entry.declined) == (100, True)
    assert entry.lesson.rule == "Use uv, not pip"


def test_a_summary_that_only_tells_what_happened_gains_its_action():
    text = learning(summary="The lock file drifted.", extra="### Suggested Action\nRun uv lock.")
    assert only(text).lesson.rule == "The lock file drifted. Run uv lock."


@pytest.mark.parametrize(
    ("category", "source", "from_user"),
    [
        ("correction", "conversation", True),
        ("correction", "error", False),
        ("insight", "conversation", False),
        ("knowledge_gap", "", False),
        ("best_practice", "user_feedback", True),
    ],
)
def test_the_agents_own_notes_are_marked(category, source, from_user):
    entry = only(learning(category, extra=f"### Metadata\n- Source: {source}"))
    assert entry.from_user is from_user


def test_a_self_reflection_is_not_the_users():
    assert not only("## 2026-03-04\n### 09:00 — Self-reflection\n- Correction: Be brief").from_user


@pytest.mark.parametrize(
    "day",
    ["2026/3/14", "2026年3月14日", "March 14th, 2026", "14 Mar 2026", "14.03.2026", "3/14/2026"],
)
def test_unambiguous_dates_are_read(day):
    entry = only(f"## {day}\n- [2:30 PM] Sign commits")
    assert entry.at == datetime(2026, 3, 14, 14, 30).astimezone()


@pytest.mark.parametrize(
    ("day", "item", "cause"),
    [
        ("03/04/2026", "[09:00] Sign commits", "day or month first"),
        ("2026-02-30", "[09:00] Sign commits", "not a date"),
        ("0001-01-01", "[09:00] Sign commits", "not a plausible date"),
        ("Yesterday", "[09:00] Sign commits", "no date"),
        ("2026-03-04", "[25:00] Sign commits", "not a time"),
        ("2026-03-04", "Sign commits", "neither"),
    ],
)
def test_a_bad_entry_is_skipped_with_its_line_and_cause(day, item, cause):
    journal = parse_journal(f"## 2026-03-01\n- [08:00] Use tabs\n## {day}\n- {item}")
    assert [entry.text for entry in journal.entries] == ["Use tabs"]
    (skipped,) = journal.skipped
    assert skipped.startswith("line 4: ")
    assert cause in skipped


def test_entries_kept_in_a_table_are_reported_and_not_lost():
    journal = parse_journal("# Corrections\n| Date | Text |\n|-|-|\n| 2026-03-04 | Use tabs |")
    assert [skipped[:7] for skipped in journal.skipped] == ["line 4:"]


@pytest.mark.parametrize(
    ("text", "format"),
    [
        (CORRECTIONS.partition("## 2026-03-04")[0], Format.CORRECTIONS),
        ("# Corrections\n## YYYY-MM-DD\n### HH:MM\n- Correction: text", Format.CORRECTIONS),
        (f"# Learnings\n```\n{learning()}```", Format.LEARNINGS),
        ("# Learnings\n## [LRN-YYYYMMDD-XXX] category\n### Summary\nText", Format.LEARNINGS),
    ],
)
def test_an_untouched_template_is_an_empty_journal(text, format):
    journal = parse_journal(text)
    assert (journal.format, journal.entries, journal.skipped) == (format, (), ())


@pytest.mark.parametrize("text", ["", "# Learning rules", "# Changelog\n## 2026-03-04\n- Fix"])
def test_any_other_file_is_refused_with_what_was_expected(text):
    with pytest.raises(InputError, match=r"corrections\.md.*LEARNINGS\.md"):
        parse_journal(text)


PIECES = [
    *("\n## 2026-03-04", "\n### 09:00 ", "\n- [09:00] ", "\n- Correction: ", "\n  Count: ", "\n  "),
    *("\n## [LRN-20260304-1] ", "\n### Summary\n", "\nLogged: ", "\nLast-Seen: ", "2026-03-09"),
    *("T23:59+99", "Changed ", " → ", "word " * 70, "字" * 400, "0", "```", "<!--", "**", "\n"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=50).map("".join))
def test_whatever_is_read_is_well_formed(body):
    journal = parse_journal(f"# Corrections\n## 2026-03-01\n{body}")
    assert len({entry.id for entry in journal.entries}) == len(journal.entries)
    assert all(skipped.startswith("line ") for skipped in journal.skipped)
    for entry in journal.entries:
        assert entry.at.tzinfo
        assert entry.at <= entry.last_seen
        assert 1 <= entry.count <= 100
        assert len(entry.lesson.rule) <= 300
        assert len(entry.lesson.rule.splitlines()) == 1
