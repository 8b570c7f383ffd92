import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessond.hook.calls import resolved
from lessond.hook.checks import Check, Step, Watch
from lessond.hook.enforcing import within

NPM = Check("command", ["npm"])
FORCE = Check("command", ["git push"], ["--force", "-f"])
DRAFT = Check("command", ["gh pr create"], unless=["--draft", "-d"])
SNAPSHOTS = Check("edit", paths=["db/migrations/", "*.lock", ".env"], unless=["README.md"])
LINT = Check("order", ["git commit"], first=["make lint"])

seeded = settings(max_examples=300, derandomize=True, deadline=None)


def broken(check, command="", path="", added=""):
    watch = Watch(check, lambda path: within(path, "/code/shop", "/code/shop"))
    return watch.is_broken_by(
        Step("/code/shop", command, path and resolved(path, "/code/shop"), added)
    )


@pytest.mark.parametrize(
    "command",
    [
        "cd x && npm i",
        "env A=1 npm i",
        "sudo -u me /usr/bin/npm i",
        "timeout -s KILL 30s npm test",
        "bash -lc 'cd x; npm i'",
        "'n'p\\m i",
        "echo $(npm root)",
        "cat <<EOF > f && npm i\ntext\nEOF",
        "for d in a b; do (cd $d; npm ci); done",
        "(cd ../blog; ls); npm i",
        "ls | xargs -I {} npm view {}",
    ],
)
def test_a_program_is_known_however_it_is_started(command):
    assert broken(NPM, command)


@pytest.mark.parametrize(
    "command",
    [
        "echo npm",
        "pnpm i",
        "git commit -m 'drop npm; npm i was slow'",
        "git commit -m \"$(cat <<'EOF'\nnpm i\nEOF\n)\"",
        "cat <<EOF\nnpm i\nEOF",
        "ls # npm i",
        "command -v npm",
        "ls ~/.npm/npm",
        "npm_config_x=1 yarn",
        "bash npm",
        "cd ../blog && npm i",
    ],
)
def test_a_mention_or_a_look_alike_is_not(command):
    assert not broken(NPM, command)


@pytest.mark.parametrize(
    ("check", "command", "expected"),
    [
        (FORCE, "git -C . push origin --force", True),
        (FORCE, "git push -uf origin x", True),
        (FORCE, "cd x && git push 2>/dev/null --force", True),
        (FORCE, "git push --force-with-lease", False),
        (FORCE, "git push && rm -f x", False),
        (FORCE, "git stash push -f", False),
        (FORCE, "git --no-pager stash push -f", False),
        (DRAFT, "gh pr create --title --draft", True),
        (DRAFT, "gh pr create --body 'was --draft'", True),
        (DRAFT, "gh pr create --draft=true", False),
        (DRAFT, "gh pr create --help", False),
        (DRAFT, "gh pr list", False),
        (Check("command", ["jest"], unless=["--reporter=line"]), "jest --reporter line", False),
        (Check("command", ["jest"], unless=["CI=*"]), "CI=1 jest", False),
        (Check("command", ["cat"], ["*.env"]), "cat api/.env", True),
        (Check("command", ["cat"], ["*.env"]), "cat .env.example", False),
        (SNAPSHOTS, "echo A=1 >> .env", True),
        (SNAPSHOTS, "cd db && sed -i s/a/b/ migrations/1.sql", True),
        (SNAPSHOTS, "cp .env .env.old; sed s/a/b/ .env < uv.lock", False),
    ],
)
def test_arguments_and_written_files_are_read_as_the_shell_passes_them(check, command, expected):
    assert broken(check, command) is expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("db/migrations/1.sql", True),
        ("/code/shop/api/../uv.lock", True),
        ("db/migrations/README.md", False),
        ("mydb/migrations/1.sql", False),
        (".env.example", False),
        ("/code/blog/.env", False),
    ],
)
def test_a_path_is_protected_in_its_project(path, expected):
    assert broken(SNAPSHOTS, path=path) is expected


def test_barred_text_is_found_as_whole_words_in_its_files():
    check = Check("edit", paths=["src/**/*.ts"], texts=["any", "console.log("])
    assert broken(check, path="src/a.ts", added="let x: any")
    assert broken(check, path="src/b/a.ts", added="console.log(1)")
    assert not broken(check, path="src/a.ts", added="company; consoleXlog(1)")
    assert not broken(check, path="notes.md", added="any")


def test_a_command_past_the_limit_is_not_parsed():
    assert not broken(NPM, "npm " * 250_000)


def test_short_options_match_in_any_order_and_a_script_by_its_name():
    remove = Check("command", ["rm"], ["-rf"])
    assert [broken(remove, f"rm {o} a") for o in ("-fr", "-r -f", "-r")] == [True, True, False]
    assert broken(Check("command", ["./deploy.sh"]), "scripts/deploy.sh prod")
    assert not broken(NPM, "npm --version")


@seeded
@given(st.lists(st.sampled_from(["edit", "make lint", "git commit", "make lint && git commit"])))
def test_a_commit_is_stopped_exactly_when_an_edit_came_after_the_last_lint(history):
    watch = Watch(LINT)
    for at, done in enumerate(history):
        step = Step("/", path="a.py") if done == "edit" else Step("/", done)
        latest = [each for each in history[:at] if each != "git commit"][-1:]
        assert watch.is_broken_by(step) == (done == "git commit" and latest == ["edit"])


RUNNING = [
    lambda c: f"cd x && {c}",
    lambda c: f"true; {c} | cat",
    lambda c: f"( {c} )",
    lambda c: f"if true; then {c}; fi",
    lambda c: f"echo $( {c} )",
    lambda c: f"sudo env A=1 bash -c {shlex.quote(c)}",
]
QUOTING = [
    lambda c: f"echo {shlex.quote(c)}",
    lambda c: f"git commit -m {shlex.quote(c)}",
    lambda c: f"python3 -c {shlex.quote(c)}",
]


@seeded
@given(st.lists(st.sampled_from(RUNNING + QUOTING), max_size=4), st.sampled_from(["npm", "pnpm"]))
def test_nesting_runs_a_program_unless_some_layer_only_quotes_it(layers, program):
    command = f"{program} install"
    for layer in layers:
        command = layer(command)
    assert broken(NPM, command) == (program == "npm" and set(layers).isdisjoint(QUOTING))


@seeded
@given(st.text("npm i'\"`$(){}<>|&;\\\n-=#\0\ud800é", max_size=60))
def test_no_text_makes_the_matcher_fail_and_none_without_the_name_matches(text):
    assert not broken(NPM, f"npm_{text}".replace("p", "q"))
    assert broken(NPM, f"npm i {shlex.quote(text.replace(chr(0), ''))}")
    assert not broken(FORCE, f"git push {text}")


def test_deep_nesting_does_not_overflow():
    assert broken(NPM, "( " * 5000 + "npm i" + " )" * 5000)
