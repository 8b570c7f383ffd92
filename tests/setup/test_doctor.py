import json

import pytest

from tests.support.fake_model import FakeModel
from tests.support.fake_telegram import TOKEN, RefusedError
from tests.support.home import PNPM


def examined(home):
    done = home.run("doctor", "--json")
    assert TOKEN not in done.stdout + done.stderr
    return done.returncode, {check["check"]: check for check in json.loads(done.stdout)["checks"]}


def test_a_sound_set_up_passes(home, telegram):
    home.says(PNPM[0])
    with FakeModel() as model:
        home.configure(llm={"base_url": model.url})
        status, checks = examined(home)
    assert (status, {check["status"] for check in checks.values()}) == (0, {"ok"})
    assert len(checks) == 9
    assert checks["learning rules"]["understood"]


def test_each_fault_comes_with_its_fix(home, telegram):
    telegram.outage = RefusedError("Unauthorized", 401)
    home.global_rules.parent.mkdir(parents=True)
    home.global_rules.write_text("<!-- lessond:begin -->\n")
    status, checks = examined(home)
    faults = {name: check["status"] for name, check in checks.items() if check["fix"]}
    assert status == 1
    assert faults == {"logs": "warn", "delivery": "fail", "telegram": "fail"}
    (home.data / "lessond.db").write_text("garbage" * 100)
    assert "lessond restore" in examined(home)[1]["database"]["fix"]


def test_a_bad_config_is_a_finding_too(home):
    home.configure(telegram={"quiet_hours": "late"})
    status, checks = examined(home)
    assert (status, "22:00-08:00" in checks["config"]["detail"]) == (2, True)


@pytest.mark.parametrize(
    "refusal",
    [
        RefusedError("Bad Request: chat not found"),
        RefusedError("Forbidden: bot was blocked by the user", 403),
    ],
)
def test_a_chat_that_the_bot_cannot_write_to_is_a_fault(home, telegram, refusal):
    telegram.objection = lambda method, form: "chat_id" in form and refusal
    status, checks = examined(home)
    assert (status, "telegram.chat_id" in checks["telegram"]["detail"]) == (1, True)


def test_the_check_of_the_chat_follows_a_supergroup_and_leaves_no_message(home, telegram):
    home.configure(telegram={"chat_id": -100, "allowed_users": [1]})
    telegram.upgrade(-100, -1001234, announced=False)
    assert "may write to chat -1001234" in examined(home)[1]["telegram"]["detail"]
    assert telegram.messages == []
