"""What the audit finds in a person's own instruction file, given their whole history.

    python benchmarks/audit.py chef --out DIR                                 # offline
    python benchmarks/audit.py chef --out DIR --reader http://127.0.0.1:8081/v1

Each history and its `existing-rules.md` go into a home of their own. The file is in no repository,
so the whole history counts. For a judge, `DIR/NAME.ignored.json` holds each "ignored" verdict with
its evidence and the messages around that. `DIR/NAME.restated.json` holds the rules and the
model-labelled lessons of three or more conversations, from which a judge who has not seen the
verdicts can tell which rules their owner kept restating. `DIR/NAME.txt` is what a person sees.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

HISTORIES = Path(__file__).resolve().parents[2] / "shared" / "data" / "histories"
OFTEN = 3  # conversations
PIECES_OF_EVIDENCE = 8

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("people", nargs="+", help="folders of the histories")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--reader", metavar="URL", help="the model that lessond is to use")
    parser.add_argument("--late", action="store_true", help="add the file after the reading")
    options = parser.parse_args()
    if not HISTORIES.is_dir():
        print(f"Skipped: there are no histories in {HISTORIES}.")
        return
    options.out.mkdir(parents=True, exist_ok=True)
    for person in options.people:
        measure(HISTORIES / person, options)


def measure(folder: Path, options: argparse.Namespace) -> None:
    lines = (folder / "log.jsonl").read_text("utf-8").split("\n")
    log = [json.loads(line) for line in lines if line]
    rows, shown, spend = audit(folder, log, options)
    ignored = [
        {key: row[key] for key in ("line", "rule", "why", "repeats", "violations")}
        | {"evidence": [in_context(each, log) for each in row["evidence"][:PIECES_OF_EVIDENCE]]}
        for row in rows
        if row["verdict"] == "ignored"
    ]
    lessons = json.loads((folder / "lessons.json").read_text("utf-8"))["lessons"]
    restated = {
        "rules": [[row["line"], row["rule"]] for row in sorted(rows, key=lambda row: row["line"])],
        "lessons": [each["rule"] for each in lessons if len(each["conversations"]) >= OFTEN],
    }
    for name, document in (("all", rows), ("ignored", ignored), ("restated", restated)):
        text = json.dumps(document, ensure_ascii=False, indent=1)
        (options.out / f"{folder.name}.{name}.json").write_text(text, "utf-8")
    (options.out / f"{folder.name}.txt").write_text(shown, "utf-8")
    counts = ", ".join(f"{n} {name}" for name, n in Counter(r["verdict"] for r in rows).items())
    print(f"{folder.name:10}{counts}; {spend.get('reflect', 0):,} tokens to audit", flush=True)


def audit(folder: Path, log: list[Row], options: argparse.Namespace) -> tuple[list[Row], str, Row]:
    with tempfile.TemporaryDirectory() as home:
        project, copy = Path(home, folder.name), Path(home, "log.jsonl")
        project.mkdir()
        moved = (json.dumps(row | {"project": str(project)}) for row in log)
        copy.write_text("".join(f"{line}\n" for line in moved), "utf-8")
        env = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        env["LESSOND_LOGS__PATHS"] = json.dumps([str(copy)])
        # A history that is years old would otherwise lose its text before it is audited.
        env["LESSOND_LOGS__RETENTION_DAYS"] = "3650"
        if options.reader:
            env |= {"LESSOND_LLM__BASE_URL": options.reader, "LESSOND_LLM__DAILY_TOKENS": "1000000"}
            env |= {f"LESSOND_LLM__{role}__TIMEOUT": "900" for role in ("DETECT", "REFLECT")}

        def lessond(*arguments: str) -> str:
            command = [sys.executable, "-m", "lessond", *arguments]
            return subprocess.check_output(command, env=env, cwd=home, text=True)

        if options.late:
            lessond("audit")
        (project / "AGENTS.md").write_bytes((folder / "existing-rules.md").read_bytes())
        rows, shown = json.loads(lessond("audit", "--json")), lessond("audit")
        model = json.loads(lessond("status", "--json"))["model"]
        return rows, shown, model["spend"]["daily"] if model else {}


def in_context(evidence: Row, log: list[Row]) -> Row:
    """The evidence, with the lines of its conversation around it and the user's nearest ones."""
    talk = [row for row in log if row["conversation"] == evidence["conversation"]]
    role = "tool" if evidence["sort"] == "action" else "user"
    words, at = set(evidence["text"].split()), datetime.fromisoformat(evidence["at"])
    found = max(
        (n for n, row in enumerate(talk) if row["role"] == role),
        key=lambda n: (
            -round(abs(datetime.fromisoformat(talk[n]["timestamp"]) - at).total_seconds()),
            sum(word in talk[n]["content"] for word in words),
        ),
    )
    typed = [n for n, row in enumerate(talk) if row["role"] == "user"]
    nearest = [n for n in typed if n < found][-1:] + [n for n in typed if n > found][:1]
    near = sorted({*nearest, *range(max(0, found - (10 if role == "tool" else 2)), found + 1)})
    context = [
        f"{'>>> ' if n == found else ''}{talk[n]['role']}: {talk[n]['content'][:1500]}"
        for n in near
    ]
    return evidence | {"context": context}


if __name__ == "__main__":
    main()
