"""What reaches the inbox from a person's whole history.

    python benchmarks/habits.py                                  # offline
    python benchmarks/habits.py --reader http://127.0.0.1:8081/v1 --judge http://127.0.0.1:8082/v1

Each history is read by `lessond init` in a home of its own. Its lessons are model-labelled, each
with a regular expression that a rule for it matches. That gives a floor for recall, and says
nothing of a good proposal that nobody labelled. So a judge, which should not be the model that did
the reading, says of each proposal which lesson it is, whether its owner would approve it as worded,
and whether it repeats another.

With a reader, skills are drafted too. The judge says which labelled workflow each one is, and
whether its owner would install it. The inbox holds few drafts at once, so they are rejected to make
room until no more come.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx

HISTORIES = Path(__file__).resolve().parents[2] / "shared" / "data" / "histories"
OFTEN = 3  # conversations

JUDGE = """\
A tool read all that one person typed to their coding agent, and proposes rules for the agent's \
instruction file, which is loaded into every later conversation. You are given the proposals, each \
with some of the person's words, and a list of this person's lessons that was made separately and \
may be incomplete. For each proposal, say:
- lessons: the numbers of the listed lessons that following it would satisfy in substance; \
[] if none.
- approve: true only if this person would accept it word for word as a standing rule. It must make \
sense with no context, be borne out by their words, and do no harm when applied unasked. \
A step that they order when its time comes, a detail of one task and a platitude are not approved.
- repeats: the number of an earlier proposal that makes it needless, or null.
Reply with JSON only: {"1": {"lessons": [4], "approve": true, "repeats": null}, ...}"""

JUDGE_OF_DRAFTS = """\
A tool read all that one person typed to their coding agent, and drafted skills for the jobs that \
they keep spelling out. You are given the drafts, each with some of the person's words, and a list \
of this person's workflows that was made separately and may be incomplete. For each draft, say:
- workflows: the numbers of the listed workflows that it is a skill for; [] if none.
- install: true only if this person would install it as it stands. It must be a job that will come \
again, save them from spelling it out, be borne out by their words, hold no detail of one task, \
and not repeat an earlier draft. Its commands have been checked against those that ran.
Reply with JSON only: {"1": {"workflows": [4], "install": true}, ...}"""

Row = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("people", nargs="*", help="folders of the histories; by default all")
    parser.add_argument("--reader", metavar="URL", help="the model that lessond is to use")
    parser.add_argument("--judge", metavar="URL", help="the model that judges the proposals")
    parser.add_argument("--recent", action="store_true", help="move each history up to yesterday")
    parser.add_argument("--list", action="store_true", help="print the proposals")
    options = parser.parse_args()
    if not HISTORIES.is_dir():
        print(f"Skipped: there are no histories in {HISTORIES}.")
        return
    total: Counter[str] = Counter()
    for person in options.people or sorted(folder.name for folder in HISTORIES.iterdir()):
        counts = measure(HISTORIES / person, options)
        report(person, counts, options)
        total.update(counts)
    report("all", total, options)


def measure(folder: Path, options: argparse.Namespace) -> Counter[str]:
    labels = json.loads((folder / "lessons.json").read_text("utf-8"))
    lessons = labels["lessons"]
    often = {n for n, lesson in enumerate(lessons, 1) if len(lesson["conversations"]) >= OFTEN}
    proposals, drafts, status = read_history(folder / "log.jsonl", options)
    matched = {
        n
        for n in often
        if any(re.search(lessons[n - 1]["match"], p["text"], re.I) for p in proposals)
    }
    spend = status["model"]["spend"]["daily"] if status["model"] else {}
    counts = Counter(messages=status["turns"], tokens=spend.get("detect", 0))
    counts["drafting"] = sum(spend.values()) - counts["tokens"]
    counts.update(lessons=len(often), matched=len(matched), proposals=len(proposals))
    verdicts = judged(options.judge, proposals, lessons) if options.judge and proposals else []
    counts["found"] = len(often & {n for verdict in verdicts for n in verdict["lessons"]})
    counts["approved"] = sum(verdict["approve"] for verdict in verdicts)
    counts["alike"] = sum(verdict["repeats"] is not None for verdict in verdicts)
    if options.list:
        for number, proposal in enumerate(proposals):
            verdict = verdicts[number] if verdicts else ""
            print(
                f"{number + 1:3} {proposal['pattern']['sightings']:3}x", proposal["text"], verdict
            )
        for n in sorted(often - matched):
            print("  no match:", lessons[n - 1]["rule"])
    counts.update(measure_drafts(drafts, labels["workflows"], options))
    return counts


def measure_drafts(
    drafts: list[Row], workflows: list[Row], options: argparse.Namespace
) -> Counter[str]:
    texts = ["\n".join(line[1:] for line in d["diff"].splitlines()[3:]) for d in drafts]
    shown = {
        "workflows": {n: workflow["steps"] for n, workflow in enumerate(workflows, 1)},
        "drafts": {
            n: {"skill": text, "words": [quote["text"] for quote in draft["evidence"][-8:]]}
            for n, (text, draft) in enumerate(zip(texts, drafts, strict=True), 1)
        },
    }
    is_judged = options.judge and drafts
    verdicts = asked(options.judge, JUDGE_OF_DRAFTS, shown, len(drafts)) if is_judged else []
    drafted = shown["workflows"].keys() & {n for verdict in verdicts for n in verdict["workflows"]}
    if options.list and options.reader:
        for number, text in enumerate(texts):
            seen, verdict = len(drafts[number]["evidence"]), verdicts[number] if verdicts else ""
            print(f"\nDraft {number + 1}, from {seen} conversations", verdict, f"\n{text}\n")
        for n in sorted(shown["workflows"].keys() - drafted) if options.judge else ():
            print("  not drafted:", workflows[n - 1]["steps"])
    counts = Counter(workflows=len(workflows), drafts=len(drafts), drafted=len(drafted))
    counts["installed"] = sum(verdict["install"] for verdict in verdicts)
    return counts


def read_history(log: Path, options: argparse.Namespace) -> tuple[list[Row], list[Row], Row]:
    with tempfile.TemporaryDirectory() as home:
        copy = Path(home, "log.jsonl")
        copy.write_text(moved_up(log) if options.recent else log.read_text("utf-8"), "utf-8")
        env = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        env["LESSOND_LOGS__PATHS"] = json.dumps([str(copy)])
        if options.reader:
            env["LESSOND_LLM__BASE_URL"] = options.reader
            env["LESSOND_LLM__DAILY_TOKENS"] = "1000000"  # so that no draft waits for tomorrow
            env |= {
                f"LESSOND_LLM__{role}__TIMEOUT": "900" for role in ("DETECT", "REFLECT", "JUDGE")
            }

        def lessond(*arguments: str) -> Any:
            command = [sys.executable, "-m", "lessond", *arguments, "--json"]
            done = subprocess.run(command, env=env, cwd=home, check=True, stdout=subprocess.PIPE)
            return json.loads(done.stdout)

        def waiting(*kinds: str) -> list[Row]:
            listed = [each for each in lessond("inbox") if each["kind"] in kinds]
            return [lessond("show", str(each["id"])) for each in listed]

        lessond("init", "--yes")
        rules, drafts = waiting("rule", "reversal", "replace"), []
        while more := waiting("skill"):
            drafts += more
            lessond("reject", *(str(draft["id"]) for draft in more))
            lessond("init", "--yes")
        return rules, drafts, lessond("status")


def moved_up(log: Path) -> str:
    rows = [json.loads(line) for line in log.read_text("utf-8").split("\n") if line]
    times = [datetime.fromisoformat(row["timestamp"]) for row in rows]
    shift = datetime.now(UTC) - timedelta(days=1) - max(times)
    moved = (
        row | {"timestamp": (at + shift).isoformat()} for row, at in zip(rows, times, strict=True)
    )
    return "".join(f"{json.dumps(row)}\n" for row in moved)


def judged(url: str, proposals: list[Row], lessons: list[Row]) -> list[Row]:
    shown = {
        "lessons": {n: lesson["rule"] for n, lesson in enumerate(lessons, 1)},
        "proposals": {
            n: {"rule": p["text"], "words": [quote["text"] for quote in p["evidence"][-6:]]}
            for n, p in enumerate(proposals, 1)
        },
    }
    return asked(url, JUDGE, shown, len(proposals))


def asked(url: str, question: str, shown: object, count: int) -> list[Row]:
    prompt = json.dumps(shown, ensure_ascii=False, indent=1)
    messages = [{"role": "system", "content": question}, {"role": "user", "content": prompt}]
    reply = httpx.post(f"{url}/chat/completions", json={"messages": messages}, timeout=900)
    answer = json.loads(reply.raise_for_status().json()["choices"][0]["message"]["content"])
    return [answer[str(n)] for n in range(1, count + 1)]


def report(name: str, counts: Counter[str], options: argparse.Namespace) -> None:
    def share(part: str, whole: str) -> str:
        return f"{counts[part]}/{counts[whole]} ({counts[part] / max(1, counts[whole]):.0%})"

    figures = [f"{counts['proposals']} proposals", f"matched {share('matched', 'lessons')}"]
    if options.judge:
        figures += [f"found {share('found', 'lessons')}"]
        figures += [f"approved {share('approved', 'proposals')}", f"{counts['alike']} alike"]
    if options.reader:
        figures += [f"{counts['tokens'] / counts['messages']:.0f} tokens a message"]
    print(f"{name:10}{', '.join(figures)}", flush=True)
    if options.reader:
        figures = [f"{counts['drafts']} drafts", f"{counts['drafting']:,} tokens"]
        if options.judge:
            figures += [f"workflows drafted {share('drafted', 'workflows')}"]
            figures += [f"would install {share('installed', 'drafts')}"]
        print(f"{'':10}{', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
