// Comments on the lines of a diff. Each is a field of the form that decides, so it is part of that form's draft.

import { draftOf, saveDraft } from "./drafts.js";

/** @typedef {{path: string, line: number, removed: boolean, code: string}} Spot */

const diff = /** @type {HTMLElement} */ (document.querySelector(".diff"));
const formId = diff.dataset.form ?? "";
const DRAFT_KEY = "comment ";
/** In characters. The room quotes fewer than these. */
const KEPT_CODE = 1_000;

/** @param {Element} row @returns {string} A {@link Spot} in JSON. */
function spotOf(row) {
  const [old, now] = [...row.querySelectorAll("i")].map((number) => number.textContent);
  const path = row.closest("[data-path]")?.getAttribute("data-path");
  const code = [...(row.querySelector("code")?.textContent ?? "")].slice(0, KEPT_CODE).join("");
  return JSON.stringify({ path, line: Number(now || old), removed: !now, code });
}

/** @param {string} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children @returns {HTMLElement} */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function showCount() {
  const written = [...diff.querySelectorAll("textarea")].filter((field) => field.value.trim()).length;
  const count = written > 0 ? ` with ${written} comment${written === 1 ? "" : "s"}` : "";
  // The style sheet adds it to the button, where a live update would take it away.
  document.body.style.setProperty("--comments", `"${count}"`);
}

/** @param {string} spot @returns {HTMLElement} */
function boxFor(spot) {
  const { path, line } = /** @type {Spot} */ (JSON.parse(spot));
  const label = `Comment on line ${line} of ${path}`;
  const field = { form: formId, name: "comment", rows: "2", "data-about": spot, "aria-label": label };
  const remove = element("button", { type: "button", class: "quiet" }, "Remove");
  const box = element(
    "aside",
    { class: "comment", role: "group" },
    element("input", { form: formId, name: "spot", type: "hidden", value: spot }),
    element("textarea", { ...field, placeholder: "What should change here?" }),
    remove,
  );
  remove.addEventListener("click", () => {
    box.remove();
    const form = document.forms.namedItem(formId);
    if (form) saveDraft(form);
    showCount();
  });
  return box;
}

/** @param {Element} row */
function commentOn(row) {
  if (!document.forms.namedItem(formId)) return;
  const isNew = !row.nextElementSibling?.matches(".comment");
  // A stray tap leaves an empty box behind.
  for (const field of diff.querySelectorAll("textarea")) if (!field.value) field.closest(".comment")?.remove();
  if (isNew) row.after(boxFor(spotOf(row)));
  if (row.nextElementSibling?.matches(".comment")) row.nextElementSibling.querySelector("textarea")?.focus();
}

/** Puts the draft's comment back under its line, or else above the files. @param {string} spot */
function restore(spot) {
  const { path, line, code } = /** @type {Spot} */ (JSON.parse(spot));
  const rows = diff.querySelectorAll(`[data-path="${CSS.escape(path)}"] .lines > div`);
  const row = [...rows].find((each) => spotOf(each) === spot);
  if (row) return row.after(boxFor(spot));
  const box = boxFor(spot);
  box.prepend(element("p", { class: "meta" }, `${path}, line ${line}: `, element("code", {}, code)));
  document.getElementById("other-comments")?.append(box);
  document.getElementById("other-comments")?.removeAttribute("hidden");
}

diff.addEventListener("click", ({ target }) => {
  const row = /** @type {Element} */ (target).closest(".lines > div");
  // Dragging over the code selects it.
  if (row && getSelection()?.isCollapsed) commentOn(row);
});

diff.addEventListener("keydown", (event) => {
  const lines = /** @type {Element} */ (event.target);
  if (!lines.matches(".lines") || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
  event.preventDefault();
  const rows = [...lines.querySelectorAll(":scope > div")];
  const at = rows.findIndex((row) => row.matches(".current"));
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key] ?? 0;
  const row = rows[Math.min(Math.max(at + step, 0), rows.length - 1)];
  rows[at]?.classList.remove("current");
  row.classList.add("current");
  row.scrollIntoView({ block: "nearest" });
  if (event.key === "Enter") commentOn(row);
});

diff.addEventListener("input", showCount);
document.addEventListener("restored", showCount);
// This script runs first, so the boxes are there when the draft is restored.
if (document.forms.namedItem(formId)) {
  for (const lines of diff.querySelectorAll(".lines")) lines.setAttribute("tabindex", "0");
  const keys = Object.keys(draftOf(formId).typed).filter((key) => key.startsWith(DRAFT_KEY));
  for (const key of keys) restore(key.slice(DRAFT_KEY.length));
}
