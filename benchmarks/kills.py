"""The daemon, killed again and again while it reads, learns, asks and writes.

    python -m benchmarks.kills [KILLS [SEED]]

Two kills in three come just before a seeded commit, rename or deletion, and the others after a
seeded delay. Exits 1 if a turn, a sighting, a decision or a line is lost or doubled, or a card is
lost. A card can come twice, since Telegram gives no way to learn whether it took a message.
"""

import random
import string
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.soak import ORDER, model_script
from lessond.delivery import deliveries
from lessond.delivery.block import rules_in, without_block
from lessond.handlers import reports
from tests.support.fake_model import FakeModel
from tests.support.fake_telegram import FakeTelegram
from tests.support.home import Home, eventually
from tests.support.kills import Killer

OWN_TEXT = "# Mine\n\nRun the tests first.\n"
STEPS = (1, 26, 4)  # the least, the most and the likeliest: most starts have little to do
LONGEST_DELAY_SECONDS = 0.6
PATIENCE_SECONDS = 1.5  # for a daemon that has run out of work before its step


class User:
    """Says things while the daemon is down, and answers each card that has come."""

    def __init__(self, home: Home, telegram: FakeTelegram, chance: random.Random) -> None:
        self.home, self.telegram, self.chance = home, telegram, chance
        self.turns = 0
        self.ordered: Counter[str] = Counter()
        self.answers: dict[str, str] = {}
        self.own_file = home.project / "AGENTS.md"
        self.own_file.write_text(OWN_TEXT)
        # Without it, Claude Code would load AGENTS.md and need no file of its own.
        (home.project / "CLAUDE.md").write_text("# Mine\n")
        for folder in (home.path / ".codex", home.project / ".git"):
            folder.mkdir()

    def talk(self) -> None:
        for _ in range(self.chance.randrange(4)):
            self.turns += 1
            self.home.says(f"Look at ticket {self.turns}.", conversation=f"t{self.turns // 25}")
        if self.chance.random() < 0.3:
            tool = "".join(self.chance.choices(string.ascii_lowercase, k=10))
            for _ in range(self.chance.randint(1, 3)):
                self.turns += 1
                self.ordered[tool] += 1
                self.home.says(f"{ORDER}{tool}.")

    def answer(self) -> None:
        for tool in (tool for tool in self.ordered if tool not in self.answers):
            if card := next((card for card in self.telegram.cards if tool in card.text), None):
                self.answers[tool] = self.chance.choice(["Only here", "Only here", "No"])
                self.telegram.tap(card, card.buttons[self.answers[tool]])

    def is_done(self) -> bool:
        self.answer()
        status = self.home.status()
        waiting = status["model"]["waiting_turns"] + status["telegram"]["unsent"]
        with self.home.app.store.read() as tx:
            unwritten = deliveries.unfinished(tx)
        return not (waiting or status["inbox"] or unwritten or self.telegram.unfetched)

    def has_own_text(self) -> bool:
        return without_block(self.own_file.read_text()) == OWN_TEXT

    def verdicts(self) -> dict[str, bool]:
        home = self.home
        patterns = [reports.describe_pattern(home.app, found["id"]) for found in home.patterns()]
        decisions = [t for p in patterns for t in p["transitions"] if "proposal" in t["cause"]]
        approved = sorted(rule(tool) for tool, answer in self.answers.items() if answer != "No")
        return {
            "every turn, once": home.status()["turns"] == self.turns,
            "every sighting, once": sorted((p["rule"], p["sightings"]) for p in home.patterns())
            == sorted((rule(tool), count) for tool, count in self.ordered.items()),
            "every lesson got a card": self.answers.keys() == self.ordered.keys(),
            "every decision, once": len(decisions) == len(self.answers),
            "every approval stands": approved
            == sorted(p["rule"] for p in patterns if p["stage"] == "confirmed"),
            "every approved rule is in each file, once": all(
                [text.count(line) for line in approved] == [1] * len(rules_in(text))
                for text in (self.own_file.read_text(), home.project_rules.read_text())
            ),
            "no draft is left": not list(home.path.rglob("*lessond-tmp*")),
            "no malformed Telegram request": not self.telegram.refusals,
        }


def rule(tool: str) -> str:
    return f"Never use {tool}."


def kill_often(user: User, kills: int, chance: random.Random) -> Counter[str]:
    """Returns how many kills there were of each kind. Those of an idle daemon are extra."""
    kinds: Counter[str] = Counter()
    with Killer() as killer:
        while kinds["at a step"] + kinds["after a delay"] < kills:
            user.talk()
            user.answer()
            step, seconds = int(chance.triangular(*STEPS)), PATIENCE_SECONDS
            if chance.random() < 1 / 3:
                step, seconds = 0, chance.uniform(0.01, LONGEST_DELAY_SECONDS)
            started = time.monotonic()
            assert killer.run(user.home, ["run"], step, seconds=seconds), "it ended by itself"
            assert user.has_own_text(), "the user's own text was damaged"
            is_late = time.monotonic() - started >= seconds
            kinds[
                "after a delay" if not step else "more when idle" if is_late else "at a step"
            ] += 1
    return kinds


def main(kills: int = 1000, seed: int = 1) -> None:
    telegram = FakeTelegram()
    with tempfile.TemporaryDirectory() as folder, FakeModel(model_script) as model:
        home = Home(Path(folder))
        home.configure(
            telegram={**telegram.settings, "daily_cards": 1000},
            llm={"base_url": model.url, "daily_tokens": 10**9},
            delivery={"token_budget": 10**6},
        )
        user, started = User(home, telegram, random.Random(f"user {seed}")), time.monotonic()
        kinds = kill_often(user, kills, random.Random(seed))
        spent, answered = time.monotonic() - started, len(user.answers)
        with home.daemon():
            eventually(user.is_done, seconds=600)
        verdicts = user.verdicts()
    print(
        f"{kills:,} kills ({', '.join(f'{n} {kind}' for kind, n in sorted(kinds.items()))}), "
        f"{spent / kills:.2f} s each\n{user.turns:,} turns; {len(user.ordered)} lessons, "
        f"{answered} of them answered between kills; "
        f"{len(telegram.cards) - len(user.answers)} cards came twice"
    )
    for promise, kept in verdicts.items():
        print(f"{'ok' if kept else 'FAILED':7}{promise}")
    sys.exit(not all(verdicts.values()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
