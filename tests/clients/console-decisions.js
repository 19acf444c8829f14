// A decision means what the owner meant.
import assert from "node:assert/strict";
import {
  agent,
  assertInSight,
  baseURL,
  button,
  card,
  delayBy,
  finish,
  loading,
  open,
  owner,
  page,
  phone,
  press,
  propose,
  questions,
  queue,
  signIn,
  sleep,
  statusOf,
  told,
  visit,
} from "./console-kit.js";

async function tapTwice(target, apart) {
  await target.click({ trial: true });
  const { x, y } = await target.boundingBox();
  await loading(
    page.touchscreen
      .tap(x + 20, y + 20)
      .then(() => sleep(apart))
      .then(() => page.touchscreen.tap(x + 20, y + 20)),
  );
  await sleep(1_000);
}

await visit("/");
await signIn();
for (const latency of [0, 150, 700]) {
  const [first, second] = [await propose(`First ${latency}`), await propose(`Other ${latency}`)];
  await visit("/");
  await open(second);
  await delayBy(latency);
  await tapTwice(button(await open(first), "Approve to start"), 400);
  assert.deepEqual([await statusOf(first), await statusOf(second)], ["queued", "pending_approval"]);
  assert.match(await told(), /Approved “First/);
  await delayBy(150);
  owner("cancel", second);
}
console.log("ok: two taps approve one task, before the reply or after it, and the page says so");

const [above, below] = [await propose("Above"), await propose("Below")];
await visit("/");
await open(below);
await button(await open(above), "Approve to start").click({ trial: true });
const place = await button(await open(above), "Approve to start").boundingBox();
await agent("update_task", { task_id: above, action: "withdraw" });
await card(above).waitFor({ state: "detached" });
await page.touchscreen.tap(place.x + 20, place.y + 20);
await sleep(1_000);
assert.equal(await statusOf(below), "pending_approval");
owner("cancel", below);
console.log("ok: what a live update has just moved under a finger does not act");

const signs = "rm -rf *cache*\n\n- 500\n+ 200\n\n> app.log\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+new\n kept";
const task_id = await propose("Signs", `**Bold** _word_\n\n${signs}`);
assert.equal(await (await open(task_id)).locator(".prose").innerText(), `**Bold** _word_\n\n${signs}`);
await press(await open(task_id), "Approve to start");
await agent("claim_task", { task_id });
await agent("report_result", { task_id, result: `**Bold** _word_\n\n${signs}` });
await (await open(task_id)).locator(".prose strong").waitFor();
const result = await (await open(task_id)).locator(".prose").innerText();
for (const line of signs.split("\n")) assert.ok(result.includes(line), line);
await card(task_id).getByText("Source").click();
assert.match(await card(task_id).locator(".source").innerText(), /\*\*Bold\*\*/);
console.log("ok: instructions are as written, a result keeps its signs, and its source is a tap away");

const long = "x".repeat(10_000);
await (await open(task_id)).getByRole("textbox").focus();
await page.keyboard.insertText(long);
await press(await open(task_id), "Send back");
assert.match(await page.getByRole("alert").innerText(), /10000 characters and the limit is 8000/);
assert.equal(await page.getByLabel("Note to the agent").inputValue(), long);
await page.getByLabel("Note to the agent").fill("Again");
await press(page, "Send back");
console.log("ok: a note that is too long is refused, and kept");

await visit(`/tasks/${task_id}`);
await page.getByLabel("Note to the agent").fill("Not needed");
await agent("update_task", { task_id, action: "progress", note: "Halfway there" });
await page.locator("#now").getByText("Halfway there").waitFor();
assert.equal(await page.locator(".outdated, .changed").count(), 0);
await press(page, "Stop");
assert.equal(await statusOf(task_id), "cancelled");
console.log("ok: progress does not outdate a decision");

const [backup, doomed] = [queue("Backup"), queue("Doomed")];
const migrate = queue("Migrate", "--depends-on", backup, "--depends-on", doomed);
await visit(`/tasks/${doomed}`);
await press(page, "Cancel task");
assert.match(questions.at(-1), /Cancel “Doomed”.*“Migrate”/);
await visit("/");
await (await open(migrate)).getByLabel("Doomed cancelled").selectOption("Drop it");
await press(await open(migrate), "Try again with");
assert.deepEqual(owner("show", migrate).depends_on, [backup]);
await visit(`/tasks/${migrate}`);
await page.getByText("It no longer waits for “Doomed”.").waitFor();
console.log("ok: cancelling names the dependants, and one dependency is dropped on the record");

