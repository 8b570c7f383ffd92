// Written by `lessond connect`, and removed by `lessond disconnect`.
import { execFile } from "node:child_process";

const HOOK = [];
const MCP_SERVER = null;

// It never rejects, since pi blocks a tool call whose handler throws.
const ask = (ctx, name, fields) =>
  new Promise((done) => {
    const event = { hook_event_name: name, session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, ...fields };
    const child = execFile(HOOK[0], HOOK.slice(1), { timeout: 10000, killSignal: "SIGKILL" }, (error, out) => {
      try { done((!error && JSON.parse(out)) || {}); } catch { done({}); }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  }).catch(() => ({}));

export default function (pi) {
  try {
    if (MCP_SERVER) pi.registerMcpServer("lessond", { ...MCP_SERVER, exposure: "direct" });
  } catch {} // An older pi has no MCP.

  pi.on("session_start", async (_, ctx) => {
    const { systemMessage } = await ask(ctx, "SessionStart", { watched: !!ctx.hasUI });
    if (systemMessage) ctx.ui.notify(systemMessage, "info");
  });

  pi.on("before_agent_start", async (event, ctx) => {
    const answer = await ask(ctx, "SessionStart", { again: true, watched: false });
    const context = answer.hookSpecificOutput?.additionalContext;
    if (!context) return;
    const options = event.systemPromptOptions;
    if (options?.sections && options.forceSystemPrompt === undefined) options.sections.lessond = context;
    else return { systemPrompt: `${event.systemPrompt}\n\n${context}` };
  });

  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const { hookSpecificOutput: output } = await ask(ctx, "PreToolUse", { tool_name: toolName, tool_input: input });
    if (output?.permissionDecision === "deny") return { block: true, reason: output.permissionDecisionReason };
  });
}
