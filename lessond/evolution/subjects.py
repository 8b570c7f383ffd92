"""Gathers what a run needs to know about a skill, from the database and the user's files."""

import os
import re
import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lessond.app import App
from lessond.app.projects import Projects
from lessond.delivery.block import without_block
from lessond.errors import InputError
from lessond.evolution import kinds, records
from lessond.evolution.artifacts import Artifacts
from lessond.evolution.calls import EvolutionJob, Limits
from lessond.evolution.cases import Correction, fingerprint, written_cases
from lessond.evolution.records import PastRun
from lessond.skills.skill import Skill, load_skill
from lessond.store import journal, skills
from lessond.store.database import ReadTx, Row


@dataclass(frozen=True)
class Subject:
    """A skill that is to be evolved, with its job, its artifacts and its past runs."""

    job: EvolutionJob
    saved: bytes  # the file, as the job's skill was read from it
    artifacts: Artifacts
    corrected_at: list[datetime]
    is_global: bool  # agents load it in every project
    runs: list[PastRun]  # newest first

    @property
    def skill(self) -> Skill:
        return self.job.skill

    @property
    def version(self) -> str:
        """A digest of the skill's text, which shows whether it has changed since a run."""
        return fingerprint(without_block(self.skill.text))

    @property
    def evidence(self) -> str:
        """A digest of its corrections and written cases, which shows whether any are new."""
        return fingerprint([c.id for c in self.job.corrections], [c.id for c in self.job.cases])


def keep_corrections(app: App) -> None:
    with app.store.write() as tx:
        records.keep_corrections(tx)


def load_subject(app: App, path: Path) -> Subject:
    skill = load_skill(path)
    with app.store.read() as tx:
        # One file reached by two paths is one skill, under the path that agents know it by.
        real = os.path.realpath(skill.path)
        installed = next((s for s in skills.every(tx) if os.path.realpath(s.path) == real), None)
        skill = Skill(installed.path if installed else skill.path, skill.text, skill.files)
        names = {skill.name, skill.folder.name}
        corrections = records.meant_for(tx, skill.path, records.corrections(tx, names))
        projects = Projects(app)
        corrections = [row for row in corrections if not projects.is_ignored(row["project"])]
        runs = records.of_skill(tx, str(skill.path))
        folder = artifacts_root(app) / _folder_name(tx, skill, runs)
        rejected = kinds.rejected_edits(app, tx, skill.path)
    saved = journal.contents(skill.path) or b""
    if not skill.body.strip() or kinds.text_of(saved) != skill.text:
        raise InputError(
            f"{skill.path} is empty or is being saved. Write it first, then try again."
        )
    settings = app.settings.evolution
    job = EvolutionJob(
        skill,
        Limits(**settings.model_dump(exclude={"schedule", "runner"})),
        written_cases(skill, folder),
        list(map(_correction, corrections)),
        rejected,
        app.settings.skills.private_terms,
        shlex.split(settings.runner),
        app.env,
    )
    corrected_at = [datetime.fromisoformat(row["at"]) for row in corrections if row["nth"] == 1]
    is_global = not (installed and installed.project)
    return Subject(job, saved, Artifacts(folder), corrected_at, is_global, runs)


def artifacts_root(app: App) -> Path:
    return app.folders.data / "evolution"


def _correction(row: Row) -> Correction:
    agent, quote = row["agent"], row["quote"] or ""
    return Correction(
        id=records.case_id(row) + (f":{row['nth']}" if row["nth"] > 1 else ""),
        conversation=fingerprint(agent, row["conversation"]),
        request=row["request"] or "",
        answer=row["previous"],
        text=row["text"] if row["nth"] == 1 or quote in row["text"] else quote,
        project=row["project"],
        pattern=row["pattern_id"],
        rule=row["rule"] or "",
    )


def _folder_name(tx: ReadTx, skill: Skill, runs: list[PastRun]) -> str:
    if runs:
        return runs[0].folder
    name = re.sub(r"[^\w.-]+", "-", skill.name).strip(".-")[:64] or "skill"
    taken = any(Path(run.path).exists() for run in records.in_folder(tx, name))
    return f"{name}-{fingerprint(str(skill.path))[:6]}" if taken else name
