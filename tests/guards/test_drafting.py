import json

import pytest

from lessond.app.history import history
from lessond.guards.backtest import Trial, backtest, review
from lessond.guards.drafting import draft
from lessond.guards.drafts import CheckSpec
from lessond.guards.usage import Usage
from tests.support.fake_model import FakeModel
from tests.support.models import model_in

DRAFT_PR = {
    "checks": [{"kind": "command", "commands": ["gh pr create"], "unless": ["--draft"]}],
    "instead": "Add --draft.",
    "stops": ["gh pr create -t x"],
    "allows": ["gh pr create --draft", "gh pr list"],
}
NPM = CheckSpec(kind="command", commands=("npm",))


@pytest.mark.parametrize(
    ("rule", "stops"),
    [
        ("Always use pnpm instead of npm.", "running `npm`"),
        ("Don't use npm here, always use pnpm.", "running `npm`"),
        ("Use `uv`, not `pip`.", "running `pip`, `pip3` or `python* -m pip`"),
        ("Never run git push --force.", "running `git push` with `--force` or `-f`"),
        ("Never run `./deploy.sh prod`", "running `./deploy.sh prod`"),
        ("Do not edit files in db/migrations/.", "changing `db/migrations/`"),
        ("Never edit the package-lock.json file by hand.", "changing `package-lock.json`"),
        ("用 pnpm，不要用 npm。", "running `npm`"),
        ("請使用pnpm而不是npm", "running `npm`"),
        ("不要运行 terraform apply。", "running `terraform apply`"),
        ("不要修改 .env 文件。", "changing `.env`"),
    ],
)
def test_a_plain_form_needs_no_model(rule, stops):
    assert [str(check) for check in draft(None, [rule], Usage())[0].checks] == [stops]


@pytest.mark.parametrize(
    "rule",
    [
        "Use tabs, not spaces.",
        "Use `const`, not `var`.",
        "Use Rust, not python.",
        "Use pnpm, not npm, in the web folder.",
        "Never run make without asking.",
        "Never run pytest twice.",
        "Never run the tests.",
        "Never run `git push` unless I ask.",
        "Never edit tests.",
        "Use `git push --force-with-lease`, not `git push`.",
        "不要在 main 上运行 git push。",
    ],
)
def test_offline_nothing_is_drafted_in_doubt(rule):
    (found,) = draft(None, [rule], Usage())
    assert not found.checks
    assert "Without a model" in found.why_not


def test_a_program_that_the_agent_has_run_is_known_offline(home):
    home.says("Thanks.", ran="cd api && alembic downgrade base")
    rules = ["Never run alembic downgrade."]
    assert not draft(None, rules, Usage())[0].checks
    assert draft(None, rules, Usage(history(home.app)))[0].checks[0].commands == (
        "alembic downgrade",
    )


def test_rules_go_in_one_call_with_real_commands_and_a_faulty_draft_is_sent_back(home, tmp_path):
    home.says("Thanks.", ran="gh pr create --fill")
    too_wide = DRAFT_PR | {"checks": [{"kind": "command", "commands": ["gh"]}]}
    anything = DRAFT_PR | {"checks": [{"kind": "command", "commands": ["*"]}]}
    with FakeModel() as fake:
        fake.queue(
            {
                "1": too_wide,
                "2": {"why_not": "It takes judgement.", "words": ["Plan"]},
                "3": anything,
            },
            {"1": DRAFT_PR, "3": DRAFT_PR | {"stops": ["gh pr merge"]}},
        )
        model = model_in(tmp_path, base_url=fake.url)
        rules = ["Open pull requests as drafts.", "Ask before guessing.", "Be careful with PRs."]
        mended, judgement, failed = draft(model, rules, Usage(history(home.app)))
        model.close()
    first, second = (json.loads(request.prompt) for request in fake.requests)
    assert first["commands"] == ["gh pr create --fill"]
    assert list(second["rules"]) == ["1", "3"]
    assert "stop 'gh pr create --draft'" in second["rules"]["1"]["fault"]
    assert (mended.checks[0].unless, mended.instead) == (("--draft",), "Add --draft.")
    assert (judgement.checks, judgement.words) == ((), ("plan",))
    assert (failed.checks, failed.why_not) == ((), "The model's draft failed its own examples.")


def test_many_checks_are_tried_in_one_pass_each_in_its_own_project(home):
    home.says("Please run npm audit for me.", conversation="a")
    home.says("Thanks.", conversation="a", ran="npm audit")
    home.says("No, use pnpm, not npm.", conversation="b", ran="cd web && npm i")
    home.says("Thanks.", ran="echo npm; pnpm i")
    home.says("Thanks.", ran="npm ci", project=home.add_project("blog"))
    rule = "Use pnpm, not npm."
    trials = [Trial(rule, [NPM], str(home.project)), Trial(rule, [NPM])]
    here, everywhere = backtest(history(home.app), trials)
    assert [(hit.shown, hit.label) for hit in here.hits] == [
        ("npm audit", "asked"),
        ("cd web && npm i", "corrected"),
    ]
    assert (here.actions, everywhere.actions, len(everywhere.hits)) == (3, 4, 3)


def test_the_model_must_quote_the_words_that_asked_for_an_action(home, tmp_path):
    for talk in "ab":
        home.says("Just this once, the old installer is fine.", conversation=talk)
        home.says("Thanks.", conversation=talk, ran="npm i")
    (found,) = backtest(history(home.app), [Trial("Use pnpm, not npm.", [NPM])])
    reply = {
        "1": {"label": "asked", "quote": "the old installer is fine"},
        "2": {"label": "asked", "quote": "please use npm"},
    }
    with FakeModel(lambda request: reply) as fake:
        model = model_in(tmp_path, base_url=fake.url)
        review(model, found)
        model.close()
    assert [hit.label for hit in found.hits] == ["asked", "broke"]
