import json
import shlex
import subprocess
import sys

import pytest

from lessond.errors import ConfigError, InputError
from lessond.evolution import evolving, subjects
from lessond.evolution.schedule import past_runs
from lessond.handlers.forgetting import forget_pattern, forget_place
from tests.evolution.world import BODY, FIX, Script, asked, evolve, role_of
from tests.support.fake_model import Reply


def cases(home, side):
    pool = json.loads((home.data / "evolution/release-notes/eval_cases.json").read_text())
    return pool[side]


def patch(home):
    return home.data / "evolution/release-notes/diff.patch"


def test_a_real_gain_is_proposed_and_the_skill_waits(home, skill, model):
    before = skill.read_bytes()
    outcome = evolve(home, skill)
    assert (outcome["verdict"], outcome["baseline"], outcome["best"]) == ("improved", 40, 100)
    assert outcome["p_value"] < 0.025
    assert outcome["llm_calls"] == len(model.requests)
    assert skill.read_bytes() == before
    assert [proposal["id"] for proposal in home.inbox()] == [outcome["proposal"]]
    with home.app.store.read() as tx:
        assert "+2. Put breaking changes first." in past_runs(tx)[0]["diff"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        lambda data: data.rstrip(),
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    ],
)
def test_git_applies_the_patch(home, skill, model, saved):
    skill.write_bytes(saved(skill.read_bytes()))
    evolve(home, skill)
    subprocess.run(["git", "apply", patch(home)], cwd=skill.parent, check=True)
    assert skill.read_bytes() == patch(home).with_name("best_skill.md").read_bytes()
    assert b"changes first" in skill.read_bytes()


def test_the_proposer_never_sees_a_held_out_case_nor_the_judge_a_skill(home, skill, model):
    evolve(home, skill)
    (reflection,) = asked(model, "reflect")
    assert all(case["scenario"] in reflection.prompt for case in cases(home, "search"))
    assert not any(case["scenario"] in reflection.prompt for case in cases(home, "held_out"))
    assert not any("Group the changes" in r.system + r.prompt for r in asked(model, "judge"))


def test_every_repeat_is_a_call_of_its_own(home, skill, model):
    home.configure(evolution={"repeats": 2})
    evolve(home, skill)
    scenario = cases(home, "held_out")[0]["scenario"]
    assert [r.prompt for r in asked(model, "actor")].count(scenario) == 4


def test_held_out_cases_are_used_for_one_gate_only(home, skill, model):
    evolve(home, skill)
    first = {case["id"] for case in cases(home, "held_out")}
    assert evolve(home, skill)["verdict"] == "improved"
    assert first.isdisjoint(case["id"] for case in cases(home, "held_out"))
    assert len(home.inbox()) == 1


@pytest.mark.parametrize(("helped", "verdict"), [(0, "unchanged"), (3, "inconclusive")])
def test_a_gain_that_the_gate_does_not_confirm_is_not_proposed(home, skill, model, helped, verdict):
    def actor(request):
        unhelped = [case["scenario"] for case in cases(home, "held_out")[helped:]]
        return "More" if request.prompt in unhelped else Script().actor(request)

    model.script.actor = actor
    assert evolve(home, skill)["verdict"] == verdict
    assert home.inbox() == []
    assert patch(home).read_bytes() == b""
    assert patch(home).with_name("best_skill.md").read_bytes() == skill.read_bytes()


def test_a_skill_that_passes_every_case_costs_no_search(home, skill, model):
    skill.write_text(skill.read_text().replace("last", "first"))
    assert evolve(home, skill)["verdict"] == "unchanged"
    assert (len(asked(model, "actor")), asked(model, "reflect")) == (4, [])


def test_a_refused_edit_is_never_evaluated_and_the_proposer_is_told(home, skill, model):
    home.configure(evolution={"rounds": 2})
    model.script.edits = [{**FIX, "find": "name: release-notes", "replace": "name: notes"}]
    assert evolve(home, skill)["verdict"] == "unchanged"
    assert len(asked(model, "actor")) == 4
    assert "It changes the name" in asked(model, "reflect")[1].prompt


