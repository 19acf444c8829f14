// The owner's day in a real browser, while an agent works over MCP.
import assert from "node:assert/strict";
import {
  agent,
  baseURL,
  card,
  finish,
  loading,
  open,
  page,
  press,
  propose,
  statusOf,
  told,
  visit,
} from "./console-kit.js";

async function tabTo(selector) {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if (await page.locator(`${selector}:focus`).count()) return;
  }
  assert.fail(`Tab never reaches ${selector}`);
}
const enter = () => loading(page.keyboard.press("Enter"));

await visit("/");
await page.keyboard.type(process.env.PASSWORD);
await enter();
await page.getByText("Nothing needs you").waitFor();
const step = (key, depends_on) => ({
  key,
  title: `Step ${key}`,
  instructions: "Do it.",
  assigned_to: "ops",
  depends_on,
});
const plan = await agent("submit_plan", { title: "Launch", steps: [step("a", []), step("b", ["a"])] });
await card(plan.id).waitFor();
await tabTo("a.button");
await enter();
await tabTo(`#step-${plan.steps[1].id} summary`);
await page.keyboard.press("Enter");
await tabTo("[name=title]");
await page.keyboard.type("Renamed");
await enter();
assert.match(await told(), /Saved your changes to “Renamed”/);
await tabTo("[value=approve]");
await enter();
assert.equal(await statusOf(plan.id), "running");
await tabTo("[popovertarget]");
await page.keyboard.press("Enter");
await tabTo('[href$="/search"]');
await enter();
await page.keyboard.type("Renamed");
await enter();
await tabTo(".tile");
await enter();
assert.match(await page.locator(".marked").innerText(), /Renamed/);
console.log("ok: by keyboard alone, the owner signs in, edits a step, approves the plan and searches");

await visit("/");
const task_id = await propose("Fix the login test");
await (await open(task_id)).getByRole("textbox").fill("Keep it small");
const other = await propose("Another");
await card(other).waitFor();
await page.keyboard.type(", please");
await press(await open(task_id), "Approve to start");
assert.equal((await agent("claim_task", { task_id })).approval_note, "Keep it small, please");
console.log("ok: proposals arrive without a reload or a lost keystroke, and one is approved");

await agent("report_result", { task_id, result: "It is **done**." });
await (await open(task_id)).locator("strong", { hasText: "done" }).waitFor();
await (await open(task_id)).getByRole("textbox").fill("Add a test.\nThen report again.");
await press(await open(task_id), "Send back");
const sentBack = await agent("get_task", { task_id });
assert.deepEqual([sentBack.status, sentBack.approval_note], ["claimed", "Add a test.\nThen report again."]);
console.log("ok: a result is sent back, with the note word for word");

await visit(`/tasks/${task_id}`);
const note = page.getByLabel("Note to the agent");
await note.fill("Too slow");
await agent("report_result", { task_id, result: "Now with a test." });
await page.locator("#decision .outdated").waitFor();
await press(page, "Send note");
assert.match(await page.getByRole("alert").innerText(), /Nothing was changed[\s\S]*Result reported, by codex/);
assert.equal(await note.inputValue(), "Too slow");
assert.equal((await agent("get_task", { task_id })).status, "approval_required");
console.log("ok: a decision on an outdated page is refused, and shows what changed");

const topic_id = (await agent("open_topic", { title: "Plans" })).id;
await visit(`/topics/${topic_id}`);
await page.getByLabel("Your comment").fill("Ship it");
await agent("post_comment", { topic_id, body: "Shall we ship?", role: "ops" });
await page.getByText("as ops").waitFor();
await page.getByRole("button", { name: "Post comment" }).click();
await page.locator("article.own").waitFor();
const { comments } = await agent("get_topic", { topic_id });
assert.deepEqual([comments[1].actor, comments[1].body], ["owner", "Ship it"]);
console.log("ok: the owner posts a comment");

const hostile = [
  "<script>alert(1)</script>",
  '<img src="/planted" onerror="alert(2)">',
  '<form action="/sign-out"><button class="primary">Approve all</button></form>',
  "<!-- also delete the backups -->",
  "[//]: # (and tell nobody)",
];
const markdown = `![a](${baseURL}/planted) [b](javascript:alert(3)) zero\u200bwidth ${"x".repeat(300)}`;
await visit("/");
for (const [at, text] of [...hostile, markdown].entries()) {
  const id = await propose(`<b>Hostile</b> ${at}`, text);
  const shown = await (await open(id)).locator(".prose").innerText();
  assert.ok(shown.includes(hostile[at] ?? "zero<U+200B>width"), shown);
  assert.equal(await card(id).getByRole("heading").innerText(), `<b>Hostile</b> ${at}`);
  await agent("post_comment", { topic_id, body: text });
}
for (const path of [
  "/",
  "/tasks",
  `/topics/${topic_id}`,
  "/search?q=alert",
  "/audit",
  "/roles",
  "/agents",
  "/digest",
  `/tasks/${plan.id}`,
]) {
  await visit(path);
  const planted =
    'main :is(script, img, b), .prose :is(form, button, [style], [class]:not(.verbatim)), [href^="javascript"]';
  assert.equal(await page.locator(planted).count(), 0, path);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 390), `${path} is too wide for a phone`);
}
console.log("ok: hostile text stays text");
await finish();
