import pytest

from lessond.daemon.jobs import JOBS
from lessond.errors import ConfigError
from lessond.evolution.evolving import sole_evolver
from lessond.evolution.schedule import evolution_status, past_runs
from tests.evolution.world import BODY, Script, asked


def step(app):
    for job in JOBS:
        if job.name.startswith("evolution") and job.is_due(app):
            job.run_and_record(app)


def runs(home):
    with home.app.store.read() as tx:
        return [run["skill"] for run in reversed(past_runs(tx))]


def a_week_passes(home):
    home.wait(days=7, hours=2)
    step(home.app)


def beyond_scoring(model):
    return [each for each in model.requests if "You review a SKILL.md" not in each.body["system"]]


def summaries(telegram):
    return [text for text in telegram.notices if text.startswith("Skill evolution")]


def test_from_the_slot_to_a_tap_to_an_undo(home, skill, model, telegram):
    before = skill.read_bytes()
    home.catch_up()
    assert beyond_scoring(model) == []
    home.wait(days=30)
    home.catch_up()
    (card,) = telegram.cards
    for part in (
        "40 → 100",
        "95% interval",
        "59 model calls",
        "20 better, 0 worse, 0 tied",
        "Before: More, then breaks",
        "1. Readers missed",
        "2. Notes had",
    ):
        assert part in card.text
    assert any(b"+2. Put breaking changes first." in (m.document or b"") for m in telegram.messages)

    telegram.tap(card, card.buttons["Apply"])
    home.catch_up()
    assert "changes first" in skill.read_text()
    telegram.type("/undo 1")
    home.catch_up()
    assert skill.read_bytes() == before
    (summary,) = summaries(telegram)
    assert "release-notes: improved" in summary


def test_the_most_recently_corrected_go_first_and_the_unchanged_are_left(home, model):
    model.script.edits = []
    files = {name: home.add_skill(name, BODY) for name in ("a-quiet", "b-old", "c-recent")}
    home.says("No, always use tables.", skill="b-old", days=20)
    home.says("No, always use lists.", skill="c-recent")
    home.catch_up()
    a_week_passes(home)
    assert runs(home) == ["c-recent", "b-old", "a-quiet"]
    files["b-old"].write_text(files["b-old"].read_text() + "5. Be brief.\n")
    a_week_passes(home)
    assert runs(home)[3:] == ["b-old"]


def test_a_plateau_lasts_until_the_next_correction(home, skill, model):
    model.script.edits = []
    home.catch_up()
    for week in range(4):
        skill.write_text(f"{skill.read_text()}- Note {week}.\n")
        a_week_passes(home)
    assert len(runs(home)) == 3
    home.says("No, always use lists.", skill="release-notes")
    home.catch_up()
    a_week_passes(home)
    assert len(runs(home)) == 4


def test_failures_are_in_the_one_summary_and_end_the_spending(home, model, telegram):
    for name in "abcd":
        home.add_skill(name, BODY)
    model.script.cases = lambda request: "la la la"
    home.catch_up()
    a_week_passes(home)
    home.catch_up()
    (summary,) = summaries(telegram)
    assert "a, b: failed" in summary
    assert "c, d: skipped" in summary


def test_a_stop_is_not_announced_and_the_slot_resumes(home, model, telegram):
    for name in "ab":
        home.add_skill(name, BODY)
    home.catch_up()

    def reflect(request):
        if "name: b" in request.prompt:
            home.app.model.close()
        return Script().reflect(request)

    model.script.reflect = reflect
    a_week_passes(home)
    assert runs(home) == ["a"]
    home.configure()  # a restart
    home.catch_up()
    (summary,) = summaries(telegram)
    assert "a: improved" in summary
    assert "b: improved" in summary
    assert len(asked(model, "actor")) == 2 * 48


def test_the_slot_waits_for_a_run_in_a_terminal(home, skill, model):
    home.catch_up()
    with sole_evolver(home.app):
        a_week_passes(home)
    assert runs(home) == []
    step(home.app)
    assert runs(home) == ["release-notes"]


def test_without_a_model_the_slot_passes_quietly_and_status_says_why(home, skill, telegram):
    home.catch_up()
    a_week_passes(home)
    home.catch_up()
    with home.app.store.read() as tx:
        status = evolution_status(home.app, tx)
    assert "only scores" in status["note"]
    assert status["next"] > home.now().isoformat()
    assert (runs(home), summaries(telegram)) == ([], [])


def test_the_schedule_can_be_turned_off_but_not_misspelt(home, skill, model):
    home.configure(evolution={"schedule": "off"})
    home.catch_up()
    a_week_passes(home)
    assert beyond_scoring(model) == []
    home.configure(evolution={"schedule": "0 25 * * 0"})
    with pytest.raises(ConfigError, match="hour cannot be '25'"):
        home.catch_up()
