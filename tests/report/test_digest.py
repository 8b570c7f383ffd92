import stat
import subprocess
import sys

import pytest

from lessond.daemon import jobs
from lessond.store import keyvalue
from tests.report.runs import record_run
from tests.support.home import PNPM


def digests(telegram):
    return [message for message in telegram.messages if message.document]


def days_pass(home, days):
    home.wait(days=days)
    home.catch_up()


@pytest.fixture
def started(home, telegram):
    """Started yesterday, with a rule approved today."""
    proposal = home.keeps_saying()
    home.wait(days=1)
    home.approve(proposal)
    return home


def test_the_first_digest_comes_after_a_week_with_the_headline_and_the_page(started, telegram):
    days_pass(started, 5)
    assert digests(telegram) == []
    days_pass(started, 1)
    (sent,) = digests(telegram)
    assert sent.text.startswith("It is too early to judge your rule.")
    assert sent.text.endswith("Since last week:\n• 1 new rule delivered")
    assert b"<h1>It is too early to judge your rule.</h1>" in sent.document


def test_a_week_with_nothing_new_sends_nothing_even_with_a_proposal_waiting(started, telegram):
    started.orders("never push to main.")
    days_pass(started, 7)
    assert "1 new proposal in /inbox" in digests(telegram)[0].text
    started.says("What is the weather like?")
    days_pass(started, 7)
    assert len(digests(telegram)) == 1


def test_later_digests_tell_only_their_own_week_and_share_one_private_file(started, telegram):
    days_pass(started, 7)
    started.wait(hours=1)
    started.says("Add a date picker.", ran="pnpm add picker")
    days_pass(started, 7)
    started.wait(hours=1)
    started.says(PNPM[0])
    days_pass(started, 7)
    assert [sent.text.split("Since last week:\n")[1] for sent in digests(telegram)[1:]] == [
        "• no repeat detected in 1 relevant conversation",
        "• 1 rule that you had to repeat, though the agent had it\n"
        "• 1 new proposal in /inbox\n\n"
        "In all:\n• Rule 1: 3 corrections before, 1 since, 0 actions stopped",
    ]
    (file,) = started.data.glob("*.html")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_skill_is_news_only_when_its_score_changes(home, telegram):
    skill = home.add_skill("deploy")
    home.catch_up()
    days_pass(home, 7)
    assert digests(telegram) == []
    skill.write_text(f"{skill.read_text()}\nRun `kubectl rollout status` after each deploy.\n")
    days_pass(home, 7)
    assert "1 skill with a changed score" in digests(telegram)[0].text


def test_an_evolution_run_is_news_only_if_it_found_a_gain(home, telegram):
    home.catch_up()
    for verdict, sent in (("unchanged", 0), ("improved", 1)):
        home.wait(days=1)
        record_run(home, verdict=verdict)
        days_pass(home, 6)
        assert len(digests(telegram)) == sent
    assert "1 evolution run with a measured gain" in digests(telegram)[0].text


def test_a_kill_before_the_job_is_marked_done_does_not_send_it_twice(started, telegram):
    started.wait(days=7)
    jobs.send_digest(started.app)
    with started.app.store.write() as tx:
        keyvalue.put(tx, "last_run:digest", None)
    started.catch_up()
    assert len(digests(telegram)) == 1


def test_without_telegram_no_page_is_written(home):
    home.catch_up()
    home.approve(home.keeps_saying())
    days_pass(home, 8)
    assert list(home.data.glob("*.html")) == []


def test_the_report_is_not_loaded_until_a_digest_is_due(home, telegram):
    check = (
        "import sys; from lessond.daemon import process; app = process.App.load()\n"
        "process.run_once(app); process.run_once(app)\n"
        "print({'jinja2', 'lessond.report'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], env=home.env) == b"set()\n"
