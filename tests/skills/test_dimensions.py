import os

import pytest

from lessond.skills.composite import ScoringOptions, score
from lessond.skills.dimensions.triggers import InstalledSkills
from lessond.skills.improve.repairs import with_entry
from lessond.skills.scores import Direction, regression, trend
from lessond.skills.skill import load_skill
from tests.skills.samples import CHINESE, ENGLISH, failed, fake_key, skill_of

SCRIPT = {"scripts/lag.py": "print(lag())\n"}


def scored(dimension, text=ENGLISH, files=None, **options):
    return score(skill_of(text, files), ScoringOptions(**options)).scores[dimension]


def test_each_part_adds_a_tenth_to_coverage():
    rest = {"references/a.md": "Locks.", "tests/test_a.py": "assert lag()", "README.md": "Locks."}
    assert [scored("coverage", files=files) for files in ({}, SCRIPT, SCRIPT | rest)] == [
        0.6,
        0.7,
        1,
    ]


@pytest.mark.parametrize(("lines", "expected"), [(200, 1), (700, 0.65), (1200, 0.3), (5000, 0.3)])
def test_efficiency_falls_with_length(lines, expected):
    assert scored("efficiency", "line\n" * lines) == expected
    assert scored("efficiency", "x" * 200 * lines) == expected


def test_completeness_names_dead_links_and_forgotten_files():
    files = {"references/a.md": "See b.md.", "references/b.md": "Locks.", **SCRIPT}
    result = score(skill_of(f"{ENGLISH}Read [a](references/a.md) and [c](c.md).\n", files))
    assert [check.evidence for check in result.failures("completeness")] == [
        "c.md does not exist.",
        "Nothing refers to scripts/lag.py.",
    ]


@pytest.mark.parametrize(
    ("mention", "counts"),
    [
        *((form, True) for form in ("`./forms`", "the forms folder", "`forms`", "[these](forms)")),
        *((form, True) for form in ("forms/", "forms/*.txt", "forms/long/<a>.txt", "forms 目录")),
        *((form, False) for form in ("the forms", "forms/other.txt", "the platforms folder")),
    ],
)
def test_naming_a_folder_refers_to_its_files(mention, counts):
    result = score(skill_of(f"{ENGLISH}Pick from {mention}.\n", {"forms/long/a.txt": "A"}))
    assert ("shipped" not in failed(result, "completeness")) is counts


@pytest.mark.parametrize(
    ("place", "prefix"),
    [("skills", "${CLAUDE_PLUGIN_ROOT}/"), (".claude/skills", ""), (".agents/skills/db", "./")],
)
def test_a_script_may_belong_to_the_plugin_or_the_project(tmp_path, place, prefix):
    (folder := tmp_path / place / "pg").mkdir(parents=True)
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/lag.sh").touch()
    runs = f"Run `{prefix}scripts/lag.sh`, `{prefix}scripts/gone.sh` and `${{APP}}/scripts/a.sh`."
    (folder / "SKILL.md").write_text(ENGLISH + runs)
    found = score(load_skill(folder)).failures("completeness")
    assert [check.evidence for check in found] == ["scripts/gone.sh does not exist."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Open /Users/mira/notes.", ["home_paths"]),
        (r"Open C:\Users\mira\notes.", ["home_paths"]),
        ("See https://wiki.acme.corp/x.", ["internal_urls"]),
        ("See http://10.2.0.7:8080/.", ["internal_urls"]),
        ("用于NIGHTJAR项目", ["private_terms"]),
        ("/home/user/a, https://example.com/home/mira, http://localhost:80, nightjars", []),
    ],
)
def test_leaks(text, expected):
    result = score(skill_of(ENGLISH + text), ScoringOptions(private_terms=["Nightjar"]))
    assert failed(result, "leakage") == expected


def test_a_twin_is_a_rival_but_a_second_installation_is_not():
    def overlaps(other):
        options = ScoringOptions(InstalledSkills([other, skill_of(CHINESE, folder="expenses")]))
        return "overlap" in failed(score(skill_of(ENGLISH), options), "trigger_quality")

    assert overlaps(skill_of(ENGLISH.replace("postgres-migrations", "pg"), folder="pg"))
    assert not overlaps(skill_of(ENGLISH, folder="elsewhere"))


@pytest.mark.parametrize(
    ("description", "says_when"),
    [
        ("Write a kind letter. Use when a neighbour has lost their job.", True),
        ("Review code. Use when the user asks for a review.", True),
        ("Plan meals. Best when the fridge is nearly empty.", True),
        ("写请假条。当用户要请假时使用。", True),
        ("整理发票。当用户说“帮我贴票”时使用。", True),
        ("Migrate schemas. Use when the user needs help with a task.", False),
        ("迁移数据库。当用户需要帮助时使用。", False),
        ("Migrate schemas. Use for pdf, excel, kafka, react, swift, jira or figma.", False),
    ],
)
def test_an_occasion_need_not_be_in_the_words_of_the_body(description, says_when):
    result = score(skill_of(with_entry(skill_of(ENGLISH), "description", description)))
    assert ("triggers" not in failed(result, "trigger_quality")) is says_when
    assert ("symptom_driven" not in failed(result, "accuracy")) is says_when


def test_reliability_without_running_anything():
    tests = {"tests/test_a.py": "def test_a(): assert False"}
    assert [scored("reliability", files=f) for f in ({}, SCRIPT, SCRIPT | tests)] == [1, 0.3, None]


def test_tests_run_in_a_copy_without_our_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("OUR_SECRET", "1")
    (tmp_path / "SKILL.md").write_text(ENGLISH)
    (tmp_path / "test_a.py").write_text(
        "import os\ndef test_a():\n    open('litter', 'w')\n"
        "    assert 'OUR_SECRET' not in os.environ\n"
        f"    assert os.environ['HOME'] != {os.environ['HOME']!r}"
    )
    assert score(load_skill(tmp_path), ScoringOptions(run_tests=True)).scores["reliability"] == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["SKILL.md", "test_a.py"]


@pytest.mark.parametrize(("body", "timeout"), [("assert 0", 60), ("time.sleep(600)", 0.3)])
def test_tests_that_fail_or_hang_score_half(body, timeout):
    files = {"tests/test_a.py": f"import time\ndef test_a(): {body}"}
    assert scored("reliability", files=files, run_tests=True, test_timeout=timeout) == 0.5


@pytest.mark.parametrize(
    ("composites", "direction", "plateaued"),
    [
        ([0.7], Direction.UNKNOWN, False),
        ([0.6, 0.7, 0.8], Direction.IMPROVING, False),
        ([0.6, 0.8, 0.81, 0.8], Direction.IMPROVING, True),
        ([0.8, 0.8, 0.7], Direction.DECLINING, False),
        ([0.8, 0.8, 0.8], Direction.STABLE, True),
    ],
)
def test_trend(composites, direction, plateaued):
    assert (trend(composites).direction, trend(composites).plateaued) == (direction, plateaued)


def test_only_a_real_drop_or_a_new_finding_is_reported():
    def between(before, after):
        return regression(score(skill_of(before)), score(skill_of(after)))

    key = f"{fake_key()}\n"
    assert between(ENGLISH, f"{ENGLISH}Thanks.\n") is None
    assert between(ENGLISH + key, f"{ENGLISH}\n\n{key}") is None
    assert between(ENGLISH, ENGLISH[:200]).composite_drop > 0.05
    assert len(between(ENGLISH + key, ENGLISH + key * 2).new_security_findings) == 1
