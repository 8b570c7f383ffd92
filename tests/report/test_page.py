import re
import stat
from pathlib import Path

import pytest

from benchmarks.report_picture import sample_home
from lessond.app.inbox import unified_diff
from lessond.app.problems import report
from lessond.lessons import patterns
from lessond.report.page import DiffLine, read_diff
from lessond.skills import score_history
from lessond.skills.scores import Dimension
from tests.report.reading import read, text_of, written
from tests.report.runs import record_run

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    return sample_home(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="module")
def markup(lived):
    return written(lived).read_text()


def score(home, path, composite, mode="mock"):
    values = dict.fromkeys(Dimension, composite) | {Dimension.RELIABILITY: None}
    home.wait(minutes=1)
    scored = score_history.Scored(
        str(path), path.parent.name, home.now(), None, mode, composite, values, [], None
    )
    with home.app.store.write() as tx:
        score_history.add(tx, scored)


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        ("rules", "Always use pnpm, not npm. ✓ No repeat detected Before 3 in 12 Since 0 in 18"),
        ("patterns", "2 Tentative Noticed75% have moved on 1 Emerging"),
        ("skills", "expense-review Improving"),
        ("skills", "Knowledge density"),
        ("inbox", "No, use pytest, not unittest. to claude-code"),
        ("spend", "Today 18,400 of 300,000 detect 18,400"),
    ],
)
def test_each_section_tells_its_part(markup, section, expected):
    assert expected in text_of(markup, section)


def test_the_page_needs_nothing_but_itself(markup):
    assert "default-src 'none'" in markup
    assert not re.search(r"<script|<link|<img|\bsrc=|url\(|@import|href=\"[^#]", markup)


def test_chinese_is_marked_as_such_and_the_home_folder_is_not_spelled_out(lived, markup):
    assert '<bdi lang="zh">提交信息一律用中文写。</bdi>' in markup
    assert str(lived.path) not in markup


def test_an_empty_page_says_how_to_fill_it(home):
    for section, hint in {"rules": "demo", "skills": "score", "evolution": "evolve"}.items():
        assert f"lessond {hint}" in read(home, section)
    assert "Warnings" not in read(home)


def test_a_secret_that_reached_the_store_does_not_reach_the_page(home):
    home.approve(home.keeps_saying())
    with home.app.store.write() as tx:
        patterns.update(tx, 1, rule=f"Use `{SECRET}` \u202e")
    score(home, home.add_skill(SECRET), 0.5)
    report(home.app, "model", f"The key {SECRET} was refused.")
    assert SECRET not in written(home).read_text()
    assert "was refused" in read(home, "warnings")
    assert "] \\u202e" in read(home, "rules")


def test_a_trend_compares_like_with_like_and_deleted_skills_are_left_out(home):
    kept, deleted = home.add_skill("deploy"), home.add_skill("gone")
    score(home, deleted, 0.5)
    for composite, mode in ((0.4, "llm"), (0.9, "mock"), (0.6, "llm")):
        score(home, kept, composite, mode)
    deleted.unlink()
    skills = read(home, "skills")
    assert "deploy Improving +0.20 0.60" in skills
    assert "Reliability not measured" in skills
    assert "gone" not in skills


def test_a_run_shows_its_verdict_scores_diff_and_what_became_of_it(home):
    proposal = home.keeps_saying()
    home.reject(proposal)
    diff = unified_diff(home.path / "SKILL.md", "Steps\nShip <it>.\n", "Steps\nTest, then ship.\n")
    record_run(home, diff=diff, proposal=proposal)
    markup = written(home).read_text()
    runs = text_of(markup, "evolution")
    assert "deploy ✓ Improved" in runs
    assert "Held-out score 61.0 → 78.5 of 100, p = 0.004." in runs
    assert f"Proposal {proposal} is rejected. ~/SKILL.md" in runs
    assert "<del>Ship &lt;it&gt;.</del>\n<ins>Test, then ship.</ins>" in markup


def test_a_run_that_never_reached_the_gate_shows_no_score(home):
    record_run(home, verdict="failed", reason="The model timed out.", p_value=None)
    runs = read(home, "evolution")
    assert "Failed" in runs
    assert "The model timed out." in runs
    assert "61" not in runs


def test_a_large_home_makes_a_light_page_that_leaves_nothing_out(home):
    with home.app.store.write() as tx:
        for number in range(500):
            patterns.update(tx, patterns.add(tx, f"Never use tool {number}."), stage="tentative")
    for number in range(300):
        score(home, home.add_skill(f"skill-{number}"), number / 300)
    markup = written(home).read_text()
    assert len(markup) < 700_000
    assert (markup.count("Never use tool"), markup.count("Trigger quality")) == (500, 300)
    assert "495 more patterns" in markup
    assert "292 more skills" in markup


def test_a_removed_line_of_dashes_is_not_taken_for_a_file_name():
    found = read_diff("--- a.md\n+++ a.md\n@@ -3,2 +4,2 @@\n--- old\n+++ new\n same\n")
    assert found.lines == [
        DiffLine("file", "a.md"),
        DiffLine("place", "from line 4"),
        DiffLine("removed", "-- old"),
        DiffLine("added", "++ new"),
        DiffLine("same", "same"),
    ]


def test_a_long_diff_says_how_much_is_left_out():
    found = read_diff("+line\n" * 250)
    assert (len(found.lines), found.left_out) == (200, 50)


def test_the_command_replaces_a_file_with_one_that_only_its_owner_reads(home):
    (home.path / "my report.html").write_text("old")
    done = home.json("report", "--output", "my report.html")
    file = Path(done["path"])
    assert file == home.path / "my report.html"
    assert done["headline"].startswith("Nothing has been read yet.")
    assert "Nothing has been read yet." in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("output", "status", "cause"), [("code", 2, "not a regular file"), ("no/a.html", 1, "No such")]
)
def test_an_output_that_cannot_be_written_is_explained(home, output, status, cause):
    done = home.run("report", "--output", output)
    assert done.returncode == status
    assert cause in done.stderr
