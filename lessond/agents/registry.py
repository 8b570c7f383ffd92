"""Every agent that lessond knows."""

from lessond.agents import claude_code, codex, gemini_cli, hermes, openclaw, pi, plain
from lessond.agents.agent import Agent

# A file of unknown origin goes to the first that recognises it, so looser formats come later.
AGENTS: dict[str, Agent] = {
    agent.name: agent
    for agent in (
        claude_code.AGENT,
        codex.AGENT,
        openclaw.AGENT,
        hermes.AGENT,
        gemini_cli.AGENT,
        pi.AGENT,
        plain.AGENT,
    )
}
