import json

import pytest

from tests.support.home import PNPM


def test_deciding_in_the_terminal_needs_no_bot_and_no_daemon(home):
    for text in PNPM:
        home.says(text)
    assert home.json("run", "--once")["inbox"] == 1
    (pattern,) = home.json("patterns", "--stage", "pending")
    assert (pattern["sightings"], pattern["confidence"], pattern["effectiveness"]) == (3, 0.8, None)
    (proposal,) = home.json("inbox")
    shown = home.json("show", proposal["id"])
    assert [quote["text"] for quote in shown["evidence"]] == list(PNPM)
    assert f"+- {pattern['rule']}" in shown["diff"]

    approved = home.run("approve", 1, "--scope", "global", "--text", "Use pnpm.")
    assert f"{home.global_rules}  (written)" in approved.stdout
    assert "- Use pnpm. <!--" in home.global_rules.read_text()
    assert "not enough evidence" in home.run("show", 1).stdout
    assert "1 confirmed" in home.run("status").stdout
    assert home.run("approve", 1).returncode == 1


def test_review_walks_through_the_inbox(home):
    for rule in ("indent with tabs.", "never use lodash.", "never use docker."):
        home.orders(rule)
    done = home.run("inbox", "--review", typed="what\ne\nUse hard tabs.\n2\nn\n")
    assert done.stdout.endswith("1 left in the inbox.\n")
    assert "Use hard tabs." in home.global_rules.read_text()
    assert home.stages() == ["confirmed", "archived", "pending"]


def test_turns_detect_and_compare_store_nothing(home):
    home.says(PNPM[0], skill="deploy")
    (turn,) = home.json("turns", home.logs, home.logs)
    assert turn | {"at": None} == {
        "agent": "claude-code",
        "conversation": "c1",
        "id": "u1",
        "at": None,
        "project": str(home.project),
        "skill": "deploy",
        "text": PNPM[0],
        "previous": "Done.",
    }
    examples = home.path / "examples.jsonl"
    rows = [{"text": PNPM[0], "a": PNPM[0], "b": PNPM[1]}, {"text": "", "a": "", "b": "x"}]
    examples.write_text("\n\n".join(map(json.dumps, rows)), "utf-16", newline="\r\n")
    assert [row["durable"] for row in home.json("detect", examples)] == [True, False]
    assert [row["relation"] for row in home.json("compare", examples)] == ["same", "different"]
    assert not home.data.exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["show", "7"], "no proposal 7"),
        (["turns", "nowhere"], "nowhere does not exist"),
        (["detect", "notes.txt"], "notes.txt, line 1"),
        (["turns", "notes.txt"], "no format that lessond knows"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_one_json_document(home, arguments, said):
    (home.path / "notes.txt").write_text("hello\n")
    done = home.run(*arguments, "--json")
    assert (done.returncode, said in done.stderr) == (2, True)
    assert said in json.loads(done.stdout)["error"]["message"]


def test_bad_config_exits_2(home):
    home.configure(telegram={"chat_id": "me"})
    done = home.run("run")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_the_demo_tells_the_whole_story_and_touches_nothing(home):
    told = home.run("demo").stdout
    positions = [told.index(w) for w in ("tentative", "emerging", "pending", "confirmed", "+- ")]
    assert positions == sorted(positions)
    assert "$ cd web && npm install\n  lessond  stopped this" in told
    assert not home.data.exists()
    assert not (home.path / ".claude").exists()


def test_a_mistake_in_the_arguments_is_json_too(home):
    done = home.run("show", "abc", "--json")
    assert (done.returncode, "its number" in json.loads(done.stdout)["error"]["message"]) == (
        2,
        True,
    )


def test_turns_says_what_it_skipped(home):
    log = home.says(PNPM[0])
    log.write_text(f"{log.read_text()}{{damaged\n")
    assert "1 damaged line" in home.run("turns", log).stderr