@pytest.mark.parametrize("role", ["cases", "actor", "judge", "reflect"])
def test_a_model_that_gives_nothing_usable_is_a_failure_not_a_score(home, skill, model, role):
    setattr(model.script, role, lambda request: Reply("" if role == "actor" else "la la la"))
    outcome = evolve(home, skill)
    assert (outcome["verdict"], outcome["p_value"], home.inbox()) == ("failed", None, [])


def test_a_case_that_cannot_be_scored_is_left_out(home, skill, model):
    home.configure(evolution={"held_out_cases": 22})

    def judge(request):
        refused = (cases(home, side)[0]["scenario"] for side in ("search", "held_out"))
        return "No." if any(s in request.prompt for s in refused) else Script().judge(request)

    model.script.judge = judge
    outcome = evolve(home, skill)
    assert (outcome["verdict"], outcome["baseline"], outcome["best"]) == ("improved", 40, 100)
    assert "21 held-out" in outcome["reason"]


def test_too_few_distinct_cases_are_inconclusive(home, skill, model):
    same = {"scenario": "Write notes", "good": ["Breaks lead"]}
    model.script.cases = lambda request: {"families": [{"cases": [same, "junk"]}]}
    assert evolve(home, skill)["verdict"] == "inconclusive"
    assert asked(model, "actor") == []


def test_a_run_that_the_budget_cannot_finish_is_skipped_before_any_call(home, skill, model):
    home.configure(llm={"weekly_evolution_tokens": 100_000})
    outcome = evolve(home, skill)
    assert (outcome["verdict"], model.requests) == ("skipped", [])
    assert "llm.weekly_evolution_tokens" in outcome["reason"]


def test_the_search_stops_early_to_leave_the_gate_its_share(home, skill, model):
    home.configure(evolution={"rounds": 50}, llm={"weekly_evolution_tokens": 260_000})

    def reflect(request):
        step = f"5. Check step {len(model.requests)}."
        edits = (
            [FIX] if "changes last" in request.prompt else [{**FIX, "find": "", "replace": step}]
        )
        return Reply(json.dumps({"edits": edits}), tokens=(20_000, 0))

    model.script.reflect = reflect
    model.script.judge = lambda r: {n: {"score": 40 + 40 * ("BREAK" in r.prompt)} for n in "12"}
    assert evolve(home, skill)["verdict"] == "improved"
    assert 1 < len(asked(model, "reflect")) < 13


def test_the_default_budget_covers_a_typical_skill(home, model):
    home.configure(evolution={"rounds": 5, "search_cases": 12, "held_out_cases": 30, "repeats": 2})
    skill = home.add_skill("typical", BODY * 50)
    found = evolving.estimate(home.app, subjects.load_subject(home.app, skill))
    assert found["verdict"] is None
    assert found["estimated_tokens"] < found["tokens_left"]
    assert model.requests == []


def corrected(home, text="No, always put breaking changes first.", conversation="talk"):
    home.says("Write the notes for 2.0", conversation=conversation, minutes=2)
    home.says(text, conversation=conversation, skill="release-notes", minutes=1)
    home.catch_up()


def test_a_correction_becomes_a_case_that_outlives_its_turn(home, skill, model):
    corrected(home)
    with home.app.store.write() as tx:
        tx.conn.executescript("DELETE FROM turns; DELETE FROM sightings")
    evolve(home, skill)
    evolve(home, skill)
    (request,) = asked(model, "correction")
    assert "Write the notes for 2.0" in request.prompt
    assert cases(home, "search")[0]["source"] == "correction"


@pytest.mark.parametrize(("falls", "verdict"), [(1, "improved"), (2, "unchanged")])
def test_a_regression_case_breaks_only_if_a_rerun_confirms_it(home, skill, model, falls, verdict):
    corrected(home)
    answers = iter(["BREAKING", *["More"] * falls, "BREAKING"])  # in the search, then at the gate

    def actor(request):
        if not request.prompt.startswith("Real:"):
            return Script().actor(request)
        return next(answers) if "changes first" in request.system else "BREAKING"

    model.script.actor = actor
    assert evolve(home, skill)["verdict"] == verdict


