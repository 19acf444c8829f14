// Every page of a busy room is accessible, fits its screen, and speaks the owner's words.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import axe from "axe-core";
import { delayBy, finish, owner, page, signIn, visit } from "./console-kit.js";

const { PICTURES } = process.env;
if (PICTURES) mkdirSync(PICTURES, { recursive: true });
const OUR_WORDS =
  /[0-9a-f]{8}-[0-9a-f]{4}-|\(room\)|[Dd]ispatch|[Aa]mended|Reassign|pending.approval|approval.required|needs.input|in_review|`/;
const faults = [];

async function examine(name) {
  await page.evaluate(() =>
    Promise.all([...document.images].map((it) => Object.assign(it, { loading: "eager" }).decode())),
  );
  for (const colorScheme of ["light", "dark"]) {
    for (const width of [390, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
        faults.push(`${name} is too wide`);
      if (!PICTURES) continue;
      const path = `${PICTURES}/${name}-${width}-${colorScheme}.png`;
      await page.screenshot({ path, fullPage: true, animations: "disabled" });
    }
  }
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [
    [1280, "dark"],
    [390, "light"],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => {
      // A button is pale for a moment after it has moved, and axe does not look into what is folded.
      const sheet = new CSSStyleSheet();
      sheet.replaceSync("button, .check { opacity: 1 !important }");
      document.adoptedStyleSheets = [sheet];
      for (const folded of document.querySelectorAll(innerWidth > 400 ? "details:not([open])" : "details.opened")) {
        folded.open = folded.classList.toggle("opened");
      }
      return axe.run({ resultTypes: ["violations"] });
    });
    for (const { id, impact, nodes } of violations.filter(({ impact }) => ["serious", "critical"].includes(impact))) {
      faults.push(`${name} at ${width}: ${impact} ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    }
  }
  const ours = await page.evaluate(() => {
    const copy = document.body.cloneNode(true);
    for (const theirs of copy.querySelectorAll(".text, .log, .gist, .lines, textarea")) theirs.remove();
    return copy.textContent;
  });
  const leak = ours.match(new RegExp(`.{0,40}(${OUR_WORDS.source}).{0,40}`));
  if (leak) faults.push(`${name} says: ${leak[0]}`);
}

await delayBy(0);
await visit("/");
await examine("sign-in");
await signIn();

const registration = { client_name: "ChatGPT", redirect_uris: ["https://chat.example.com/callback"] };
for (const isFirst of [true, false]) {
  const { client_id } = await (await page.request.post("/oauth/register", { data: registration })).json();
  const pkce = `code_challenge=${"A".repeat(43)}&code_challenge_method=S256`;
  await visit(`/oauth/authorize?response_type=code&client_id=${client_id}&${pkce}`);
  if (isFirst) await examine("consent");
  const csrf = await page.locator("[name=csrf]").inputValue();
  await page.request.post(page.url(), { form: { csrf, identity: "dot", action: "approve" }, maxRedirects: 0 });
}

const tasks = owner("list", "--limit", "200");
const task = (title, status) =>
  `/tasks/${tasks.find((each) => each.title.startsWith(title) && (!status || each.status === status)).id}`;
const topic = (title) => `/topics/${owner("topic", "list").find((each) => each.title.startsWith(title)).id}`;
const pages = {
  needs: "/",
  board: "/tasks",
  list: "/tasks?project=shop&q=transl",
  goal: task("Add a discount", "completed"),
  proposal: task("Draft the 1.4"),
  question: task("Rotate"),
  job: task("Import last"),
  logs: `${task("Round")}/log`,
  result: task("Tidy"),
  "failed-step": task("Translate the order"),
  "failed-review": task("Reword"),
  review: task("Review: Reword"),
  blocked: task("Move the mail"),
  "plan-proposed": task("Launch", "pending_approval"),
  "plan-running": task("Translate the shop"),
  "plan-finished": task("Add a discount", "approval_required"),
  "review-task": `${task("Tidy")}/changes`,
  "review-plan": `${task("Add a discount", "approval_required")}/changes`,
  "review-failed": `${task("Round")}/changes`,
  "review-blocked": `${task("Name the shop")}/changes`,
  team: "/agents",
  "new-task": "/tasks/new",
  schedules: "/schedules",
  "new-schedule": "/schedules/new",
  topics: "/topics",
  topic: topic("What ships"),
  mention: topic("Budget"),
  roles: "/roles",
  role: "/roles/ops",
  digest: "/digest?since=24h",
  usage: "/usage",
  search: "/search?q=discount",
  audit: "/audit",
  problem: "/tasks/00000000",
};
for (const [name, path] of Object.entries(pages)) {
  await visit(path);
  await examine(name);
}
assert.deepEqual(faults, []);
console.log(
  `ok: axe finds nothing serious on ${Object.keys(pages).length + 2} pages, which fit, show their images, and use plain words`,
);

await visit("/");
for (const card of await page.locator(".need").all()) assert.ok((await card.boundingBox()).height < 330);
await page.evaluate(() => (document.documentElement.style.fontSize = "200%"));
const boxes = await page
  .locator("nav > :is(a, button)")
  .evaluateAll((all) => all.map((it) => it.getBoundingClientRect()));
for (const [at, box] of boxes.slice(1).entries()) {
  assert.ok(box.right <= 390 && (box.left >= boxes[at].right + 8 || box.top >= boxes[at].bottom));
}
console.log("ok: a closed card is a few lines, and large text leaves the navigation apart");
await finish();
