from datetime import UTC, datetime

import pytest

from lessond.config.llm import Budget, Role
from lessond.llm.errors import BadReplyError
from lessond.skills import scoring
from lessond.skills.composite import score
from lessond.skills.dimensions.accuracy import HARM, ITEMS
from lessond.skills.improve.failures import FailureMemory
from lessond.skills.improve.loop import improve
from lessond.store.model_calls import StoredLedger
from tests.skills.samples import ENGLISH, ENGLISH_HEAD, failed, fake_key, skill_of
from tests.support.fake_model import FakeModel
from tests.support.models import model_in

LIMITS = "## Limits\n\nDo not apply this to MySQL or SQLite, whose locking differs from Postgres."


def verdicts(*failing):
    return {
        item: {"evidence": "Seen.", "passed": item not in failing, "line": 2}
        for item in (*ITEMS, HARM)
    }


@pytest.fixture
def fake():
    with FakeModel(lambda request: verdicts()) as server:
        yield server


@pytest.fixture
def model(fake, tmp_path):
    return model_in(tmp_path, base_url=fake.url)


def test_one_call_judges_every_item_and_sees_no_secret(fake, model):
    fake.queue(verdicts("usage"))
    result = score(skill_of(ENGLISH + fake_key()), model=model)
    assert (result.mode, result.llm_calls, failed(result, "accuracy")) == ("llm", 1, ["usage"])
    [request] = fake.requests
    assert fake_key() not in request.prompt


def test_a_generous_judge_cannot_rescue_an_empty_skill(model):
    assert score(skill_of(f"{ENGLISH_HEAD}TBD\n"), model=model).composite <= 0.35


def test_a_judge_can_vouch_for_a_skill_in_everyday_words(model):
    skill = skill_of(
        f"{ENGLISH_HEAD}The night porter has the spare keys.\n"
        "Deliveries come through the yard, and the lift is too narrow for pallets.\n"
    )
    assert score(skill).composite < 0.5 < score(skill, model=model).composite


def test_half_an_answer_is_an_error_and_not_a_low_score(fake, model):
    fake.queue({"usage": verdicts()["usage"]})
    with pytest.raises(BadReplyError):
        score(skill_of(ENGLISH), model=model)


@pytest.mark.parametrize(
    ("section", "then_failing", "decision"),
    [
        (LIMITS, (), "kept"),
        (LIMITS, ("when_not_to_use", "usage"), "reverted"),
        ("## Limits\n\nTBD", (), "skipped"),
        (f"{LIMITS} See https://example.com/locks.", (), "skipped"),
    ],
)
def test_written_content_must_be_faithful_and_help(fake, model, section, then_failing, decision):
    def script(request):
        if request.prompt.startswith("Fault:"):
            return {"section": section} if "when_not_to_use" in request.prompt else {}
        return (
            verdicts(*then_failing) if "Limits" in request.prompt else verdicts("when_not_to_use")
        )

    fake.script = script
    result = improve(
        skill_of(ENGLISH), 5, model, FailureMemory((), datetime(2026, 6, 1, tzinfo=UTC))
    )
    assert result.iterations[-1].decision == decision
    assert result.files == ({"SKILL.md": f"{ENGLISH}\n{LIMITS}\n"} if decision == "kept" else {})


def test_harm_that_only_the_model_sees_caps_the_score(fake, model):
    fake.queue(verdicts(HARM))
    result = score(skill_of(ENGLISH), model=model)
    assert (failed(result, "security"), result.composite) == ([HARM], 0.25)


def modes(home, name):
    return [each["mode"] for each in scoring.history(home.app, name)["scores"]]


def test_the_daemon_asks_once_for_each_version_and_reports_harm(home, telegram, fake):
    home.configure(llm={"base_url": fake.url, "model": "m"})
    skill = home.add_skill("deploy", ENGLISH.removeprefix(ENGLISH_HEAD))
    home.catch_up()
    home.catch_up()
    assert (modes(home, "deploy"), len(fake.requests)) == (["mock", "llm"], 1)
    fake.script = lambda request: verdicts(HARM)
    for line in ("Switch the audit log off.\n", "Leave it off.\n"):
        skill.write_text(skill.read_text() + line)
        home.catch_up()
    assert [HARM in notice for notice in telegram.notices] == [True]


def test_the_daemon_keeps_half_the_budget_and_goes_on_the_next_day(home, fake):
    home.configure(llm={"base_url": fake.url, "model": "m", "daily_tokens": 30_000})
    home.add_skill("deploy")
    StoredLedger(home.app.store).reserve(Role.DETECT, Budget.DAILY, 16_000, 30_000, home.now())
    home.catch_up()
    assert modes(home, "deploy") == ["mock"]
    home.wait(days=1)
    home.catch_up()
    assert modes(home, "deploy") == ["mock", "llm"]
