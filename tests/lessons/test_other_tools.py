import pytest

from lessond.errors import InputError
from lessond.lessons.imports import import_journal
from lessond.lessons.policy import policy_file
from tests.support.home import PNPM

RULES = """# Learning Mechanics

## What Triggers Learning

| Trigger | Confidence | Action |
|---|---|---|
| "house rule: X" | High | Promote |

## Pattern Evolution

### Stages

1. Tentative: 1 correction
2. Emerging: 2 corrections
3. Pending: 4 corrections

## Anti-Patterns

### Never Learn

- Anything about salary
"""


def journal(home, count):
    return f"""# Corrections

## {home.now():%Y-%m-%d}

### 00:00 — Tools

- **Correction:** Use pnpm, not npm
- **Count:** {count}
"""


@pytest.fixture
def rules_file(home):
    file = home.path / "self-improving/learning.md"
    file.parent.mkdir()
    return file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_learning_rules_steer_detection_and_staging(home, rules_file, encoding):
    rules_file.write_text(RULES, encoding, newline="\r\n")
    for text in (*PNPM, "house rule: migrations get a reviewer", "From now on, round my salary."):
        home.says(text)
    home.catch_up()
    assert home.stages() == ["emerging", "pending"]
    assert "reviewer" in home.inbox()[0]["title"]


def test_saving_the_rules_restages_what_is_there(home, rules_file):
    home.keeps_saying()
    rules_file.write_text(RULES)
    home.catch_up()
    assert (home.stages(), home.inbox()) == (["emerging"], [])


def test_unreadable_rules_fall_back_to_the_defaults_with_a_warning(home, rules_file):
    rules_file.write_bytes(b"\x80\x81")
    home.keeps_saying()
    assert "default learning rules apply" in home.status()["warnings"][0]


def test_auto_create_writes_only_in_our_own_folder(home):
    home.configure(learning={"auto_create": True})
    home.keeps_saying()
    assert policy_file(home.app) == home.data / "learning.md"
    assert not (home.path / "self-improving").exists()


def test_importing_twice_changes_nothing_and_joins_what_the_logs_hold(home):
    file = home.path / "corrections.md"
    file.write_text(journal(home, 2))
    home.says(PNPM[0])
    home.catch_up()
    assert [import_journal(home.app, file).new_sightings for _ in range(2)] == [2, 0]
    assert [(p["stage"], p["sightings"]) for p in home.patterns()] == [("pending", 3)]


def test_only_a_confirmed_entry_outlives_its_age(home):
    file = home.path / "corrections.md"
    file.write_text(
        "## 2020-08-11\n- [09:10] Changed yarn → bun\n  Confirmed: yes\n"
        "- [09:20] Changed jest → vitest\n"
    )
    import_journal(home.app, file)
    home.catch_up()
    assert [(p["rule"], p["stage"]) for p in home.patterns() if p["stage"] != "archived"] == [
        ("Use bun instead of yarn", "pending")
    ]
    assert home.status()["inbox"] == 1


def test_a_watched_journal_is_read_again_when_its_count_goes_up(home):
    file = home.path / "corrections.md"
    home.configure(learning={"imports": [str(file)]})
    for count, stage in ((1, "tentative"), (3, "pending")):
        file.write_text(journal(home, count))
        home.catch_up()
        assert home.stages() == [stage]


def test_a_file_that_is_no_journal_is_named(home):
    file = home.path / "shopping.md"
    file.write_text("- milk\n")
    with pytest.raises(InputError, match=r"shopping\.md"):
        import_journal(home.app, file)
