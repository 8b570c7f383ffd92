"""Guards for the lessons that are labelled `checkable`, and what they would have stopped.

    python -m benchmarks.guards [PEOPLE...] [--model URL] [--hits FILE]

Each history's lessons are drafted together and back-tested in one pass. Every hit goes to FILE, one
on a line with its rule, so that a judge can say whether it is a true violation. `--review` also has
the model read the messages around the hits, as it does before a guard is proposed.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from lessond.app import App
from lessond.app.history import history
from lessond.guards.backtest import Backtest, Trial, backtest, review
from lessond.guards.drafting import draft
from lessond.guards.usage import Usage
from lessond.text.excerpts import both_ends

HISTORIES = Path(__file__).resolve().parents[2] / "shared" / "data" / "histories"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("people", nargs="*", help="folders of the histories; by default all")
    parser.add_argument("--model", metavar="URL", help="the model that drafts; by default none")
    parser.add_argument("--review", action="store_true", help="one more call for each guard")
    parser.add_argument("--hits", metavar="FILE", type=Path, help="where to write the hits")
    options = parser.parse_args()
    if not HISTORIES.is_dir():
        print(f"Skipped: there are no histories in {HISTORIES}.")
        return
    people = options.people or sorted(folder.name for folder in HISTORIES.iterdir())
    tests = [(person, test) for person in people for test in measure(person, options)]
    drafted = [test for _, test in tests if test.trial.checks]
    proposed = [test for test in drafted if not test.stops_wanted_work]
    print(
        f"{len(tests)} checkable lessons, {len(drafted)} drafted, {len(proposed)} proposed, with "
        f"{sum(len(test.hits) for test in proposed)} hits"
    )
    if options.hits:
        rows = (row for person, test in tests for row in rows_of(person, test))
        lines = (f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
        options.hits.write_text("".join(lines), "utf-8")


def measure(person: str, options: argparse.Namespace) -> list[Backtest]:
    lessons = json.loads((HISTORIES / person / "lessons.json").read_text("utf-8"))["lessons"]
    rules = [lesson["rule"] for lesson in lessons if lesson["checkable"]]
    with tempfile.TemporaryDirectory() as home:
        config: dict[str, Any] = {"logs": {"paths": [str(HISTORIES / person / "log.jsonl")]}}
        if options.model:
            config["llm"] = {"base_url": options.model, "reflect": {"timeout": 900}}
        app = App.load({"HOME": home}, config=config)
        with closing(app.store):
            drafts = draft(app.model, rules, Usage(history(app)))
            trials = [Trial(rule, each.checks) for rule, each in zip(rules, drafts, strict=True)]
            tests = backtest(history(app), trials)
            if app.model:
                for test in tests if options.review else ():
                    review(app.model, test)
                app.model.close()
    for each, test in zip(drafts, tests, strict=True):
        held_back = ", mostly wanted" if test.stops_wanted_work else ""
        outcome = f"{len(test.hits)} of {test.actions}{held_back}" if each.checks else each.why_not
        print(f"{person}: {test.trial.rule}", *each.checks, outcome, sep="\n    ", flush=True)
    return tests


def rows_of(person: str, test: Backtest) -> Iterator[dict[str, Any]]:
    for hit in test.hits:
        yield {
            "history": person,
            "rule": test.trial.rule,
            "proposed": not test.stops_wanted_work,
            "before": hit.before and both_ends(hit.before.text, 400),
            "action": hit.shown,
            "after": hit.after and both_ends(hit.after.text, 400),
        }


if __name__ == "__main__":
    main()
