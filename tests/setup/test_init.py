import re
import sys
import tomllib

import pytest

from tests.support.fake_model import FakeModel
from tests.support.fake_reader import Reader
from tests.support.fake_telegram import OWNER, STRANGER, TOKEN, FakeTelegram
from tests.support.home import PNPM, eventually


def test_it_ends_with_what_the_user_has_kept_repeating(home):
    for text in PNPM:
        home.says(text)
    home.add_skill("deploy")
    told = home.run("init").stdout
    assert re.search(r"claude-code +3 +1", told)
    assert " 1. Always use pnpm, not npm.\n    3 conversations; lessond approve 1\n" in told
    assert f"“{PNPM[2]}”" in told
    assert "Most habits are worded anew each time, and are missed" in told
    assert len(home.inbox()) == 1
    config = home.data / "config.toml"
    assert config.stat().st_mode & 0o777 == 0o600
    assert "llm" not in tomllib.loads(config.read_text())


def test_flags_set_a_model_that_reads_the_history_and_a_rerun_keeps_everything(home):
    for text in PNPM:
        home.says(text)
    config = home.data / "config.toml"
    config.parent.mkdir()
    config.write_text("# Mine\n[delivery]\ntoken_budget = 900  # tight\n")
    reader = Reader(lambda text, prompt: [{"rule": "Install with pnpm."}])
    with FakeModel(reader) as model:
        done = home.run("init", "--base-url", model.url, "--model", "small")
        assert "A model is sent" in done.stdout
        first = config.read_text()
        again = home.json("init")
    assert "Reading your 3 messages takes about" in done.stdout
    assert " 1. Install with pnpm." in done.stdout
    assert reader.texts == list(PNPM)
    assert first.startswith("# Mine\n[delivery]\ntoken_budget = 900  # tight\n")
    assert config.read_text() == first
    assert (again["model"], again["repeated"][0]["sightings"]) == ("openai", 3)


def test_a_bad_flag_writes_nothing(home):
    done = home.run("init", "--base-url", "localhost")
    assert (done.returncode, "llm.base_url" in done.stderr) == (2, True)
    assert not (home.data / "config.toml").exists()


def test_pairing_takes_the_chat_that_sends_the_code(home):
    telegram = FakeTelegram()
    home.path.mkdir(exist_ok=True)
    home.configure(telegram={"base_url": telegram.settings["base_url"]})
    init = home.start("init", "--telegram-token", TOKEN)
    try:
        code = eventually(lambda: re.search(r"start=(\d+)", home.daemon_log))[1]
        telegram.type("/start 00000000", user=STRANGER, chat=STRANGER)
        telegram.type(f"/start {code}", chat=-100)
        assert init.wait(60) == 0, home.daemon_log
    finally:
        init.kill()
        telegram.close()
    saved = tomllib.loads((home.data / "config.toml").read_text())["telegram"]
    assert (saved["token"], saved["chat_id"], saved["allowed_users"]) == (TOKEN, -100, [OWNER])
    assert telegram.unfetched == 0
    assert TOKEN not in home.daemon_log


def test_a_model_is_never_sent_anything_at_an_address_that_was_not_named(home):
    done = home.run("init", "--model", "small", "--yes")
    assert (done.returncode, "--provider or --base-url" in done.stderr) == (2, True)
    done = home.run("init", "--base-url", "http://127.0.0.1:9/v1", "--model", "small", "--yes")
    assert "will be sent to http://127.0.0.1:9/v1" in done.stdout


CLAUDE = """
import json, pathlib, sys
prompt = sys.stdin.read()
with pathlib.Path(sys.argv[0]).with_name("sent").open("a") as sent:
    sent.write(prompt)
lessons = [{"rule": "Install with pnpm.", "said": [[n, "pnpm"] for n in (1, 2, 3)]}]
reply = {"lessons": lessons} if '"conversations"' in prompt else {}
print(json.dumps({"is_error": False, "result": json.dumps(reply), "usage": {"input_tokens": 9}}))
"""


@pytest.fixture
def sent(home):
    """Puts a stand-in for `claude` on the PATH, and is the file of all that it has been sent."""
    command = home.path / "bin/claude"
    command.parent.mkdir(parents=True)
    command.write_text(f"#!{sys.executable} -IS\n{CLAUDE}")
    command.chmod(0o755)
    home.env["PATH"] = str(command.parent)
    for text in PNPM:
        home.says(text, days=200)
    return command.with_name("sent")


def test_one_yes_has_the_users_own_agent_read_an_old_history_and_another_writes_a_rule(home, sent):
    told = home.in_a_terminal(["init"], ["y", "no token", "", "y", "1", "y"])
    question = told.partition("[y/n]")[0]
    for part in ("your own `claude`", "Anthropic", "3 messages", " tokens", " minute"):
        assert part in question
    assert "1. Install with pnpm." in told
    assert "Install with pnpm." in home.project_rules.read_text()
    assert "Claude Code is now connected." in told


@pytest.mark.parametrize("arguments", [["init"], ["run", "--once"]])
def test_a_no_sends_nothing(home, sent, arguments):
    told = home.in_a_terminal(arguments, ["", "n", "", "n", "n"])
    assert not (home.path / ".claude/skills/lessond").exists()
    assert told.count("[y/n]") == 2, "Enter alone is no answer"
    assert (sent.exists(), home.status()["model"], len(home.inbox())) == (False, None, 1)


def test_the_question_names_the_server_and_key_that_claude_has_been_given(home, sent):
    home.env |= {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", "ANTHROPIC_AUTH_TOKEN": "k"}
    question = home.in_a_terminal(["run", "--once"], ["y"]).partition("[y/n]")[0]
    assert "http://127.0.0.1:9, on the key in ANTHROPIC_AUTH_TOKEN" in question
    saved = tomllib.loads((home.data / "config.toml").read_text())["llm"]
    assert (saved["base_url"], saved["api_key_env"]) == (
        "http://127.0.0.1:9",
        "ANTHROPIC_AUTH_TOKEN",
    )


def test_only_a_first_run_in_a_terminal_asks(home, sent):
    assert "claude`" not in home.run("run", "--once").stdout
    assert "your own `claude`" in home.in_a_terminal(["run", "--once"], ["y"])
    assert "pnpm" in sent.read_text()
    assert "[y/n]" not in home.in_a_terminal(["run", "--once"], [])


def test_yes_alone_is_no_consent_to_a_model(home, sent):
    assert (home.json("init", "--yes")["model"], sent.exists()) == (None, False)


def test_a_habit_that_has_no_wording_yet_is_shown_for_the_user_to_word(home):
    for task in ("login", "search", "export"):
        home.says(f"Look into the {task} bug. Don't write code yet.")
    home.env["PATH"] = ""
    wording = "Explain a fix before you write it."
    told = home.in_a_terminal(["init"], ["1", "", "y", wording, "1", "n"])
    assert "“Don't write code yet.”" in told
    assert [(p["rule"], p["stage"]) for p in home.patterns()] == [(wording, "confirmed")]
