// Keeps a page current without a reload, and guards its forms. The console works without its scripts.

import { isInUse, noteAsSent, passesOverComments, restoreDraft, saveDraft } from "./drafts.js";
import { show } from "./morph.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
/** Over plain HTTP, the half of the sign-in that starts every path. */
const prefix = location.pathname.match(/^\/~[^/]+/)?.[0] ?? "";
const otherTabs = new BroadcastChannel("sign-ins");
/** A form is on its way. Until its reply comes, the page holds still and sends no other. */
let isSending = false;

/** @param {number} ms @returns {Promise<void>} */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Forms

/** The cards' forms whose tasks are selected for approval. @returns {HTMLFormElement[]} */
const selectedForms = () => [...document.forms].filter((form) => form.querySelector("[form=several]:checked"));

function nameSelection() {
  const titles = [...document.querySelectorAll("[form=several]:checked")].map((box) => box.getAttribute("data-title"));
  document.querySelector("#several button")?.replaceChildren(`Approve ${titles.length}: ${titles.join(", ")}`);
}

document.addEventListener("input", nameSelection);

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  // Some buttons ask only when they would pass over something that was typed or chosen.
  const { confirm: question, ifInUse, keepsDraft } = event.submitter?.dataset ?? {};
  const mustAsk = question && (!ifInUse || [...document.querySelectorAll(ifInUse)].some(isInUse));
  if (isSending || (mustAsk && !confirm(question))) return event.preventDefault();
  // A tick belongs to one version of a task, so that of an approved task does nothing more.
  const sent = form.id === "several" ? selectedForms() : [form];
  const warning = "Your comments on its lines are sent only from “Review the change”. Go on without them?";
  if (sent.some(passesOverComments) && !confirm(warning)) return event.preventDefault();
  isSending = true;
  // The reply may never come.
  setTimeout(() => (isSending = false), 10_000);
  noteAsSent(keepsDraft === undefined ? sent : []);
});

document.getElementById("several")?.addEventListener("formdata", ({ formData }) => {
  for (const form of selectedForms()) {
    formData.append("note", form.querySelector("textarea")?.value ?? "");
    formData.set("next", form.querySelector("[name=next]")?.getAttribute("value") ?? "/");
  }
});

for (const box of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-narrows]"))) {
  box.hidden = false;
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\s+/);
    for (const choice of document.querySelectorAll(`#${box.dataset.narrows} > *`)) {
      const text = choice.textContent.toLowerCase();
      choice.toggleAttribute(
        "hidden",
        !words.every((word) => text.includes(word)) && !choice.matches(":has(:checked)"),
      );
    }
  });
}

// A thread

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target).closest("[data-reply-to]")?.getAttribute("data-reply-to");
  const field = document.querySelector("#composer [name=reply_to]");
  if (typeof target !== "string" || !(field instanceof HTMLInputElement) || !field.form) return;
  event.preventDefault();
  field.value = target;
  saveDraft(field.form);
  field.form.querySelector("textarea")?.focus({ preventScroll: true });
});

const comments = () => [...document.querySelectorAll("#thread article")];

/** Whether its end is above the box for a comment. @param {Element | undefined} comment @returns {boolean} */
function isReached(comment) {
  const edge = document.getElementById("composer")?.getBoundingClientRect().top ?? innerHeight;
  return !comment || comment.getBoundingClientRect().bottom <= edge + 1;
}

/** The comments that have come since the page was opened, and that the reader has not got to. @type {Element[]} */
let unread = [];

function nameUnread() {
  unread = unread.filter((comment) => !isReached(comment));
  const link = document.getElementById("unread");
  link?.setAttribute("href", `#${unread[0]?.id}`);
  link?.replaceChildren(`${unread.length} new comment${unread.length === 1 ? "" : "s"} ↓`);
  link?.toggleAttribute("hidden", unread.length === 0);
}
addEventListener("scroll", nameUnread);

// Updates

/** @param {Document} page @param {HTMLElement} fresh Its `main`. */
function update(page, fresh) {
  const known = comments();
  const wasAtEnd = isReached(known.at(-1));
  show(page);
  main.dataset.seq = fresh.dataset.seq;
  main.toggleAttribute("data-busy", fresh.hasAttribute("data-busy"));
  const arrived = comments().filter((comment) => !known.includes(comment));
  // A reader at the end of a thread is waiting for the next comment. Any other must not lose their place.
  if (wasAtEnd) arrived[0]?.scrollIntoView({ block: "nearest" });
  unread.push(...arrived);
  nameUnread();
  nameSelection();
}

/** A browser has six connections to a host, so a tab that is out of sight holds none. @returns {Promise<void>} */
async function news() {
  const turned = new AbortController();
  document.onvisibilitychange = () => turned.abort();
  otherTabs.onmessage = () => turned.abort();
  const signal = AbortSignal.any([turned.signal, AbortSignal.timeout(40_000)]);
  if (document.hidden) return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
  // If this fails, so will the reading of the page.
  const query = `after=${main.dataset.seq}&busy=${main.hasAttribute("data-busy")}`;
  await fetch(`${prefix}/activity?${query}`, { signal, redirect: "manual" }).catch(() => {});
}

/** Ends with the sign-in. @param {string} source @param {HTMLElement} connection @returns {Promise<void>} */
async function follow(source, connection) {
  for (;;) {
    try {
      if (!connection.textContent) await news();
      const response = await fetch(source, { headers: { "X-Live-Update": "1" } });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      while (isSending) await sleep(200);
      const fresh = page.querySelector("main[data-seq]");
      if (!fresh && response.ok) return;
      if (!(fresh instanceof HTMLElement)) throw new Error(`HTTP ${response.status}`);
      update(page, fresh);
      connection.textContent = "";
      await sleep(300);
    } catch {
      // Leaving the page ends the poll too, and that should not flash a warning.
      await sleep(2000);
      connection.textContent = "The room cannot be reached, so this page may be out of date. Trying again…";
      await sleep(1000);
    }
  }
}

/** A link from outside lacks the prefix. Unlike a cookie, this storage is not shared with the host's other ports. */
function resumeSignIn() {
  const known = localStorage.getItem("prefix");
  const next = document.querySelector("[name=next]")?.getAttribute("value");
  if (known && known !== prefix) return location.replace(known + next + location.hash);
  // A browser keeps the anchor of a form's address across its redirect.
  document.getElementById("sign-in")?.setAttribute("action", `${prefix}/sign-in${location.hash}`);
  localStorage.removeItem("prefix");
  otherTabs.postMessage("signed out");
}

// A page that the browser has kept may be from before a decision, or before signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const form of document.forms) restoreDraft(form);
nameSelection();
if (document.getElementById("sign-in")) resumeSignIn();
else if (document.querySelector("[name=csrf]")) localStorage.setItem("prefix", prefix);
const zone = document.querySelector("#new-schedule:not(.refused) [name=timezone]");
if (zone instanceof HTMLInputElement) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
// A link may lead into a part that is folded.
document.querySelector(":target")?.closest("details")?.setAttribute("open", "");
document.dispatchEvent(new Event("restored"));

const { source } = main.dataset;
const connection = document.getElementById("connection");
if (source && connection) {
  // So that a reload does not send a refused form again.
  if (document.getElementById("refusal")) history.replaceState(null, "", source);
  await follow(source, connection);
  document.body.replaceChildren();
  location.reload();
}
