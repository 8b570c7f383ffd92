// Written by `lessond connect`, and removed by `lessond disconnect`.
import { execFile } from "node:child_process";
import { homedir } from "node:os";

const HOOK = [];
// OpenClaw may load this module more than once in a process.
const { sessions, notices } = (globalThis[Symbol.for("lessond")] ??= { sessions: new Map(), notices: new Map() });

const ask = (event) =>
  new Promise((done) => {
    const child = execFile(HOOK[0], HOOK.slice(1), { timeout: 10000, killSignal: "SIGKILL" }, (error, out) => {
      try { done((!error && JSON.parse(out)) || {}); } catch { done({}); }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  }).catch(() => ({}));

// An error in before_tool_call would block the tool.
const safely = (handler) => async (event, ctx) => {
  try { return await handler(event, ctx); } catch { return undefined; }
};

function entryOf(api, { agentId, sessionKey }) {
  try { return api.runtime.agent.session.getSessionEntry({ agentId, sessionKey }) ?? {}; } catch { return {}; }
}

// Direct chats share one session by default, so this is decided at each turn.
function isPrivate(config, ctx, entry) {
  if (ctx.trigger !== "user" || (ctx.inputProvenance?.kind ?? "external_user") !== "external_user") return false;
  if (/:(group|channel|cron|hook|subagent):/.test(ctx.sessionKey ?? "")) return false;
  if ((entry.chatType ?? "direct") !== "direct") return false;
  const channel = ctx.channel ?? ctx.messageProvider;
  if (!channel || channel === "webchat") return true; // the command line, TUI and Control UI
  const hasGroups = [config, ...(config.bindings ?? [])].some((part) => part.session?.groupScope === "main");
  const owners = (config.commands?.ownerAllowFrom ?? []).map(String);
  return !hasGroups && !!ctx.senderId && [`${channel}:${ctx.senderId}`, ctx.senderId].some((id) => owners.includes(id));
}

export default {
  id: "lessond",
  name: "lessond",
  register(api) {
    api.on("before_prompt_build", safely(async (_, ctx) => {
      const again = sessions.delete(ctx.sessionId);
      const config = api.runtime?.config?.current?.() ?? api.config;
      const entry = entryOf(api, ctx);
      const { entries, defaults } = config.agents ?? {};
      const folder = entry.spawnedCwd ?? entries?.[ctx.agentId]?.cwd ?? defaults?.cwd ?? ctx.workspaceDir;
      const session = { cwd: folder.replace(/^~(?=\/|$)/, homedir), private: isPrivate(config, ctx, entry) };
      sessions.set(ctx.sessionId, session);
      // Only a reply that goes out on a channel can carry a notice.
      const watched = !!(ctx.channel ?? ctx.messageProvider);
      const answer = await ask({ hook_event_name: "SessionStart", session_id: ctx.sessionId, ...session, again, watched });
      if (answer.systemMessage) notices.set(ctx.runId, answer.systemMessage);
      const context = answer.hookSpecificOutput?.additionalContext;
      if (context) return { appendSystemContext: context };
    }));

    api.on("before_tool_call", safely(async ({ toolName, params }, ctx) => {
      const session = sessions.get(ctx.sessionId) ?? { private: false };
      // Refused here, so that it holds even if the hook cannot be run.
      if (!session.private && toolName.includes("auto_improve_"))
        return { block: true, blockReason: "lessond's memory is for private conversations with the owner." };
      const { hookSpecificOutput: output } = await ask({
        hook_event_name: "PreToolUse", session_id: ctx.sessionId, ...session, tool_name: toolName, tool_input: params,
      });
      if (output?.permissionDecision === "deny") return { block: true, blockReason: output.permissionDecisionReason };
    }));

    api.on("reply_payload_sending", safely(({ payload, kind, runId }) => {
      const notice = notices.get(runId);
      if (!notice || kind !== "final" || !payload.text) return;
      notices.delete(runId);
      return { payload: { ...payload, text: `${payload.text}\n\n${notice}` } };
    }));
  },
};
