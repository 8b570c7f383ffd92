"""How well lessond reads corrections and groups lessons.

    python benchmarks/understanding.py           # offline
    python benchmarks/understanding.py --model   # with the configured model

It scores what `lessond detect` and `lessond compare` print, so it measures the daemon's own code.
Every label is model-made. Data sets that are not on this machine are skipped.

The offline weights were fitted on every shared message, so offline those rows are in-sample and
flatter it. `fit_detector.py` prints the figures for sources that were left out of the fit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

OWN = Path(__file__).resolve().with_name("data")
SHARED = Path(__file__).resolve().parents[2] / "shared" / "data" / "corrections"

# No message from these sources was read while the offline cues were written.
HELD_OUT = frozenset(
    {
        "7MPra/ytdlpSpout",
        "Singingkettle/ChangShuoRadioRecognition",
        "daviswhitehead/chef-chopsky",
    }
)
SIGNALS = frozenset({"remember", "correction", "preference"})

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", action="store_true", help="use the configured model")
    offline = not parser.parse_args().model

    print(f"{'Messages':28}{'n':>5}   {'Signal P / R / F1':24}Durable P / R / F1")
    for name, rows in turn_sets():
        report_turns(name, answered("detect", rows, ("text", "previous"), offline))

    if offline:
        print("The shared rows are in-sample: fit_detector.py gives cross-validated figures.")

    print(f"\n{'Pairs':28}{'n':>5}   Same     Opposite Wrongly same  Wrongly opposite  Accuracy")
    for name, path in (
        ("shared", SHARED / "pairs.jsonl"),
        ("everyday", OWN / "everyday_pairs.jsonl"),
    ):
        if rows := read(path):
            report_pairs(name, answered("compare", rows, ("a", "b"), offline))


def turn_sets() -> Iterator[tuple[str, list[Row]]]:
    shared = read(SHARED / "turns.jsonl")
    sets = {
        "shared, unseen by the cues": [row for row in shared if row["source"] in HELD_OUT],
        "shared, developed on": [row for row in shared if row["source"] not in HELD_OUT],
        "Chinese, written blind": read(OWN / "chinese_turns.jsonl"),
        "indirect, written blind": read(OWN / "indirect_turns.jsonl"),
    }
    return ((name, rows) for name, rows in sets.items() if rows)


def read(path: Path) -> list[Row]:
    if not path.exists():
        print(f"Skipping {path}: not found.", file=sys.stderr)
        return []
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def answered(command: str, rows: list[Row], fields: tuple[str, ...], offline: bool) -> list[Row]:
    """The rows, each with lessond's `answer`. It is shown only `fields`, never the labels."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.jsonl")
        path.write_text("".join(json.dumps({f: row[f] for f in fields}) + "\n" for row in rows))
        argv = [sys.executable, "-m", "lessond", command, str(path), "--json"]
        output = subprocess.check_output([*argv, "--offline"] if offline else argv)
    return [row | {"answer": answer} for row, answer in zip(rows, json.loads(output), strict=True)]


def report_turns(name: str, rows: list[Row]) -> None:
    for label, group in by_language(name, rows, "lang"):
        signal = [(row["answer"]["kind"] in SIGNALS, row["label"] in SIGNALS) for row in group]
        durable = [(row["answer"]["durable"], row["durable"]) for row in group]
        print(f"{label:28}{len(group):5}   {scores(signal):24}{scores(durable)}")


def report_pairs(name: str, rows: list[Row]) -> None:
    for label, group in by_language(name, rows, "langs"):
        truth = Counter(row["relation"] for row in group)
        predicted = Counter(row["answer"]["relation"] for row in group)
        right = Counter(r["relation"] for r in group if r["relation"] == r["answer"]["relation"])
        found = "".join(f"{right[r]}/{truth[r]}".ljust(9) for r in ("same", "opposite"))
        wrong = predicted - right
        print(
            f"{label:28}{len(group):5}   {found}{wrong['same']:<14}{wrong['opposite']:<18}"
            f"{right.total() / len(group):.2f}"
        )


def by_language(name: str, rows: list[Row], field: str) -> Iterator[tuple[str, list[Row]]]:
    yield name, rows
    languages = sorted({row[field] for row in rows})
    for language in languages if len(languages) > 1 else ():
        yield f"  {language}", [row for row in rows if row[field] == language]


def scores(outcomes: list[tuple[bool, bool]]) -> str:
    """Precision, recall and F1 of (predicted, true) outcomes, then how many were true."""
    predicted, true = (sum(column) for column in zip(*outcomes, strict=True))
    right = outcomes.count((True, True))
    ratios = ((right, predicted), (right, true), (2 * right, predicted + true))
    return (
        " ".join(f"{top / bottom:.2f}" if bottom else "   -" for top, bottom in ratios)
        + f" of {true}"
    )


if __name__ == "__main__":
    main()
