// What the console's stories share: a phone on a slow connection, and agents that work over MCP.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

export const [executablePath, baseURL] = process.argv.slice(2);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function agent(name, args) {
  const response = await fetch(process.env.MCP_URL, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.TOKEN}`, "Content-Type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }),
  });
  const { result } = await response.json();
  assert.equal(result.isError, false, result.content[0].text);
  return JSON.parse(result.content[0].text);
}
export const printed = (...words) => execFileSync(process.env.PROGRAM, words, { encoding: "utf8" });
export const owner = (...words) => JSON.parse(printed(...words));
export const propose = async (title, instructions = "Do it.") =>
  (await agent("submit_task", { assigned_to: "engineering", title, instructions })).id;
export const queue = (title, ...flags) =>
  owner("create", "--to", "engineering", "--title", title, "--instructions", "Do it.", ...flags).id;
export const statusOf = async (task_id) => (await agent("get_task", { task_id })).status;

const browser = await chromium.launch({ executablePath });
export const phone = await browser.newContext({
  baseURL,
  viewport: { width: 390, height: 800 },
  hasTouch: true,
  ignoreHTTPSErrors: true,
});
phone.setDefaultTimeout(20_000);
export const page = await phone.newPage();
const network = await phone.newCDPSession(page);
await network.send("Network.enable");
export const delayBy = (latency) =>
  network.send("Network.emulateNetworkConditions", {
    offline: false,
    latency,
    downloadThroughput: 200_000,
    uploadThroughput: 90_000,
  });
await delayBy(150);

const mishaps = [];
export const questions = [];
let isDeclining = false;
phone.on("dialog", (dialog) => {
  (dialog.type() === "confirm" ? questions : mishaps).push(dialog.message());
  return isDeclining ? dialog.dismiss() : dialog.accept();
});
export async function declining(action) {
  isDeclining = true;
  await action();
  isDeclining = false;
}
page.on("pageerror", (error) => mishaps.push(error.message));
page.on("console", (message) => message.text().includes("Content Security") && mishaps.push(message.text()));
page.on("request", (request) => request.url().startsWith(baseURL) || mishaps.push(`a request to ${request.url()}`));

let prefix = "";
page.on("framenavigated", () => (prefix = new URL(page.url()).pathname.match(/^\/~\w+/)?.[0] ?? prefix));
/** Opens a path as a link within the console does. */
export const visit = (path) => page.goto(prefix + path);

export const card = (id) => page.locator(`#task-${id}`);
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const loading = (action) => Promise.all([page.waitForEvent("load"), action]);
export function press(within, name) {
  const target = button(within, name);
  return Promise.all([target.page().waitForEvent("load"), target.click()]);
}
export const follow = (name) => loading(page.getByRole("link", { name }).first().click());

/** Opens a task's card, and gives it. */
export async function open(id, tab = page) {
  const closed = tab.locator(`#task-${id} > details`);
  if ((await closed.getAttribute("open")) === null) await closed.locator("> summary").click();
  return tab.locator(`#task-${id}`);
}

/** A second tab that hears no news, as one does on a phone that has gone to sleep. */
export async function frozenTab(url) {
  const tab = await phone.newPage();
  await tab.route("**/*", (route) => (route.request().resourceType() === "fetch" ? undefined : route.continue()));
  await tab.goto(url);
  return tab;
}
export const told = () => page.locator("#told").innerText();

export async function signIn() {
  await page.getByLabel("password").fill(process.env.PASSWORD);
  await press(page, "Sign in");
}

export async function assertInSight(locator) {
  const { y, height } = await locator.boundingBox();
  assert.ok(y >= 0 && y + Math.min(height, 30) <= 800, `${locator} is at ${y}`);
}

export async function finish() {
  assert.deepEqual(mishaps, []);
  await browser.close();
}
