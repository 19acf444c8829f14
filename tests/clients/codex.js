// Usage: codex.js TITLE. Has Codex open a topic through its agent-bridge server, which needs no model, and prints its skills.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const codex = spawn("codex", ["app-server"], { stdio: ["pipe", "pipe", "inherit"] });
const lines = createInterface({ input: codex.stdout })[Symbol.asyncIterator]();
const send = (message) => codex.stdin.write(`${JSON.stringify(message)}\n`);

async function request(method, params) {
  send({ id: method, method, params });
  for (;;) {
    const { value, done } = await lines.next();
    assert(!done, `Codex ended before it answered ${method}`);
    const reply = JSON.parse(value);
    if (reply.id === method) return reply.result ?? assert.fail(value);
  }
}

await request("initialize", { clientInfo: { name: "check-clients", version: "1" } });
send({ method: "initialized" });

// An install succeeds even when no server loads.
const servers = (await request("mcpServerStatus/list", {})).data;
assert(servers.find(({ name }) => name === "agent-bridge")?.tools.open_topic, JSON.stringify(servers));

const { thread } = await request("thread/start", {});
const call = { threadId: thread.id, server: "agent-bridge", tool: "open_topic", arguments: { title: process.argv[2] } };
const reply = await request("mcpServer/tool/call", call);
assert(!reply.isError, JSON.stringify(reply));

const [{ skills, errors }] = (await request("skills/list", {})).data;
assert.deepEqual(errors, []);
for (const { name } of skills) console.log(name);
codex.stdin.end();
