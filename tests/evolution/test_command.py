import json
import threading

from tests.evolution.world import BODY, Script, asked
from tests.support.fake_model import Failure
from tests.support.home import eventually


def test_a_killed_run_resumes_without_paying_again(home, skill, served):
    released, in_flight = threading.Event(), []

    def actor(request):
        if len(asked(served, "actor")) > 30:
            in_flight.append(request)
            released.wait(60)
        return Script().actor(request)

    served.script.actor = actor
    running = home.start("evolve", skill)
    eventually(lambda: len(in_flight) == 4)
    running.kill()
    running.wait()
    released.set()
    assert home.inbox() == []
    saved = json.loads((home.data / "evolution/release-notes/results.json").read_text())
    assert (saved["verdict"], len(saved["rounds"])) == (None, 1)

    assert home.json("evolve", skill)["verdict"] == "improved"
    paid = {role: len(asked(served, role)) for role in ("cases", "reflect", "judge", "actor")}
    assert paid == {"cases": 3, "reflect": 1, "judge": 7, "actor": 48 + 4}  # those in flight
    assert len(home.inbox()) == 1


def test_an_outage_during_reflection_is_a_failure(home, skill, served):
    served.script.reflect = lambda request: Failure(503)
    before = skill.read_bytes()
    done = home.run("evolve", skill, "--json")
    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["verdict"], outcome["p_value"]) == (1, "failed", None)
    assert "Traceback" not in done.stderr
    assert (skill.read_bytes(), home.inbox()) == (before, [])


def test_a_dry_run_of_every_skill_leaves_out_plugins_and_spends_nothing(home, skill, served):
    home.add_skill("theirs", BODY, root=".claude/plugins/cache/x/skills")
    home.configure(skills={"paths": [str(home.path / ".claude/plugins")]})
    (found,) = home.json("evolve", "--all", "--dry-run")
    assert (found["skill"], found["estimated_calls"]) == ("release-notes", 59)
    assert served.requests == []
    assert not (home.data / "evolution").exists()


def test_a_dry_run_of_every_skill_gives_a_total(home, skill, served):
    home.add_skill("other", BODY)
    assert (
        "In all, 2 skills: about 118 model calls" in home.run("evolve", "--all", "--dry-run").stdout
    )


def test_unproven_edits_are_shown_with_the_next_step(home, skill, served):
    helped = iter(range(4 + 3))  # the search's cases, and three at the gate

    def actor(request):
        return (
            Script().actor(request)
            if "s first" in request.system and next(helped, None) is not None
            else "More"
        )

    served.script.actor = actor
    shown = " ".join(home.run("evolve", "release-notes").stdout.split())
    for part in (
        "3 better, 0 worse, 17 tied",
        "+2. Put breaking changes first.",
        "lessond evolve /",
    ):
        assert part in shown


def test_without_a_model_it_says_what_to_configure(home, skill):
    done = home.run("evolve", skill)
    assert done.returncode == 2
    assert "[llm]" in done.stderr
