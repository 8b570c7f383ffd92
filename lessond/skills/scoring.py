"""Scores skills on request or when they are saved, and records the results."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lessond.app import App
from lessond.app.inbox import notify
from lessond.app.problems import report
from lessond.config.llm import Budget
from lessond.delivery.block import without_block
from lessond.errors import InputError
from lessond.llm.errors import BadReplyError, ModelError
from lessond.llm.model import Model
from lessond.log import log
from lessond.skills import score_history
from lessond.skills.composite import ScoringOptions, score, score_each
from lessond.skills.dimensions.accuracy import HARM
from lessond.skills.dimensions.triggers import InstalledSkills
from lessond.skills.installed import find, find_skills, roots_here, skill_roots
from lessond.skills.score_history import Scored
from lessond.skills.scores import Dimension, Result, Score, SkillCheck, regression, trend
from lessond.skills.skill import MAX_BYTES, Skill, load_skill
from lessond.store import keyvalue, skills
from lessond.store.database import Tx, local_day, stamp
from lessond.text.files import read_text


@dataclass(frozen=True)
class Scoring:
    scores: dict[Path, Score]
    refused: list[InputError]


def score_paths(app: App, paths: Sequence[Path], *, offline: bool, run_tests: bool) -> Scoring:
    """Score the skills with these paths or names, or else all that are installed.

    One that cannot be read does not stop the others.
    """
    for path in paths:
        if os.path.isfile(path) and path.suffix.lower() != ".md":
            raise InputError(f"{path} is not Markdown. Give a SKILL.md, or a folder of skills.")
    given = [path if find_skills([path]) else find(app, path) for path in paths]
    if not (files := find_skills(given or [*skill_roots(app), *roots_here(app)])):
        raise InputError("No skill is installed. Give a SKILL.md, or a folder of skills.")
    options = scoring_options(app, files, run_tests=run_tests)
    results = score_each(files, options, None if offline else app.model)
    found = {
        f: result for f, result in zip(files, results, strict=True) if isinstance(result, Score)
    }
    refused = [result for result in results if isinstance(result, InputError)]
    with app.store.write() as tx:
        for file, result in found.items():
            score_history.add(tx, _scored(app, file, result))
    return Scoring(found, refused)


def scoring_options(
    app: App, others: Iterable[Path] = (), *, run_tests: bool = False
) -> ScoringOptions:
    """Gather the user's settings, and the skills whose descriptions a scored one competes with."""
    rivals = []
    for path in find_skills([*others, *skill_roots(app)]):
        with suppress(InputError):
            rivals.append(Skill(path, read_text(path, MAX_BYTES)))
    settings = app.settings.skills
    return ScoringOptions(
        InstalledSkills(rivals), settings.private_terms, run_tests or settings.run_tests
    )


def rescore(app: App, only: Collection[Path] | None = None) -> None:
    """Score the installed skills whose files have changed, and tell the user of any that got worse.

    The rules go first: they are free, and two such scores differ only if the skill does. A model,
    if there is one, then gives its own score.
    """
    with app.store.read() as tx:
        installed = [s.path for s in skills.every(tx) if only is None or s.path in only]
        previous = score_history.latest(tx, by_daemon=True, mode="mock")
        # Skills that were installed before lessond raise no alerts.
        first_scan = not previous and not keyvalue.get(tx, "started_without_skills")
    options, rescored = None, []
    for path in installed:
        try:
            skill = load_skill(path)
        except InputError as error:
            report(app, f"skill:{path}", str(error) if os.path.exists(path) else None)
            continue
        report(app, f"skill:{path}", None)
        before, digest = previous.get(str(path.resolve())), _digest(skill)
        if before is None or before.digest != digest:
            options = options or scoring_options(app)
            result = score(skill, options)
            alert = None if first_scan else _alert(before, result)
            rescored.append(_scored(app, path, result, digest, alert))
    if rescored:
        with app.store.write() as tx:
            _announce(app, tx, [scored for scored in rescored if scored.alert])
            for scored in rescored:
                score_history.add(tx, scored)
    if app.model:
        _ask_model(app, app.model, installed)


