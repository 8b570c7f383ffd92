"""Every agent that lessond knows."""

from lessond.agents import (
    claude_code,
    codex,
    copilot,
    cursor,
    gemini_cli,
    hermes,
    openclaw,
    opencode,
    pi,
    plain,
    specstory,
)
from lessond.agents.agent import Agent

# A file of unknown origin goes to the first that recognises it, so looser formats come later.
AGENTS: dict[str, Agent] = {
    agent.name: agent
    for agent in (
        claude_code.AGENT,
        codex.AGENT,
        copilot.AGENT,
        cursor.AGENT,
        opencode.AGENT,
        specstory.AGENT,
        openclaw.AGENT,
        hermes.AGENT,
        gemini_cli.AGENT,
        pi.AGENT,
        plain.AGENT,
    )
}
EXPORTERS = [agent.name for agent in AGENTS.values() if agent.export]
