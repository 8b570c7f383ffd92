import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lessond.errors import ConfigError, InputError
from lessond.evolution import evolving, subjects
from lessond.evolution.schedule import past_runs
from lessond.handlers.forgetting import forget_pattern, forget_place
from tests.evolution.world import BODY, FIX, Script, asked, evolve, role_of
from tests.support.fake_model import Failure, Reply


def cases(home, side):
    pool = json.loads((home.data / "evolution/release-notes/eval_cases.json").read_text())
    return pool[side]


def patch(home):
    return home.data / "evolution/release-notes/diff.patch"


def test_the_authors_cases_are_kept_even_if_the_model_can_write_no_more(home, served):
    skill = home.add_skill("notes", BODY)
    (skill.parent / "evals").mkdir()
    evals = [{"id": 1, "prompt": "Summarise the sprint", "assertions": ["Breaks lead"]}]
    (skill.parent / "evals/evals.json").write_text(json.dumps({"evals": evals}))
    served.answer = lambda request: Failure(401)
    assert evolve(home, skill)["verdict"] == "failed"
    assert "Breaks lead" in (home.data / "evolution/notes/eval_cases.json").read_text()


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


def helping_only(home, model, places):
    """Have the edits help in the search, and at the gate only on the cases at these places."""

    def actor(request):
        held_out = [case["scenario"] for case in cases(home, "held_out")]
        is_helped = request.prompt not in held_out or held_out.index(request.prompt) in places
        return Script().actor(request) if is_helped else "More"

    model.script.actor = actor


def test_edits_that_do_not_help_at_the_gate_are_dropped_at_the_second_look(home, skill, model):
    home.configure(evolution={"held_out_cases": 100})
    helping_only(home, model, ())
    outcome = evolve(home, skill)
    assert (outcome["verdict"], home.inbox()) == ("unchanged", [])
    assert "0 better, 0 worse, 32 tied" in outcome["reason"]
    assert patch(home).read_bytes() == b""
    assert patch(home).with_name("best_skill.md").read_bytes() == skill.read_bytes()


def test_the_gate_goes_on_until_a_rare_gain_is_clear_and_no_longer(home, skill, model):
    home.configure(evolution={"held_out_cases": 100})
    helping_only(home, model, range(0, 100, 6))
    outcome = evolve(home, skill)
    assert outcome["verdict"] == "improved"
    assert "8 better, 0 worse, 36 tied" in outcome["reason"]


def test_unproven_edits_are_kept_and_retested_on_fresh_cases(home, skill, model):
    helping_only(home, model, range(0, 100, 5))
    first = evolve(home, skill)
    assert (first["verdict"], home.inbox()) == ("inconclusive", [])
    assert "+2. Put breaking changes first." in first["diff"]
    assert b"changes first" in patch(home).read_bytes()
    tried = {request.prompt for request in asked(model, "actor")}
    model.requests.clear()
    second = evolve(home, skill)
    assert (second["verdict"], asked(model, "reflect")) == ("improved", [])
    assert "7 better, 0 worse, 25 tied" in second["reason"]
    assert tried.isdisjoint(request.prompt for request in asked(model, "actor"))


def test_edits_are_dropped_after_two_retests(home, skill, model):
    helping_only(home, model, (0, 1, 2))
    verdicts = [evolve(home, skill)["verdict"] for _ in range(3)]
    assert verdicts == ["inconclusive", "inconclusive", "unchanged"]


def test_edits_are_not_retested_on_a_skill_that_has_changed(home, skill, model):
    helping_only(home, model, (0, 1, 2))
    evolve(home, skill)
    skill.write_text(skill.read_text().replace("# Release", "Mine.\n# Release"))
    assert "on 20 held-out cases" in evolve(home, skill)["reason"]
    assert len(asked(model, "reflect")) == 2


def test_the_actor_and_the_writers_get_the_linked_files_and_no_others(home, model):
    skill = home.add_skill(
        "release-notes", f"{BODY}5. Follow `examples/`, with `.env` and `evals/`.\n"
    )
    files = {
        "examples/minor.md": "In the style of tone.md",
        "tone.md": "Be cheerful",
        "examples/huge.md": "Too long. " * 3000,
        "unlinked.md": "Private",
        ".env": "Private",
        "evals/answers.md": "Private",
    }
    for name, text in files.items():
        (skill.parent / name).parent.mkdir(exist_ok=True)
        (skill.parent / name).write_text(text)
    proposal = evolve(home, skill)["proposal"]
    for role in ("actor", "cases", "reflect"):
        sent = asked(model, role)[0].system + asked(model, role)[0].prompt
        assert "Be cheerful" in sent
        assert "Private" not in sent
    assert "⚠ Tested without examples/huge.md" in home.show(proposal)["notes"]