def _ask_model(app: App, model: Model, paths: Sequence[Path]) -> None:
    """Have the model score what only the rules have scored. What it cannot do now stays due."""
    with app.store.read() as tx:
        newest = score_history.latest(tx, by_daemon=True)
        judged = score_history.latest(tx, by_daemon=True, mode="llm")
    options = None
    for path in paths:
        by_rules = newest.get(str(path.resolve()))
        if by_rules is None or by_rules.mode == "llm":
            continue
        # Half of the day's tokens are kept for learning, however many skills there are.
        if model.remaining(Budget.DAILY) < model.settings.limit(Budget.DAILY) / 2:
            return
        options = options or scoring_options(app)
        try:
            result = score(load_skill(path), options, model)
        except (InputError, ModelError) as error:
            log.warning("a skill was scored offline only", skill=by_rules.name, why=str(error))
            if isinstance(error, InputError | BadReplyError):
                continue
            return
        before = judged.get(by_rules.path)
        is_known = before and any(finding["name"] == HARM for finding in before.findings)
        harm = [c for c in result.failures(Dimension.SECURITY) if c.name == HARM and not is_known]
        alert = _finding_alert(result, harm[0]) if harm else by_rules.alert
        scored = _scored(app, path, result, by_rules.digest, alert)
        with app.store.write() as tx:
            _announce(app, tx, [scored] if harm else [])
            score_history.add(tx, scored)


def history(app: App, skill: str) -> dict[str, Any]:
    """Describe the past scores of a skill, given its name, its folder or its SKILL.md."""
    given = {str(path.resolve()) for path in (Path(skill), Path(skill, "SKILL.md"))}
    # A skill that has been scored need not be installed, or even exist any more.
    with suppress(InputError):
        given = {str(find(app, skill).resolve())}
    with app.store.read() as tx:
        known = score_history.latest(tx).values()
        matches = [s for s in known if s.path in given] or [
            s for s in known if skill in (s.name, Path(s.path).parent.name)
        ]
        if not matches:
            raise InputError(f"{skill} has not been scored. Run `lessond score` on it first.")
        # If several skills share the name, take the one that was scored last.
        return _describe_history(score_history.history(tx, matches[-1].path))


def _describe_history(past: Sequence[Scored]) -> dict[str, Any]:
    found = trend([scored.composite for scored in past if scored.mode == past[-1].mode])
    return {
        "skill": past[-1].name,
        "path": past[-1].path,
        "scores": [
            {"at": stamp(s.at), "mode": s.mode, "composite": s.composite, "scores": s.scores}
            for s in past
        ],
        "trend": found.direction,
        "change": found.change,
        "plateaued": found.plateaued,
    }


def _digest(skill: Skill) -> str:
    content = json.dumps([without_block(skill.text), dict(skill.files)])
    return hashlib.sha256(content.encode()).hexdigest()


def _scored(
    app: App, path: Path, result: Score, digest: str | None = None, alert: str | None = None
) -> Scored:
    return Scored(
        path=str(path.resolve()),
        name=result.skill,
        at=app.now(),
        digest=digest,
        mode=result.mode,
        composite=result.composite,
        scores={dimension.value: value for dimension, value in result.scores.items()},
        findings=[asdict(check) for check in result.failures(Dimension.SECURITY)],
        alert=alert,
    )


def _alert(before: Scored | None, after: Score) -> str | None:
    # A skill that has just been installed cannot have dropped, but all of its findings are new.
    earlier = Score(after.skill, after.scores, after.composite, ())
    if before:
        kind: dict[str, Any] = {"dimension": Dimension.SECURITY, "result": Result.FAIL}
        values = {Dimension(name): value for name, value in before.scores.items()}
        findings = tuple(SkillCheck(**finding | kind) for finding in before.findings)
        earlier = Score(before.name, values, before.composite, findings)
    worse = regression(earlier, after)
    if worse is None:
        return None
    if worse.new_security_findings:
        return _finding_alert(after, worse.new_security_findings[0])
    fell = f"from {earlier.composite:.2f} to {after.composite:.2f}"
    return f"Skill {after.skill} went {fell}, lower in {', '.join(worse.drops) or 'substance'}."


def _finding_alert(result: Score, finding: SkillCheck) -> str:
    where = f"{finding.file}, line {finding.line}" if finding.line else finding.file
    return f"Skill {result.skill} has a new security finding: {finding.name} in {where}."


def _announce(app: App, tx: Tx, worse: list[Scored]) -> None:
    """Send the alerts as one message. A skill gets a second in a day only for more findings."""
    alerts = []
    for scored in worse:
        log.warning(str(scored.alert))
        today = [
            s
            for s in score_history.history(tx, scored.path)
            if local_day(s.at) == local_day(scored.at)
        ]
        if not any(s.alert and len(s.findings) >= len(scored.findings) for s in today):
            alerts.append(str(scored.alert))
    if alerts:
        notify(app, tx, "\n".join([*alerts, "`lessond score` says what to fix."]))
