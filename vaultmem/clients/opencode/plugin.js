// Written by `vaultmem connect`. It is replaced by the next one, and deleted by `connect opencode --remove`.
// OpenCode has no command hooks, so this plugin runs vaultmem's. Whatever fails here, OpenCode goes on.
import { spawn } from "node:child_process"

const SETUP = null

const TIMEOUT_MS = 30_000
const EARLIER_MESSAGES = 100 // Each step of the agent's is a message.
const BEFORE_TOOLS = ["bash", "edit", "write", "multiedit", "apply_patch"]
const AFTER_TOOLS = ["bash", "read"]

/** Run a hook. Resolves to the text that it prints, and never rejects. */
function runHook(event, payload) {
  return new Promise((resolve) => {
    const options = { shell: "/bin/sh", stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS }
    const child = spawn(SETUP.hooks[event], options)
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.on("close", () => resolve(Buffer.concat(chunks).toString().trim()))
    child.on("error", () => resolve(""))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).catch(() => "")
}

/** A message's text, without what OpenCode or a plugin added to it. */
function textOf(parts) {
  const own = parts.filter((part) => part.type === "text" && !part.synthetic)
  return own.map((part) => part.text).join("\n")
}

export const Vaultmem = async ({ client, directory }) => {
  const sessions = new Map()
  const running = new Set()
  const rewound = new Set()

  function fire(event, id, fields = {}) {
    const done = runHook(event, { session_id: id, cwd: directory, ...fields })
    running.add(done)
    return done.finally(() => running.delete(done))
  }

  async function start(id) {
    const found = await client.session.get({ path: { id } }).catch(() => null)
    const isSubagent = Boolean(found?.data?.parentID)
    const context = await fire(isSubagent ? "subagent-start" : "session-start", id)
    return { isSubagent, context }
  }

  function sessionOf(id) {
    if (!sessions.has(id)) sessions.set(id, start(id))
    return sessions.get(id)
  }

  /** The last messages, each under its role, the files that their tools named, and what stopped either. */
  async function earlier(id) {
    const found = await client.session.messages({ path: { id }, query: { limit: EARLIER_MESSAGES } }).catch(() => null)
    return (found?.data ?? []).flatMap(({ info, parts }) => [
      { [info.role]: textOf(parts), error: info.error?.name },
      ...parts.filter(({ type }) => type === "tool").map(({ state }) => ({ file: state?.input?.filePath, error: state?.error })),
    ])
  }

  async function capture(event, id) {
    const session = await sessions.get(id)
    if (session && !session.isSubagent) await fire(event, id)
  }

  return {
    config: async (config) => {
      const { command, args, env } = SETUP.server
      const server = { type: "local", command: [command, ...args], environment: env }
      config.mcp = { ...config.mcp, vaultmem: { ...server, ...config.mcp?.vaultmem } }
      // OpenCode runs every tool unless told otherwise. The last rule that matches wins.
      const rules = typeof config.permission === "string" ? { "*": config.permission } : { ...config.permission }
      if (rules["*"] === "deny" || rules["vaultmem_*"] === "deny") return
      for (const tool of SETUP.asked) rules[`vaultmem_${tool}`] ??= "ask"
      config.permission = rules
    },

    // Recall becomes a part of the user's message, so that it stays in the history. The user is not shown it.
    "chat.message": async ({ sessionID }, { message, parts }) => {
      await sessionOf(sessionID)
      const prompt = textOf(parts)
      if (!prompt) return
      const fields = { prompt, earlier: await earlier(sessionID), was_rewound: rewound.delete(sessionID) }
      const text = await fire("prompt", sessionID, fields)
      const id = `${parts.at(-1).id}v` // Parts are ordered by id.
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    // The context is added to the first system message, since some model servers refuse a second.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = sessionID && (await (await sessionOf(sessionID)).context)
      if (context) system[0] = `${system[0] ?? ""}\n\n${context}`
    },

    // An error that is thrown here stops the call, and the model gets its message. Nothing else here may throw.
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!BEFORE_TOOLS.includes(tool)) return
      const reason = await fire("before-tool", sessionID, { tool_name: tool, tool_input: args })
      if (reason.includes("</vault-memory>")) throw new Error(reason) // A broken program may print anything.
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!AFTER_TOOLS.includes(tool)) return
      const error = result.metadata?.exit ? result.output : ""
      const text = await fire("after-tool", sessionID, { tool_name: tool, tool_input: args, error })
      if (text) result.output += `\n\n${text}`
    },

    event: async ({ event }) => {
      const id = event.properties?.sessionID
      if (event.type === "session.updated" && event.properties?.info?.revert) rewound.add(event.properties.info.id)
      if (event.type === "session.idle") await capture("stop", id)
      if (event.type === "session.compacted" && sessions.has(id)) {
        const session = await sessions.get(id)
        if (!session.isSubagent) session.context = fire("session-start", id, { source: "compact" })
      }
    },

    // Both capturing hooks detach themselves, so this waits only until they have started.
    dispose: async () => {
      await Promise.all([...running, ...[...sessions.keys()].map((id) => capture("session-end", id))])
    },
  }
}
