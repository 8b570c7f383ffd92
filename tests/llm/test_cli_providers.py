"""Stand-ins play `claude` and `codex`, on a PATH that holds nothing else."""

import json
import socket
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lessond.config.llm import Role
from lessond.llm.errors import BadReplyError, BudgetSpentError, ModelUnavailableError
from tests.support.models import model_in

CLAUDE_SAYS = {
    "is_error": False,
    "result": "Hi",
    "usage": {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 5, "tier": "x"},
}
CODEX_SAYS = [
    {"type": "item.completed", "item": {"type": "agent_message", "text": "One moment."}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Hi"}},
    {"type": "item.completed", "item": {"type": "reasoning", "text": "Done."}},
    {"type": "turn.completed", "usage": {"input_tokens": 25, "output_tokens": 5}},
]
LOCAL = "http://127.0.0.1:8080/v1"  # only named; a stand-in connects to nothing
RECORD = """
import json, os, sys
seen = dict(argv=sys.argv[1:], stdin=sys.stdin.read(), env=dict(os.environ),
            folder=os.getcwd(), files=os.listdir())
if home := os.environ.get("CODEX_HOME"):
    seen["home"] = {name: open(f"{home}/{name}").read() for name in os.listdir(home)}
if sys.argv[1:] == ["debug", "models"]:
    print(json.dumps({"models": [{"slug": "large", "apply_patch_tool_type": "freeform"}]}))
    sys.exit()
with open(sys.argv[0] + ".json", "w") as record:
    json.dump(seen, record)
"""

both = pytest.mark.parametrize("name", ["claude", "codex"])


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir()

    def install(self, name, body):
        self.name, self.path = name, self.folder / "bin" / name
        self.path.write_text(f"#!{sys.executable} -IS\n{RECORD}{body}\n")
        self.path.chmod(0o755)

    def prints(self, name, *events, status=0):
        events = events or ([CLAUDE_SAYS] if name == "claude" else CODEX_SAYS)
        lines = "\n".join(map(json.dumps, events))
        self.install(name, f"print({lines!r}); sys.exit({status})")

    def model(self, env=None, **settings):
        env = {"PATH": str(self.path.parent), **(env or {})}
        return model_in(self.folder, env, provider=f"{self.name}-cli", **settings)

    @property
    def seen(self):
        return json.loads(self.path.with_suffix(".json").read_text())

    @property
    def codex_config(self):
        return tomllib.loads(self.seen["home"]["config.toml"])


@pytest.fixture
def stand_in(tmp_path):
    return StandIn(tmp_path)


def ask(model, system="Be brief.", prompt="Hello"):
    return model.ask_text(Role.DETECT, system, prompt)


@both
def test_a_command_answers_from_an_empty_folder_that_is_then_removed(stand_in, name):
    stand_in.prints(name)
    model = stand_in.model(model="small")
    assert (ask(model), model.tokens) == ("Hi", 30)
    seen, folder = stand_in.seen, Path(stand_in.seen["folder"])
    assert folder.name.startswith("lessond-model-")
    assert (seen["files"], folder.exists()) == ([], False)
    assert seen["stdin"].endswith("Hello")
    given = seen["argv"] if name == "claude" else [stand_in.codex_config["developer_instructions"]]
    assert "Be brief." in given
    assert "--model small" in " ".join(seen["argv"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("claude", ["--tools  --", "--no-session-persistence", "--safe-mode", "--strict-mcp"]),
        ("codex", ["--ephemeral", "--sandbox read-only"]),
    ],
)
def test_a_command_has_no_tools_and_saves_nothing(stand_in, name, options):
    stand_in.prints(name)
    ask(stand_in.model())
    assert [option for option in options if option not in " ".join(stand_in.seen["argv"])] == []


@pytest.mark.parametrize("system", ["long " * 40_000, "---\nname: a", "a\0b"], ids=len)
def test_a_system_prompt_unfit_for_an_argument_goes_by_stdin(stand_in, system):
    stand_in.prints("claude")
    assert ask(stand_in.model(), system) == "Hi"
    assert stand_in.seen["stdin"].startswith(system)


@pytest.mark.parametrize(
    ("name", "variable"), [("claude", "ANTHROPIC_API_KEY"), ("codex", "CODEX_API_KEY")]
)
def test_a_command_gets_a_key_only_if_one_is_configured(stand_in, name, variable):
    stand_in.prints(name)
    private = dict.fromkeys([variable, "OPENAI_API_KEY", "LESSOND_TELEGRAM__TOKEN"], "inherited")
    env = {"HOME": "/home/ann", "MINE": "chosen", **private}
    ask(stand_in.model(env))
    assert "inherited" not in stand_in.seen["env"].values()
    assert stand_in.seen["env"]["HOME"] == "/home/ann"
    ask(stand_in.model(env, api_key_env="MINE"), "Again.")
    assert stand_in.seen["env"][variable] == "chosen"


@pytest.mark.parametrize(
    ("name", "events", "status", "cause"),
    [
        ("claude", [{"is_error": True, "result": "Not logged in"}], 0, "Not logged in"),
        ("claude", [CLAUDE_SAYS], 1, "failed"),
        ("claude", ["error: unknown option --safe-mode"], 1, "Upgrade"),
        ("codex", [{"type": "turn.failed", "error": {"message": "No credit"}}], 0, "No credit"),
        ("codex", CODEX_SAYS[:-1], 0, "never completed"),
    ],
)
def test_a_failed_command_gives_no_answer(stand_in, name, events, status, cause):
    stand_in.prints(name, *events, status=status)
    with pytest.raises(ModelUnavailableError, match=cause):
        ask(stand_in.model())


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("claude", {"is_error": True, "result": "Unable to respond", "stop_reason": "refusal"}),
        ("claude", {"is_error": True, "result": "API Error: 403 Your input was flagged"}),
        ("codex", {"type": "turn.failed", "error": {"message": "This request has been flagged"}}),
    ],
)
def test_a_text_that_a_command_refuses_is_a_bad_reply(stand_in, name, refusal):
    usual = "\n".join(map(json.dumps, [CLAUDE_SAYS] if name == "claude" else CODEX_SAYS))
    stand_in.install(
        name,
        f"if seen['stdin'].endswith('flagged'): print({json.dumps(refusal)!r}); sys.exit(1)\n"
        f"print({usual!r})",
    )
    model = stand_in.model()
    with pytest.raises(BadReplyError):
        ask(model, prompt="flagged")
    assert ask(model) == "Hi"


