"""Every command that writes, killed before each of its commits, renames and deletions in turn.

After the next start, all must be as if the command had never run or had run undisturbed. If it is
as if it had never run, running it again must work.
"""

import itertools
import json
import re
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass

import pytest
import typer

from lessond.cli.root import cli
from lessond.evolution import evolving
from lessond.evolution.subjects import load_subject
from lessond.guards import in_force
from lessond.guards.proposing import propose_for
from lessond.handlers import backup, coordinator, reports
from lessond.memory.delegated import Delegated
from lessond.memory.operations import Operations
from lessond.setup.service import service_for
from lessond.skills.improve.proposal import improve_skill
from lessond.store.database import rows
from tests.evolution.world import BODY, SMALL, Script, evolve
from tests.support.fake_model import FakeModel
from tests.support.home import PNPM, Home
from tests.support.kills import Killer

PRIVATE = "bluebird"


def fresh(home):
    for text in (*PNPM, "Remember that the shop runs in the north datacentre."):
        home.says(text)


def unmanaged(home):
    home.env["PATH"] = str(home.project)  # so that this machine's service manager is not called


def installed(home):
    unmanaged(home)
    service_for(home.app).install(start=False)


def asked(home):
    (home.path / ".codex").mkdir()
    (home.project / ".git").mkdir()
    (home.project / "AGENTS.md").write_text("# Mine\n")
    home.keeps_saying()


def approved(home):
    asked(home)
    home.approve(1)


def connected(home):
    approved(home)
    assert home.run("connect", "--yes").returncode == 0


def connected_alone(home):
    connected(home)
    unmanaged(home)


def relocated(home):
    home.approve(home.keeps_saying(project=(old := home.add_project("stall"))))
    shutil.rmtree(old)
    (home.add_project("store") / "main.py").touch()


def guard_offered(home):
    approved(home)
    propose_for(home.app, 1)


def paused(home):
    approved(home)
    home.do(in_force.pause, 600)


def contradicted(home):
    (home.project / "AGENTS.md").write_text("Use npm, not pnpm.\n")
    home.keeps_saying()


def replaced(home):
    contradicted(home)
    home.approve(1)


def ignored(home):
    (home.project / "AGENTS.md").write_text("Use pnpm, not npm.\n")
    home.says(PNPM[1], ran="npm install")
    home.catch_up()


def two_patterns(home):
    home.says("No, never use yarn here.")
    home.keeps_saying()


def journal(home):
    entries = (f"## 2026-03-0{n}\n- [10:00] Never use tool{n}\n  Type: technical\n" for n in (1, 2))
    (home.path / "corrections.md").write_text("# Corrections Log\n\n" + "\n".join(entries))


def jotted(home, sub="memory", texts=("Uses Helix as an editor.", "Lives in Berlin.")):
    folder = home.data / "users/default/improve" / sub / "temporary"
    folder.mkdir(parents=True)
    for number, text in enumerate(texts, 1):
        (folder / f"note{number}.md").write_text(text)


def reviewed(home):
    jotted(home, texts=(f"Works on {PRIVATE}.", "Lives in Berlin."))
    Operations(home.app, None, "test").review()


def rules_to_keep(home):
    jotted(home, "self-improving", ("Keep answers short.", "Always cite the source."))
    Delegated(home.app, None, "MCP").review()


def flawed_skill(home):
    return home.add_skill("deploy", "# Steps\n\nRun /home/ann/bin/ship.\n\nTODO\n")


def repair_offered(home):
    improve_skill(home.app, flawed_skill(home), 5, offline=True)


def repaired(home):
    repair_offered(home)
    home.approve(1)


def evolvable(home):
    sizes = SMALL | {"concurrency": 1}
    home.configure(llm={"base_url": home.model.url, "model": "scripted"}, evolution=sizes)
    return home.add_skill("notes", BODY)


def evolved(home):
    evolve(home, evolvable(home))


def nearly_evolved(home):
    """Stopped a few calls from the end, since a whole run after each kill would be slow."""

    def stop_late(doing, done, total):
        if len(home.model.requests) >= 56:
            raise KeyboardInterrupt

    home.model.requests.clear()
    skill = evolvable(home)
    subject = load_subject(home.app, skill)
    with pytest.raises(KeyboardInterrupt):
        evolving.evolve(home.app, subject, stop_late)


def backed_up(home):
    reviewed(home)
    home.keeps_saying()
    backup.back_up(home.app, home.path / "saved.zip")
    home.approve(2)
    Operations(home.app, None, "test").save("later", "Saved after the backup.")


def confided(home):
    said = {"project": home.add_project("client"), "conversation": "private"}
    home.approve(home.orders(f"never mention {PRIVATE}.", **said))
    home.says(f"Remember that {PRIVATE} runs in the north datacentre.", **said)
    home.keeps_saying()
    (home.data / "report.html").write_text(PRIVATE)


@dataclass(frozen=True)
class Case:
    command: str
    given: Callable[[Home], object]
    in_parts: bool = False  # it may be left half done, for running it again to finish
    erases: str | None = None
    repeats: bool = True  # see `Killer.run`


