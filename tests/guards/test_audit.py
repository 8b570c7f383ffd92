import json
import shlex
import subprocess
from datetime import timedelta

import pytest

from lessond.guards.audit import study
from lessond.handlers.forgetting import forget_place
from lessond.report import digest, page
from lessond.report.contents import gather
from tests.support.fake_model import Failure, FakeModel
from tests.support.fake_reader import Reader
from tests.support.guards import rule, told
from tests.support.home import PNPM
from tests.support.repositories import commit_all, git, needs_git

NPM = "Use pnpm, not npm."


@pytest.fixture
def mine(home):
    (home.path / ".claude").mkdir(exist_ok=True)
    file = home.project / "CLAUDE.md"
    file.write_text(f"# Shop\n\n- {NPM}\n- Keep functions short.\n")
    return file


def audit(home):
    home.catch_up()
    return {row.rule.text: row.as_json() for row in study.audit(home.app, home.app.model)[0]}


def counts(row):
    return row["verdict"], row["repeats"], row["violations"]


def commit(home, days_ago):
    git(home.project, "init")
    git(home.project, "add", "--all")
    at = home.now() - timedelta(days=days_ago)
    git(home.project, "commit", "-m", "Work", f"--date={at.isoformat()}")


def test_the_first_audit_names_an_ignored_rule_and_its_next_command_guards_it(home, mine):
    home.says(PNPM[1], ran="cd web && npm install")
    home.says("Thanks.", ran="echo npm")
    home.says("Use npm this once.", conversation="asked")
    home.says("Good.", conversation="asked", ran="npm ci")
    files = {file: file.read_bytes() for file in home.project.rglob("*")}
    first, second = home.json("audit")
    assert (first["file"], first["line"], first["rule"]) == (str(mine), 3, NPM)
    assert (counts(first), counts(second)) == (("ignored", 1, 1), ("no-evidence", 0, 0))
    shown = home.run("audit").stdout
    assert "IGNORED  ~/code/shop/CLAUDE.md:3" in shown and "cd web && npm install" in shown
    assert "Nothing tells when" in shown and "Without a model" in shown
    assert "Keep functions short" not in shown
    opened = home.run("turns", "--actions", first["evidence"][0]["log"]).stdout
    assert all(each["text"] in opened for each in first["evidence"])

    guard = home.json(*first["next"].split()[1:])
    assert (guard["kind"], guard["backtest"]["hits"]) == ("guard", 2)
    home.approve(guard["id"])
    assert NPM in told(home, "npm install")
    assert not told(home, "npm install", cwd=home.add_project("other"))
    assert audit(home)[NPM]["next"] == f"lessond show {guard['id']}"
    assert {file: file.read_bytes() for file in home.project.rglob("*")} == files

    mine.write_text("- Keep functions short.\n")
    home.catch_up()
    assert not told(home, "npm install")
    mine.write_text(NPM)
    home.catch_up()
    assert NPM in told(home, "npm install")


def test_a_rule_that_came_up_and_was_kept_is_holding(home, mine):
    home.says("Thanks.", ran="pnpm install")
    home.says("Thanks.", ran="npm install", project=home.add_project("other"))
    assert counts(audit(home)[NPM]) == ("holding", 0, 0)


@needs_git
def test_only_what_happened_since_a_rule_was_committed_counts(home, mine):
    mine.write_text("Keep functions short.\n")
    commit(home, 30)
    mine.write_text(f"Keep functions short. {NPM}\n")
    commit(home, 10)
    mine.write_text(f"- Keep functions short.\n- {NPM}\n")  # a new layout makes no new rule
    commit(home, 1)
    home.says(PNPM[1], ran="npm install", days=20)
    home.says("Hello.", conversation="long", days=11)
    home.says("Thanks.", conversation="long", ran="npm ci", days=9)
    assert counts(audit(home)[NPM]) == ("no-evidence", 0, 0)
    home.says(PNPM[2], ran="npm test", days=5)
    assert counts(audit(home)[NPM]) == ("ignored", 1, 1)


@needs_git
def test_a_shallow_clone_does_not_date_its_rules(home, mine):
    commit(home, 30)
    commit_all(home.project)
    clone = home.path / "code/clone"
    subprocess.run(["git", "clone", "-q", "--depth=1", home.project.as_uri(), clone], check=True)
    home.says(PNPM[1], project=clone, days=5)
    found = audit(home)[NPM]
    assert (found["verdict"], found["since"]) == ("ignored", None)


