// From a goal to a commit on the branch, on a phone, by way of a comment on a line.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import {
  assertInSight,
  baseURL,
  button,
  declining,
  finish,
  follow,
  frozenTab,
  owner,
  page,
  phone,
  press,
  questions,
  signIn,
  told,
  visit,
} from "./console-kit.js";

const { SHOP } = process.env;
const git = (...words) => execFileSync("git", ["-C", SHOP, ...words], { encoding: "utf8" }).trim();
const line = (within, text) => within.locator(".lines > div", { hasText: text });
const files = (within) => within.locator("[data-path]").evaluateAll((all) => all.map((file) => file.dataset.path));
phone.setDefaultTimeout(90_000);

await visit("/");
await signIn();
const [cookie] = await phone.cookies();
assert.equal(cookie.secure, baseURL.startsWith("https:"));
await page.getByLabel("A goal for the team").fill("Add a discount to the cart");
await press(page, "Plan it");
await follow("Read the plan");
const plan = new URL(page.url()).pathname.split("/").at(-1);
await assertInSight(button(page, "Approve the plan"));
await press(page, "Approve the plan");
console.log("ok: a goal becomes a plan, which is approved");

await follow("Watch it, send a note or stop it");
await page.locator("#now .log", { hasText: "Writing the rule" }).waitFor();
writeFileSync(`${SHOP}.signals/go`, "");
await visit("/");
await follow("Review the change");
assert.match(await page.locator("#check").innerText(), /Passed/);
await page.getByText("Its log").click();
await follow("Earlier logs");
await page.getByText("14 passed").first().waitFor();
await page.goBack();
assert.deepEqual(await files(page), ["src/cart.js", "src/discount.js"]);
assert.deepEqual(await line(page, "return discounted(sum)").locator("mark").allInnerTexts(), ["discounted(", ")"]);
await assertInSight(button(page, "Accept and land on main"));
console.log("ok: a job's log is live, and the plan's change has its check, its files and its decision on one page");

const [reader, stale] = [await phone.newPage(), await frozenTab(page.url())];
await reader.goto(page.url());
await line(reader, "rate = 0.1;").tap();
await reader.keyboard.type("From another tab");
await page.bringToFront();
await line(page, "rate = 0.1;").tap();
await page.keyboard.type("Make it 15 percent");
await line(page, "return sum;").tap();
await page.keyboard.type("Good riddance");
await page.reload();
assert.equal(await page.getByLabel("Comment on line 1 of src/discount.js").inputValue(), "Make it 15 percent");
await follow("Add a discount to the cart");
await page.getByLabel("Note to the agent").fill("See my comments");
await declining(() => button(page, "Send back").click());
assert.match(questions.at(-1), /sent only from “Review the change”/);
await page.getByLabel("Note to the agent").fill("");
await page.goBack();
await page.getByLabel("Note to the agent").focus();
await page.keyboard.insertText("x".repeat(9_000));
await press(page, "Send back with 2 comments");
assert.match(await page.getByRole("alert").innerText(), /the limit is 8000/);
await page.getByLabel("Note to the agent").fill("Nearly there");
await press(page, "Send back with 2 comments");
assert.equal(
  owner("show", plan).approval_note,
  "Nearly there\n\nsrc/cart.js:6 (a removed line): Good riddance\n> return sum;\n\n" +
    "src/discount.js:1: Make it 15 percent\n> export const rate = 0.1;",
);
console.log("ok: comments outlive a reload, Back and a refusal, and go back with their paths, lines and code");

await page.locator("#decision.bar").waitFor();
await reader.bringToFront();
await reader.getByText("A newer revision has come").waitFor();
assert.deepEqual([await line(reader, "0.1;").count(), await button(reader, "Accept and land on main").count()], [1, 0]);
await Promise.all([reader.waitForEvent("load"), reader.getByRole("link", { name: "See what changed" }).click()]);
assert.equal(await reader.getByLabel("Comment on line 1").inputValue(), "From another tab");
await reader.close();
await press(stale, "Accept and land on main");
assert.match(await stale.getByRole("alert").innerText(), /Nothing was changed/);
assert.deepEqual([await files(stale), git("log", "--format=%s")], [["docs/terms.txt", "src/discount.js"], "First"]);
await stale.close();
console.log("ok: an open diff stays as it was, and a tab that missed the revision cannot accept it");

await page.bringToFront();
await follow("Review the change");
assert.deepEqual(await files(page), ["docs/terms.txt", "src/discount.js"]);
assert.match(await page.locator(".diff .callout").innerText(), /since then: docs\/terms.txt/);
assert.deepEqual(await page.locator('[data-path="src/discount.js"] mark').allInnerTexts(), ["1", "15"]);
assert.equal(await page.locator(".comment").count(), 0);
await follow("The whole change");
assert.equal((await files(page)).length, 3);
await page.locator(".lines").first().focus();
await page.keyboard.press("Enter");
await page.keyboard.type("Never mind");
const second = await frozenTab(page.url());
// The owner's own file is in the way.
writeFileSync(`${SHOP}/src/discount.js`, "Mine");
await page.bringToFront();
await press(page, "Accept and land on main");
assert.match(questions.at(-1), /comments on lines are not sent/);
assert.match(await told(), /Began to land/);
await page.locator("#landing", { hasText: "src/discount.js" }).waitFor();
console.log("ok: the revision is shown alone, and a landing that is blocked says why");

rmSync(`${SHOP}/src/discount.js`);
const third = await frozenTab(page.url());
await page.bringToFront();
await press(page, "Try again");
await page.locator("#landing .landed").waitFor();
assert.match(await page.locator("#landing").innerText(), new RegExp(git("rev-parse", "main")));
assert.equal((await files(page)).length, 3);
await page.reload();
await page.goBack();
await page.locator("#landing .landed").waitFor();
assert.equal(await page.locator("#decision").count(), 0);
for (const [tab, name] of [
  [second, "Accept and land on main"],
  [third, "Try again"],
]) {
  await press(tab, name);
  assert.match(await tab.getByRole("alert").innerText(), /Nothing was changed/);
}
assert.equal(git("log", "--format=%s"), "Add a discount to the cart\nFirst");
assert.match(git("show", "main:src/discount.js"), /rate = 0\.15/);
console.log(`ok: it lands once, whatever a reload, Back and other tabs send, at ${new URL(baseURL).protocol}`);
await finish();
