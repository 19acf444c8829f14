// Usage: handoff.js URL PROTOCOL, with TOKENS set to a JSON object by name. A handoff through the official TypeScript client.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, protocol] = process.argv.slice(2);
const tokens = JSON.parse(process.env.TOKENS);
const clients = [];

async function join(name) {
  const mode = protocol < "2026-07-28" ? "legacy" : "auto";
  const client = new Client({ name: "handoff", version: "1" }, { versionNegotiation: { mode } });
  const headers = { Authorization: `Bearer ${tokens[name]}` };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  clients.push(client);
  assert.equal(client.getNegotiatedProtocolVersion(), protocol);
  const listed = (await client.listTools()).tools.map((tool) => tool.name);
  assert.equal(listed.includes("approve_task"), name === "owner");
  const prompt = await client.getPrompt({ name: "take_next_task" });
  assert.match(prompt.messages[0].content.text, /claim_task/);
  return async (tool, given) => {
    const reply = await client.callTool({ name: tool, arguments: given });
    if (reply.isError) throw new Error(reply.content[0].text);
    return JSON.parse(reply.content[0].text);
  };
}

const [owner, dot, engineering, codex] = await Promise.all(["owner", "dot", "engineering", "codex"].map(join));
const title = `TypeScript on ${protocol}`;
const task = { task_id: (await dot("submit_task", { assigned_to: "engineering", title, instructions: "Fix it." })).id };
await owner("approve_task", task);
await engineering("claim_task", task);
await assert.rejects(codex("claim_task", task), /already_claimed/);
await engineering("save_role_checkpoint", { summary: "Halfway.", next_action: title });
await engineering("update_task", { ...task, action: "release" });
assert.equal((await codex("claim_task", task)).checkpoint.next_action, title);
const waiting = dot("get_task", { ...task, wait_seconds: 30 });
await codex("report_result", { ...task, result: "Fixed: naïve 日本語 🚀" });
assert.equal((await waiting).result, "Fixed: naïve 日本語 🚀");
assert.equal((await owner("approve_task", task)).status, "completed");
await Promise.all(clients.map((client) => client.close()));
