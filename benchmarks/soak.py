"""Everything at once, for a while: appends, commands, MCP calls, kills and outages.

    python -m benchmarks.soak [MINUTES]

The first 40% has the kills. The rest is one process, whose memory is watched once it is warm.
Exits 1 if a turn or a decision is lost or doubled, memory grows with the turns, or a secret turns
up anywhere.
"""

import asyncio
import json
import random
import string
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp import Client, StdioServerParameters

from benchmarks import growth
from lessond.delivery.block import rules_in
from lessond.handlers import reports
from tests.support.fake_model import FakeModel, Request
from tests.support.fake_reader import Reader
from tests.support.fake_telegram import TOKEN, FakeTelegram, RefusedError
from tests.support.home import Home, eventually

SECRET = "sk-ant-" + "api03-" + "Pl4nt3dK3y" * 5
ORDER = "From now on, never use "


def model_script(request: Request) -> object:
    def notice(text: str, prompt: object) -> list[dict[str, str]]:
        rule = f"Never use {text.removeprefix(ORDER)}"
        return [{"rule": rule, "strength": "firm"}] if text.startswith(ORDER) else []

    return Reader(notice)(request)


class Soak:
    def __init__(
        self, home: Home, model: FakeModel, telegram: FakeTelegram, seconds: float
    ) -> None:
        self.home, self.model, self.telegram = home, model, telegram
        self.chance = random.Random(1)
        self.calm_from = time.monotonic() + 0.4 * seconds
        self.ends = time.monotonic() + seconds
        self.over = threading.Event()
        self.daemon = home.start("run")
        self.turns = self.kills = self.outages = self.commands = 0
        self.ordered: list[str] = []
        self.decided: dict[int, str] = {}
        self.saved: list[str] = []
        self.samples: list[growth.Sample] = []

    def run(self) -> None:
        steps = {self.append: 0.05, self.decide: 2, self.disturb: 12, self.break_a_service: 15}
        steps[self.weigh] = 1
        with ThreadPoolExecutor(len(steps) + 1) as pool:
            running = [pool.submit(self.repeat, *step) for step in steps.items()]
            running.append(pool.submit(asyncio.run, self.use_mcp()))
            self.over.wait(self.ends - time.monotonic())
            self.over.set()
            for future in running:
                future.result()

    def repeat(self, step: Callable[[], None], pause: float) -> None:
        while not self.over.wait(self.chance.uniform(0, 2 * pause)):
            step()

    def append(self) -> None:
        self.turns += 1
        text = f"Look at ticket {self.turns}; the key is {SECRET}."
        if self.turns % 80 == 0:
            self.ordered.append("".join(self.chance.choices(string.ascii_lowercase, k=10)))
            text = f"{ORDER}{self.ordered[-1]}."
        self.home.says(text, conversation=f"c{self.turns // 25}", ran=f"export KEY={SECRET}")

    def decide(self) -> None:
        self.commands += 2
        self.home.json(self.chance.choice(["status", "patterns"]))
        for proposal in self.home.json("inbox"):
            if (number := proposal["id"]) not in self.decided:
                verb = self.decided[number] = self.chance.choice(["approve", "approve", "reject"])
                if self.chance.random() < 0.5:
                    self.telegram.type(f"/{verb} {number}")
                else:
                    self.commands += 1
                    self.home.json(verb, number)

    def disturb(self) -> None:
        assert self.daemon.poll() is None, "the daemon ended by itself"
        if time.monotonic() < self.calm_from:
            self.daemon.kill()
            self.daemon.wait()
            self.daemon = self.home.start("run")
            self.kills += 1

    def weigh(self) -> None:
        if time.monotonic() > self.calm_from + 1:  # by when the last kill is over
            self.samples.append(growth.sample(self.daemon.pid, self.turns))

    def break_a_service(self) -> None:
        self.outages += 1
        if self.chance.random() < 0.5:
            status = self.chance.choice([401, 409, 429, 502])
            wait = {"retry_after": 2} if status == 429 else {}
            self.telegram.outage = RefusedError("out of order", status, **wait)
            self.over.wait(6)
            self.telegram.outage = None
        else:
            self.model.go_down()
            self.over.wait(6)
            self.model.come_up()

    async def use_mcp(self) -> None:
        arguments = ["-m", "lessond", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=self.home.env)
        async with Client(server) as client:
            while not self.over.is_set():
                key = f"host{len(self.saved)}"
                note = {"key": key, "content": f"{key} is a build server."}
                assert not (await client.call_tool("auto_improve_save", note)).is_error
                self.saved.append(key)
                assert not (await client.call_tool("auto_improve_search", {"query": key})).is_error
                await asyncio.sleep(2)

    def settle(self) -> None:
        def is_quiet() -> bool:
            status = self.home.status()
            waiting = status["model"]["waiting_turns"] + status["telegram"]["unsent"]
            return status["turns"] >= self.turns and not waiting and not self.telegram.unfetched

        eventually(is_quiet, seconds=300)

    def verdicts(self) -> dict[str, bool]:
        home = self.home
        shown = {number: home.show(number) for number in self.decided}
        approved = [shown[n]["text"] for n, verb in self.decided.items() if verb == "approve"]
        decisions = [
            [t for t in found["pattern"]["transitions"] if t["cause"].startswith("proposal")]
            for found in shown.values()
        ]
        lessons = sorted(
            p["rule"].removeprefix("Never use ") for p in reports.list_patterns(home.app)
        )
        home.json("report", "--output", "report.html")
        everywhere = b"".join(
            [
                home.stored_bytes(),
                (home.path / "report.html").read_bytes(),
                home.daemon_log.encode(),
                repr(self.telegram.messages).encode(),
                json.dumps([request.body for request in self.model.requests]).encode(),
            ]
        )
        notes = sorted(
            path.stem for path in home.data.glob("users/*/improve/memory/permanent/*.md")
        )
        verdicts = {
            "every turn, once": home.status()["turns"] == self.turns,
            "every lesson, once": lessons == sorted(f"{tool}." for tool in self.ordered),
            "every decision stands": all(
                shown[n]["state"].startswith(verb) for n, verb in self.decided.items()
            ),
            "every decision, once": all(len(made) == 1 for made in decisions),
            "every approved rule is written, once": (
                sorted(rules_in(home.project_rules.read_text()).values()) == sorted(approved)
            ),
            "every memory is saved": notes == sorted(self.saved),
            "no secret anywhere": not any(s.encode() in everywhere for s in (SECRET, TOKEN)),
            "no malformed Telegram request": not self.telegram.refusals,
        }
        if growth.can_tell(self.samples):
            verdicts["memory use is flat"] = growth.is_flat(self.samples)
        return verdicts


def main() -> None:
    seconds = 60 * float(sys.argv[1] if len(sys.argv) > 1 else 10)
    with tempfile.TemporaryDirectory() as folder, FakeModel(model_script) as model:
        home, telegram = Home(Path(folder)), FakeTelegram()
        home.configure(
            telegram={**telegram.settings, "daily_cards": 1000},
            llm={"base_url": model.url, "daily_tokens": 10**9},
            delivery={"token_budget": 10**6},
            memory={"quiet_minutes": 1},  # the last few turns wait this long for more
        )
        soak = Soak(home, model, telegram, seconds)
        try:
            soak.run()
            soak.settle()
            verdicts = soak.verdicts()
        finally:
            soak.daemon.kill()
            soak.daemon.wait()
    print(
        f"{soak.turns:,} turns, {len(soak.decided)} decisions, {soak.commands} commands, "
        f"{2 * len(soak.saved)} MCP calls, {soak.kills} kills, {soak.outages} outages; "
        f"{growth.summary(soak.samples)}"
    )
    for promise, kept in verdicts.items():
        print(f"{'ok' if kept else 'FAILED':7}{promise}")
    sys.exit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
