// A development server on another port of the host gets nothing that opens the console.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { baseURL, finish, open, page, phone, press, propose, signIn, statusOf, visit } from "./console-kit.js";

const requests = [];
const server = createServer((request, response) => {
  requests.push({ url: request.url, ...request.headers });
  const location = new URL(request.url, baseURL).searchParams.get("to");
  response.writeHead(location ? 302 : 200, location ? { location } : {}).end("A development server");
}).listen(0, "127.0.0.1");
await once(server, "listening");
const elsewhere = `http://127.0.0.1:${server.address().port}`;

const [task, other] = [await propose("Confidential"), await propose("Confidential too")];
await visit("/");
await signIn();
await press(await open(other), "Approve to start");
const secret = new URL(page.url()).pathname.split("/")[1];
const csrf = await page.locator("[name=csrf]").first().inputValue();

const tab = await phone.newPage();
await tab.goto(page.url());
await tab.evaluate((address) => location.assign(address), elsewhere);
await tab.getByText("A development server").waitFor();
assert.equal(await tab.evaluate(() => document.referrer + localStorage.length + document.cookie), "0");
for (const path of ["/tasks", "/~0/"]) await tab.goto(`${elsewhere}/?to=${path}`);
await tab.goto(`${elsewhere}/?to=${baseURL}/tasks/${task}`);
await tab.getByRole("heading", { name: "Confidential" }).waitFor();
await tab.goBack();
await tab.close();
server.close();

assert.ok(secret.startsWith("~") && !JSON.stringify(requests).includes(secret));
for (const cookie of new Set(requests.map((request) => request.cookie))) {
  assert.doesNotMatch(cookie, /told/);
  for (const path of ["/", `/tasks/${task}`]) {
    assert.doesNotMatch(await (await fetch(baseURL + path, { headers: { cookie } })).text(), /Confidential/);
  }
  const body = new URLSearchParams({ csrf, action: "approve", version: "1" });
  await fetch(`${baseURL}/tasks/${task}`, { method: "POST", headers: { cookie }, body });
}
assert.equal(await statusOf(task), "pending_approval");
console.log("ok: what another port gets, by a redirect too, neither reads nor decides");

for (const link of [`/tasks/${task}#history`, `/~0123/tasks/${task}#history`]) {
  await page.goto("about:blank");
  await page.goto(link);
  await page.waitForURL(`/${secret}/tasks/${task}#history`);
}
await phone.clearCookies();
await page.goto("/tasks#column-4");
await page.waitForURL(`/${secret}/sign-in?next=%2Ftasks#column-4`);
await signIn();
await page.waitForURL("**/tasks#column-4");
console.log(
  "ok: a plain link and an old bookmark arrive signed in, and an ended sign-in asks for the password and keeps the anchor",
);

const plain = await phone.browser().newPage({ baseURL, javaScriptEnabled: false });
await plain.goto(`/tasks/${task}`);
await plain.getByLabel("password").fill(process.env.PASSWORD);
await plain.getByRole("button", { name: "Sign in" }).click();
await plain.getByRole("button", { name: "Approve to start" }).click();
await plain.locator("#told").waitFor();
assert.equal(await statusOf(task), "queued");
console.log("ok: without scripts, the owner signs in and decides");
await finish();