const topic_id = (await agent("open_topic", { title: "Farewell" })).id;
await visit(`/topics/${topic_id}`);
await page.getByLabel("Your comment").focus();
await page.keyboard.insertText(long);
await press(page, "Close topic");
assert.equal(await page.getByLabel("Your comment").inputValue(), long);
await page.getByLabel("Your comment").fill("Last words");
await phone.clearCookies();
await press(page, "Close topic");
await signIn();
assert.equal(await page.getByLabel("Your comment").inputValue(), "Last words");
await press(page, "Close topic");
const closed = await agent("get_topic", { topic_id });
assert.deepEqual([closed.status, closed.comments.map(({ body }) => body)], ["closed", ["Last words"]]);
console.log("ok: a comment outlives a refusal, the end of a sign-in, and Close topic");

const registration = { client_name: "Chatty", redirect_uris: [`${baseURL}/callback`] };
const { client_id } = await (await page.request.post("/oauth/register", { data: registration })).json();
await visit(
  `/oauth/authorize?response_type=code&client_id=${client_id}&code_challenge=${"A".repeat(43)}&code_challenge_method=S256`,
);
await page.getByLabel("It will be").selectOption("dot");
await phone.clearCookies();
await press(page, "Allow");
await signIn();
await page.getByLabel("It will be").selectOption("dot");
await tapTwice(button(page, "Allow"), 50);
assert.equal(owner("grant", "list").length, 1);
console.log("ok: a consent request outlives the end of a sign-in, and two taps make one connector");

const many = [];
for (let number = 1; number <= 20; number++) many.push(await propose(`Proposal ${number}`));
await visit("/");
await press(await open(many[15]), "Approve to start");
assert.match(await told(), /Approved “Proposal 16”/);
await assertInSight(page.locator("#told"));
await assertInSight(card(many[16]));
await page.evaluate(() => scrollTo(0, 0));
const navigation = await page.locator("nav").boundingBox();
assert.ok((await page.locator("#told").boundingBox()).y >= navigation.y + navigation.height);
console.log("ok: after the 16th card the place is kept, and the outcome is told");

await (await open(many[17])).getByRole("textbox").fill("With a note");
for (const id of [many[16], many[17]]) await (await open(id)).getByLabel("Select").check();
await press(await open(many[0]), "Approve to start");
await visit("/?q=Proposal+20");
await (await open(many[19])).getByLabel("Select").check();
await card(many[19]).getByLabel("Select").uncheck();
await visit("/");
await press(page, "Approve 2: “Proposal 17”, “Proposal 18”");
assert.match(await told(), /Approved 2/);
assert.deepEqual([await statusOf(many[16]), owner("show", many[17]).approval_note], ["queued", "With a note"]);
await assertInSight(card(many[18]));
console.log(
  "ok: a selection outlives another decision and a filter, each of it is approved with its note, and the place is kept",
);

for (const id of many) if ((await statusOf(id)) === "pending_approval") owner("cancel", id);
const [a, b, c, d] = [await propose("A"), await propose("B"), await propose("C"), await propose("D")];
await visit("/");
await (await open(b)).getByLabel("Select").check();
await loading(card(a).getByRole("link", { name: "A", exact: true }).click());
await press(page, "Approve to start");
await page.goBack();
await page.goBack();
await card(a).waitFor({ state: "detached" });
await loading(page.locator("#several button").click());
assert.deepEqual(await Promise.all([b, c, d].map(statusOf)), ["queued", "pending_approval", "pending_approval"]);
await (await open(c)).getByLabel("Select").check();
await visit("/tasks");
owner("edit", c, "--instructions", "Something else");
await page.goBack();
await card(c).getByText("Something else").first().waitFor();
assert.equal(await page.locator("[form=several]:checked").count(), 0);
await visit("/tasks/new");
await page.getByText("Start it after other tasks").click();
await page.locator(`[value="${c}"]`).check();
await visit("/tasks");
for (const id of [b, d]) owner("cancel", id);
await page.goBack();
await page.locator(`[value="${c}"]:checked`).waitFor();
assert.equal(await page.locator("[name=depends_on]:checked").count(), 1);
await page.locator(`[value="${c}"]`).uncheck();
console.log("ok: after Back, a tick stays with its task and version");