CASES = [
    Case("init --yes", fresh, in_parts=True),
    Case("run --once", fresh, in_parts=True),
    Case("service install --no-start", unmanaged),
    Case("service uninstall", installed),
    Case("approve 1", asked),
    Case("approve 1", repair_offered),
    Case("approve 1 --edits 2", rules_to_keep),
    Case("approve 1 --edits 1", evolved),
    Case("approve 1", contradicted),
    Case("add Rebase", asked),
    Case("reject 1", asked),
    Case("undo 1", approved),
    Case("undo 1", replaced),
    Case("undo 1", repaired),
    Case("undo 1", reviewed),
    Case("connect --yes", approved, in_parts=True),
    Case("disconnect --yes", connected, in_parts=True),
    Case("uninstall --yes", connected_alone, in_parts=True),
    Case("move-project code/stall code/store", relocated),
    Case("audit", ignored),
    Case("guard 1", approved),
    Case("approve 2", guard_offered),
    Case("guards allow", approved),
    Case("guards pause", approved),
    Case("guards resume", paused),
    Case("feedback 1 helped", approved),
    Case("pattern merge 2 1", two_patterns),
    Case("pattern split 2 2", two_patterns),
    Case("pattern dismiss 2", two_patterns),
    Case("pattern reopen 1", two_patterns),
    Case("pattern reword 1 Rebase", approved),
    Case("import corrections.md", journal, in_parts=True),
    Case("memory save editor Helix", jotted),
    Case("memory delete note1", reviewed, erases=PRIVATE),
    Case("memory review --yes", jotted),
    Case("memory cleanup --retention-days 0", jotted, in_parts=True),
    Case("memory cleanup-reviewed", reviewed, in_parts=True),
    Case("memory reindex", reviewed),
    Case("score .claude/skills/deploy", flawed_skill),
    Case("improve .claude/skills/deploy", flawed_skill),
    Case("evolve .claude/skills/notes", nearly_evolved, in_parts=True, repeats=False),
    Case("report", approved),
    Case("backup new.zip", approved),
    Case("restore saved.zip", backed_up),
    Case("forget --yes --project code/client", confided, erases=PRIVATE),
    Case("forget --yes --pattern 1", approved, erases="pnpm"),
]
# `inbox --review` and `mcp` write through the handlers of `approve` and `memory`.
NOT_KILLED = {
    *("demo", "doctor", "status", "inbox", "show", "patterns", "pattern show", "history"),
    *("turns", "detect", "compare", "context", "hook", "mcp", "service status"),
    *("memory get", "memory search", "memory list-pending", "memory review-log", "memory changes"),
}


@pytest.fixture(scope="module")
def killer():
    with Killer() as killer:
        yield killer


@pytest.fixture(scope="module")
def model():
    with FakeModel(Script()) as model:
        yield model


def content(file):
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            return archive.testzip(), sorted(archive.namelist())
    if file.name in ("lessond.db", "report.html", "results.json"):
        return file.stat().st_size > 0
    if file.name == "notice.json":  # it also holds a time
        return json.loads(file.read_text()).get("text")
    if file.name == "guards.json":  # so does this
        return {
            k: v if isinstance(v, list) else bool(v)
            for k, v in json.loads(file.read_text()).items()
        }
    if file.name == "projects.json":  # a copy of the home has other inodes
        return sorted(json.loads(file.read_text()))
    return file.read_text()


def seen(home):
    """All that the user could find once lessond has started again, less the times."""
    again = Home(home.path)
    again.env = home.env
    coordinator.upkeep(again.app)
    with again.app.store.read() as tx:
        assert tx.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        counted = ("turns", "sightings", "votes", "scores", "evolution_runs", "writes")
        found = {table: tx[table].count for table in counted}
        proposals = [row["id"] for row in rows(tx, "SELECT id FROM proposals")]
    found |= {f"proposal {number}": again.show(number) for number in proposals}
    for pattern in again.patterns():
        found[f"pattern {pattern['id']}"] = reports.describe_pattern(again.app, pattern["id"])
    found["search"] = Operations(again.app, None, "test").search("berlin helix")
    again.app.store.close()
    for file in home.path.rglob("*"):
        if file.is_file() and not file.name.endswith((".lock", "daemon.log", "-wal", "-shm")):
            found[str(file.relative_to(home.path))] = content(file)
    return {
        name: re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.+]+", "", json.dumps(value, default=str))
        for name, value in found.items()
    }


def differences(one, other):
    return {k: (one.get(k), other.get(k)) for k in one | other if one.get(k) != other.get(k)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.command}, {case.given.__name__}")
def test_a_killed_command_is_as_if_it_had_not_run_or_had_finished(
    home, tmp_path, killer, model, case
):
    def start_over():
        shutil.rmtree(home.path)
        shutil.copytree(tmp_path / "given", home.path)

    home.model, command = model, [*case.command.split(), "--json"]
    case.given(home)
    home.app.store.close()
    before = seen(home)
    shutil.copytree(home.path, tmp_path / "given")
    killer.run(home, command)
    after = seen(home)
    for step in itertools.count(1):
        start_over()
        if not killer.run(home, command, step, repeats=case.repeats):
            break
        left = seen(home)
        if left != after:
            # The draft of a backup or a report waits for the next one to clear it.
            left = {name: value for name, value in left.items() if ".lessond-tmp." not in name}
            assert case.in_parts or not differences(left, before), f"killed at step {step}"
            killer.run(home, command)
            left = seen(home)
        assert not differences(left, after), f"killed at step {step}"
        assert not case.erases or case.erases.encode() not in home.stored_bytes().lower()
    assert step > 1, "it changed nothing, so it was never killed"


def test_no_command_is_left_out():
    def names(group):
        for name, command in group.commands.items():
            below = names(command) if hasattr(command, "commands") else [""]
            yield from (f"{name} {rest}".strip() for rest in below)

    commands = set(names(typer.main.get_command(cli)))
    killed = {
        name for name in commands if any(f"{c.command} ".startswith(f"{name} ") for c in CASES)
    }
    assert commands - killed == NOT_KILLED