@pytest.mark.parametrize("what", ["conversation", "pattern"])
def test_forgetting_a_correction_removes_its_case(home, skill, model, what):
    corrected(home, "No, always credit the zebra team.")
    corrected(home, conversation="other")
    evolve(home, skill)
    if what == "pattern":
        forget_pattern(home.app, 1)
    else:
        forget_place(home.app, "conversation", "talk")
    assert b"zebra" not in home.stored_bytes()
    kept = "".join(file.read_text() for file in (home.data / "evolution").glob("*/*"))
    assert "Real: No, always put breaking" in kept


def test_written_cases_are_used_and_literals_are_checked_in_code(home, skill, model):
    (skill.parent / "evals").mkdir()
    evals = [{"id": 1, "prompt": "Summarise the sprint", "expected_output": "Breaks lead"}]
    (skill.parent / "evals/evals.json").write_text(json.dumps({"evals": evals}))
    own = home.data / "evolution/release-notes/cases.toml"
    own.parent.mkdir(parents=True)
    own.write_text(
        '[[case]]\nscenario = "Mine"\ngood = [{literal = "BREAKING"}]\nbad = [{regex = "^More"}]'
    )
    evolve(home, skill)
    assert cases(home, "search")[0]["source"] == "user"
    assert cases(home, "held_out")[0]["source"] == "evals"
    assert not any("Mine" in request.prompt for request in asked(model, "judge"))
    assert "0/100 AVOID: a match for ^More" in asked(model, "reflect")[0].prompt


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[[case]", "line 1"),
        ('[[case]]\nscenario = "x"', "case 1: give at least one signal"),
        ('[[case]]\nscenario = "x"\ngood = [{regex = "("}]', "regular expression"),
        ('[[case]]\nscenario = "x"\ngood = [3]', "write a sentence"),
    ],
)
def test_a_broken_case_file_is_named_before_anything_is_spent(
    home, skill, model, content, complaint
):
    own = home.data / "evolution/release-notes/cases.toml"
    own.parent.mkdir(parents=True)
    own.write_text(content)
    with pytest.raises(InputError, match=f"cases.toml.*{complaint}"):
        evolve(home, skill)
    assert model.requests == []


def test_a_runner_replaces_the_actor_and_its_answers_are_not_bought_twice(home, skill, model):
    agent, tally = home.path / "agent.sh", home.path / "tally"
    agent.write_text(
        'cat >>"$2"; echo >>"$2"; grep -q "s first" "$1/SKILL.md" && echo BREAKING; echo .'
    )
    home.configure(evolution={"runner": shlex.join(["sh", str(agent), "{skill}", str(tally)])})
    model.script.reflect = lambda request: "la la la"
    assert evolve(home, skill)["verdict"] == "failed"
    del model.script.reflect
    assert evolve(home, skill)["verdict"] == "improved"
    assert tally.read_text().count("Notes for") == 4 + 4 + 40
    assert "actor" not in map(role_of, model.requests)


def test_a_runner_that_fails_fails_the_run(home, skill, model):
    home.configure(evolution={"runner": shlex.join([sys.executable, "-c", "exit('no login')"])})
    outcome = evolve(home, skill)
    assert outcome["verdict"] == "failed"
    assert "no login" in outcome["reason"]
    home.configure(evolution={"runner": "no-such-agent"})
    with pytest.raises(ConfigError, match="no-such-agent"):
        evolve(home, skill)


def test_namesakes_keep_their_artifacts_apart_and_inside_the_folder(home, skill, model):
    twin = home.add_skill("other", BODY)
    twin.write_text(skill.read_text().replace("name: ", "name: ../"))
    folders = {evolve(home, path)["artifacts"] for path in (skill, twin)}
    assert folders == set(map(str, (home.data / "evolution").iterdir()))
    assert len(folders) == 2


def test_a_correction_from_a_project_that_was_ignored_later_is_not_sent(home, skill, model):
    corrected(home)
    home.configure(logs={"ignore": [str(home.project)]})
    model.requests.clear()
    evolve(home, skill)
    assert not any(
        "2.0" in request.prompt or "Real:" in request.prompt for request in model.requests
    )
