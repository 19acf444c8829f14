// Everything can be reached and read, and nothing stays that should be gone.
import assert from "node:assert/strict";
import {
  agent,
  assertInSight,
  finish,
  follow,
  loading,
  owner,
  page,
  phone,
  press,
  queue,
  signIn,
  told,
  visit,
} from "./console-kit.js";

async function assertLandsOn(words) {
  const marked = page.locator(".marked, li:target").first();
  assert.ok((await marked.innerText()).includes(words), `${page.url()} does not mark ${words}`);
  assert.equal(await marked.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
  await assertInSight(marked.getByText(words).first());
}

const topic_id = (await agent("open_topic", { title: "Long thread" })).id;
const say = (body, more) => agent("post_comment", { topic_id, body, ...more });
const oldest = await say("The aardvark, @owner");
for (let number = 1; number <= 140; number++) await say(`Comment ${number}`);
const table = `${"| A heading ".repeat(9)}|\n${"|---".repeat(9)}|\n${"| Something ".repeat(9)}|`;
const newest = await say(table, { reply_to: oldest.id });
const task_id = queue("Long task");
await agent("claim_task", { task_id });
await agent("update_task", { task_id, action: "progress", note: "The badger" });
for (let number = 1; number <= 90; number++)
  await agent("update_task", { task_id, action: "progress", note: `Step ${number}` });
await agent("report_result", { task_id, result: `The capybara\n${"and more\n".repeat(2_000)}a **last** word` });
const save = (summary) => agent("save_role_checkpoint", { role: "ops", summary, next_action: "Go on" });
await save("The dingo");
for (let number = 1; number <= 25; number++) await save(`Checkpoint ${number}`);

await visit(`/topics/${topic_id}`);
await signIn();
await assertInSight(page.locator(`#comment-${newest.id}`));
const cell = await page.getByRole("cell").first().boundingBox();
assert.ok(cell.height < 40 && cell.width > 70);
assert.ok(await page.locator("figure").evaluate((box) => box.scrollWidth > box.clientWidth && box.clientWidth < 390));
assert.ok((await page.locator("nav").boundingBox()).height < 60);
console.log("ok: a thread opens at its newest comment, a table scrolls sideways, and the navigation takes one row");

const places = async () => [
  Math.round((await page.locator(`#comment-${newest.id}`).boundingBox()).y),
  Math.round((await page.getByLabel("Your comment").boundingBox()).y),
];
await say("An answer");
await page.getByText("An answer").waitFor();
const answer = await page.getByText("An answer").boundingBox();
assert.ok(answer.y + answer.height <= (await page.locator("#composer").boundingBox()).y);
await page.evaluate(() => scrollBy(0, -200));
const before = await places();
const shown = await page.locator("article").count();
for (let number = 1; number <= 10; number++) await say(`Later ${number}`);
await page.getByText("Later 10").waitFor();
assert.deepEqual([await places(), await page.locator("article").count()], [before, shown + 10]);
await page.getByRole("link", { name: "10 new comments" }).click();
await assertInSight(page.getByText("Later 1", { exact: true }));
console.log("ok: an answer comes into sight at the end of a thread, and elsewhere is announced and moves nothing");

await page.getByLabel("Your comment").fill("Seen");
await follow(`replying to #${oldest.id}`);
await assertLandsOn("aardvark");
await follow("Later comments");
await assertInSight(page.getByText("Comment 99", { exact: true }));
await follow("Earlier comments");
await assertLandsOn("Comment 99");
await page.getByRole("link", { name: `Reply to #${oldest.id + 98}` }).click();
await visit(`/topics/${topic_id}`);
await follow("The first comment");
await assertInSight(page.getByText("aardvark"));
await press(page, "Post comment");
const [reply] = (await agent("get_topic", { topic_id, after_comment_id: newest.id + 11 })).comments;
assert.deepEqual([reply.body, reply.reply_to], ["Seen", oldest.id + 98]);
assert.equal(await page.getByLabel("Your comment").inputValue(), "");
console.log("ok: replies lead to their comments, pages lead both ways, and a draft keeps the comment that it answers");

for (const word of ["aardvark", "badger", "capybara", "dingo"]) {
  await visit(`/search?q=${word}`);
  await follow(word);
  await assertLandsOn(word);
}
await visit("/search?q=“last word”");
await follow("Long task");
assert.equal((await page.locator(".marked .prose mark").allInnerTexts()).join(""), "last word");
await assertInSight(page.locator("#found"));
await visit(`/search?q=${task_id.slice(0, 8)}`);
await follow("Long task");
await assertLandsOn("Do it.");
for (const [word, name] of [
  ["aardvark", "comment"],
  ["badger", "task"],
  ["dingo", "checkpoint"],
]) {
  await visit(`/search?q=${word}`);
  const seq = Number((await page.locator(".tile").getAttribute("id")).replace("hit-", ""));
  await visit(`/audit?before=${seq + 1}`);
  await loading(page.locator(`#event-${seq}`).getByRole("link", { name }).click());
  await assertLandsOn(word);
}
await visit("/");
await follow("Long thread");
await assertLandsOn("aardvark");
console.log("ok: links from search, the audit log and Needs you land on their text, marked");

await visit(`/tasks/${task_id}`);
assert.ok((await page.locator("#history").boundingBox()).y < 1_600);
await page.getByText("Attach a file").click();
await page
  .getByLabel("A file of up to")
  .setInputFiles({ name: "né.txt", mimeType: "text/plain", buffer: Buffer.from("Hi") });
await press(page, "Attach");
assert.match(await told(), /Attached “né.txt”/);
assert.equal(
  await (await page.request.get(await page.getByRole("link", { name: "né.txt" }).getAttribute("href"))).text(),
  "Hi",
);
console.log("ok: a long result does not bury the history, and a file is attached");

await visit("/search?q=aardvark");
owner("redact", "comment", String(oldest.id));
await page.getByText("Nothing holds all of those words").waitFor();
const other = await phone.newPage();
await other.goto("/tasks");
await other.getByRole("heading", { name: "Tasks" }).waitFor();
await page.getByRole("button", { name: "More" }).click();
await press(page, "Sign out");
await other.getByLabel("password").waitFor({ timeout: 10_000 });
console.log("ok: an open search drops redacted text, and an open tab empties on signing out");
await finish();