def test_claude_is_understood_and_charged_with_its_verbose_setting_on(stand_in):
    stand_in.prints("claude", [{"type": "system"}, {"type": "result", **CLAUDE_SAYS}])
    model = stand_in.model()
    assert (ask(model), model.tokens) == ("Hi", 30)


def test_claude_attaches_no_file_and_uses_the_named_server_whatever_its_settings_say(stand_in):
    stand_in.prints("claude")
    ask(stand_in.model(base_url=LOCAL), prompt="See @~/.env")
    wanted = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "ANTHROPIC_BASE_URL": LOCAL}
    argv = stand_in.seen["argv"]
    assert stand_in.seen["env"].items() >= wanted.items()
    assert json.loads(argv[argv.index("--settings") + 1]) == {"env": wanted}


def test_claude_is_given_no_slash_command(stand_in):
    stand_in.prints("claude")
    ask(stand_in.model(), prompt="/cost")
    assert stand_in.seen["stdin"] == "\N{WORD JOINER}/cost"


def test_codex_is_given_no_mention_of_a_skill_and_quotes_come_back_whole(stand_in):
    stand_in.install(
        "codex",
        "item = dict(type='agent_message', text=seen['stdin'])\n"
        "print(json.dumps(dict(type='item.completed', item=item)))\n"
        f"print({json.dumps(CODEX_SAYS[-1])!r})",
    )
    assert ask(stand_in.model(), prompt="Run $deploy") == "Run $deploy"
    assert "$deploy" not in stand_in.seen["stdin"]


@pytest.fixture
def logged_in(tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/auth.json").write_text("the login")
    (tmp_path / ".codex/AGENTS.md").write_text("Private instructions.")
    return {"HOME": str(tmp_path)}


def test_codex_gets_the_users_login_but_none_of_their_instructions_or_tools(stand_in, logged_in):
    stand_in.prints("codex")
    ask(stand_in.model(logged_in))
    home, config = stand_in.seen["home"], stand_in.codex_config
    assert (home["auth.json"], "AGENTS.md" in home) == ("the login", False)
    assert not Path(stand_in.seen["env"]["CODEX_HOME"]).exists()
    assert (config["features"]["shell_tool"], config["agents"]["enabled"]) == (False, False)
    (model,) = json.loads(home[Path(config["model_catalog_json"]).name])["models"]
    assert (model["slug"], model["apply_patch_tool_type"]) == ("large", None)


def test_a_login_that_codex_renews_reaches_the_users_own_file(stand_in, logged_in, tmp_path):
    renew = "open(home + '/auth.json', 'w').write('renewed')"
    stand_in.install("codex", f"{renew}; print({chr(10).join(map(json.dumps, CODEX_SAYS))!r})")
    ask(stand_in.model(logged_in))
    assert (tmp_path / ".codex/auth.json").read_text() == "renewed"


def test_codex_talks_to_the_named_server_without_the_login_or_a_proxy(stand_in, logged_in):
    stand_in.prints("codex")
    ask(stand_in.model(logged_in | {"https_proxy": LOCAL}, base_url=LOCAL))
    config = stand_in.codex_config
    assert config["model_providers"][config["model_provider"]]["base_url"] == LOCAL
    assert "auth.json" not in stand_in.seen["home"]
    assert "https_proxy" not in stand_in.seen["env"]


def test_a_reply_that_claude_cut_off_is_no_answer(stand_in):
    stand_in.prints("claude", CLAUDE_SAYS | {"stop_reason": "max_tokens"})
    with pytest.raises(BadReplyError, match="cut off"):
        ask(stand_in.model())


@both
def test_the_budget_must_hold_what_a_command_adds(stand_in, name):
    stand_in.prints(name)
    with pytest.raises(BudgetSpentError):
        ask(stand_in.model(daily_tokens=8010))


@both
def test_a_missing_command_is_named(stand_in, name):
    stand_in.prints(name)
    stand_in.path.unlink()
    with pytest.raises(ModelUnavailableError, match=f"no `{name}` command"):
        ask(stand_in.model())


@pytest.mark.parametrize(("timeout", "cause"), [(1, "did not answer"), (90, "stopping")])
def test_a_timeout_or_a_stop_kills_the_commands_children_too(stand_in, timeout, cause):
    # Parent and child share one connection, which closes only when both are dead.
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(30)
        stand_in.install(
            "claude",
            f"import socket; line = socket.create_connection({server.getsockname()})\n"
            "os.fork() or line.send(b'!'); line.recv(1)",
        )
        model = stand_in.model(detect={"timeout": timeout})
        call = pool.submit(ask, model)
        with server.accept()[0] as line:
            line.settimeout(30)
            assert line.recv(1) == b"!"
            if cause == "stopping":
                model.close()
            assert cause in str(call.exception(30))
            assert line.recv(1) == b""
