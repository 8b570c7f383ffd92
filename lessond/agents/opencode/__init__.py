"""OpenCode, which keeps every conversation in one SQLite database."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lessond.agents.agent import Agent, Env, LogRoot, Slot, expand, files_like, user_home
from lessond.agents.fields import (
    Record,
    digest,
    mapping,
    parse,
    string,
    strings,
    text_of,
    without_injected,
)
from lessond.agents.opencode import tables, wiring
from lessond.agents.reader import Reader
from lessond.agents.templates import Template, template_of, templates_in, without_template
from lessond.agents.wiring import settings_in
from lessond.places import with_parents

_SETTINGS = ("opencode.json", "opencode.jsonc")
_BUILT_IN_COMMAND = re.compile(
    r"Create or update `AGENTS\.md` for this repo|You are a code reviewer\. Your job is"
    r"|Please analyze this codebase and create an AGENTS\.md"
)
_SKILL_FOLDER = re.compile(r"\nBase directory for this skill: .*?([^/\n]+)/?\nRelative paths .*")
_REFUSAL = re.compile(r"(?:Error: )?(?:The user (?:rejected|has specified a rule)|lessond stopped)")
_FEEDBACK = "with the following feedback:"


@dataclass
class OpenCodeReader(Reader):
    def feed(self, record: Record) -> None:
        role = record["role"]
        if role == "session":
            self.begin(string(record.get("id")), string(record.get("directory")))
            self.unattended = bool(record.get("parent_id")) or _is_headless(record)
            return
        self.time = mapping(record.get("time")).get("created")
        # OpenCode marks what it adds itself, and what it shows but does not send.
        parts = [p for p in record["content"] if not (p.get("synthetic") or p.get("ignored"))]
        if role == "user":
            self._said(self._typed(text_of(parts).strip()))
        elif role == "assistant" and not record.get("summary"):
            self.agent_said(text_of(parts))
            for part in parts:
                if part.get("type") == "tool":
                    self._call(part, part["state"])

    def _said(self, text: str) -> None:
        # A fork gives each message a new id, and keeps its time.
        self.owner_said(digest(self.time, text), text)

    def _typed(self, text: str) -> str:
        """A command or a skill is logged as its whole text, with the arguments put in."""
        if skill := _SKILL_FOLDER.search(text):
            self.use_skill(skill[1])
            return text[skill.end() :]
        if _BUILT_IN_COMMAND.match(text):
            return text.partition("(honor these):")[2].partition("\n## ")[0]
        return without_injected(without_template(text, self._commands))

    def _call(self, part: Record, state: Record) -> None:
        tool, call = part.get("tool") or part["name"], part.get("callID") or part.get("id")
        given, error = mapping(state.get("input")), string(state.get("error"))
        if tool == "skill":
            self.use_skill(string(given.get("name")))
        self.agent_called(tool, given, call)
        if _REFUSAL.match(error):
            self.call_refused(call)
            if feedback := error.partition(_FEEDBACK)[2]:
                self._said(feedback)
        if tool == "question" and (answers := mapping(state.get("metadata")).get("answers")):
            offered = {o["label"] for q in given["questions"] for o in q.get("options", ())}
            for answer in (each for several in answers for each in strings(several)):
                if answer not in offered:
                    self._said(answer)

    @cached_property
    def _commands(self) -> list[Template]:
        above = map(Path, with_parents(self.cwd) if self.cwd.startswith("/") else ())
        folders = [folder for up in above for folder in (up, up / ".opencode")]
        usual = str(self.source.path.parent).replace("/.local/share/", "/.config/")
        folders.append(Path(self.source.home or usual))
        saved = (f / name for f in folders for name in ("command", "commands"))
        listed = (command for f in folders for s in _settings(f) for command in _listed(s))
        return [*templates_in(saved, "**/*.md"), *map(template_of, listed)]


def _is_headless(session: Record) -> bool:
    """`opencode run` forbids questions, as there is nobody to answer them."""
    rules = parse(string(session.get("permission")))
    return isinstance(rules, list) and any(
        (mapping(rule).get("permission"), mapping(rule).get("action")) == ("question", "deny")
        for rule in rules
    )


def _settings(folder: Path) -> list[Record]:
    return [settings_in(folder / name) for name in _SETTINGS]


def _listed(settings: Record) -> list[str]:
    return [string(mapping(c).get("template")) for c in mapping(settings.get("command")).values()]


def _loads_claudes(env: Env, what: str) -> bool:
    names = ("OPENCODE_DISABLE_CLAUDE_CODE", f"OPENCODE_DISABLE_CLAUDE_CODE_{what}")
    return not any(env.get(name, "").lower() in ("1", "true") for name in names)


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    own, base = project / ".opencode" if project else wiring.home(env), project or user_home(env)
    claudes = [base / ".claude/skills"] * _loads_claudes(env, "SKILLS")
    return [own / "skills", own / "skill", base / ".agents/skills", *claudes]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    folder = project or wiring.home(env)
    claudes = [project / "CLAUDE.md" if project else user_home(env) / ".claude/CLAUDE.md"]
    candidates = [folder / "AGENTS.md", *claudes * _loads_claudes(env, "PROMPT")]
    candidates += [project / "CONTEXT.md"] if project else []
    settings = _settings(wiring.home(env)) + (_settings(project) if project else [])
    named = [expand(name, env) for each in settings for name in strings(each.get("instructions"))]
    # A relative name is looked up in each project, wherever it is listed.
    beside = (
        file
        for path in named
        if path.is_absolute() != bool(project)
        for file in (
            files_like(project, str(path)) if project else files_like(path.parent, path.name)
        )
    )
    return [Slot(tuple(candidates), (folder / "AGENTS.md",), beside=tuple(beside))]


AGENT = Agent(
    name="opencode",
    title="OpenCode",
    reader=OpenCodeReader,
    recognises=lambda path, records: False,
    home=wiring.home,
    log_roots=lambda env: [LogRoot(wiring.database(env).parent, recursive=False)],
    is_log=lambda folder, name: name.startswith("opencode") and name.endswith(".db"),
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=wiring.wiring,
    hook_state=wiring.hook_state,
    tables=tables.TABLES,
)
