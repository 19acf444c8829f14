// Makes the page like a fresh copy of itself, and leaves alone what the owner is typing or reading.

import { fieldsOf, isChanged, isInUse, keyOf, restoreDraft, versionOf } from "./drafts.js";
import { controls, settleAgain } from "./taps.js";

/** Text that was not typed over follows the room, which may have redacted it. @param {Element} shown @param {Element} fresh */
function refreshUntouched(shown, fresh) {
  const twins = new Map(fieldsOf(fresh).map((field) => [keyOf(field), field]));
  for (const field of fieldsOf(shown)) {
    const twin = twins.get(keyOf(field));
    if (!twin || field instanceof HTMLSelectElement || isChanged(field) || field.value === twin.value) continue;
    field.defaultValue = twin.value;
    field.value = twin.value;
    const digest = `[data-of=${field.name}]`;
    shown.querySelector(digest)?.setAttribute("value", fresh.querySelector(digest)?.getAttribute("value") ?? "");
  }
}

/** @param {Element} element @returns {string} */
const identityOf = (element) => `${element.tagName} ${element.getAttribute("id")} ${element.getAttribute("name")}`;

/** Makes `shown` like `fresh`, or says what should replace it. @param {Element} shown @param {Element} fresh @returns {Element} */
function morph(shown, fresh) {
  // A log that has been scrolled back is being read.
  if (shown.hasAttribute("data-pinned") || (shown.matches(".log") && shown.scrollTop < -4)) return shown;
  if (shown instanceof HTMLFormElement) {
    const isOutdated = versionOf(shown) !== versionOf(fresh);
    if (isInUse(shown)) {
      // It keeps its version, so the room refuses it.
      shown.classList.toggle("outdated", isOutdated);
      if (!shown.matches(".refused")) refreshUntouched(shown, fresh);
      return shown;
    }
    if (shown.matches(".changed") || (isOutdated && shown.id.startsWith("decide"))) fresh.classList.add("changed");
    if (isOutdated) return fresh;
  }
  if (shown.isEqualNode(fresh)) return shown;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
  return shown;
}

/** @param {Element} shown @param {Element} fresh */
function morphChildren(shown, fresh) {
  const spare = Map.groupBy([...shown.children], identityOf);
  const wanted = [...fresh.childNodes].map((node) => {
    const twin = node instanceof Element && spare.get(identityOf(node))?.shift();
    return twin ? morph(twin, node) : node;
  });
  const staying = new Set(wanted);
  for (const node of [...shown.childNodes].filter((each) => !staying.has(each))) {
    const forms = node instanceof Element ? [node, ...node.querySelectorAll("form")] : [];
    if (forms.some((each) => each.matches("form") && isInUse(each))) forms[0].classList.add("outdated");
    else node.remove();
  }
  let place = shown.firstChild;
  for (const node of wanted) {
    while (place && !staying.has(place)) place = place.nextSibling;
    if (node === place) place = place.nextSibling;
    // Moving an element would take the cursor out of it.
    else if (!node.contains(document.activeElement)) shown.insertBefore(node, place);
  }
}

/** @param {Document} page */
export function show(page) {
  const top = (/** @type {Element} */ element) => element.getBoundingClientRect().top;
  const places = new Map(
    [...document.querySelectorAll("main :is([id], button, .check)")].map((each) => [each, top(each)]),
  );
  const forms = new Set(document.forms);
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) morphChildren(region, fresh);
  }
  // What is being typed in, or else read, stays where it is on the screen.
  const staying = [...places].filter(([each]) => each.isConnected && each.checkVisibility() && !each.closest(".bar"));
  const inSight = staying.filter(([, y]) => y > 0 && y < innerHeight);
  const read = inSight[0] ?? staying.findLast(([, y]) => y <= 0);
  const anchor = inSight.findLast(([each]) => each.matches("form:focus-within")) ?? (scrollY > 0 ? read : null);
  if (anchor) scrollBy(0, top(anchor[0]) - anchor[1]);
  for (const control of controls())
    if (Math.abs((places.get(control) ?? Infinity) - top(control)) > 2) settleAgain(control);
  for (const form of document.forms) if (!forms.has(form)) restoreDraft(form);
  const token = page.querySelector("[name=csrf]")?.getAttribute("value") ?? "";
  for (const field of document.querySelectorAll("[name=csrf]")) field.setAttribute("value", token);
  document.title = page.title;
}