@pytest.mark.parametrize("is_tracked", [pytest.param(True, marks=needs_git), False])
def test_a_rule_written_after_its_corrections_was_not_ignored(home, mine, is_tracked):
    mine.write_text("Keep functions short.\n")
    home.says(PNPM[1], ran="npm install", days=2)
    commit(home, 30) if is_tracked else home.catch_up()
    mine.write_text(f"Keep functions short.\n{NPM}\n")
    assert counts(audit(home)[NPM]) == ("no-evidence", 0, 0)


def test_a_hidden_file_and_text_past_a_cap_are_never_loaded(home, mine):
    (home.project / "AGENTS.md").write_text(
        f"Sign every commit.\n\n```\n{'x' * 40_000}\n```\n\nNever edit vendor/.\n"
    )
    home.says("Hello.")
    assert audit(home)["Sign every commit."]["why"] == "Claude Code does not load this file."
    (home.path / ".codex").mkdir()
    found = audit(home)
    assert found["Sign every commit."]["verdict"] == "no-evidence"
    assert found["Never edit vendor/."]["verdict"] == "never-loaded"
    assert "Codex loads only the first" in found["Never edit vendor/."]["why"]


@pytest.mark.parametrize(
    ("opening", "verdict"),
    [("globs: web/**", "no-evidence"), ("alwaysApply: true", "never-loaded")],
)
def test_a_file_that_is_loaded_on_demand_is_not_blamed(home, opening, verdict):
    (home.project / ".cursor/rules").mkdir(parents=True)
    (home.project / ".cursor/rules/web.mdc").write_text(f"---\n{opening}\n---\n{NPM}\n")
    home.says(PNPM[1], ran="npm install")
    assert audit(home)[NPM]["verdict"] == verdict


def test_a_repeat_to_an_agent_that_lacks_the_file_is_no_ignoring(home, mine):
    (home.path / ".codex").mkdir()
    mine.write_text("Keep functions short.\n")
    (home.project / "AGENTS.md").write_text(NPM)
    home.says(PNPM[1], ran="npm install")
    found = audit(home)[NPM]
    assert counts(found) == ("never-loaded", 0, 0)
    assert found["next"] == f"lessond add '{NPM}' --project {home.project}"
    home.json(*shlex.split(found["next"])[1:])
    assert NPM in home.project_rules.read_text()


def test_rules_conflict_or_repeat_only_where_one_agent_loads_both(home, mine):
    (home.path / ".codex").mkdir()
    mine.write_text(f"@notes/more.md\n\n- {NPM}\n- Indent with tabs.\n")
    (home.project / "notes").mkdir()
    (home.project / "notes/more.md").write_text("Always use pnpm instead of npm.\n")
    (home.project / "AGENTS.md").write_text(NPM)
    (home.path / ".claude/CLAUDE.md").write_text("Indent with spaces.\n")
    found = home.json("audit", "--project", home.project)
    assert [(r["verdict"], r["rule"]) for r in found if r["verdict"] != "no-evidence"] == [
        ("conflict", "Indent with spaces."),
        ("conflict", "Indent with tabs."),
        ("duplicate", "Always use pnpm instead of npm."),
    ]


def test_lists_tables_and_commands_are_read_with_the_words_around_them(home, mine):
    mine.write_text(
        "## Never\n\n- run `git stash`\n\n## Tools\n\n| Job | Use |\n|---|---|\n| Lint | ruff |\n\n"
        "Before a commit:\n\n```sh\nmake check\n```\n"
    )
    home.says("Thanks.", ran="git stash")
    assert {text: (row["line"], row["verdict"]) for text, row in audit(home).items()} == {
        "Never run `git stash`": (3, "ignored"),
        "Job: Lint; Use: ruff": (9, "no-evidence"),
        "Before a commit: `make check`": (13, "no-evidence"),
    }


def test_a_file_that_cannot_be_read_is_named(home, mine):
    mine.write_bytes(b"Be brief \xff.")
    assert f"A file was left out: {mine}" in home.run("audit", "--project", home.project).stdout


def test_a_rule_of_ours_is_judged_from_its_delivery_on(home):
    home.says("Thanks.", ran="npm ci", days=1)
    number = rule(home, NPM)
    home.says("Hello.", conversation="later")
    home.says("Thanks.", conversation="later", ran="npm install")
    found = audit(home)[NPM]
    assert (counts(found), found["next"]) == (("ignored", 0, 1), f"lessond guard {number}")
    assert NPM in home.project_rules.read_text().split("\n")[found["line"] - 1]


