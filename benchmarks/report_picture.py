"""Lives two invented months through lessond, and takes the README's picture of the report.

python -m benchmarks.report_picture
"""

import tempfile
from pathlib import Path

from lessond.config.llm import Budget, Role
from lessond.report import page
from lessond.report.contents import gather
from lessond.store.model_calls import StoredLedger
from tests.report.browser import CHROMIUM, visit
from tests.skills.samples import CHINESE, ENGLISH
from tests.support.home import Home

PICTURE = Path(__file__).parent.parent / "docs/report.png"
WEEKS = 9

# What the user says in each week, as far as each list goes.
CORRECTIONS = (
    ["Always use pnpm, not npm.", "No, use pnpm, not npm.", "I told you to use pnpm, not npm."],
    ["提交信息一律用中文写。", "以后提交信息一律用中文写。"],
    ["Never push to main.", "", "I told you not to push to main.", "Don't push to main."],
    [
        *("Never add emoji to the changelog.", "Stop adding emoji to the changelog."),
        *("I told you not to add emoji to the changelog.", "", "No emoji in the changelog.", ""),
        *("Don't add emoji to the changelog.", "Stop adding emoji to the changelog."),
    ],
    [*[""] * 6, "Always use pytest, not unittest.", *["No, use pytest, not unittest."] * 2],
    [*[""] * 6, "Always store timestamps in UTC.", "I told you to store timestamps in UTC."],
    [*[""] * 7, "Never mock the database in tests."],
    [*[""] * 8, "Always use httpx, not requests."],
)
# What they ask for, and what the agent runs.
WORK = (
    ("Add a date picker.", "pnpm add picker"),
    ("Why is the build slow?", "pnpm build && git push origin main:perf"),
    ("Draft the changelog.", "pnpm changeset"),
    ("帮我看一下这次的提交信息。", "git log main"),
)
SKILLS = {"postgres-migrations": ENGLISH, "expense-review": CHINESE}


def sample_home(folder: Path) -> Home:
    home = Home(folder)
    home.wait(weeks=-WEEKS)
    for week in range(WEEKS):
        home.wait(weeks=1)
        for request, command in WORK:
            home.says(request, ran=command, days=2)
        for wordings in CORRECTIONS:
            for wording in filter(None, wordings[week : week + 1]):
                home.says(wording, days=3)
        _write_skills(home, ((week + 1) / WEEKS) ** 3)
        home.catch_up()
        for proposal in home.inbox():
            if proposal["kind"] == "rule" and week < WEEKS - 1:
                home.approve(proposal["id"])
    home.configure(llm={"base_url": "http://127.0.0.1:9/v1", "model": "never-called"})
    StoredLedger(home.app.store).reserve(Role.DETECT, Budget.DAILY, 18_400, 10**6, home.now())
    return home


def _write_skills(home: Home, share: float) -> None:
    for name, text in SKILLS.items():
        lines = text.splitlines(keepends=True)
        file = home.path / ".claude/skills" / name / "SKILL.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(lines[: 7 + round(share * (len(lines) - 7))]))


def main() -> None:
    if not CHROMIUM:
        raise SystemExit("Install Chromium, and put it on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        app = sample_home(Path(folder)).app
        size = ("--window-size=1100,1320", "--hide-scrollbars")
        visit(page.write(app, gather(app)), f"--screenshot={PICTURE}", *size)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