await visit(`/tasks/${c}`);
await page.getByText("Edit", { exact: true }).click();
await page.getByLabel("Title").fill("Mine");
owner("edit", c, "--priority", "urgent", "--instructions", "Theirs", "--depends-on", a);
await page.locator(`#edit-${c}.outdated`).waitFor();
owner("edit", c, "--instructions", "Theirs again");
await press(page, "Save changes");
await press(page, "Save changes");
const saved = owner("show", c);
assert.deepEqual(
  [saved.title, saved.priority, saved.instructions, saved.depends_on],
  ["Mine", "urgent", "Theirs again", [a]],
);
console.log("ok: an edit sends only the fields that were touched");

await agent("claim_task", { task_id: a });
await visit(`/tasks/${a}`);
await page.getByLabel("Note to the agent").fill("Mind the cache");
await press(page, "Send note");
const noted = owner("show", a);
assert.deepEqual([noted.status, noted.claimed_by, noted.approval_note], ["claimed", "codex", "Mind the cache"]);
await press(page, "Hand it to");
assert.match(questions.at(-1), /End codex’s work on “A”/);
console.log("ok: a note on a running task is a note, and ending the work asks first");

const risky = await propose("Risky", "Wipe production");
await visit(`/tasks/${risky}`);
await page.getByText("Edit", { exact: true }).click();
await page.getByLabel("Instructions").fill("Wipe staging");
await press(page, "Approve to start");
assert.match(questions.at(-1), /edit is not saved/);
owner("edit", risky, "--instructions", "Touch nothing");
await visit(`/tasks/${risky}`);
await page.locator(`#edit-${risky}.outdated`).waitFor();
await press(page, "Save changes");
assert.equal(owner("show", risky).instructions, "Touch nothing");
await press(page, "Save changes");
assert.equal(owner("show", risky).instructions, "Wipe staging");
console.log("ok: approving past an unsaved edit asks first, and an old draft overwrites nothing unseen");

await visit(`/tasks/${risky}`);
await page.getByText("Edit", { exact: true }).click();
await page.getByLabel("Priority").selectOption("low");
owner("redact", "task", risky);
await page.getByRole("heading", { name: "[redacted]" }).waitFor();
assert.equal(await page.getByLabel("Instructions").inputValue(), "[redacted]");
console.log("ok: a form in use drops redacted text");

const three = [queue("Gone"), queue("Needed"), queue("Gone too")];
const last = queue("Last", ...three.flatMap((id) => ["--depends-on", id]));
for (const id of [three[0], three[2]]) owner("cancel", id);
await visit(`/tasks/${last}`);
await page.locator(`#decide-${last} [data-about="${three[0]}"]`).selectOption("Drop it");
owner("edit", last, "--depends-on", three[1], "--depends-on", three[2]);
await page.reload();
assert.equal(await page.locator(`#decide-${last} [data-about="${three[1]}"]`).inputValue(), three[1]);
await visit("/tasks/new");
await page.getByText("Start it after other tasks").click();
await page.getByLabel("Narrow the list").fill("need");
assert.equal(await page.locator("#prerequisites label:visible").count(), 1);
await page.getByLabel("Needed").check();
await page.reload();
assert.ok(await page.getByLabel("Needed").isChecked());
console.log("ok: a draft's choices stay with their own dependencies");

const wordy = queue("Wordy");
await agent("claim_task", { task_id: wordy });
await agent("report_result", { task_id: wordy, result: `${"A line.\n\n".repeat(800)}The end.` });
await visit("/");
await loading((await open(wordy)).getByText("Read it all, and decide").click());
assert.ok((await page.locator("#result .prose").first().boundingBox()).height > 8_000);
console.log("ok: a result that must be read whole opens unfolded");
await finish();