def test_the_report_and_the_digest_need_no_logs_and_forget_reaches_them(home, mine):
    log = home.says("Thanks.", conversation="bad", ran="npm install '<b>left-pad'")
    home.catch_up()
    log.unlink()
    assert "npm install &#39;&lt;b&gt;left-pad" in page.render(home.app, gather(home.app))
    text, _ = digest.compose(home.app, home.now() - timedelta(weeks=1))
    assert "1 rule in your files ignored" in text
    assert digest.compose(home.app, home.now()) is None
    forget_place(home.app, "conversation", "bad")
    assert b"left-pad" not in home.stored_bytes()


def test_the_weekly_audit_proposes_a_guard_once(home, mine):
    home.says("Thanks.", ran="npm install")
    home.catch_up()
    assert not home.inbox()
    home.wait(days=8)
    home.catch_up()
    (asked,) = home.inbox()
    assert asked["kind"] == "guard"
    home.reject(asked["id"])
    home.wait(days=8)
    home.catch_up()
    assert not home.inbox()


ASK, LINT = "Check with me before adding a dependency.", "Run the linter."
ORDER = {
    "checks": [{"kind": "command", "commands": ["git commit"], "arguments": ["--no-verify"]}],
    "stops": ["git commit --no-verify"],
    "allows": ["git commit"],
}


class Auditor(Reader):
    def __init__(self):
        lesson = {"rule": "Ask first about new packages.", "strength": "lasting"}
        super().__init__(lambda text, prompt: [lesson] * ("package" in text))
        self.fails = None

    def __call__(self, request):
        prompt = json.loads(request.prompt)
        if self.fails and request.system.startswith(self.fails):
            return Failure(401)
        if request.system.startswith("You audit"):
            ids = {text: n for part in prompt["rules"].values() for n, text in part.items()}
            same = {ids.get(ASK, "R99"): [*prompt["lessons"], "L99"]}
            return {"same": same, "checkable": {ids.get(LINT, ""): "Lint before a commit."}}
        if request.system.startswith("A person keeps"):
            return {n: self._sorted(item["person"]) for n, item in prompt["items"].items()}
        if request.system.startswith("You turn a person's rules"):
            return dict.fromkeys(prompt["rules"], ORDER)
        if request.system.startswith("A check was"):
            labels = {
                False: {"label": "broke"},
                True: {"label": "asked", "quote": "Skip the hooks"},
            }
            return {n: labels["Skip" in a["before"]] for n, a in prompt["actions"].items()}
        return super().__call__(request)

    def _sorted(self, text):
        label = {"Why": "corrected", "Ask": "restated"}.get(text[:3], "unrelated")
        return {"label": label, "quote": "made up" if "invented" in text else text}


@pytest.fixture
def fake(home):
    with FakeModel(Auditor()) as server:
        home.configure(llm={"base_url": server.url})
        yield server


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["Why a new package?", "That package is slow."], ("ignored", 1, 0)),
        (["Ask before any package."], ("no-evidence", 1, 0)),
        (["Ask before any package.", "Ask me about packages."], ("ignored", 2, 0)),
        (["Why this invented package?"], ("no-evidence", 0, 0)),
    ],
)
def test_a_model_matches_a_rule_to_lessons_that_were_read_before_it(home, fake, said, expected):
    for text in said:
        home.says(text)
    home.catch_up()
    (home.project / "CLAUDE.md").write_text(ASK)
    assert counts(audit(home)[ASK]) == expected


def test_a_models_check_counts_only_the_hits_that_it_has_read(home, mine, fake):
    mine.write_text(f"## Before a commit\n\n{LINT}\n")
    home.says("Thanks.", ran="git commit --no-verify")
    home.says("Skip the hooks.", conversation="asked")
    home.says("Thanks.", conversation="asked", ran="git commit --no-verify -m x")
    fake.script.fails = "A check was"
    assert counts(audit(home)[LINT]) == ("no-evidence", 0, 0)
    fake.script.fails = None
    found, calls = audit(home)[LINT], len(fake.requests)
    assert counts(found) == ("ignored", 0, 1)
    assert audit(home)[LINT] == found
    assert LINT in page.render(home.app, gather(home.app))
    assert len(fake.requests) == calls
    assert home.json("guard", found["pattern"])["text"] == "Lint before a commit."


def test_a_failing_model_leaves_the_offline_audit_and_says_so(home, mine, fake):
    fake.script.fails = "You audit"
    home.says("Thanks.", ran="npm install")
    done = home.run("audit", "--json")
    assert counts(json.loads(done.stdout)[0]) == ("ignored", 0, 1)
    assert "The model could not compare the rules" in done.stderr
