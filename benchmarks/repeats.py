"""Whether each repeat of a lesson costs as much as the one before.

python -m benchmarks.repeats
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.support.home import Home

MOST = 13  # times as long, for ten times the repeats
LESSONS = {
    "a correction": "No, use pnpm, not npm.",
    "many wordings": "Never commit secrets or lock files, least of all in sprint {number}.",
    "a rider": "Fix ticket {number}. Ask any additional questions.",
}


def seconds_for(repeats: int, text: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        for number in range(repeats):
            home.says(text.format(number=number), minutes=repeats - number)
        started = time.process_time()
        home.catch_up()
        spent = time.process_time() - started
        assert home.status()["turns"] == repeats
        assert home.patterns()
        return spent


def main() -> None:
    ratios = []
    for name, text in LESSONS.items():
        seconds_for(10, text)  # so that no import is timed
        few, many = seconds_for(1_000, text), seconds_for(10_000, text)
        ratios.append(many / few)
        print(
            f"{name}: {few:.2f} s of CPU for 1,000 and {many:.2f} s for 10,000, {many / few:.1f}×"
        )
    sys.exit(max(ratios) > MOST)


if __name__ == "__main__":
    main()
