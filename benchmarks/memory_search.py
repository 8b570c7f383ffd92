"""Search many memories, and add to them, in process: python -m benchmarks.memory_search [COUNT]

Exits 1 if a "Remember that…" costs half as much as reading every note does.
"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lessond.daemon.process import catch_up_unless_running
from lessond.memory.capture import capture_due
from lessond.memory.judging import permanent_layer
from lessond.memory.operations import Operations, folder_of
from tests.support.home import Home

QUERIES = 1000
SUBS = ("memory", "self-improving", "ontology")


def vocabulary(rng: random.Random) -> list[str]:
    english = [
        "".join(rng.choices("abcdefghiklmnoprstuv", k=rng.randint(3, 9))) for _ in range(4000)
    ]
    chinese = ["".join(chr(0x4E00 + rng.randrange(1500)) for _ in range(2)) for _ in range(2000)]
    words = [*english, *chinese, "C++", "foo-bar", "部署"]
    rng.shuffle(words)
    return words


def timed(memory: Operations, query: str) -> float:
    start = time.perf_counter()
    memory.search(query)
    return 1000 * (time.perf_counter() - start)


def cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def remembering(home: Home, fact: str) -> float:
    home.says(f"Remember that {fact}")
    catch_up_unless_running(home.app)
    asked = len(home.inbox())
    spent = cpu(lambda: capture_due(home.app, folder_of(home.app, None)))
    assert len(home.inbox()) == asked + 1
    return spent


def main(count: int) -> None:
    rng = random.Random(0)
    words = vocabulary(rng)
    # Zipf's law, for queries too: the commonest word is in nine memories out of ten.
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def phrase(length: int) -> str:
        return " ".join(rng.choices(words, weights, k=length))

    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch))
        for number in range(count):
            layer = "temporary" if number % 5 == 0 else "permanent"
            folder = Path(home.data, "users/default/improve", rng.choice(SUBS), layer)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"note-{number}.md").write_text(phrase(rng.randint(8, 40)), "utf-8")
        app = home.app
        memory = Operations(app, None, "benchmark")
        print(f"indexing {count:,} files: {timed(memory, 'x'):,.0f} ms")
        times = [timed(memory, phrase(rng.randint(1, 3))) for _ in range(QUERIES)]
        cuts = statistics.quantiles(times, n=100)
        print(f"search: median {cuts[49]:.1f} ms, p95 {cuts[94]:.1f} ms, p99 {cuts[98]:.1f} ms")
        cold = statistics.median(timed(Operations(app, None, "benchmark"), "x") for _ in range(9))
        print(f"a search that first checks every file for edits: {cold:.0f} ms")
        common = " and ".join([word for word in words if word.isascii()][:3])
        facts = (f"my editor is {common}.", "my manager is Ana.", "our database is Postgres.")
        spent = [remembering(home, fact) for fact in facts]
        reading = cpu(lambda: permanent_layer(folder_of(app, None)))
    print(f"one “Remember that…”: {', '.join(f'{each:,.0f}' for each in spent)} ms of CPU")
    print(f"reading every permanent note: {reading:,.0f} ms of CPU")
    sys.exit(None if statistics.median(spent) < reading / 2 else "A target was missed.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
