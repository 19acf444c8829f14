// No form decides twice: not after a reload, not after Back, and not from a second tab.
import assert from "node:assert/strict";
import {
  agent,
  button,
  card,
  delayBy,
  finish,
  frozenTab,
  open,
  owner,
  page,
  press,
  printed,
  propose,
  queue,
  signIn,
  visit,
} from "./console-kit.js";

let count = 0;
const proposed = () => propose(`Task ${++count}`);
const step = { key: "a", title: "Step", instructions: "Do it.", assigned_to: "ops" };
const plan = async () => (await agent("submit_plan", { title: `Plan ${++count}`, steps: [step] })).id;
const after = (tool, more) => async () => {
  const task_id = queue(`Task ${++count}`);
  await agent("claim_task", { task_id });
  if (tool) await agent(tool, { task_id, ...more });
  return task_id;
};
const reported = after("report_result", { result: "Done." });
const write = (within) => within.locator("[name=note]").first().fill("My words");
const rename = async (within) => {
  await within.getByText("Edit", { exact: true }).click();
  await within.getByLabel("Title").fill("Renamed");
};

const onItsPage = (id) => `/tasks/${id}`;
const onItsCard = () => "/";
const inReview = (id) => `/tasks/${id}/changes`;
const forms = [
  [proposed, onItsCard, "Approve to start"],
  [proposed, onItsCard, "Reject", write],
  [proposed, onItsCard, /^Approve 1/, (within) => within.getByLabel("Select").check()],
  [proposed, onItsPage, "Save changes", rename],
  [proposed, onItsPage, "Cancel task"],
  [plan, onItsPage, "Approve the plan"],
  [reported, onItsPage, "Accept"],
  [reported, onItsCard, "Send back", write],
  [reported, inReview, "Accept"],
  [reported, inReview, "Send back", write],
  [after("update_task", { action: "ask", note: "Which?" }), onItsCard, "Answer", write],
  [after("update_task", { action: "fail", note: "No luck." }), onItsCard, "Try again with"],
  [after(), onItsPage, "Send note", write],
  [after(), onItsPage, "Hand it to"],
  [after(), onItsPage, "Stop"],
];

await delayBy(0);
await visit("/");
await signIn();
for (const [make, place, name, fill] of forms) {
  const id = await make();
  const version = () => owner("show", id).version;
  const before = version();
  await visit(place(id));
  const other = await frozenTab(page.url());
  for (const tab of [other, page]) {
    await tab.bringToFront();
    await fill?.(place === onItsCard ? await open(id, tab) : tab);
    if (place === onItsCard && !fill) await open(id, tab);
  }
  await press(page, name);
  const decided = version();
  assert.ok(decided > before, `${name} did nothing`);

  await page.reload();
  await page.goBack();
  await page.locator("main").waitFor();
  assert.equal(await page.locator("[name=note]").evaluateAll((all) => all.some((note) => note.value)), false);
  if (place === onItsCard) await card(id).waitFor({ state: "detached" });
  await other.bringToFront();
  await press(other, name);
  assert.match(await other.getByRole("alert").innerText(), /changed/, `${name} in a second tab`);
  await other.close();
  assert.equal(version(), decided, `${name} acted twice`);
  if (!["completed", "rejected", "cancelled"].includes(owner("show", id).status)) owner("cancel", id);
}
console.log(`ok: each of ${forms.length} decisions is made once, whatever a reload, Back or a second tab sends`);

const id = await proposed();
await visit(`/tasks/${id}`);
const first = await frozenTab(page.url());
await page.goto(`/sign-in/link${new URL(printed("open", "--print")).search}`);
await page.getByRole("heading", { name: "Needs you" }).waitFor();
await button(first, "Approve to start").click();
await first.locator("#told").waitFor();
console.log("ok: a second tab's sign-in leaves the first tab's forms working");
await finish();
