// Written by `lessond connect`, and removed by `lessond disconnect`.
import { execFile } from "node:child_process";

const HOOK = [];
const MCP_SERVER = null;

export const Lessond = async ({ client, directory }) => {
  const started = new Set();
  const hasScreen = !process.argv.some((word) => ["run", "serve", "acp", "github"].includes(word));

  // It never rejects, since OpenCode blocks a tool call whose hook throws.
  const ask = (name, session_id, fields) =>
    new Promise((done) => {
      const child = execFile(HOOK[0], HOOK.slice(1), { timeout: 10000, killSignal: "SIGKILL" }, (error, out) => {
        try { done((!error && JSON.parse(out)) || {}); } catch { done({}); }
      });
      child.stdin.on("error", () => {}).end(JSON.stringify({ hook_event_name: name, session_id, cwd: directory, ...fields }));
    }).catch(() => ({}));

  return {
    config: async (config) => {
      if (MCP_SERVER) config.mcp = { lessond: MCP_SERVER, ...config.mcp };
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return;
      const again = started.has(sessionID);
      started.add(sessionID);
      const answer = await ask("SessionStart", sessionID, { again, watched: hasScreen && !again });
      const context = answer.hookSpecificOutput?.additionalContext;
      // Some models refuse a second system message.
      if (context) system.push([system.pop(), context].filter(Boolean).join("\n\n"));
      try {
        if (answer.systemMessage) client.tui.showToast({ body: { message: answer.systemMessage, variant: "info" } }).catch(() => {});
      } catch {}
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const { hookSpecificOutput: output } = await ask("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (output?.permissionDecision === "deny") throw new Error(output.permissionDecisionReason);
    },
  };
};