def test_a_skill_that_needs_tools_is_not_judged_without_them(home, skill, model):
    model.script.cases = lambda request: {"needs_tools": "It drives a browser."}
    outcome = evolve(home, skill)
    assert (outcome["verdict"], outcome["baseline"], outcome["llm_calls"]) == (
        "inconclusive",
        None,
        1,
    )
    assert "cannot be judged without tools: It drives a browser. Set" in outcome["reason"]


def test_a_refused_edit_does_not_take_the_others_with_it(home, skill, model):
    model.script.edits = [{**FIX, "find": "absent"}, {**FIX, "find": "name: rel"}, FIX]
    assert "+2. Put breaking changes first." in evolve(home, skill)["diff"]


def test_the_estimate_goes_by_what_the_skill_cost_before(home, skill, model):
    guessed = evolving.estimate(home.app, subjects.load_subject(home.app, skill))[
        "estimated_tokens"
    ]
    spent = evolve(home, skill)["tokens"]
    found = evolving.estimate(home.app, subjects.load_subject(home.app, skill))
    assert found["estimated_tokens"] < guessed / 2
    assert found["estimated_tokens"] > spent


def test_a_skill_that_passes_every_case_costs_no_search(home, skill, model):
    skill.write_text(skill.read_text().replace("last", "first"))
    assert evolve(home, skill)["reason"] == "The skill passed the 4 cases that it was tried on."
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
        refused = (c["scenario"] for side in ("search", "held_out") for c in cases(home, side)[:1])
        return "No." if any(s in request.prompt for s in refused) else Script().judge(request)

    model.script.judge = judge
    outcome = evolve(home, skill)
    assert (outcome["verdict"], outcome["baseline"], outcome["best"]) == ("improved", 40, 100)
    assert "21 held-out" in outcome["reason"]


def test_too_few_distinct_cases_are_inconclusive(home, skill, model):
    same = {"scenario": "Write notes", "good": ["Breaks lead"]}
    model.script.cases = lambda request: {"cases": [same, "junk"]}
    assert evolve(home, skill)["verdict"] == "inconclusive"
    assert asked(model, "actor") == []


def test_a_run_that_the_budget_cannot_finish_is_skipped_before_any_call(home, skill, model):
    home.configure(llm={"weekly_evolution_tokens": 50_000})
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
    model.script.mark = lambda answer, requirement: 40 + 40 * ("BREAK" in answer)
    assert evolve(home, skill)["verdict"] == "improved"
    assert 1 < len(asked(model, "reflect")) < 13


def test_the_default_budget_covers_a_typical_skill(home, model):
    home.configure(evolution={"rounds": 3, "search_cases": 16, "held_out_cases": 104})
    skill = home.add_skill("typical", BODY * 50)
    found = evolving.estimate(home.app, subjects.load_subject(home.app, skill))
    assert found["verdict"] is None
    assert found["estimated_tokens"] < found["most_tokens"] < found["tokens_left"]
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


@pytest.mark.parametrize(("falls", "verdict"), [(1, "improved"), (3, "unchanged")])
def test_a_regression_case_breaks_only_if_a_rerun_confirms_it(home, skill, model, falls, verdict):
    corrected(home)
    answers = iter(["BREAKING", *["More"] * falls, "BREAKING", "BREAKING"])  # the search's first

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


def test_a_flaw_that_only_a_held_out_case_shows_is_searched_on(home, skill, model):
    own = home.data / "evolution/release-notes/cases.toml"
    own.parent.mkdir(parents=True)
    own.write_text(
        "".join(f'[[case]]\nscenario = "{s}"\ngood = ["Fine"]\n' for s in ("Easy", "Hard"))
    )
    model.script.actor = lambda request: "More" if request.prompt == "Hard" else "BREAKING"
    assert "No edit did better" in evolve(home, skill)["reason"]
    assert "Hard" in asked(model, "reflect")[0].prompt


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


def test_a_run_starts_from_the_cases_and_results_of_format_1(home, skill, model):
    saved = Path(__file__).parents[1] / "formats/version_1/evolution"
    shutil.copytree(saved, home.data / "evolution")
    assert subjects.load_subject(home.app, skill).artifacts.results().best == 100
    used = {case["id"] for case in cases(home, "held_out")}
    assert evolve(home, skill)["verdict"] == "improved"
    assert used.isdisjoint(case["id"] for case in cases(home, "held_out"))
