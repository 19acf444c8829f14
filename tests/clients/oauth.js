// Usage: oauth.js URL, with TOKEN set to another agent's. The official TypeScript client signs in, refreshes and subscribes.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { consent } from "./consent.js";

// Takes the browser's redirect, and the room's events.
const home = createServer(async (request, response) => {
  if (request.method !== "POST") return response.end("Signed in.");
  const message = await json(request);
  response.end(JSON.stringify({ challenge: message.challenge }));
  if (message.eventId) home.emit("event", message);
}).listen(0, "127.0.0.1");
await once(home, "listening");
const origin = `http://127.0.0.1:${home.address().port}`;

const kept = {};
const keep = (name) => (value) => {
  kept[name] = value;
};
const authProvider = {
  redirectUrl: `${origin}/callback`,
  clientMetadata: { client_name: "Official client", redirect_uris: [`${origin}/callback`] },
  state: () => "our state",
  clientInformation: () => kept.client,
  saveClientInformation: keep("client"),
  tokens: () => kept.tokens,
  saveTokens: keep("tokens"),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: keep("verifier"),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: keep("discovery"),
  redirectToAuthorization: keep("link"),
};
const transport = (options) => new StreamableHTTPClientTransport(new URL(process.argv[2]), options);
async function connect(through, mode = "auto") {
  const client = new Client({ name: "oauth", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(through);
  return client;
}
const call = async (client, name, given) =>
  JSON.parse((await client.callTool({ name, arguments: given })).content[0].text);

const first = transport({ authProvider });
await assert.rejects(connect(first), UnauthorizedError);
const { end, said } = await consent(kept.link.href, "dot");
assert.match(said, /Official client[\s\S]*127\.0\.0\.1/);
assert.deepEqual([end.origin, end.searchParams.get("state")], [origin, "our state"]);
await first.finishAuth(end.searchParams);
console.log("ok: the official client discovers and registers, and Chromium carries the consent to its redirect");

for (const mode of ["legacy", "auto"]) {
  const client = await connect(transport({ authProvider }), mode);
  const before = kept.tokens;
  assert.equal((await call(client, "bridge_status", {})).you.name, "dot");
  // The room answers this as it does an expired token.
  kept.tokens = { ...before, access_token: "expired" };
  assert.equal((await call(client, "bridge_status", {})).you.name, "dot");
  assert.notEqual(kept.tokens.refresh_token, before.refresh_token);
  console.log(`ok: it calls a tool and refreshes on ${client.getNegotiatedProtocolVersion()}`);
  await client.close();
}

const dot = await connect(transport({ authProvider }));
const ops = await connect(transport({ requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } } }));
assert.equal(dot.getNegotiatedProtocolVersion(), "2026-07-28");
const anyResult = { "~standard": { version: 1, vendor: "none", validate: (value) => ({ value }) } };
const request = (method, params) => dot.request({ method, params }, anyResult);
const names = (await request("events/list", {})).events.map(({ name }) => name);
assert.deepEqual(names, ["inbox.item", "comment.created", "task.updated"]);

const topic_id = (await call(ops, "open_topic", { title: "Events" })).id;
const key = { name: "comment.created", arguments: { topic_id }, delivery: { url: `${origin}/hook` } };
const delivery = { ...key.delivery, mode: "webhook", secret: `whsec_${randomBytes(32).toString("base64")}` };
assert.match((await request("events/subscribe", { ...key, delivery, cursor: null })).id, /^sub_/);
const [[event]] = await Promise.all([once(home, "event"), call(ops, "post_comment", { topic_id, body: "Wake up" })]);
assert.deepEqual([event.name, event.data.text], ["comment.created", "Wake up"]);
await request("events/unsubscribe", key);
console.log("ok: it lists events, subscribes, is woken and unsubscribes on 2026-07-28");
await Promise.all([dot.close(), ops.close()]);
home.close();
